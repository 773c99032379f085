package example_test

import (
	"errors"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/kubepen/kubepen/server/internal/example"
)

func invalid(causes ...string) example.Answer {
	var list []any
	for _, cause := range causes {
		list = append(list, map[string]any{"message": cause})
	}
	return example.Answer{Code: 422, Warnings: causes, Documents: []any{map[string]any{
		"message": `Pod "a" is invalid: [` + strings.Join(causes, ", ") + "]",
		"details": map[string]any{"causes": list},
	}}}
}

func TestWhatIsADifference(t *testing.T) {
	object := example.Answer{Code: 200, Documents: []any{map[string]any{"a": []any{int64(1), "2"}}}}
	for name, c := range map[string]struct {
		answer   example.Answer
		recorded string
		matches  bool
	}{
		"the order of causes": {invalid(`x: use "a", "b"`, "y: no"), invalid("y: no", `x: use "a", "b"`).Record(), true},
		"another cause":       {invalid("x: no", "y: no"), invalid("x: no", "z: no").Record(), false},
		"a formatter's work":  {object, "# Recorded answer v1: 200 OK\n{ a: [1, '2'] }", true},
		"the order of a list": {object, "# Recorded answer v1: 200 OK\na: ['2', 1]", false},
		"a type":              {object, "# Recorded answer v1: 200 OK\na: [1, 2]", false},
		"the status":          {object, "# Recorded answer v1: 201 Created\na: [1, '2']", false},
		"a warning":           {object, "# Recorded answer v1: 200 OK\n# Warning: old\na: [1, '2']", false},
	} {
		if matches, err := c.answer.Matches(example.Tidy(c.recorded)); err != nil || matches != c.matches {
			t.Errorf("%s: matches is %v, error %v", name, matches, err)
		}
	}
	if _, err := object.Matches("# Recorded answer v2: 200 OK"); !errors.Is(err, example.ErrNewerFormat) {
		t.Errorf("a newer format gave %v", err)
	}
}

// FuzzRead holds that any block which reads without error is a request to a path of the cluster.
func FuzzRead(f *testing.F) {
	f.Add("# @expect 201\nPOST https://h/api/v1/x\n ?a=b c\nA: {{n.response.body.a[0]}}\n\n{}")
	f.Add("\r\n  ---\r\n  kind: Pod")
	f.Fuzz(func(t *testing.T, text string) {
		text = example.Tidy(text)
		example.LooksLikeExample(text)
		block := example.Read(text)
		out, err := block.Outgoing(map[string]any{"n": map[string]any{"a": []any{"b"}}})
		if block.Error != "" || err != nil {
			return
		}
		if target, err := url.Parse(out.Target); err != nil || target.Host != "" || !strings.HasPrefix(target.Path, "/") {
			t.Fatalf("the target is %q: %v", out.Target, err)
		}
	})
}

// FuzzRecord holds that an answer comes back whole from its record, which is why a second update changes nothing.
func FuzzRecord(f *testing.F) {
	for _, text := range []string{"yes", "2026-01-01T00:00:00Z", " a\n\n", "\u00a0", "<<", "a\n\n", "a\n\t", "\ta\nb", "# Warning: x", "---", "\t"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = example.ReadRecorded("# Recorded answer v1: 200 OK\n" + text)
		if !utf8.ValidString(text) {
			return
		}
		answer := example.Answer{Code: 200, Documents: []any{text, map[string]any{text: []any{text}}}}
		back, err := example.ReadRecorded(example.Tidy(answer.Record()))
		if err != nil || !reflect.DeepEqual(back, answer) {
			t.Fatalf("%q came back as %#v: %v", answer.Record(), back, err)
		}
	})
}
