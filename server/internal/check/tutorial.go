package check

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubepen/kubepen/server/internal/example"
	"github.com/kubepen/kubepen/server/internal/pages"
	"github.com/kubepen/kubepen/server/internal/terminal"
)

var placeholder = regexp.MustCompile(`(?:^|[^<])(<[A-Za-z][\w -]*\w>)`)

func isForShell(step pages.Example) bool { return step.Commands != nil || step.File != "" }

// tutorial is the steps of one cluster that run in its shell.
type tutorial struct {
	*pageRun
	session *example.Session
	shell   *terminal.Shell
	// exercise is the check whose solution is to come next.
	exercise *pages.Example
}

func (r *pageRun) startTutorial(ctx context.Context, session *example.Session, steps []pages.Example) (*tutorial, error) {
	mirrors, err := r.mirrors(steps)
	if err != nil {
		return nil, err
	}
	if err := session.Freeze(ctx); err != nil {
		return nil, err
	}
	program, err := r.Terminal()
	if err != nil {
		return nil, err
	}
	shell, err := program.Open(ctx, session, mirrors)
	return &tutorial{pageRun: r, session: session, shell: shell}, err
}

// run gives an error when the shell cannot go on.
func (t *tutorial) run(ctx context.Context, step pages.Example, later []pages.Example) error {
	exercise := t.exercise
	t.exercise = nil
	switch {
	case step.Error != "":
		t.report(step, "%s", step.Error)
	case step.File != "":
		if err := t.shell.Write(step.File, []byte(step.Body)); err != nil {
			return fmt.Errorf("the file %s cannot be written: %w", step.File, err)
		}
	case step.Check && (len(later) == 0 || !later[0].Solution):
		t.report(step, "the check has no solution, so nothing proves it: mark the next step with # @solution")
	case step.Check:
		t.exercise = &step
		ending, err := t.execute(step, step.Commands[0])
		if err == nil && ending.Status == 0 && len(ending.Missing) == 0 {
			t.report(step, "the check passes before the solution has run, so the exercise asks for nothing")
		}
		return err
	default:
		if err := t.runCommands(step); err != nil {
			return err
		}
		if err := t.session.Pause(ctx); err != nil || exercise == nil {
			return err
		}
		ending, err := t.execute(*exercise, exercise.Commands[0])
		if err == nil && ending.Status != 0 && len(ending.Missing) == 0 {
			t.report(*exercise, "the check fails after the solution has run, with status %d%s", ending.Status, quoted(ending.Output))
		}
		return err
	}
	return nil
}

// execute runs a command, and reports what it needed and the shell lacks.
func (t *tutorial) execute(step pages.Example, command example.Command) (terminal.Ending, error) {
	ending, err := t.shell.Run(command.Script)
	ending.Output = example.Printable(ending.Output)
	for _, missing := range ending.Missing {
		problem := pages.Mistake{Line: t.page.LineIn(step, command.Line+missing.Line-1)}
		const advice = ": mark the block # @skip if it is not to run here"
		switch {
		case missing.Kind == "network":
			problem.Message = fmt.Sprintf("the shell reaches no network, and so not %s: mirror it, or mark the block # @skip", missing.Name)
		case strings.Contains(missing.Name, " "):
			problem.Message = "the shell lacks " + missing.Name + advice
		default:
			problem.Message = "the shell lacks the " + missing.Kind + " " + missing.Name + advice
		}
		if !slices.Contains(t.problems, problem) {
			t.problems = append(t.problems, problem)
		}
	}
	return ending, err
}

