package shell

import (
	"bytes"
	"context"
	"io"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
	"github.com/kubepen/kubepen/wasm/terminal/internal/files"
)

// Word is one completion.
type Word struct {
	// Text ends with a space if the word is whole.
	Text        string `json:"text"`
	Description string `json:"description,omitempty"`
}

// typed is the last command of a line that may end anywhere, which the parser would refuse.
type typed struct {
	// words are those before the last, without their quotes.
	words []string
	// last is the word at the cursor without its quotes, and raw is that word as it stands.
	last, raw string
	// redirects says that the last word is the file of a redirection.
	redirects bool
}

func split(line string) (t typed) {
	var outer []typed
	var quote byte
	start := 0
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == quote:
			quote = 0
		case c == '\\' && quote != '\'' && i+1 < len(line):
			if i++; line[i] != '\n' {
				t.last += line[i : i+1]
			} else if start == i-1 {
				start = i + 1
			}
		case quote == '"' && strings.HasPrefix(line[i:], "$("):
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case quote != 0 || !strings.ContainsRune(" \t\n|&;()`<>", rune(c)):
			t.last += line[i : i+1]
		default:
			if start < i {
				if !t.redirects {
					t.words = append(t.words, t.last)
				}
				t.last, t.redirects = "", false
			}
			switch start = i + 1; {
			case c == '<' || c == '>':
				t.redirects = true
			case c == '(':
				outer, t = append(outer, t), typed{}
			case c == ')' && len(outer) > 0:
				outer, t = outer[:len(outer)-1], outer[len(outer)-1]
			case c != ' ' && c != '\t':
				t = typed{}
			}
		}
	}
	t.raw = line[start:]
	return t
}

var (
	// beforeCommand matches the words after which a command's name is still to come.
	beforeCommand = regexp.MustCompile(`^(\w+=.*|[!{]|if|then|elif|else|while|until|do|time|command|exec|env|watch|xargs|type|which)$`)
	lastVariable  = regexp.MustCompile(`\$(\w*)$`)
)

// Complete gives the words that may take the place of the end of a line. It can be called during a run.
func (s *Shell) Complete(ctx context.Context, line string) (replaces string, words []Word) {
	now, t := s.atRest.Load(), split(line)
	for used := map[string]bool{}; len(t.words) > 0; {
		if value, ok := now.aliases[t.words[0]]; ok && !used[t.words[0]] {
			used[t.words[0]] = true
			t.words = append(split(value+" ").words, t.words[1:]...)
		} else if beforeCommand.MatchString(t.words[0]) {
			t.words = t.words[1:]
		} else {
			break
		}
	}
	switch variable := lastVariable.FindStringSubmatch(t.raw); {
	case variable != nil:
		return variable[1], starting(variable[1], slices.Collect(maps.Keys(now.variables)))
	case t.redirects || len(t.words) == 0 && strings.Contains(t.last, "/"):
	case len(t.words) == 0:
		names := slices.AppendSeq(slices.AppendSeq(s.programNames(), maps.Keys(builtins)), maps.Keys(now.aliases))
		for name := range now.functions {
			if !strings.HasPrefix(name, "_") {
				names = append(names, name)
			}
		}
		return t.raw, starting(t.last, names)
	case t.words[0] == "cd":
		return t.raw, s.completeFile(now, "", t.last, func(string) bool { return false })
	case (t.words[0] == "kubectl" || t.words[0] == "helm") && s.options.Programs[t.words[0]] != nil:
		return t.raw, s.completeByCobra(ctx, now, t)
	}
	return t.raw, s.completeFile(now, "", t.last, func(string) bool { return true })
}

func starting(prefix string, names []string) (words []Word) {
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if strings.HasPrefix(name, prefix) {
			words = append(words, Word{Text: name + " "})
		}
	}
	return words
}

// completeFile offers every folder, and the files that are wanted. Each word starts with flag.
func (s *Shell) completeFile(now *snapshot, flag, start string, wanted func(name string) bool) (words []Word) {
	above, prefix := path.Split(start)
	folder := above + "."
	if rest, ok := strings.CutPrefix(above, "~/"); ok {
		flag, above, folder = flag+"~/", rest, now.variables["HOME"].Str+"/"+rest
	}
	entries, _ := s.options.Files.ReadDir(files.Resolve(now.folder, folder)) // What is no folder has no completions.
	for _, entry := range entries {
		switch name := entry.Name(); {
		case !strings.HasPrefix(name, prefix) || name[0] == '.' && prefix == "":
		case entry.IsDir():
			words = append(words, Word{Text: flag + backslashed(above+name) + "/"})
		case wanted(name):
			words = append(words, Word{Text: flag + backslashed(above+name) + " "})
		}
	}
	return words
}

// The bits of the number with which cobra ends its completions.
const (
	cobraFailed = 1 << iota
	cobraNoSpace
	cobraNoFiles
	cobraExtensions
	cobraFolders
	cobraKeepOrder
)

func (s *Shell) completeByCobra(ctx context.Context, now *snapshot, t typed) (words []Word) {
	args := []string{t.words[0], "__complete"}
	for _, word := range t.words[1:] {
		args = append(args, os.Expand(word, func(name string) string { return now.variables[name].Str }))
	}
	var output bytes.Buffer
	inherited{shell: s, run: &run{}, script: &script{}}.start(ctx, &command.Call{
		Args: append(args, t.last), Env: now.env, Folder: now.folder, Stdout: &output, Stderr: io.Discard,
	})
	lines := strings.Split(strings.TrimSuffix(output.String(), "\n"), "\n")
	directive, err := strconv.Atoi(strings.TrimPrefix(lines[len(lines)-1], ":"))
	if err != nil || directive&cobraFailed != 0 {
		return nil
	}
	lines = lines[:len(lines)-1]
	flag, start := "", t.last
	if name, value, ok := strings.Cut(t.last, "="); ok && strings.HasPrefix(name, "-") {
		flag, start = name+"=", value
	}
	if directive&(cobraExtensions|cobraFolders) != 0 {
		return s.completeFile(now, flag, start, func(name string) bool {
			return directive&cobraFolders == 0 && slices.Contains(lines, strings.TrimPrefix(path.Ext(name), "."))
		})
	}
	for _, line := range lines {
		text, description, _ := strings.Cut(line, "\t")
		if text == "" || !strings.HasPrefix(text, start) || strings.HasPrefix(text, "_activeHelp_") {
			continue
		}
		if text = flag + backslashed(text); directive&cobraNoSpace == 0 && !strings.HasSuffix(text, "=") {
			text += " "
		}
		words = append(words, Word{text, description})
	}
	if len(words) == 0 && directive&cobraNoFiles == 0 {
		return s.completeFile(now, flag, start, func(string) bool { return true })
	}
	if directive&cobraKeepOrder == 0 {
		slices.SortStableFunc(words, func(a, b Word) int { return strings.Compare(a.Text, b.Text) })
	}
	return words
}
