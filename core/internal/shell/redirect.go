package shell

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// redirected runs a statement's command with its redirections, and reports whether those could be made.
func (sh *shell) redirected(stmt *syntax.Stmt) bool {
	if len(stmt.Redirs) > 0 {
		outer := sh.fds
		defer func() {
			if !sh.keepsRedirections {
				sh.fds = outer
			}
		}()
	}
	sh.keepsRedirections = false
	for _, redirection := range stmt.Redirs {
		if err := sh.redirect(redirection); err != nil {
			sh.command("sh").complain("%v", err)
			sh.code = 1
			return false
		}
	}
	sh.carryOut(stmt.Cmd)
	_, isCall := stmt.Cmd.(*syntax.CallExpr)
	sh.keepsRedirections = sh.keepsRedirections && isCall
	return true
}

func (sh *shell) descriptor(text string) *stream {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n >= len(sh.fds) {
		sh.lack(fmt.Sprintf("a shell with the descriptor %.40s", text))
	}
	return &sh.fds[n]
}

func (sh *shell) redirect(r *syntax.Redirect) error {
	target := &sh.fds[1]
	if r.N != nil {
		target = sh.descriptor(r.N.Value)
	} else if strings.HasPrefix(r.Op.String(), "<") {
		target = &sh.fds[0]
	}
	if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc {
		*target = &pipe{data: []byte(sh.document(r)), isEnded: true}
		return nil
	}
	word, c := strings.Join(sh.fields(r.Word), " "), sh.command("sh")
	switch r.Op {
	case syntax.WordHdoc:
		*target = &pipe{data: []byte(word + "\n"), isEnded: true}
	case syntax.DplIn, syntax.DplOut:
		if word == "-" {
			*target = nil
		} else if *sh.descriptor(word) == nil {
			return fmt.Errorf("%s: %w", word, errBadFile)
		} else {
			*target = *sh.descriptor(word)
		}
	case syntax.RdrIn:
		from, err := c.open(word)
		if err != nil {
			return fmt.Errorf("can't open %s: %w", word, err)
		}
		*target = from
	case syntax.RdrOut, syntax.RdrClob, syntax.AppOut, syntax.RdrAll, syntax.AppAll:
		to, err := c.create(word, r.Op == syntax.AppOut || r.Op == syntax.AppAll)
		if err != nil {
			return fmt.Errorf("can't create %s: %w", word, err)
		}
		if *target = to; r.Op == syntax.RdrAll || r.Op == syntax.AppAll {
			sh.fds[2] = to
		}
	default:
		sh.lack("a shell with the redirection " + r.Op.String())
	}
	return nil
}

func (sh *shell) document(r *syntax.Redirect) string {
	body := cmp.Or(r.Hdoc, &syntax.Word{})
	text := body.Lit()
	isQuoted := slices.ContainsFunc(r.Word.Parts, func(part syntax.WordPart) bool {
		plain, is := part.(*syntax.Lit)
		return !is || strings.Contains(plain.Value, `\`)
	})
	if !isQuoted {
		text = sh.expandDocument(body)
	}
	if r.Op != syntax.DashHdoc {
		return text
	}
	var trimmed strings.Builder
	for line := range strings.Lines(text) {
		trimmed.WriteString(strings.TrimLeft(line, "\t"))
	}
	return trimmed.String()
}
