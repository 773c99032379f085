package core_test

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"

	"golang.org/x/text/encoding/unicode"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepen/kubepen/core"
	"github.com/kubepen/kubepen/core/internal/control"
)

// wantNoPanic fails on the Status that stands for a panic.
func (r reply) wantNoPanic() {
	r.t.Helper()
	var status metav1.Status
	if json.Unmarshal(r.Body.Bytes(), &status) == nil && apierrors.HasStatusCause(&apierrors.StatusError{ErrStatus: status}, control.CausePanic) {
		r.t.Fatal(status.Message)
	}
}

// The fuzz tests are only worth their passing if a panic of any kind is marked as one.
func TestAPanicIsAnsweredAsOne(t *testing.T) {
	s := newSession(t, core.Options{Journal: &panickingJournal{}, Controllers: core.ModeNone})
	status := generatedConfigMap(s, "").refused(http.StatusInternalServerError, "out of the blue")
	wantSame(t, "the cause", control.CausePanic, status.Details.Causes[0].Type)
}

// panickingJournal takes the commit that starts a cluster, and panics at the next.
type panickingJournal struct{ mapJournal }

func (j *panickingJournal) Commit(ctx context.Context, records map[string][]byte) error {
	if j.records != nil {
		panic("out of the blue")
	}
	return j.mapJournal.Commit(ctx, records)
}

func FuzzManifests(f *testing.F) {
	for _, seed := range []string{
		readSample(f, "shop.yaml"), asUTF16(unicode.LittleEndian, configMapNamed("a")), configMapJSON("a", "") + configMapJSON("b", ""),
		"kind: List\nitems:\n- &a " + configMapJSON("a", "") + "\n- *a\n", "--- x\n", "\t{{ a }}\r...\r", "a: &a [*a]", `{"kind":"PodList","items":[{}]}`,
		configMapNamed("a") + "  uid: a\n  ownerReferences: [{uid: a}, 1]\n",
	} {
		f.Add(seed)
	}
	base := newSession(f, repeatable())
	f.Fuzz(func(t *testing.T, text string) {
		s := base.fork(t)
		answer := s.apply(text)
		if answer.wantNoPanic(); answer.Code == http.StatusOK {
			s.get(manifestsPath).ok()
			base.fork(t).restore(s.snapshot()).ok()
			return
		}
		answer.refused(answer.Code, "document ", "(line ")
		wantSame(t, "the cluster after a refusal", emptySnapshot, s.snapshot())
	})
}

func FuzzSnapshot(f *testing.F) {
	sample := readSample(f, "snapshot-v1.json")
	f.Add(emptySnapshot)
	f.Add(sample)
	f.Add(`{"format":"kubepen-snapshot","version":1,"objects":{"":[null]},"removed":{"namespaces":[{"name":"default"}]}}`)
	for _, resource := range []string{"pods", "services", "deployments.apps", "customresourcedefinitions.apiextensions.k8s.io"} {
		f.Add(changed(f, sample, func(file *snapshotFile) { file.Objects = map[string][]map[string]any{resource: file.Objects[resource]} }))
	}
	empty := &mapJournal{}
	newSession(f, empty.options())
	f.Fuzz(func(t *testing.T, text string) {
		journal := empty.copy()
		s := newSession(t, journal.options())
		if answer := s.restore(text); answer.Code != http.StatusOK {
			answer.refused(400)
			wantSame(t, "the cluster after a refusal", emptySnapshot, s.snapshot())
			return
		}
		s.wantUsable()
		wantSame(t, "the reopened cluster", s.snapshot(), newSession(t, journal.copy().options()).snapshot())
	})
}

func FuzzJournalRecord(f *testing.F) {
	sample := sampleJournal(f)
	for _, key := range []string{"cluster", "receipt/sample", "object/pods/default/solo", "object/widgets.example.com/shop/gear", "object/namespaces/shop"} {
		f.Add(key, sample.records[key])
	}
	f.Fuzz(func(t *testing.T, key string, record []byte) {
		journal := sample.copy()
		journal.records[key] = record
		before := journal.copy()
		cluster, err := core.New(journal.options())
		if err != nil {
			wantSame(t, "a journal that was refused", before.records, journal.records)
			return
		}
		defer cluster.Close()
		s := session{t, cluster}
		s.wantUsable()
		generatedConfigMap(s, "sample").wantNoPanic()
	})
}

// FuzzBody reaches the scanners that measure JSON, JSON patches, YAML and protobuf before they are decoded.
func FuzzBody(f *testing.F) {
	contentTypes := []string{"application/json", "application/yaml", "application/vnd.kubernetes.protobuf", "application/json-patch+json"}
	base := newSession(f, repeatable())
	base.apply(configMapNamed("a")).ok()
	stored := base.send(http.MethodGet, configMapsPath+"/a", "", "Accept", contentTypes[2]).ok().Body.String()
	for i, seed := range []string{configMapJSON("a", `\"[`), configMapNamed("a") + "data: &a {b: *a}", stored, `[{"op":"copy","from":"/metadata","path":"/data/a"}]`} {
		f.Add(uint8(i), seed)
	}
	f.Fuzz(func(t *testing.T, encoding uint8, body string) {
		s, method := base.fork(t), http.MethodPut
		if encoding%4 == 3 {
			method = http.MethodPatch
		}
		s.send(method, configMapsPath+"/a", body, "Content-Type", contentTypes[encoding%4]).wantNoPanic()
		s.wantUsable()
	})
}
