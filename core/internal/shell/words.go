package shell

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// expanding runs one expansion, with a bound on what it may read, and so on what it can give.
func expanding[T any](sh *shell, of syntax.Node, run func(*expand.Config) (T, error)) T {
	if sh.room = maxValue; of != nil && replacesAll(of) {
		sh.room = maxReplaced
	}
	config := &expand.Config{Env: sh, NoUnset: sh.u, CmdSubst: sh.substitute}
	if !sh.f {
		config.ReadDir2 = sh.entries
	}
	value, err := run(config)
	sh.room = maxValue
	if unset := (expand.UnsetParameterError{}); errors.As(err, &unset) {
		sh.die(codeUsage, "%s: %s", unset.Node.Param.Value, unset.Message)
	} else if err != nil {
		sh.die(codeUsage, "%v", err)
	}
	return value
}

// take counts bytes that an expansion reads.
func (sh *shell) take(size int) {
	if sh.room -= size; sh.room < 0 {
		sh.abort("room for so long a word")
	}
	sh.spend(size / bytesPerCommand)
}

func (sh *shell) substitute(to io.Writer, substitution *syntax.CmdSubst) error {
	output := &capture{}
	sh.code = sh.join(sh.subshell(func(child *shell) {
		child.fds[1] = output
		if stmts := substitution.Stmts; len(stmts) == 1 && stmts[0].Cmd == nil {
			// $(<file) gives the file.
			child.statement(&syntax.Stmt{Redirs: stmts[0].Redirs, Cmd: &syntax.CallExpr{Args: []*syntax.Word{wordOf("cat")}}})
		} else {
			child.statements(stmts)
		}
	}))
	sh.take(len(output.data))
	_, err := to.Write(bytes.TrimRight(output.data, "\n"))
	return err
}

func (sh *shell) fields(words ...*syntax.Word) (fields []string) {
	size := 0
	for _, word := range words {
		fields = expanding(sh, word, func(config *expand.Config) ([]string, error) {
			for field, err := range expand.FieldsSeq(config, word) {
				if size += len(field) + 1; size > maxValue {
					sh.abort(lackOfRoom)
				} else if err != nil {
					return nil, err
				}
				fields = append(fields, field)
			}
			return fields, nil
		})
	}
	sh.spend(size / bytesPerCommand)
	return fields
}

// literal expands a word to one value. The expansion would keep the backslash of an escape, so those become quotes first.
func (sh *shell) literal(word *syntax.Word) string {
	quoted := &syntax.Word{}
	for _, part := range cmp.Or(word, quoted).Parts {
		for plain, is := part.(*syntax.Lit); is; plain, is = part.(*syntax.Lit) {
			before, after, _ := strings.Cut(plain.Value, `\`)
			if after == "" {
				break
			}
			quoted.Parts, part = append(quoted.Parts, &syntax.Lit{Value: before}, &syntax.SglQuoted{Value: after[:1]}), &syntax.Lit{Value: after[1:]}
		}
		quoted.Parts = append(quoted.Parts, part)
	}
	return sh.withEscapes(quoted)
}

func (sh *shell) withEscapes(word *syntax.Word) string {
	return expanding(sh, word, func(config *expand.Config) (string, error) { return expand.Literal(config, word) })
}

func (sh *shell) expandDocument(body *syntax.Word) string {
	return expanding(sh, body, func(config *expand.Config) (string, error) { return expand.Document(config, body) })
}

func (sh *shell) arithmetic(expression syntax.ArithmExpr) int {
	if expression == nil {
		return 0
	}
	return expanding(sh, expression, func(config *expand.Config) (int, error) { return expand.Arithm(config, expression) })
}

// matches holds a text against a pattern of case or [[ ]]. A malformed pattern matches only itself.
func (sh *shell) matches(text string, word *syntax.Word) bool {
	glob := expanding(sh, word, func(config *expand.Config) (string, error) { return expand.Pattern(config, word) })
	expression, err := pattern.Regexp(glob, pattern.EntireString)
	if err != nil {
		return text == glob
	}
	sh.spendOnMatch(expression, text)
	isMatch, _ := regexp.MatchString(expression, text) // One that is too large for Go matches nothing.
	return isMatch
}

// spendOnMatch counts the worst that a regular expression can take.
func (t *task) spendOnMatch(expression, text string) {
	t.spend(min(len(expression)*(1+len(text)/bytesPerCommand)/16, maxWork+1))
}

// entries lists a directory for a pattern such as *.txt.
func (sh *shell) entries(dir string) (entries []fs.DirEntry, err error) {
	c := sh.command("sh")
	// The expansion asks whether a file exists by the kind of error that listing it gives.
	if i, err := c.stat(dir); err != nil {
		return nil, fs.ErrNotExist
	} else if !i.IsDir() {
		return nil, errNotDir
	}
	infos, err := c.readDir(dir)
	for _, i := range infos {
		entries = append(entries, fs.FileInfoToDirEntry(i))
	}
	return entries, err
}
