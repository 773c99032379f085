package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	answerTimeout = 2 * time.Minute
	untilTimeout  = 30 * time.Second
)

var (
	watchPath = regexp.MustCompile(`[?&]watch=(true|1)|/v[^/]+/watch/`)
	reference = regexp.MustCompile(`\$\{(\d+)\.([^}]+)\}`)
	jsonBody  = map[string]string{"Content-Type": "application/json"}
)

// A server is what scenarios run against.
type server interface {
	// RoundTrip sends a request whose URL is only a path. With no Authorization header it is the administrator's.
	http.RoundTripper
	// settle lets the controllers finish. A real cluster cannot say when they have, and so waits this long.
	settle(wait time.Duration)
}

// replay runs a scenario in a new namespace and returns each step's masked answer.
func replay(target server, s scenario, namespace string) []answer {
	send(target, http.MethodPost, "/api/v1/namespaces", jsonBody,
		fmt.Sprintf(`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":%q}}`, namespace))

	var hooks *webhooks
	names := map[string]string{}
	if slices.ContainsFunc(s.Steps, func(step step) bool { return bytes.Contains(step.Body, []byte("$HOOK")) }) {
		hooks = serveWebhooks(target)
		defer hooks.Close()
		names = hooks.names()
	}
	names["$NS"] = namespace

	var answers []answer
	var sent strings.Builder
	expand := func(text string, escape func(string) string) string {
		for name, value := range names {
			text = strings.ReplaceAll(text, name, value)
		}
		return reference.ReplaceAllStringFunc(text, func(match string) string {
			parts := reference.FindStringSubmatch(match)
			if index, _ := strconv.Atoi(parts[1]); index < len(answers) {
				if value := lookup(answers[index].Body, strings.Split(parts[2], ".")); value != nil {
					return escape(fmt.Sprint(value))
				}
			}
			return "missing"
		})
	}
	asIs := func(text string) string { return text }

	for _, step := range s.Steps {
		if step.Path == "/noted" && hooks != nil {
			answers = append(answers, hooks.takeNoted())
			continue
		}
		headers := map[string]string{}
		if step.Body != nil {
			headers["Content-Type"] = "application/json"
			if step.Type != "" {
				headers["Content-Type"] = step.Type
			}
		}
		for name, value := range step.Headers {
			headers[http.CanonicalHeaderKey(name)] = expand(value, asIs)
		}
		text := step.text()
		sent.WriteString(text)
		path, body := expand(step.Path, url.QueryEscape), expand(text, asIs)

		if step.Settle > 0 {
			target.settle(time.Duration(step.Settle * float64(time.Second)))
		}
		deadline := time.Now().Add(untilTimeout)
		got := send(target, step.Method, path, headers, body)
		for step.Until != 0 && got.Status != step.Until && time.Now().Before(deadline) {
			time.Sleep(50 * time.Millisecond)
			got = send(target, step.Method, path, headers, body)
		}
		answers = append(answers, got)
	}

	masker := newMasker(names, sent.String())
	for i, step := range s.Steps {
		if step.Fields != nil && answers[i].Status < http.StatusMultipleChoices {
			picked := map[string]any{}
			for _, field := range step.Fields {
				picked[field] = lookup(answers[i].Body, strings.Split(field, "."))
			}
			answers[i].Body = picked
		}
		answers[i] = masker.answer(answers[i])
	}
	return answers
}

// lookup follows keys and list indexes; "*" takes every item of a list. It gives nil for what is absent.
func lookup(value any, path []string) any {
	if len(path) == 0 {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		return lookup(value[path[0]], path[1:])
	case []any:
		if path[0] == "*" {
			each := make([]any, len(value))
			for i, item := range value {
				each[i] = lookup(item, path[1:])
			}
			return each
		}
		if index, err := strconv.Atoi(path[0]); err == nil && index >= 0 && index < len(value) {
			return lookup(value[index], path[1:])
		}
	}
	return nil
}

func send(target server, method, path string, headers map[string]string, body string) answer {
	noAnswer := func(err error) answer { return answer{Body: "no answer: " + err.Error()} }
	ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, path, strings.NewReader(body))
	if err != nil {
		return noAnswer(err)
	}
	// The agent's name is the field manager in the record.
	request.Header.Set("User-Agent", "replay")
	request.Header.Set("Accept", "application/json")
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	response, err := target.RoundTrip(request)
	if err != nil {
		return noAnswer(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return noAnswer(err)
	}
	got := answer{Status: response.StatusCode}
	got.Body = parse(data, got.Status == http.StatusOK && watchPath.MatchString(path))
	for _, warning := range response.Header.Values("Warning") {
		got.Warnings = append(got.Warnings, warning)
	}
	return got
}

func parse(data []byte, isStream bool) any {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	values := []any{}
	for {
		var value any
		err := decoder.Decode(&value)
		switch {
		case err == nil:
			values = append(values, value)
		case err == io.EOF && isStream:
			return values
		case err == io.EOF && len(values) == 1:
			return values[0]
		default:
			return strings.ToValidUTF8(string(data), "\uFFFD")
		}
	}
}
