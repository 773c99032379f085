package tools

import (
	"io/fs"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/pattern"
)

const findWords = "( ) ! -not -a -and -o -or -name -iname -path -type -empty -maxdepth -mindepth -prune -print -print0 -delete -exec"

// glob compiles a shell's pattern in which * also matches a slash.
func (c *call) glob(text string, ignoresCase bool) *regexp.Regexp {
	expression, err := pattern.Regexp(text, pattern.EntireString|pattern.NoGlobCase*pattern.Mode(one(ignoresCase)))
	if err != nil {
		expression = "^" + regexp.QuoteMeta(text) + "$"
	}
	return c.compile(expression)
}

type fileTest func(name string, info fs.FileInfo) bool

type finder struct {
	*call
	words             []string
	shallowest, limit int
	hasAction, prunes bool
	// atEnd has the work that waits until all has been seen.
	atEnd []func()
}

func find(c *call) {
	count := slices.IndexFunc(append(slices.Clone(c.operands), "!"), func(word string) bool { return strings.HasPrefix(word, "-") || word == "!" || word == "(" })
	f, roots := &finder{call: c, words: c.operands[count:], limit: math.MaxInt}, c.operands[:count]
	if len(roots) == 0 {
		roots = []string{"."}
	}
	test := f.alternatives(0)
	if len(f.words) > 0 {
		c.fatal("unexpected `%s'", f.words[0])
	}
	for _, root := range roots {
		c.walk(root, 0, func(name string, info fs.FileInfo, depth int) bool {
			if f.prunes = false; depth >= f.shallowest && test(name, info) && !f.hasAction {
				c.print(name, "\n")
			}
			return !f.prunes && depth < f.limit
		})
	}
	for _, work := range slices.Backward(f.atEnd) {
		work()
	}
}

func (f *finder) takes(words ...string) bool {
	ok := len(f.words) > 0 && slices.Contains(words, f.words[0])
	f.words = f.words[one(ok):]
	return ok
}

func (f *finder) next(after string) (word string) {
	if len(f.words) == 0 {
		f.fatal("missing argument to `%s'", after)
	}
	word, f.words = f.words[0], f.words[1:]
	return word
}

func (f *finder) alternatives(depth int) fileTest {
	groups := [][]fileTest{nil}
	for len(f.words) > 0 && f.words[0] != ")" {
		if f.takes("-o", "-or") {
			groups = append(groups, nil)
		} else if !f.takes("-a", "-and") {
			groups[len(groups)-1] = append(groups[len(groups)-1], f.test(depth))
		}
	}
	return func(name string, info fs.FileInfo) bool {
		return slices.ContainsFunc(groups, func(tests []fileTest) bool {
			return !slices.ContainsFunc(tests, func(test fileTest) bool { return !test(name, info) })
		})
	}
}

func (f *finder) test(depth int) fileTest {
	if depth > 100 {
		f.fatal("the expression nests too deep")
	}
	always := func(do func(name string)) fileTest {
		return func(name string, _ fs.FileInfo) bool { do(name); return true }
	}
	word := f.next("!")
	f.hasAction = f.hasAction || slices.Contains([]string{"-print", "-print0", "-delete", "-exec"}, word)
	switch word {
	case "(":
		inner := f.alternatives(depth + 1)
		f.next("(")
		return inner
	case "!", "-not":
		inner := f.test(depth + 1)
		return func(name string, info fs.FileInfo) bool { return !inner(name, info) }
	case "-name", "-iname":
		glob := f.glob(f.next(word), word == "-iname")
		return func(name string, _ fs.FileInfo) bool { return glob.MatchString(path.Base(name)) }
	case "-path":
		glob := f.glob(f.next(word), false)
		return func(name string, _ fs.FileInfo) bool { return glob.MatchString(name) }
	case "-type":
		kind, ok := map[string]fs.FileMode{"f": 0, "d": fs.ModeDir, "l": fs.ModeSymlink}[f.next(word)]
		if !ok {
			f.lacks("a -type other than f, d and l")
		}
		return func(_ string, info fs.FileInfo) bool { return info.Mode().Type() == kind }
	case "-empty":
		return func(name string, info fs.FileInfo) bool { return info.Size() == 0 && len(f.namesIn(name)) == 0 }
	case "-maxdepth":
		f.limit = f.natural(f.next(word))
	case "-mindepth":
		f.shallowest = f.natural(f.next(word))
	case "-prune":
		return always(func(string) { f.prunes = true })
	case "-print", "-print0":
		return always(func(name string) { f.print(name, []string{"\n", "\x00"}[one(word == "-print0")]) })
	case "-delete":
		return always(func(name string) {
			if name != "." {
				f.atEnd = append(f.atEnd, func() { f.check(f.Files.Remove(f.path(name)), "cannot delete '%s'", name) })
			}
		})
	case "-exec":
		return f.exec()
	default:
		if !strings.HasPrefix(word, "-") {
			f.fatal("paths must precede expression: `%s'", word)
		}
		f.lacks(word)
	}
	return always(func(string) {})
}

func (f *finder) exec() fileTest {
	args := []string{f.next("-exec")}
	for !f.takes(";") {
		if args[len(args)-1] == "{}" && f.takes("+") {
			var names []string
			f.atEnd = append(f.atEnd, func() {
				if len(names) > 0 && f.start(append(args[:len(args)-1], names...), nil) != 0 {
					f.status = 1
				}
			})
			return func(name string, _ fs.FileInfo) bool { names = append(names, name); return true }
		}
		args = append(args, f.next("-exec"))
	}
	return func(name string, _ fs.FileInfo) bool { return f.start(replaceIn(args, "{}", name), nil) == 0 }
}