func (t *tutorial) runCommands(step pages.Example) error {
	// Output stands under each prompt, or else all together in the next block.
	isInline := step.Prompts && step.Recorded == ""
	var outputs []string
	hasFailed := false
	for i, command := range step.Commands {
		ending, err := t.execute(step, command)
		if err != nil {
			return err
		}
		at, shown, exit := step, command.Output+step.Recorded, ""
		if step.Prompts {
			at.Line = t.page.LineIn(step, command.Line)
		}
		if i == len(step.Commands)-1 {
			exit = step.Exit
		}
		switch why := unexpected(ending, exit, shown); {
		case len(ending.Missing) > 0:
			hasFailed = true
		case why != "":
			if name := placeholder.FindStringSubmatch(command.Script); name != nil {
				why += fmt.Sprintf(" (if %s is for the reader to fill in, mark the block # @skip)", name[1])
			}
			t.report(at, "%s%s", why, quoted(ending.Output))
			hasFailed = true
		case isInline:
			output := example.SessionOutput(strings.Split(ending.Output, "\n"))
			t.compare(at, shown, output, func() error { return t.page.RecordUnder(step, command, output) })
		case ending.Output != "":
			outputs = append(outputs, ending.Output)
		}
	}
	if output := strings.Join(outputs, "\n"); !isInline && !hasFailed {
		t.compare(step, step.Recorded, output, func() error { return t.page.RecordOutput(step, output) })
	}
	return nil
}

// unexpected says how an ending is not the one that the page means, or gives "".
func unexpected(ending terminal.Ending, exit, shown string) string {
	switch shownError, printedError := example.ErrorIn(shown), example.ErrorIn(ending.Output); {
	case exit != "" && exit != strconv.Itoa(ending.Status):
		return fmt.Sprintf("the commands ended with status %d, but the page expects %s", ending.Status, exit)
	case exit != "", shownError != "" && shownError == printedError:
		return ""
	case shownError != "":
		return fmt.Sprintf("the page shows %s, but the commands reported %s: if that is right, say # @exit %d",
			shownError, cmp.Or(printedError, "none"), ending.Status)
	case ending.Status == 1 && shown == "no" && ending.Output == "no":
		return "" // This is how kubectl auth can-i answers.
	case ending.Status != 0:
		return fmt.Sprintf("the commands ended with status %d: if they are meant to, say # @exit %[1]d", ending.Status)
	case printedError != "":
		return "a command reported an error, and the block went on: if it is meant to, say # @exit 0"
	}
	return ""
}

// compare reports output that differs from the page's, or records it.
func (t *tutorial) compare(at pages.Example, shown, output string, record func() error) {
	switch {
	case example.Shows(shown, output), shown == "" && !t.Update:
	case at.MixesLogs() && example.Shows(sorted(shown), sorted(output)):
	case output == "":
		t.report(at, "the commands printed nothing, but the page shows output: remove it")
	case !t.Update:
		t.report(at, "the output is not the one that the page shows\n%s", unified("page", shown, "printed", output))
	default:
		if err := record(); err != nil {
			t.report(at, "%v", err)
		} else {
			t.recorded++
		}
	}
}

func sorted(text string) string {
	return strings.Join(slices.Sorted(strings.SplitSeq(example.Printable(text), "\n")), "\n")
}

// quoted gives the end of some output, to follow a message.
func quoted(output string) string {
	if output == "" {
		return ""
	}
	lines := strings.Split(output, "\n")
	return "\n    " + strings.Join(lines[max(0, len(lines)-20):], "\n    ")
}

// sameSteps makes sure that output which was written into a page is not read back as commands or files.
func (r *pageRun) sameSteps(updated []byte) error {
	page, err := pages.Read(r.name, updated, r.Script)
	if err != nil {
		return err
	}
	for i, was := range r.page.Examples {
		isLast := i == len(r.page.Examples)-1
		if i >= len(page.Examples) || isLast && len(page.Examples) > i+1 || page.Examples[i].Body != was.Body ||
			!slices.EqualFunc(was.Commands, page.Examples[i].Commands, func(a, b example.Command) bool { return a.Script == b.Script }) {
			return fmt.Errorf("the page was not updated, since output near line %d would be read as a command: "+
				`show an excerpt of it that starts with a line "..."`, was.Line)
		}
	}
	return nil
}
