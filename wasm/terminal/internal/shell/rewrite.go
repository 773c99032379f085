package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// rewrite makes a node call back for what the interpreter must not do itself. A parent comes before its children,
// and marks those that keep their pipe or their backslashes.
func (s *script) rewrite(node syntax.Node, asItIs map[syntax.Node]bool) {
	switch node := node.(type) {
	case *syntax.CmdSubst:
		if len(node.Stmts) == 1 && node.Stmts[0].Cmd == nil && len(node.Stmts[0].Redirs) == 1 && node.Stmts[0].Redirs[0].Op == syntax.RdrIn {
			node.Stmts[0].Cmd = callOf("cat")
		}
		node.Stmts = s.substitute("$(", node.Stmts)
	case *syntax.Word:
		for i, part := range node.Parts {
			if inner, ok := part.(*syntax.ProcSubst); ok && !asItIs[node] {
				node.Parts[i] = &syntax.CmdSubst{Left: inner.OpPos, Right: inner.Rparen, Stmts: s.substitute(inner.Op.String(), inner.Stmts)}
			}
		}
	case *syntax.Redirect:
		if asItIs[node.Word] = processOf(node) != nil; node.Hdoc != nil {
			s.rewrite(&syntax.DblQuoted{Parts: node.Hdoc.Parts}, asItIs)
		}
	case *syntax.DblQuoted:
		for _, part := range node.Parts {
			asItIs[part] = true
		}
	case *syntax.ParamExp:
		if node.Param != nil && slices.Contains([]string{"?", "!", "0"}, node.Param.Value) {
			node.Param.Value = hidden + node.Param.Value
		}
		if node.Repl != nil && node.Repl.With != nil {
			node.Repl.With.Parts = unescaped(node.Repl.With).Parts
		}
		if node.Exp != nil && node.Exp.Word != nil && !asItIs[node] && strings.ContainsAny(node.Exp.Op.String(), "-=+?") {
			node.Exp.Word.Parts = unescaped(node.Exp.Word).Parts
		}
	case *syntax.Assign:
		if node.Name != nil && node.Value != nil {
			node.Value.Parts = unescaped(node.Value).Parts
		}
	}
}

func (s *script) substitute(opening string, stmts []*syntax.Stmt) []*syntax.Stmt {
	s.substitutions = append(s.substitutions, stmts)
	return []*syntax.Stmt{{Cmd: callOf(hidden+"substitute", opening, strconv.Itoa(len(s.substitutions)-1))}}
}

// processOf gives the process of `< <(...)` or `> >(...)`, or nil.
func processOf(redirect *syntax.Redirect) *syntax.ProcSubst {
	inner, ok := redirect.Word.Parts[0].(*syntax.ProcSubst)
	if ok && len(redirect.Word.Parts) == 1 && strings.HasSuffix(redirect.Op.String(), inner.Op.String()[:1]) && redirect.Op != syntax.WordHdoc {
		return inner
	}
	return nil
}

// unescaped turns backslashes into quotes. The interpreter would keep them in a word that it does not split.
func unescaped(word *syntax.Word) *syntax.Word {
	var parts []syntax.WordPart
	for _, part := range word.Parts {
		literal, ok := part.(*syntax.Lit)
		if !ok {
			parts = append(parts, part)
			continue
		}
		text := literal.Value
		for i := strings.IndexByte(text, '\\'); i >= 0 && i+1 < len(text); i = strings.IndexByte(text, '\\') {
			parts = append(parts, &syntax.Lit{Value: text[:i]}, &syntax.SglQuoted{Value: text[i+1 : i+2]})
			text = text[i+2:]
		}
		parts = append(parts, &syntax.Lit{Value: text})
	}
	return &syntax.Word{Parts: parts}
}

func wordOf(text string) *syntax.Word {
	return &syntax.Word{Parts: []syntax.WordPart{&syntax.SglQuoted{Value: text}}}
}

func callOf(args ...string) *syntax.CallExpr {
	call := &syntax.CallExpr{}
	for _, arg := range args {
		call.Args = append(call.Args, wordOf(arg))
	}
	return call
}
