package core_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kubepen/kubepen/core/internal/store"
)

func isHistory(key string) bool { return strings.HasPrefix(key, "history/") }

// holding returns the keys of the records that hold a text, whose length must be a multiple of 3, or its base64.
func (j *mapJournal) holding(text string) (keys []string) {
	for key, record := range j.copy().records {
		if bytes.Contains(record, []byte(text)) || bytes.Contains(record, base64.StdEncoding.AppendEncode(nil, []byte(text))) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (j *mapJournal) size(isCounted func(key string) bool) (records, size int) {
	for key, record := range j.copy().records {
		if isCounted(key) {
			records, size = records+1, size+len(record)
		}
	}
	return records, size
}

// lazyJournal gives its history only when it is asked for.
type lazyJournal struct {
	*mapJournal
	asked int
}

func (j *lazyJournal) Load(context.Context) (map[string][]byte, error) {
	records := j.copy().records
	maps.DeleteFunc(records, func(key string, _ []byte) bool { return isHistory(key) })
	return records, nil
}

func (j *lazyJournal) LoadHistory(ctx context.Context) (map[string][]byte, error) {
	j.asked++
	return j.mapJournal.Load(ctx)
}

func TestHistorySurvivesAnOpeningAndIsReadOnlyWhenAskedFor(t *testing.T) {
	journal := &mapJournal{}
	s := newSession(t, withNodes(journal.options()))
	s.settle()
	then, empty := s.latest(), s.snapshot()
	s.apply(webManifest + "\n---\n" + configMapJSON("a", "1")).ok()
	s.settle()
	s.send(http.MethodPut, "/_kubepen/controllers", `{"mode":"none"}`).ok()
	s.merge(configMapsPath+"/a", `{"data":{"value":"2"}}`).ok()

	lazy, options := &lazyJournal{mapJournal: journal.copy()}, repeatable()
	options.Journal = lazy
	sessions := []session{s, newSession(t, journal.copy().options()), newSession(t, options)}
	for _, s := range sessions {
		s.send(http.MethodDelete, configMapsPath+"/a", "").ok()
	}
	wantSame(t, "readings before anybody has asked", 0, lazy.asked)
	want := s.history("objects=true")
	for _, s := range sessions[1:] {
		wantSame(t, "the history", want, s.history("objects=true"))
		s.get(fmt.Sprint(configMapsPath, "?resourceVersionMatch=Exact&resourceVersion=", then)).refused(410)
		s.rewind(then).ok()
		wantSame(t, "the rewound cluster", empty, s.snapshot())
	}
	wantSame(t, "readings", 1, lazy.asked)
}

func TestAnEarlierJournalOpensWithAnEmptyHistory(t *testing.T) {
	for _, name := range []string{"journal-v1.json", "journal-v2.json"} {
		journal := journalIn(t, name)
		s := newSession(t, journal.options())
		then, before := s.latest(), s.snapshot()
		wantSame(t, name, pastChanges{then, then, []pastChange{}}, s.history(""))
		s.send(http.MethodDelete, widgetsPath, "").ok()
		s = newSession(t, journal.copy().options())
		s.rewind(then).ok()
		wantSame(t, "the rewound cluster", before, s.snapshot())
	}
	s := newSession(t, journalIn(t, "journal-v3.json").options())
	s.rewind(s.history("resource=secrets&name=rotated").Items[0].Revision).ok()
	wantSame(t, "the sample's earlier value", "Zmlyc3Q=", fieldOf(s.get(secretsPath+"/rotated").object(), "data.key"))
}

func TestDamagedHistoryLosesOnlyWhatCameBeforeIt(t *testing.T) {
	journal := &mapJournal{}
	s := newSession(t, journal.options())
	for i := range 5 {
		s.apply(configMapJSON("a", fmt.Sprint(i))).ok()
	}
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(journal.records)), func(key string) bool { return !isHistory(key) })
	third := journal.records[keys[2]]
	damages := [][]byte{nil, journal.records[keys[1]], bytes.Replace(third, []byte("default/a"), []byte("default/b"), 1)}
	for length := 0; length < len(third); length += 23 {
		damages = append(damages, third[:length])
	}
	for _, damage := range damages {
		damaged := journal.copy()
		damaged.records[keys[2]] = damage
		s := newSession(t, damaged.options())
		s.rewind(s.history("").Oldest).ok()
		wantSame(t, "the oldest value", "2", s.valueOf("a"))
	}
}

