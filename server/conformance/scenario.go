package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/kubepen/kubepen/server/internal/gzfile"
)

// A scenario is a series of requests that runs in a namespace of its own.
type scenario struct {
	Name  string `json:"name"`
	Steps []step `json:"steps"`
}

// A step is a request and the real server's masked answer. docs/conformance.md describes the fields.
type step struct {
	Method  string            `json:"method"`
	Path    string            `json:"path"`
	Headers map[string]string `json:"headers,omitempty"`
	Type    string            `json:"type,omitempty"`
	Body    json.RawMessage   `json:"body,omitempty"`
	Settle  float64           `json:"settle,omitempty"`
	Until   int               `json:"until,omitempty"`
	Fields  []string          `json:"fields,omitempty"`
	Compare string            `json:"compare,omitempty"`
	Varies  string            `json:"varies,omitempty"`
	Want    *answer           `json:"want,omitempty"`
}

// An answer's body is a watch's list of events, one JSON value, or else the text.
type answer struct {
	Body     any   `json:"body"`
	Status   int   `json:"status"`
	Warnings []any `json:"warnings,omitempty"`
}

// text is the body as it is sent: a JSON string's content, or any other value on one line with a space after
// each comma and colon. The spacing is fixed because it shows in errors that quote a body, and in stored raw JSON.
func (s step) text() string {
	var text string
	if bytes.HasPrefix(s.Body, []byte(`"`)) && json.Unmarshal(s.Body, &text) == nil {
		return text
	}
	var spaced bytes.Buffer
	_ = json.Indent(&spaced, s.Body, "", "") // It was parsed as JSON.
	return strings.NewReplacer(",\n", ", ", "\n", "").Replace(spaced.String())
}

func load(path string) ([]scenario, error) {
	content, err := gzfile.Read(path)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	decoder.DisallowUnknownFields()
	var scenarios []scenario
	for {
		var next scenario
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			return scenarios, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: scenario %d: %w", path, len(scenarios)+1, err)
		}
		scenarios = append(scenarios, next)
	}
}

func save(path string, scenarios []scenario) error {
	var content bytes.Buffer
	for _, scenario := range scenarios {
		content.WriteString(encode(scenario) + "\n")
	}
	return gzfile.Write(path, content.Bytes())
}

// encode gives one line of JSON, with sorted keys, in which masks such as <time> stay readable.
func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Every value here was decoded from JSON.
	return strings.TrimSuffix(text.String(), "\n")
}
