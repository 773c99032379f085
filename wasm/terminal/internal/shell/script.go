package shell

import (
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"mvdan.cc/sh/v3/syntax"
)

// hidden starts the names of the commands and variables by which this package and the interpreter talk. No script can
// name such a variable.
const hidden = "@kubepen."

// changing names the variables that follow what the shell does. They are kept up only for a script that has their names.
var changing = []string{"PIPESTATUS", "SECONDS", "FUNCNAME", "BASH_SOURCE"}

var errTooDeep = fmt.Errorf("the script nests more than %d deep", maxDepth)

// script is a parsed text, made ready for the interpreter.
type script struct {
	// name is a file's, or empty.
	name  string
	stmts []*syntax.Stmt
	// err is a syntax error that follows stmts.
	err error
	// substitutions has what stood in each $(...), <(...) and >(...).
	substitutions [][]*syntax.Stmt
	// texts has the source of each function and job, and around the source on both sides of each command's name.
	texts  map[syntax.Node]string
	around map[*syntax.CallExpr][2]string
	// uses names the changing variables that the text may read.
	uses []string
}

// decode takes a script as an editor may have saved it.
func decode(text string) string {
	for mark, order := range map[string]binary.ByteOrder{"\xff\xfe": binary.LittleEndian, "\xfe\xff": binary.BigEndian} {
		if strings.HasPrefix(text, mark) {
			units := make([]uint16, len(text)/2)
			_, _ = binary.Decode([]byte(text), order, units) // The text is long enough.
			text = string(utf16.Decode(units))
		}
	}
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
}

// stackGuard stops the parser, which recurses without a bound, before the stack is full.
type stackGuard struct{ *strings.Reader }

func (g stackGuard) Read(into []byte) (int, error) {
	var frame [1]uintptr
	if runtime.Callers(maxFrames, frame[:]) != 0 {
		return 0, errTooDeep
	}
	return g.Reader.Read(into[:min(len(into), 128)])
}

// Unfinished says whether a script goes on in the next line.
func (*Shell) Unfinished(source string) bool {
	source = strings.TrimSuffix(decode(source), "\n")
	isOpen := func(text string) bool {
		_, err := syntax.NewParser().Parse(stackGuard{strings.NewReader(text)}, "")
		return err != nil && (syntax.IsIncomplete(err) || strings.Contains(err.Error(), "unclosed here-document"))
	}
	// A last backslash joins lines if a quote in its place would open one, and so is not escaped or in a comment.
	before, mayJoin := strings.CutSuffix(source, `\`)
	return isOpen(source+"\n") || mayJoin && isOpen(before+"'")
}

func parse(source, name string) *script {
	s := &script{name: name, texts: map[syntax.Node]string{}, around: map[*syntax.CallExpr][2]string{}}
	if len(source) > maxText {
		s.err = fmt.Errorf("the script is longer than %d MiB", maxText>>20)
		return s
	}
	source = decode(source)
	for stmt, err := range syntax.NewParser().StmtsSeq(stackGuard{strings.NewReader(source)}) {
		if err != nil {
			s.err = err
		} else if s.err == nil {
			s.stmts = append(s.stmts, stmt)
		}
	}
	if wrong, ok := errors.AsType[syntax.ParseError](s.err); ok {
		// Bash runs the lines before the one that is wrong.
		s.stmts = slices.DeleteFunc(s.stmts, func(stmt *syntax.Stmt) bool { return stmt.End().Line() >= wrong.Pos.Line() })
		s.err = fmt.Errorf("line %d: syntax error: %s", wrong.Pos.Line(), wrong.Text)
	} else if s.err != nil {
		s.stmts = nil
	}
	nodes, ok := nodesOf(s.stmts)
	if !ok {
		s.stmts, s.err = nil, errTooDeep
		return s
	}
	for _, node := range nodes {
		s.keepText(node, source)
	}
	asItIs := map[syntax.Node]bool{}
	for _, node := range nodes {
		s.rewrite(node, asItIs)
	}
	for _, name := range changing {
		if strings.Contains(source, name) {
			s.uses = append(s.uses, name)
		}
	}
	return s
}

func nodesOf(stmts []*syntax.Stmt) (nodes []syntax.Node, ok bool) {
	depth, ok := 0, true
	syntax.Walk(&syntax.File{Stmts: stmts}, func(node syntax.Node) bool {
		if node == nil {
			depth--
			return false
		}
		if ok = ok && depth < 2*maxDepth; ok {
			depth++
			nodes = append(nodes, node)
		}
		return ok
	})
	return nodes, ok
}

func (s *script) keepText(node syntax.Node, source string) {
	between := func(from, to syntax.Pos) string {
		end := min(int(to.Offset()), len(source))
		return source[min(int(from.Offset()), end):end]
	}
	switch node := node.(type) {
	case *syntax.FuncDecl:
		var text strings.Builder
		_ = syntax.NewPrinter(syntax.Indent(4)).Print(&text, node) // A builder takes all.
		s.texts[node] = text.String()
	case *syntax.Stmt:
		if node.Background && node.Cmd != nil {
			s.texts[node] = between(node.Pos(), node.Cmd.End())
		}
	case *syntax.CallExpr:
		if len(node.Args) > 0 {
			var before, after strings.Builder
			for _, assign := range node.Assigns {
				before.WriteString(between(assign.Pos(), assign.End()) + " ")
			}
			for _, word := range node.Args[1:] {
				after.WriteString(" " + between(word.Pos(), word.End()))
			}
			s.around[node] = [2]string{before.String(), after.String()}
		}
	}
}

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

// quote writes a text as one word of a script.
func quote(text string) string {
	quoted, _ := syntax.Quote(strings.ReplaceAll(text, "\x00", ""), syntax.LangBash) // Only NUL cannot be quoted.
	return quoted
}

func quoteAll(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quote(word)
	}
	return strings.Join(quoted, " ")
}
