package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// No connection is made, so -k, --cacert and --connect-timeout have nothing to change. Output is never held back, URLs
// are never globbed, and there is no progress meter.
const curlFlags = "X|request= H|header= d|data= data-binary= data-raw= data-urlencode= json= G|get I|head i|include u|user= " +
	"A|user-agent= o|output= O|remote-name w|write-out= f|fail fail-with-body L|location m|max-time= url= s|silent S|show-error " +
	"v|verbose k|insecure cacert= connect-timeout= N|no-buffer g|globoff no-progress-meter"

func curl(c *call) {
	addresses := append(c.operands, c.values("url")...)
	if len(addresses) == 0 {
		c.fatal("no URL specified!")
	}
	body := c.curlBody()
	for i, address := range addresses {
		if !strings.Contains(address, "://") {
			address = "http://" + address
		}
		output := "-"
		if outputs := c.values("o"); i < len(outputs) {
			output = outputs[i]
		} else if c.has("O") {
			output = path.Base(strings.Split(address, "?")[0])
		}
		var err error
		if c.status, err = c.transfer(address, body, output); err != nil && (!c.has("s") || c.has("S")) {
			c.warn("curl: (%d) %v", c.status, err)
		}
	}
}

// curlBody is nil if no flag gives one.
func (c *call) curlBody() (parts []string) {
	for _, f := range c.given {
		if !slices.Contains([]string{"d", "data-binary", "data-raw", "data-urlencode", "json"}, f.name) {
			continue
		}
		text := f.values[0]
		if file, ok := strings.CutPrefix(text, "@"); ok && f.name != "data-raw" {
			if text = c.read(file); f.name == "d" {
				text = strings.NewReplacer("\r", "", "\n", "").Replace(text)
			}
		}
		if f.name == "data-urlencode" {
			start := strings.Index(f.values[0], "=") + 1
			text = strings.TrimPrefix(text[:start], "=") + url.QueryEscape(text[start:])
		}
		parts = append(parts, text)
	}
	return parts
}

func (c *call) curlRequest(ctx context.Context, address string, parts []string) (*http.Request, error) {
	method, body := http.MethodGet, strings.Join(parts, "&"[one(c.has("json")):])
	headers := http.Header{"User-Agent": {c.value("A", "curl/8")}, "Accept": {"*/*"}}
	switch {
	case c.has("I"):
		method = http.MethodHead
	case parts == nil:
	case c.has("G"):
		address, body = address+[]string{"?", "&"}[one(strings.Contains(address, "?"))]+body, ""
	case c.has("json"):
		method, headers["Content-Type"], headers["Accept"] = http.MethodPost, []string{"application/json"}, []string{"application/json"}
	default:
		method, headers["Content-Type"] = http.MethodPost, []string{"application/x-www-form-urlencoded"}
	}
	request, err := http.NewRequestWithContext(ctx, c.value("X", method), address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if request.Header, request.URL.Path = headers, cmp.Or(request.URL.Path, "/"); c.has("u") {
		user, password, _ := strings.Cut(c.value("u", ""), ":")
		request.SetBasicAuth(user, password)
	}
	given := http.Header{}
	for _, line := range c.values("H") {
		name, value, ok := strings.Cut(line, ":")
		if !ok {
			c.lacks("-H without a colon")
		}
		if headers.Del(name); strings.TrimSpace(value) != "" {
			given.Add(name, strings.TrimSpace(value))
		}
	}
	maps.Copy(headers, given)
	return request, nil
}

// headOf writes a first line and headers as they are sent, with a prefix before each line.
func headOf(prefix, first string, headers http.Header) string {
	var text strings.Builder
	_ = headers.Write(&text) // A builder takes all.
	return prefix + strings.ReplaceAll(first+"\r\n"+text.String(), "\n", "\n"+prefix) + "\r\n"
}

// transfer gives curl's status for one URL.
func (c *call) transfer(address string, parts []string, output string) (int, error) {
	ctx := c.ctx
	if limit := c.duration(c.value("m", "0")); limit > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	facts := map[string]string{"http_code": "000", "size_download": "0", "content_type": "", "url_effective": address}
	c.writeOut(facts) // An unknown variable is refused before anything is sent.
	defer func() { c.print(c.writeOut(facts)) }()
	failure := func(status int, err error) (int, error) {
		if c.pause(); ctx.Err() != nil {
			return 28, errors.New("Operation timed out") //nolint:staticcheck // These are curl's words.
		}
		return status, cmp.Or(errors.Unwrap(err), err)
	}
	request, err := c.curlRequest(ctx, address, parts)
	if err != nil {
		return failure(3, err)
	}
	client := &http.Client{Transport: c.Network}
	if !c.has("L") {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	if c.has("v") {
		c.warn("%s", chomp(headOf("> ", request.Method+" "+request.URL.RequestURI()+" HTTP/1.1\r\nHost: "+request.Host, request.Header)))
	}
	response, err := client.Do(request)
	if err != nil {
		return failure(7, err)
	}
	defer response.Body.Close()
	facts["http_code"], facts["content_type"] = strconv.Itoa(response.StatusCode), response.Header.Get("Content-Type")
	first := fmt.Sprintf("HTTP/1.1 %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	if c.has("v") {
		c.warn("%s", chomp(headOf("< ", first, response.Header)))
	}
	content := io.Reader(response.Body)
	if c.has("i", "I") {
		content = io.MultiReader(strings.NewReader(headOf("", first, response.Header)), content)
	}
	if response.StatusCode < 400 || !c.has("f") {
		if output == "-" {
			output = "/dev/stdout"
		}
		file, err := c.create(output, os.O_TRUNC)
		if err != nil {
			return failure(23, err)
		}
		defer file.Close()
		size, err := io.Copy(file, content)
		if facts["size_download"] = strconv.FormatInt(size, 10); err != nil {
			return failure(18, err)
		}
	}
	if response.StatusCode >= 400 && c.has("f", "fail-with-body") {
		return 22, errors.New("The requested URL returned error: " + facts["http_code"])
	}
	return 0, nil
}

var writeOutPart = regexp.MustCompile(`%\{\w+\}|%%|\\[nrt]`)

func (c *call) writeOut(facts map[string]string) string {
	return writeOutPart.ReplaceAllStringFunc(c.value("w", ""), func(part string) string {
		if len(part) == 2 {
			return unescapeText(strings.TrimPrefix(part, "%"))
		}
		fact, ok := facts[strings.Replace(part[2:len(part)-1], "response_", "http_", 1)]
		if !ok {
			c.lacks("-w " + part)
		}
		return fact
	})
}
