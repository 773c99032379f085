package shell

import (
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"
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
