package example

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

// Outgoing is the request that a block stands for.
type Outgoing struct {
	Request
	Body    string `json:"body"`
	Watches bool   `json:"watches"`
	// StaysOpen says that it streams until it is stopped, so that later steps do not wait for its end.
	StaysOpen bool `json:"staysOpen"`
}

var (
	variable       = regexp.MustCompile(`\{\{([\w-]+)\.response\.body\.(?:\$\.)?([^{}\s]+)\}\}`)
	unsafeInURL    = regexp.MustCompile(`%[\dA-Fa-f]{2}|[^\w\-.~!$&()*+,;=:@/?]`)
	startsJSON     = regexp.MustCompile(`^\s*[{[]`)
	hasManager     = regexp.MustCompile(`[?&]fieldManager=`)
	agentName      = regexp.MustCompile(`^[\w.-]+`)
	unfitForHeader = regexp.MustCompile(`[\x00-\x1f\x7f]|^ | $`)
	watchPath      = regexp.MustCompile(`^/(?:api|apis/[^/?]+)/[^/?]+/watch/`)
)

// Outgoing makes the block's request. Answers are the bodies of the answers to earlier examples, by their names.
func (b Block) Outgoing(answers map[string]any) (Outgoing, error) {
	var failure error
	fill := func(text string) string {
		return variable.ReplaceAllStringFunc(text, func(whole string) string {
			value, err := lookUp(whole, answers)
			if failure == nil {
				failure = err
			}
			return value
		})
	}
	out := Outgoing{Request: Request{http.MethodPost, "/_kubepen/manifests", map[string]string{}}, Body: fill(b.Body)}
	if b.Request != nil {
		out.Request = Request{b.Request.Method, escape(fill(b.Request.Target)), maps.Clone(b.Request.Headers)}
	}
	for name, value := range out.Headers {
		out.Headers[name] = fill(value)
		failure = cmp.Or(failure, checkHeader(name, out.Headers[name]))
	}
	if _, given := out.Headers["content-type"]; !given && out.Body != "" {
		out.Headers["content-type"] = "application/yaml"
		if startsJSON.MatchString(out.Body) {
			out.Headers["content-type"] = "application/json"
		}
	}
	out.nameManager()

	if out.Method == http.MethodGet {
		out.Watches = out.isOn("watch") || watchPath.MatchString(out.Target)
		out.StaysOpen = (out.Watches || out.isOn("follow")) && !out.isOn("timeoutSeconds")
	}
	return out, failure
}

// checkHeader refuses a value that would not arrive as it is, or that would leave the administrator as the sender.
func checkHeader(name, value string) error {
	switch {
	case unfitForHeader.MatchString(value):
		return fmt.Errorf("the header %s cannot carry a control character, or a space at either end", name)
	case name == "impersonate-user" && value == "":
		return fmt.Errorf("the header %s names nobody: give a name, or remove the line", name)
	}
	return nil
}

// nameManager does what the element must: a browser sends its own User-Agent, which would name the manager.
func (o *Outgoing) nameManager() {
	applies := strings.Contains(o.Headers["content-type"], "apply-patch")
	if !strings.HasPrefix(o.Method, "P") || applies || hasManager.MatchString(o.Target) {
		return
	}
	manager, separator := agentName.FindString(o.Headers["user-agent"]), "?"
	if manager == "" {
		manager = "kubepen"
	}
	if strings.Contains(o.Target, "?") {
		separator = "&"
	}
	o.Target += separator + "fieldManager=" + manager
}

// isOn reads a flag of the query as the server does: it is on unless it is absent, false or 0.
func (o *Outgoing) isOn(flag string) bool {
	_, query, _ := strings.Cut(o.Target, "?")
	for pair := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(pair, "="); name == flag {
			return value != "0" && !strings.EqualFold(value, "false")
		}
	}
	return false
}

// escape lets an author write a selector as it is, spaces and all, and leaves alone what is escaped already.
func escape(target string) string {
	return unsafeInURL.ReplaceAllStringFunc(target, func(match string) string {
		if len(match) == 3 && match[0] == '%' {
			return match
		}
		var escaped strings.Builder
		for _, b := range []byte(match) {
			fmt.Fprintf(&escaped, "%%%02X", b)
		}
		return escaped.String()
	})
}

func lookUp(whole string, answers map[string]any) (string, error) {
	match := variable.FindStringSubmatch(whole)
	value, ok := answers[match[1]]
	if !ok {
		return "", fmt.Errorf("%s: no earlier example of this cluster is named %s", whole, match[1])
	}
	for _, key := range strings.FieldsFunc(match[2], func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		object, _ := value.(map[string]any)
		list, _ := value.([]any)
		value = object[key]
		if index, err := strconv.Atoi(key); err == nil && index >= 0 && index < len(list) {
			value = list[index]
		}
	}
	switch value.(type) {
	case nil, map[string]any, []any:
		return "", fmt.Errorf("%s: the answer has no such value", whole)
	}
	return fmt.Sprint(value), nil
}
