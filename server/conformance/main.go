// Conformance replays scenarios of HTTP requests, to record a real kube-apiserver's answers or to compare a
// cluster's answers with that record. docs/conformance.md describes the files and what counts as a match.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
)

func main() {
	kubeconfig := flag.String("kubeconfig", "", "use the cluster of this `FILE`, and not a Kubepen cluster in this process")
	recording := flag.Bool("record", false, "write the cluster's answers into the files")
	only := flag.String("only", "", "take only the scenarios whose name matches this `REGEX`")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: conformance [-kubeconfig FILE [-record]] [-only REGEX] SCENARIO_FILE...")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() == 0 || *recording && *kubeconfig == "" {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(flag.Args(), *kubeconfig, *recording, *only); err != nil {
		fmt.Fprintln(os.Stderr, "conformance:", err)
		os.Exit(1)
	}
}

func run(files []string, kubeconfig string, recording bool, pattern string) error {
	only, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	if kubeconfig == "" {
		return check(files, only, replayInProcess)
	}
	cluster, err := newRemote(kubeconfig)
	if err != nil {
		return err
	}
	if !recording {
		return check(files, only, func(_ string, s scenario) ([]answer, error) { return cluster.replay(s), nil })
	}
	for _, file := range files {
		if err := record(file, only, cluster); err != nil {
			return err
		}
	}
	return nil
}

type tally struct{ total, right, exact int }

func (t *tally) add(result outcome) {
	t.total++
	if result.rightVerdict {
		t.right++
	}
	if result.report == "" {
		t.exact++
	}
}

func (t tally) String() string {
	return fmt.Sprintf("verdict %d/%d, exact %d/%d", t.right, t.total, t.exact, t.total)
}

func check(files []string, only *regexp.Regexp, play func(file string, s scenario) ([]answer, error)) error {
	var all tally
	for _, file := range files {
		scenarios, err := load(file)
		if err != nil {
			return err
		}
		var own tally
		for _, s := range scenarios {
			if !only.MatchString(s.Name) {
				continue
			}
			answers, err := play(file, s)
			if err != nil {
				return err
			}
			result := compare(s, answers)
			fmt.Print(result.report)
			own.add(result)
			all.add(result)
		}
		fmt.Printf("%s: %v\n", file, own)
	}
	fmt.Printf("all: %v\n", all)
	switch {
	case all.total == 0:
		return errors.New("no scenario ran")
	case all.exact < all.total:
		return fmt.Errorf("%d scenarios differ from the record", all.total-all.exact)
	}
	return nil
}

// record runs each scenario twice, and marks the steps at which the server disagrees with itself.
func record(file string, only *regexp.Regexp, cluster *remote) error {
	scenarios, err := load(file)
	if err != nil {
		return err
	}
	recorded := 0
	for _, s := range scenarios {
		if !only.MatchString(s.Name) {
			continue
		}
		recorded++
		first, second := cluster.replay(s), cluster.replay(s)
		for i := range s.Steps {
			step, got := &s.Steps[i], first[i]
			if got.Status == 0 || step.Until != 0 && got.Status != step.Until {
				return fmt.Errorf("%s, step %d: %s %s gave %d %.400v; %s is unchanged",
					s.Name, i, step.Method, step.Path, got.Status, got.Body, file)
			}
			step.Want, step.Varies = &got, ""
			if encode(got) != encode(second[i]) {
				step.Varies = "text"
				if got.verdict() != second[i].verdict() {
					step.Varies = "all"
				}
				fmt.Printf("%s, step %d varies (%s)\n", s.Name, i, step.Varies)
			}
			if step.Compare == "verdict" && got.verdictOfBody() == nil {
				step.Want = &answer{Status: got.Status}
			}
		}
	}
	fmt.Printf("%s: recorded %d scenarios\n", file, recorded)
	return save(file, scenarios)
}
