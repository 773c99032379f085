package core_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/kubepen/kubepen/core"
)

const requestID = "Kubepen-Request-Id"

var writeSamples = flag.Bool("write-samples", false, "write a sample of each stored format's version that has none")

func generatedConfigMap(s session, id string) reply {
	return s.send(http.MethodPost, configMapsPath, `{"metadata":{"generateName":"once-"},"unknown":1}`, requestID, id)
}

// A sample stands for what people have stored, so it is never written again.
func TestTheCommittedSamplesOpen(t *testing.T) {
	if *writeSamples {
		journal := &mapJournal{}
		s := newSession(t, journal.options()).furnish()
		generatedConfigMap(s, "sample").ok()
		snapshot, _ := json.MarshalIndent(json.RawMessage(s.snapshot()), "", " ")
		// The default roles are most of a journal, and add nothing to a sample.
		for _, path := range []string{"clusterroles", "clusterrolebindings", "namespaces/kube-system/roles", "namespaces/kube-system/rolebindings"} {
			s.send(http.MethodDelete, "/apis/rbac.authorization.k8s.io/v1/"+path, "").ok()
		}
		// The history then begins, and is spared those roles too.
		s.send(http.MethodPut, snapshotPath+"?reset=true", s.snapshot()).ok()
		generatedConfigMap(s, "sample").ok()
		for _, value := range []string{"first", "second"} {
			s.apply("{apiVersion: v1, kind: Secret, metadata: {name: rotated}, stringData: {key: " + value + "}}").ok()
		}
		records, _ := json.MarshalIndent(journal.records, "", " ")
		for name, data := range map[string][]byte{"testdata/journal-v3.json": records, "testdata/snapshot-v2.json": snapshot} {
			if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
				if err := os.WriteFile(name, append(data, '\n'), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		}
	}

	for _, name := range []string{"journal-v2.json", "journal-v3.json"} {
		newSession(t, journalIn(t, name).options()).wantFurnished()
	}

	journal := sampleJournal(t)
	s := newSession(t, journal.options())
	wantSame(t, "version 1's plain receipt, in the journal", nil, journal.copy().records["receipt/sample"])
	s.wantFurnished()
	revision := s.revision()
	s.get(configMapsPath + "/" + generatedConfigMap(s, "sample").object().GetName()).ok()
	wantSame(t, "the revision after the sample's request is sent again", revision, s.revision())

	for _, name := range []string{"snapshot-v1.json", "snapshot-v2.json"} {
		s = newSession(t, repeatable())
		s.restore(readSample(t, name)).ok()
		s.wantFurnished()
	}
}

func sampleJournal(t testing.TB) *mapJournal { return journalIn(t, "journal-v1.json") }

func journalIn(t testing.TB, name string) *mapJournal {
	journal := &mapJournal{}
	if err := json.Unmarshal([]byte(readSample(t, name)), &journal.records); err != nil {
		t.Fatal(err)
	}
	return journal
}

func TestAReopenedClusterIsTheSame(t *testing.T) {
	journal := &mapJournal{}
	s := newSession(t, journal.options()).furnish()
	reopened := newSession(t, journal.copy().options())
	wantSame(t, "objects", s.snapshot(), reopened.snapshot())
	wantSame(t, "a list, with its versions", s.get(configMapsPath).list(), reopened.get(configMapsPath).list())

	// No watch goes back past the opening, so an older one must be told to list again.
	watch := reopened.watch(configMapsPath + "?watch=1&resourceVersion=1")
	defer watch.abort()
	wantSame(t, "an old watch's code", any(int64(410)), watch.next().Object.Object["code"])
}

func TestAFailedCommitChangesNothing(t *testing.T) {
	journal := &mapJournal{}
	s := newSession(t, journal.options())
	s.apply(configMapJSON("kept", "1")).ok()
	before, revision := s.snapshot(), s.revision()
	watch := s.watch(configMapsPath + "?watch=1&resourceVersion=" + revision)
	defer watch.abort()

	journal.setFull(true)
	for _, answer := range []reply{
		generatedConfigMap(s, "retried"),
		s.merge(configMapsPath+"/kept", `{"data":{"value":"2"}}`),
		s.send(http.MethodDelete, configMapsPath+"/kept", ""),
		s.send(http.MethodDelete, configMapsPath, ""),
		s.apply(readSample(t, "shop.yaml")),
		s.restore(readSample(t, "snapshot-v1.json")),
		s.send(http.MethodPost, "/_kubepen/reset", ""),
		s.send(http.MethodPut, "/_kubepen/controllers", `{"mode":"all"}`),
	} {
		answer.refused(507, "the disk is full", "nothing was changed")
	}
	wantSame(t, "memory", before, s.snapshot())
	wantSame(t, "the revision", revision, s.revision())
	wantSame(t, "the journal", before, newSession(t, journal.copy().options()).snapshot())

	journal.setFull(false)
	created, first := generatedConfigMap(s, "retried").object(), watch.next()
	wantSame(t, "the first event", created, &first.Object)
	wantSame(t, "the journal once there is room", s.snapshot(), newSession(t, journal.copy().options()).snapshot())
}

func TestARequestSentAgainIsAppliedOnce(t *testing.T) {
	for name, write := range map[string]func(session) reply{
		"a create": func(s session) reply { return generatedConfigMap(s, "id") },
		"a delete": func(s session) reply { return s.send(http.MethodDelete, viewRolePath, "", requestID, "id") },
		"manifests": func(s session) reply {
			return s.send(http.MethodPost, manifestsPath, "apiVersion: v1\nkind: Endpoints\nmetadata: {generateName: once-}", requestID, "id")
		},
		"a reset": func(s session) reply { return s.send(http.MethodPost, "/_kubepen/reset", "", requestID, "id") },
	} {
		t.Run(name, func(t *testing.T) {
			journal := &mapJournal{}
			s := newSession(t, journal.options())
			s.apply(configMapNamed("earlier")).ok()
			first := write(s).ok()
			s.apply(configMapNamed("later")).ok()
			for _, s := range []session{s, newSession(t, journal.copy().options())} {
				revision := s.revision()
				again := write(s)
				wantSame(t, "the answer", []any{first.Code, first.Body.String(), first.warnings()}, []any{again.Code, again.Body.String(), again.warnings()})
				wantSame(t, "the revision", revision, s.revision())
			}
		})
	}
}

func TestAnotherRequestWithTheSameIDGetsItsOwnAnswer(t *testing.T) {
	s := newSession(t, repeatable())
	for _, name := range []string{"a", "b"} {
		wantSame(t, "the name", name, s.send(http.MethodPost, configMapsPath, configMapJSON(name, ""), requestID, "id").object().GetName())
	}
	s.send(http.MethodDelete, configMapsPath+"/a", "", requestID, "id").ok()
	s.get(configMapsPath + "/a").refused(http.StatusNotFound)
	s.send(http.MethodPost, configMapsPath, configMapJSON("b", ""), requestID, "id", "Impersonate-User", "other", "Impersonate-Group", "system:masters").refused(http.StatusConflict)
}

func TestADeletedSecretIsNowhereInTheJournal(t *testing.T) {
	journal := &mapJournal{}
	s := newSession(t, journal.options())
	s.send(http.MethodPost, secretsPath, `{"metadata":{"name":"a"},"stringData":{"key":"hunter"}}`, requestID, "create").ok()
	s.send(http.MethodDelete, secretsPath, "", requestID, "delete").ok()
	for key, record := range journal.copy().records {
		if text := string(record); strings.Contains(text, "hunter") || strings.Contains(text, "aHVudGVy") {
			t.Errorf("%s holds it", key)
		}
	}
	s.send(http.MethodPost, "/_kubepen/reset", "").ok()
	for key := range journal.copy().records {
		if strings.HasPrefix(key, "answer/") {
			t.Errorf("%s is left after a reset", key)
		}
	}
}

func TestControllersThatCannotWriteSaySo(t *testing.T) {
	journal := &mapJournal{}
	s := newSession(t, journal.options())
	s.apply("{apiVersion: v1, kind: Namespace, metadata: {name: doomed}}").ok()
	s.send(http.MethodDelete, "/api/v1/namespaces/doomed", "").ok()
	journal = journal.copy()
	journal.records["cluster"] = bytes.Replace(journal.records["cluster"], []byte("none"), []byte("lifecycle"), 1)
	journal.setFull(true)

	s = newSession(t, journal.options())
	s.get("/_kubepen/settled").refused(507, "the disk is full")
	if state := s.get("/_kubepen/controllers").ok().Body.String(); !strings.Contains(state, "the disk is full") {
		t.Errorf("the controllers' state is %s", state)
	}
	journal.setFull(false)
	s.settle()
	s.get("/api/v1/namespaces/doomed").refused(http.StatusNotFound)
}

func TestAnUnreadableJournalIsReportedAndLeftAlone(t *testing.T) {
	const greeting = "object/configmaps/shop/greeting"
	sample := sampleJournal(t)
	for name, c := range map[string]struct{ key, record, cause string }{
		"newer":           {"cluster", `{"version":4,"revision":5}`, "version 4, from a newer release"},
		"no header":       {"cluster", "", `record "cluster"`},
		"a short object":  {greeting, "abc", greeting},
		"a cut object":    {greeting, string(sample.records[greeting][:60]), greeting},
		"another kind":    {"object/pods/shop/greeting", string(sample.records[greeting]), "object/pods/shop/greeting"},
		"another name":    {"object/configmaps/shop/other", string(sample.records[greeting]), "object/configmaps/shop/other"},
		"a late revision": {greeting, "\x7f" + string(sample.records[greeting][1:]), greeting},
		"a cut receipt":   {"receipt/sample", `{"code":`, "receipt/sample"},
		"a cut answer":    {"answer/0a", "abc", "answer/0a"},
		"a bad receipt":   {"receipt/sample", `{"code":0}`, "receipt/sample"},
	} {
		journal := sample.copy()
		journal.records[c.key] = []byte(c.record)
		before := journal.copy()
		cluster, err := core.New(journal.options())
		if err == nil {
			cluster.Close()
		}
		if err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: want an error that names %q, got %v", name, c.cause, err)
		}
		wantSame(t, "the journal", before.records, journal.records)
	}
}
