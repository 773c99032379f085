package main

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kubepen/kubepen/core"
	"github.com/kubepen/kubepen/core/native/endpoint"
)

// forEachFile runs a parallel subtest for each file of scenarios.
func forEachFile(t *testing.T, test func(t *testing.T, file string, scenarios []scenario)) {
	files, _ := filepath.Glob("testdata/*/*.jsonl*")
	if len(files) == 0 {
		t.Fatal("testdata holds no scenario file")
	}
	for _, file := range files {
		name, _, _ := strings.Cut(filepath.Base(file), ".")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenarios, err := load(file)
			if err != nil {
				t.Fatal(err)
			}
			test(t, file, scenarios)
		})
	}
}

func TestScenarios(t *testing.T) {
	forEachFile(t, func(t *testing.T, file string, scenarios []scenario) {
		for _, s := range scenarios {
			t.Run(s.Name, func(t *testing.T) {
				t.Parallel()
				cluster, err := clusterFor(file)
				if err != nil {
					t.Fatal(err)
				}
				defer cluster.Close()
				if report := compare(s, cluster.replay(s)).report; report != "" {
					t.Error(report)
				}
				// A restore checks objects by itself, and must take whatever requests can leave behind.
				taken := send(cluster, http.MethodGet, "/_kubepen/snapshot", nil, "")
				if got := send(cluster, http.MethodPut, "/_kubepen/snapshot", nil, encode(taken.Body)); got.Status != http.StatusOK {
					t.Errorf("its snapshot is refused: %v", got.Body)
				}
			})
		}
	})
}

// The suite is only worth its passing if a wrong answer fails it.
func TestARecordFromAKubeconfigCatchesWrongAnswers(t *testing.T) {
	cluster, err := core.New(core.Options{Token: "secret"})
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	port, err := endpoint.Listen(cluster, "127.0.0.1:0", false)
	if err != nil {
		t.Fatal(err)
	}
	defer port.Close()
	write := func(name, content string) string {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	file := write("new.jsonl", `{"name": "a generated name", "steps": [
		{"method": "POST", "path": "/api/v1/namespaces/$NS/configmaps",
		 "body": {"metadata": {"generateName": "a-"}, "data": {"colour": "red"}}},
		{"method": "GET", "path": "/api/v1/namespaces/$NS/configmaps/${0.metadata.name}", "fields": ["data.colour"]},
		{"method": "POST", "path": "/api/v1/namespaces/$NS/configmaps", "body": {}, "compare": "verdict"}]}`)
	if check([]string{file}, regexp.MustCompile(""), replayInProcess) == nil {
		t.Error("a scenario that was never recorded passed")
	}
	if err := run([]string{file}, write("kubeconfig", string(port.Kubeconfig("secret"))), true, ""); err != nil {
		t.Fatal(err)
	}
	recorded, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}

	for _, c := range []struct {
		old, changed        string
		rightVerdict, exact bool
	}{
		{`"a-<generated>"`, `"a-<generated>"`, true, true},
		{`"data.colour":"red"`, `"data.colour":"blue"`, true, false},
		{`"uid":"<uid 1>"`, `"uid":"<uid 2>"`, true, false},
		{`"status":201`, `"status":201,"warnings":["299 - \"x\""]`, true, false},
		{`"status":201`, `"status":200`, false, false},
		{`name or generateName is required`, `other words`, true, true},
		{`FieldValueRequired`, `FieldValueInvalid`, false, false},
	} {
		if !strings.Contains(string(recorded), c.old) {
			t.Fatalf("the record lacks %s:\n%s", c.old, recorded)
		}
		scenarios, err := load(write("changed.jsonl", strings.ReplaceAll(string(recorded), c.old, c.changed)))
		if err != nil {
			t.Fatal(err)
		}
		answers, err := replayInProcess(file, scenarios[0])
		if err != nil {
			t.Fatal(err)
		}
		if got := compare(scenarios[0], answers); got.rightVerdict != c.rightVerdict || (got.report == "") != c.exact {
			t.Errorf("with %s in the record: got %+v, want right verdict %v and exact %v", c.changed, got, c.rightVerdict, c.exact)
		}
	}
}
