package pages_test

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/kubepen/kubepen/server/internal/example"
	"github.com/kubepen/kubepen/server/internal/pages"
)

// readings are the cases that the element's test runs too.
type readings struct {
	Blocks, Scripts []struct {
		Name, Text, Fails     string
		Attributes            example.Attributes
		Answers, Reads, Sends map[string]any
	}
	Shows []struct {
		Name         string
		Show         []string
		Value, Shown any
	}
	Pages, Tutorials []struct {
		Shell                bool
		Name, Selector, HTML string
		Examples             []reading
	}
}

type reading struct {
	Is, Cluster, Recorded string
	File, Output          string
	Runs                  []string
	Expect                int
}

func loadReadings(t testing.TB) readings {
	t.Helper()
	data, err := os.ReadFile("../../../web/example/testdata/readings.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var cases readings
	if err := yaml.Unmarshal(data, &cases); err != nil {
		t.Fatal(err)
	}
	return cases
}

func asJSON(t *testing.T, value any) (object map[string]any) {
	t.Helper()
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, &object)
	}
	if err != nil {
		t.Fatal(err)
	}
	return object
}

func equal(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestBlocksReadAsInTheElement(t *testing.T) {
	for _, c := range loadReadings(t).Blocks {
		t.Run(c.Name, func(t *testing.T) {
			block := example.Read(example.Tidy(c.Text), c.Attributes)
			out, err := block.Outgoing(c.Answers)
			failure := block.Error
			if failure == "" && err != nil {
				failure = err.Error()
			}
			equal(t, c.Fails, failure)
			if c.Reads != nil {
				equal(t, asJSON(t, c.Reads), asJSON(t, block))
			}
			for key, want := range asJSON(t, c.Sends) {
				equal(t, want, asJSON(t, out)[key])
			}
		})
	}
}

func TestCommandsReadAsInTheElement(t *testing.T) {
	for _, c := range loadReadings(t).Scripts {
		t.Run(c.Name, func(t *testing.T) {
			block := example.ReadCommands(example.Tidy(c.Text), c.Attributes)
			equal(t, c.Fails, block.Error)
			if c.Reads != nil {
				equal(t, asJSON(t, c.Reads), asJSON(t, block))
			}
		})
	}
}

func TestFieldsAreShownAsInTheElement(t *testing.T) {
	for _, c := range loadReadings(t).Shows {
		t.Run(c.Name, func(t *testing.T) { equal(t, c.Shown, example.Shown(c.Value, c.Show)) })
	}
}

func TestPagesReadAsInTheElement(t *testing.T) {
	cases := loadReadings(t)
	for _, c := range slices.Concat(cases.Pages, cases.Tutorials) {
		t.Run(c.Name, func(t *testing.T) {
			page, err := pages.Read("page.html", []byte(c.HTML), pages.Script{Selector: &c.Selector, Shell: c.Shell})
			if err != nil {
				t.Fatal(err)
			}
			equal(t, c.Examples, readingsOf(page))
			equal(t, []pages.Mistake(nil), page.Mistakes)
		})
	}
}

func readingsOf(page *pages.Page) (all []reading) {
	for _, found := range page.Examples {
		next := reading{Is: found.Body, Cluster: found.Cluster, Recorded: found.Recorded, Expect: found.Expect, File: found.File}
		if found.Request != nil {
			next.Is = found.Request.Target
		}
		for _, command := range found.Commands {
			next.Runs, next.Output, next.Recorded = append(next.Runs, command.Script), found.Recorded, ""
		}
		all = append(all, next)
	}
	return all
}
