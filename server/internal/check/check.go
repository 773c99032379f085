// Package check runs the examples of pages, tells which no longer answer as their page states, and records answers.
package check

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"

	"github.com/kubepen/kubepen/server/internal/example"
	"github.com/kubepen/kubepen/server/internal/pages"
	"github.com/kubepen/kubepen/server/internal/terminal"
)

// Options are the same for every page of a run. GuessShell holds only if no page has a request or manifests.
type Options struct {
	pages.Script
	// Update records the answers that are missing or differ, where the status is the expected one.
	Update bool
	// Strict makes a problem of each manifest that is not run, unless its author marked it.
	Strict bool
	// Verbose lists each example, and what it is taken for.
	Verbose bool
	// Root is the folder that the site serves at the URL path Base. It places a setup whose path starts with "/".
	Root, Base string
	// Mirrors has a folder of the disk for each start of an address.
	Mirrors map[string]string
	// Terminal is called for each cluster that has commands.
	Terminal func() (*terminal.Program, error)
}

// Summary counts what a run did.
type Summary struct {
	Pages, Examples, Problems, Recorded, Skipped int
	// Unasked counts the blocks of commands that would run with Shell.
	Unasked int
}

// Run checks files, and the pages in folders. It writes each problem and each skipped block to out, starting with "FILE:LINE: ".
func Run(ctx context.Context, out io.Writer, paths []string, options Options) (Summary, error) {
	var summary Summary
	names, err := findPages(paths)
	if err != nil {
		return summary, err
	}
	if options.GuessShell && !options.Shell {
		// Docs that have requests or manifests to check often have commands that were never meant to run here.
		guessed, hasRequests := survey(names, options.Script)
		if options.GuessShell = !hasRequests; hasRequests {
			summary.Unasked = guessed
		}
	}
	for _, page := range names {
		run, name := pageRun{Options: options, found: page}, page.name
		err := run.check(ctx)
		if ctx.Err() != nil {
			return summary, ctx.Err()
		}
		if options.Verbose && run.page != nil {
			for _, step := range run.page.Examples {
				fmt.Fprintf(out, "%s:%d: example: %s\n", name, step.Line, describe(step))
			}
		}
		slices.SortStableFunc(run.problems, func(a, b pages.Mistake) int { return a.Line - b.Line })
		for _, problem := range run.problems {
			fmt.Fprintf(out, "%s:%d: %s\n", name, problem.Line, problem.Message)
		}
		for _, skipped := range run.skipped {
			fmt.Fprintf(out, "%s:%d: skipped: %s\n", name, skipped.Line, skipped.Why)
		}
		summary.Skipped += len(run.skipped)
		if err != nil {
			fmt.Fprintf(out, "%s: %v\n", name, err)
			summary.Problems++
		} else if run.recorded > 0 {
			fmt.Fprintf(out, "%s: recorded %s\n", name, Count(run.recorded, "answer"))
			summary.Recorded += run.recorded
		}
		summary.Problems += len(run.problems)
		if run.page != nil && len(run.page.Examples) > 0 {
			summary.Pages++
			summary.Examples += len(run.page.Examples)
		}
	}
	return summary, nil
}

// describe says what an example is taken for, since much of that is guessed from the page around it.
func describe(step pages.Example) string {
	what := "manifests"
	switch {
	case step.File != "":
		return "the file " + step.File
	case step.Check:
		return "the check of an exercise"
	case step.Commands != nil:
		what = "commands"
	case step.Request != nil:
		what = step.Request.Method + " " + step.Request.Target
	}
	switch {
	case step.RecordedLine > 0:
		return fmt.Sprintf("%s, compared with line %d", what, step.RecordedLine)
	case slices.ContainsFunc(step.Commands, func(command example.Command) bool { return command.Output != "" }):
		return what + ", compared with the output under each prompt"
	}
	return what + ", checked for the status alone"
}

// survey counts the blocks of commands that nothing marks as steps, and says whether the pages have other examples.
func survey(names []found, script pages.Script) (guessed int, hasRequests bool) {
	for _, file := range names {
		// The check itself reports a page that cannot be read.
		saved, _ := readPage(file.name)
		if page, err := pages.Read(file.name, saved, script); err == nil {
			guessed, hasRequests = guessed+page.Guessed, hasRequests || page.HasRequests
		}
	}
	return guessed, hasRequests
}

// Count words a number of things, such as "1 page" or "2 pages".
func Count(number int, thing string) string {
	if number != 1 {
		thing += "s"
	}
	return fmt.Sprint(number, " ", thing)
}

type pageRun struct {
	Options
	found
	page     *pages.Page
	problems []pages.Mistake
	skipped  []pages.Skipped
	recorded int
}

func (r *pageRun) report(at pages.Example, format string, values ...any) {
	r.problems = append(r.problems, pages.Mistake{Line: at.Line, Message: fmt.Sprintf(format, values...)})
}

