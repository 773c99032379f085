package main

import (
	"bytes"
	"maps"
	"strconv"
	"strings"
	"testing"
)

func TestTheControllersDoWhatTheRealOnesDid(t *testing.T) {
	record, err := load("testdata/real.txt.gz")
	if err != nil || len(record) == 0 {
		t.Fatalf("got %d histories and the error %v", len(record), err)
	}
	for _, want := range record {
		t.Run(strconv.Itoa(want.seed), func(t *testing.T) {
			t.Parallel()
			got, err := playInProcess(want.seed)
			if err == nil {
				err = checkSteps([]history{want}, []history{got})
			}
			if err != nil {
				t.Fatal(err)
			}
			if report := departure(want, got); report != "" {
				t.Error(report)
			}
		})
	}
}

// The record is only worth its passing if a wrong run fails it.
func TestARecordExcusesOnlyWhatItsRunsDisagreedOn(t *testing.T) {
	run := func(looks ...look) []history { return []history{{1, []outcome{{step: "scale", looks: looks}}}} }
	with := func(l look, aspect, value string) look {
		l = maps.Clone(l)
		l[aspect] = value
		return l
	}
	early, late := look{"replicas": "1", "reason": "a", "old": "there"}, look{"replicas": "2", "reason": "a"}
	recordOf := func(second []history) history {
		merged, err := merge(run(early, late), second)
		var text bytes.Buffer
		if err == nil {
			err = write(&text, merged)
		}
		if err == nil {
			merged, err = read(&text)
		}
		if err != nil {
			t.Fatal(err)
		}
		return merged[0]
	}
	masking, cut := recordOf(run(with(early, "reason", "b"), late)), recordOf(run(late))
	for name, c := range map[string]struct {
		record history
		run    []history
		want   string
	}{
		"a third value where they disagreed": {masking, run(with(early, "reason", "c"), late), ""},
		"that value where they agreed":       {masking, run(early, with(late, "reason", "c")), "look 2"},
		"an object that is missing":          {masking, run(look{"replicas": "1"}, late), "want there"},
		"an object that should be gone":      {masking, run(early, with(late, "old", "there")), "got  there"},
		"a turn too many":                    {masking, run(early, late, late), "takes 3 turns"},
		"another way to the same end":        {cut, run(early, early, late), ""},
		"another end":                        {cut, run(late, early), "want 2"},
	} {
		if got := departure(c.record, c.run[0]); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