func TestADeletedSecretsValuesLeaveTheStoredHistory(t *testing.T) {
	values := []string{"first-secret", "second-value", "third-secret"}
	secret := func(value string) string {
		return `{apiVersion: v1, kind: Secret, metadata: {name: a, annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"key":"` + value +
			`"}'}}, stringData: {key: ` + value + `}}`
	}
	valueIn := func(s session) string {
		value, _ := base64.StdEncoding.DecodeString(fieldOf(s.get(secretsPath+"/a").object(), "data.key").(string))
		return string(value)
	}
	journal := &mapJournal{}
	s := newSession(t, journal.options())
	s.apply(secret(values[0]) + "\n---\n" + configMapJSON("beside", "1")).ok()
	then := s.latest()
	s.apply(secret(values[1]) + "\n---\n" + configMapJSON("beside", "2")).ok()
	s = newSession(t, journal.options())
	s.apply(secret(values[2])).ok()

	living := newSession(t, journal.copy().options())
	living.rewind(then).ok()
	wantSame(t, "an earlier value of a Secret that still exists", values[0], valueIn(living))

	s.history("")
	s.send(http.MethodDelete, secretsPath+"/a", "").ok()
	reopened := newSession(t, journal.copy().options())
	answers := &mapJournal{records: map[string][]byte{}}
	for i, s := range []session{s, reopened} {
		for _, path := range []string{historyPath + "?objects=true", fmt.Sprint(historyPath, "/", then, secretsPath)} {
			answers.records[fmt.Sprint(i, path)] = s.get(path).ok().Body.Bytes()
		}
	}
	for _, value := range values {
		wantSame(t, "the records that hold "+value, nil, journal.holding(value))
		wantSame(t, "the answers that hold "+value, nil, answers.holding(value))
	}
	keys, _ := journal.size(func(key string) bool { return strings.HasPrefix(key, "seal/") })
	wantSame(t, "the keys that are left", 0, keys)
	wantSame(t, "the Secret's changes", 4, len(reopened.history("resource=secrets").Items))

	if warnings := reopened.rewind(then).ok().warnings(); !strings.Contains(warnings, "the Secret default/a was not brought back") {
		t.Errorf("the warnings are %q", warnings)
	}
	reopened.get(secretsPath + "/a").refused(404)
	wantSame(t, "the object beside it", "1", reopened.valueOf("beside"))
	s.rewind(then).ok()
	wantSame(t, "the value that was still in memory", values[0], valueIn(s))
}

func TestHistoryStaysWithinItsBudget(t *testing.T) {
	journal := &mapJournal{}
	s := newSession(t, journal.options())
	var manifests strings.Builder
	for i := range 250 {
		manifests.WriteString("---\n" + configMapNamed(fmt.Sprint("n", i)))
	}
	start := s.latest()
	s.apply(manifests.String()).ok()
	// Each rewind undoes the one before it.
	for range 52 {
		s.rewind(s.latest() - 250).ok()
	}
	if records, _ := journal.size(isHistory); records*250 > store.HistoryLimit+1000 {
		t.Errorf("%d changes are stored", records*250)
	}
	for _, s := range []session{s, newSession(t, journal.copy().options())} {
		wantSame(t, "the changes that are kept", store.HistoryLimit, len(s.history("").Items))
		s.rewind(start).refused(410)
	}

	for i := range 40 {
		s.apply(configMapJSON("large", strings.Repeat(fmt.Sprint(i%10), mebibyte-10))).ok()
		if _, size := journal.size(isHistory); size > 32*mebibyte {
			t.Fatalf("the stored history has %d bytes", size)
		}
	}
	for _, s := range []session{s, newSession(t, journal.copy().options())} {
		if kept := len(s.history("").Items); kept < 29 || kept > 32 {
			t.Errorf("%d versions of a mebibyte are kept", kept)
		}
	}
}

// smallJournal refuses a commit that leaves it larger than its room, as a browser does.
type smallJournal struct {
	*mapJournal
	room int
}

func (j smallJournal) Commit(ctx context.Context, records map[string][]byte) error {
	trial := j.copy()
	if err := trial.Commit(ctx, records); err != nil {
		return err
	}
	if _, size := trial.size(func(string) bool { return true }); size > j.room {
		return errors.New("the disk is full")
	}
	return j.mapJournal.Commit(ctx, records)
}

func TestHistoryGivesWayToObjects(t *testing.T) {
	fill := func(s session) (count int) {
		for s.send(http.MethodPost, configMapsPath, configMapJSON(fmt.Sprint("n", count), strings.Repeat("x", 50_000))).Code == http.StatusCreated {
			count++
		}
		return count
	}
	journal, options := smallJournal{&mapJournal{}, mebibyte}, repeatable()
	options.Journal = journal
	s := newSession(t, options)
	s.apply(configMapNamed("a")).ok()
	_, used := journal.size(func(string) bool { return true })
	fits := (mebibyte - used) / 50_400
	for range 3 {
		wantSame(t, "the objects that fit", fits, fill(s))
		for i := range fits {
			s.send(http.MethodDelete, fmt.Sprint(configMapsPath, "/n", i), "").ok()
		}
	}
	for i := range 1002 {
		s.send(http.MethodPut, configMapsPath+"/a", configMapJSON("a", fmt.Sprint(i))).ok()
	}
	s = newSession(t, journal.copy().options())
	s.rewind(s.latest() - 1).ok()
	wantSame(t, "a value from when history was stored again", "1000", s.valueOf("a"))
}