func (r *pageRun) check(ctx context.Context) error {
	saved, err := readPage(r.name)
	if err != nil {
		return err
	}
	if r.page, err = pages.Read(r.name, saved, r.Script); err != nil {
		return err
	}
	r.problems = r.page.Mistakes
	for _, skipped := range r.page.Skipped {
		if r.Strict && !skipped.IsMarked {
			r.problems = append(r.problems, pages.Mistake{Line: skipped.Line, Message: "not run: " + skipped.Why})
		} else {
			r.skipped = append(r.skipped, skipped)
		}
	}
	for _, steps := range byCluster(r.page.Examples) {
		if err := r.checkCluster(ctx, steps); err != nil {
			return err
		}
	}
	if r.recorded == 0 {
		return nil
	}
	updated, err := r.page.Bytes()
	if err == nil && slices.ContainsFunc(r.page.Examples, isForShell) {
		err = r.sameSteps(updated)
	}
	if err != nil {
		return err
	}
	return replacePage(r.name, saved, updated)
}

// byCluster groups the examples that share a cluster. One that names none has its own.
func byCluster(examples []pages.Example) [][]pages.Example {
	var groups [][]pages.Example
	named := map[string]int{}
	for _, found := range examples {
		index, ok := named[found.Cluster]
		if !ok || found.Cluster == "" {
			index, named[found.Cluster] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[index] = append(groups[index], found)
	}
	return groups
}

func (r *pageRun) checkCluster(ctx context.Context, steps []pages.Example) error {
	mode, needsShell := "all", slices.ContainsFunc(steps, isForShell)
	// The first example reports a mode that does not exist.
	if slices.Contains(example.Modes, steps[0].Controllers) {
		mode = steps[0].Controllers
	} else if slices.ContainsFunc(steps, func(step pages.Example) bool { return step.Commands != nil }) {
		mode = "cloud"
	}
	session, err := example.Start(mode)
	if err != nil {
		return err
	}
	var shell *tutorial
	if needsShell {
		if shell, err = r.startTutorial(ctx, session, steps); err != nil {
			return errors.Join(err, session.Close(ctx))
		}
		defer shell.shell.Close()
	}
	problems := len(r.problems)
	exchanges := make([]*example.Exchange, len(steps))
	applied := map[string]bool{}
	for i, step := range steps {
		if step.Error == "" && step.Controllers != "" && step.Controllers != mode {
			r.report(step, "controllers is %q, but the first example of the cluster made it with %q", step.Controllers, mode)
		}
		if err := r.setUp(ctx, session, step.Setup, applied, needsShell); err != nil {
			r.report(step, "%v", err)
			break // Every later step would fail for the same cause.
		}
		if isForShell(step) {
			if err := shell.run(ctx, step, steps[i+1:]); err != nil {
				r.report(step, "%v, so the cluster's later steps were not run", err)
				break
			}
		} else if exchange, err := session.Send(ctx, step.Block); err != nil {
			r.report(step, "%v", err)
		} else {
			exchanges[i] = exchange
		}
	}
	if err := session.Close(ctx); err != nil {
		r.report(steps[len(steps)-1], "%v", err)
	}

	records := map[int]string{}
	for i, exchange := range exchanges {
		if exchange == nil {
			continue
		}
		before := len(r.problems)
		if answer := exchange.Answer(); r.judge(steps[i], answer) {
			records[i] = answer.Record()
		}
		if len(r.problems) > before {
			continue
		}
		for _, path := range session.UnknownPaths(ctx, exchange) {
			r.report(steps[i], "show names %s, which is neither in the answer nor a field of its kind", path)
		}
	}
	// What the other steps answered after a failure is not what the author meant to record.
	if len(r.problems) > problems {
		return nil
	}
	for i, text := range records {
		if err := r.page.Record(steps[i], text); err != nil {
			r.report(steps[i], "%v", err)
		} else {
			r.recorded++
		}
	}
	return nil
}

// judge reports how an answer differs from what the page states, or returns true if it is to be recorded.
func (r *pageRun) judge(step pages.Example, answer example.Answer) bool {
	subject := "the manifests"
	if step.Request != nil {
		subject = step.Request.Method + " " + step.Request.Target
	}
	if !step.Expects(answer.Code) {
		expected := "success"
		if step.Expect != 0 {
			expected = fmt.Sprint(step.Expect)
		}
		r.report(step, "%s got %s, but the page expects %s\n%s", subject, answer.Status(), expected, diff(step, answer))
		return false
	}
	if len(step.Show) > 0 && answer.IsHollow() {
		r.report(step, "the answer has none of the fields to show: %s", strings.Join(step.Show, " "))
		return false
	}
	if step.Recorded == "" {
		return r.Update
	}
	switch matches, err := answer.Matches(step.Recorded); {
	case matches:
	case r.Update && !errors.Is(err, example.ErrNewerFormat):
		return true
	case err != nil:
		r.report(step, "%v", err)
	default:
		r.report(step, "the answer to %s is not the recorded one\n%s", subject, diff(step, answer))
	}
	return false
}

func diff(step pages.Example, answer example.Answer) string {
	// Without the mark, so that the live side does not call itself recorded.
	_, recorded, _ := strings.Cut(step.Recorded, ": ")
	_, answered, _ := strings.Cut(answer.Record(), ": ")
	return unified("recorded", recorded, "answered", answered)
}

func unified(fromName, from, toName, to string) string {
	lines := func(text string) []string {
		if text == "" {
			return nil
		}
		return difflib.SplitLines(strings.TrimRight(text, "\n"))
	}
	text, _ := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{A: lines(from), FromFile: fromName, B: lines(to), ToFile: toName, Context: 3})
	return strings.TrimRight(text, "\n")
}
