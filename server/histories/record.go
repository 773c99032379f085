package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubepen/kubepen/server/internal/gzfile"
)

// varies stands for a value on which the real controllers did not agree with themselves.
const varies = "?"

// history is how the steps of one seed went.
type history struct {
	seed  int
	steps []outcome
}

// outcome is the looks that followed one step.
type outcome struct {
	step  string
	looks []look
	// isCut is whether only the last look is kept, since the real controllers did not always take as many turns.
	isCut bool
}

func aspectsOf(a, b look) []string {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return slices.Sorted(maps.Keys(both))
}

// write gives each look as the lines that differ from the look before. An aspect with no value is gone.
func write(to io.Writer, histories []history) error {
	text := bufio.NewWriter(to)
	for _, h := range histories {
		fmt.Fprintln(text, "history", h.seed)
		before := look{}
		for _, o := range h.steps {
			if fmt.Fprintln(text, "step", o.step); o.isCut {
				fmt.Fprintln(text, "cut")
			}
			for _, l := range o.looks {
				fmt.Fprintln(text, "look")
				for _, aspect := range aspectsOf(before, l) {
					if l[aspect] != before[aspect] {
						fmt.Fprintf(text, "\t%s\t%s\n", aspect, l[aspect])
					}
				}
				before = l
			}
		}
	}
	return text.Flush()
}

func load(path string) ([]history, error) {
	content, err := gzfile.Read(path)
	if err != nil {
		return nil, err
	}
	histories, err := read(bytes.NewReader(content))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return histories, nil
}

func read(from io.Reader) (histories []history, err error) {
	var h *history
	var o *outcome
	var l look
	lines := bufio.NewScanner(from)
	for number := 1; lines.Scan(); number++ {
		word, rest, _ := strings.Cut(lines.Text(), " ")
		fields := strings.Split(lines.Text(), "\t")
		switch seed, err := strconv.Atoi(rest); {
		case word == "history" && err == nil:
			histories = append(histories, history{seed: seed})
			h, o, l = &histories[len(histories)-1], nil, look{}
		case word == "step" && h != nil:
			h.steps = append(h.steps, outcome{step: rest})
			o = &h.steps[len(h.steps)-1]
		case word == "cut" && o != nil:
			o.isCut = true
		case word == "look" && o != nil:
			l = maps.Clone(l)
			o.looks = append(o.looks, l)
		case len(fields) != 3 || o == nil || len(o.looks) == 0:
			return nil, fmt.Errorf("line %d is not one that a run prints", number)
		case fields[2] == "":
			delete(l, fields[1])
		default:
			l[fields[1]] = fields[2]
		}
	}
	return histories, lines.Err()
}

func checkSteps(a, b []history) error {
	if len(a) == 0 || len(a) != len(b) {
		return fmt.Errorf("there are %d histories in one run and %d in the other", len(a), len(b))
	}
	for i := range a {
		if !slices.EqualFunc(a[i].steps, b[i].steps, func(a, b outcome) bool { return a.step == b.step && len(a.looks) > 0 && len(b.looks) > 0 }) {
			return fmt.Errorf("history %d has other steps in one run than in the other: if the generator has changed, record again", a[i].seed)
		}
	}
	return nil
}

func (o outcome) cut() outcome { return outcome{o.step, o.looks[len(o.looks)-1:], true} }

// merge returns what a run leaves of the agreement between earlier ones.
func merge(agreed, run []history) (merged []history, err error) {
	if err := checkSteps(agreed, run); err != nil {
		return nil, err
	}
	for i, h := range agreed {
		kept := history{seed: h.seed}
		for j, a := range h.steps {
			b := run[i].steps[j]
			if a.isCut || b.isCut || len(a.looks) != len(b.looks) {
				a, b = a.cut(), b.cut()
			}
			both := outcome{step: a.step, isCut: a.isCut}
			for k := range a.looks {
				l := maps.Clone(a.looks[k])
				for _, aspect := range aspectsOf(l, b.looks[k]) {
					if l[aspect] != b.looks[k][aspect] {
						l[aspect] = varies
					}
				}
				both.looks = append(both.looks, l)
			}
			kept.steps = append(kept.steps, both)
		}
		merged = append(merged, kept)
	}
	return merged, nil
}

// departure describes the first look at which a run of the same steps differs from the record, or is empty.
func departure(record, run history) string {
	var story strings.Builder
	fmt.Fprintln(&story, "history", record.seed)
	for i, want := range record.steps {
		got := run.steps[i]
		if fmt.Fprintln(&story, " ", want.step); want.isCut {
			got = got.cut()
		}
		for turn := range min(len(want.looks), len(got.looks)) {
			var found strings.Builder
			for _, aspect := range aspectsOf(want.looks[turn], got.looks[turn]) {
				if wanted, value := want.looks[turn][aspect], got.looks[turn][aspect]; wanted != varies && wanted != value {
					fmt.Fprintf(&found, "    %s\n      want %s\n      got  %s\n", aspect, wanted, value)
				}
			}
			if found.Len() > 0 {
				return fmt.Sprintf("%sdiffers at look %d after that step:\n%s", &story, turn+1, &found)
			}
		}
		if len(want.looks) != len(got.looks) {
			return fmt.Sprintf("%stakes %d turns for that step, and not %d\n", &story, len(got.looks), len(want.looks))
		}
	}
	return ""
}

func summary(histories []history) string {
	var steps, cut, looks, values, varying int
	for _, h := range histories {
		for _, o := range h.steps {
			if steps++; o.isCut {
				cut++
			}
			for _, l := range o.looks {
				looks, values = looks+1, values+len(l)
				for _, value := range l {
					if value == varies {
						varying++
					}
				}
			}
		}
	}
	return fmt.Sprintf("%d histories, %d steps of which %d are cut to their last look, %d looks, %d values of which %d vary", len(histories), steps, cut, looks, values, varying)
}
