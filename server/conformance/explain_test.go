package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
)

var every = flag.Int("explain-every", 8, "explain only each so-many scenario of the files of rules")

// Each scenario is replayed with every request asking to be explained. The answers must still be the recorded ones,
// and each explanation must agree with its answer and with the store.
func TestExplanationsAddUpAndChangeNoAnswer(t *testing.T) {
	var sums atomic.Int64
	t.Cleanup(func() { t.Logf("%d writes were added up and compared with a read", sums.Load()) })
	forEachFile(t, func(t *testing.T, file string, scenarios []scenario) {
		for i, s := range scenarios {
			// These files have thousands of scenarios that differ in one field, and each takes the same way through the server.
			if strings.Contains(filepath.Base(file), "-rules.") && i%*every != 0 {
				continue
			}
			cluster, err := clusterFor(file)
			if err != nil {
				t.Fatal(err)
			}
			if report := compare(s, replay(asking{cluster, t, s.Name, &sums}, s, inProcessNamespace)).report; report != "" {
				t.Errorf("%s: %s", s.Name, report)
			}
			cluster.Close()
		}
	})
}

type asking struct {
	*inProcess
	t        *testing.T
	scenario string
	sums     *atomic.Int64
}

type explanation struct {
	Code   int
	Stages []struct {
		Kind, Name, Outcome, Message string
		Start, Changes               json.RawMessage
	}
}

func (a asking) RoundTrip(request *http.Request) (*http.Response, error) {
	request.Header.Set("Kubepen-Explain", "true")
	response, err := a.inProcess.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	body, _ := io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(body))
	at := response.Header.Get("Kubepen-Explanation")
	if at == "" {
		// Only a request whose path or timeout makes no sense is refused before it can ask.
		if request.URL.Path != "/api/v1/watch" && !request.URL.Query().Has("timeout") {
			a.t.Errorf("%s: %s %s has no explanation", a.scenario, request.Method, request.URL)
		}
		return response, nil
	}
	var told explanation
	got, _ := a.inProcess.RoundTrip(httptest.NewRequest(http.MethodGet, at, nil))
	fault := "its explanation cannot be read"
	if json.NewDecoder(got.Body).Decode(&told) == nil && got.StatusCode == http.StatusOK {
		fault = a.check(request, response.StatusCode, parse(body, false), told)
	}
	if fault != "" {
		a.t.Errorf("%s: %s %s: %s\n%.3000s", a.scenario, request.Method, request.URL, fault, send(a.inProcess, http.MethodGet, at+"?format=text", nil, "").Body)
	}
	return response, nil
}

func (a asking) check(request *http.Request, code int, answered any, told explanation) (fault string) {
	var object json.RawMessage
	var isRefused, isWritten bool
	for _, stage := range told.Stages {
		if stage.Start != nil {
			object = stage.Start
		}
		isRefused = isRefused || stage.Outcome == "refused"
		if stage.Kind == "storage" {
			isWritten = stage.Outcome != "refused" && !strings.Contains(stage.Message, "removed") && !strings.Contains(stage.Message, "being deleted")
		}
		if stage.Changes == nil {
			continue
		}
		patch, err := jsonpatch.DecodePatch(stage.Changes)
		if err == nil {
			object, err = patch.Apply(object)
		}
		if err != nil {
			return "the changes of " + stage.Name + " do not apply: " + err.Error()
		}
		for _, operation := range patch {
			isCustom := strings.Contains(request.URL.Path, ".example.com/")
			if field, _ := operation.Path(); ownFields[stage.Name] != nil && operation["quiet"] == nil && !ownFields[stage.Name].MatchString(field) &&
				(!isCustom || stage.Name != "Storage version") {
				return "only " + stage.Name + " tells of " + field
			}
		}
	}
	if told.Code != code || isRefused != (code >= http.StatusBadRequest) {
		return "the explanation and the answer disagree on the outcome"
	}
	sum := parse(object, false)
	if isRefused || !isWritten {
		if request.Method != http.MethodGet && !isRefused && request.Method != http.MethodDelete && lookup(answered, []string{"metadata", "resourceVersion"}) != nil &&
			lookup(answered, []string{"metadata", "deletionTimestamp"}) == nil && strings.HasPrefix(request.URL.Path, "/api") {
			return "no stage tells of the write"
		}
		return ""
	}
	if lookup(answered, []string{"kind"}) == lookup(sum, []string{"kind"}) {
		if difference := cmp.Diff(answered, sum, hiddenValues); difference != "" {
			return "the changes do not add up to the answer:\n" + difference
		}
	}
	stored := send(a.inProcess, http.MethodGet, pathOf(request.URL.Path, sum), nil, "").Body
	// A dry run stores nothing, and a controller may have written since.
	if version := []string{"metadata", "resourceVersion"}; request.URL.Query().Has("dryRun") || request.Method == http.MethodDelete && code != http.StatusAccepted ||
		lookup(stored, version) != lookup(sum, version) {
		return ""
	}
	a.sums.Add(1)
	if difference := cmp.Diff(stored, sum, hiddenValues); difference != "" {
		return "the changes do not add up to the stored object:\n" + difference
	}
	return ""
}

// These stages come after others, and would make any sum right if they could take what those have failed to tell of.
var ownFields = map[string]*regexp.Regexp{
	"Intake":          regexp.MustCompile(`^/(metadata|apiVersion$|data|stringData$|spec/podCIDR|spec/volumeClaimTemplates/\d+/(apiVersion|kind)$|spec/targetCPUUtilizationPercentage$)`),
	"After admission": regexp.MustCompile(`^/metadata/ownerReferences`),
	"Storage version": regexp.MustCompile(`^/(status/phase|metadata/labels|metadata/selfLink)$`),
	"Storage":         regexp.MustCompile(`^/metadata/resourceVersion$`),
}

// hiddenValues lets what an explanation shows of a Secret stand for any value.
var hiddenValues = cmp.FilterValues(func(a, b any) bool {
	return slices.ContainsFunc([]any{a, b}, func(value any) bool {
		text, _ := value.(string)
		return strings.HasPrefix(text, "(hidden value ")
	})
}, cmp.Ignore())

// pathOf returns the path of the object that a write to a collection, an object or a subresource has left.
func pathOf(written string, object any) string {
	name, _ := lookup(object, []string{"metadata", "name"}).(string)
	for _, candidate := range []string{written, path.Dir(written)} {
		if path.Base(candidate) == name {
			return candidate
		}
	}
	return path.Join(written, name)
}
