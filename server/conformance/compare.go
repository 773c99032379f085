package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// shownDifferences is how many differences of one step are reported.
const shownDifferences = 8

// An outcome is how a scenario's answers compare with the record. It is exact when it has no report.
type outcome struct {
	rightVerdict bool
	report       string
}

func compare(s scenario, answers []answer) outcome {
	result := outcome{rightVerdict: true}
	for i, step := range s.Steps {
		if step.Varies == "all" {
			continue
		}
		found, sameVerdict := []string{"it has not been recorded"}, false
		if step.Want != nil {
			found, sameVerdict = differences(step.Want.tree(), answers[i].tree(), ""), step.Want.verdict() == answers[i].verdict()
		}
		result.rightVerdict = result.rightVerdict && sameVerdict
		if isLoose := step.Varies != "" || step.Compare == "verdict"; len(found) == 0 || isLoose && sameVerdict {
			continue
		}
		result.report += fmt.Sprintf("%s, step %d: %s %s\n    %s\n", s.Name, i, step.Method, step.Path,
			strings.Join(found[:min(len(found), shownDifferences)], "\n    "))
	}
	return result
}

// verdict is what a program branches on: the code, the reason, the kind of fault in each field, a watch's events.
func (a answer) verdict() string {
	return encode([]any{a.Status, a.verdictOfBody()})
}

func (a answer) verdictOfBody() any {
	if events, ok := a.Body.([]any); ok {
		return lookup(events, []string{"*", "type"})
	}
	status, _ := a.Body.(map[string]any)
	if status["kind"] != "Status" {
		return nil
	}
	causes, _ := lookup(status, []string{"details", "causes"}).([]any)
	var faults []string
	for _, cause := range causes {
		faults = append(faults, fmt.Sprintf("%v %v", lookup(cause, []string{"field"}), lookup(cause, []string{"reason"})))
	}
	slices.Sort(faults)
	return []any{status["reason"], slices.Compact(faults)}
}

func (a answer) tree() map[string]any {
	tree := map[string]any{"status": a.Status, "body": a.Body}
	if len(a.Warnings) > 0 {
		tree["warnings"] = a.Warnings
	}
	return tree
}

func differences(want, got any, path string) []string {
	var found []string
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			both := maps.Clone(want)
			maps.Copy(both, got)
			for _, key := range slices.Sorted(maps.Keys(both)) {
				found = append(found, differences(member(want, key), member(got, key), path+"."+key)...)
			}
			return found
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				found = append(found, differences(want[i], got[i], fmt.Sprintf("%s[%d]", path, i))...)
			}
			return found
		}
	default:
		if want == got {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s: want %.400s, got %.400s", path, encode(want), encode(got))}
}

func member(object map[string]any, key string) any {
	if value, ok := object[key]; ok {
		return value
	}
	return "(absent)"
}
