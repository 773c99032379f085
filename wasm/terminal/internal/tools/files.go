package tools

import (
	"cmp"
	"crypto/rand"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// inside names a file of a folder, and keeps the folder's name as it was written.
func inside(folder, name string) string { return strings.TrimSuffix(folder, "/") + "/" + name }

// namesIn is empty for what is no folder.
func (c *call) namesIn(folder string) (names []string) {
	entries, _ := c.Files.ReadDir(c.path(folder))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// walk visits a file, or a folder and then, if visit says so, all that it holds.
func (c *call) walk(name string, depth int, visit func(name string, info fs.FileInfo, depth int) bool) {
	c.pause()
	if info, err := c.Files.Stat(c.path(name)); c.check(err, "'%s'", name) && visit(name, info, depth) {
		for _, base := range c.namesIn(name) {
			c.walk(inside(name, base), depth+1, visit)
		}
	}
}

func (c *call) isFolder(name string) bool {
	info, err := c.Files.Stat(c.path(name))
	return err == nil && info.IsDir()
}

func mkdir(c *call) {
	c.needs(1, -1)
	create := c.Files.Mkdir
	if c.has("p") {
		create = c.Files.MkdirAll
	}
	for _, name := range c.operands {
		if c.check(create(c.path(name), 0o755), "cannot create directory '%s'", name) && c.has("m") {
			c.check(c.Files.Chmod(c.path(name), c.mode(c.value("m", ""), fs.ModeDir|0o777)), "%s", name)
		}
	}
}

func rmdir(c *call) {
	c.needs(1, -1)
	for _, name := range c.operands {
		c.check(c.Files.Remove(c.path(name)+"/"), "failed to remove '%s'", name)
	}
}

func rm(c *call) {
	c.needs(one(!c.has("f")), -1)
	for _, name := range c.operands {
		switch info, err := c.Files.Stat(c.path(name)); {
		case os.IsNotExist(err) && c.has("f") || !c.check(err, "cannot remove '%s'", name):
		case info.IsDir() && !c.has("r", "d"):
			c.fail("cannot remove '%s': Is a directory", name)
		case path.Base(name) == "." || path.Base(name) == "..":
			c.fail("refusing to remove '.' or '..' directory: skipping '%s'", name)
		case path.Clean(c.path(name)) == "/":
			c.fail("it is dangerous to operate recursively on '/'")
		case c.has("r"):
			c.check(c.Files.RemoveAll(c.path(name)), "cannot remove '%s'", name)
		default:
			c.check(c.Files.Remove(c.path(name)), "cannot remove '%s'", name)
		}
	}
}

func touch(c *call) {
	c.needs(1, -1)
	for _, name := range c.operands {
		if c.Files.Touch(c.path(name)) != nil && !c.has("c") {
			c.check(c.write(name, "", os.O_APPEND), "cannot touch '%s'", name)
		}
	}
}

// eachMove gives cp and mv each source with the name that it is to have.
func (c *call) eachMove(move func(from, to string, info fs.FileInfo)) {
	c.needs(2, -1)
	sources, destination := c.operands[:len(c.operands)-1], c.operands[len(c.operands)-1]
	intoFolder := c.isFolder(destination)
	if _, err := c.Files.ReadDir(c.path(destination)); len(sources) > 1 && !c.check(err, "target '%s'", destination) {
		return
	}
	for _, from := range sources {
		to := destination
		if intoFolder {
			to = inside(to, path.Base(from))
		}
		info, err := c.Files.Stat(c.path(from))
		switch source, target := path.Clean(c.path(from)), path.Clean(c.path(to)); {
		case !c.check(err, "cannot stat '%s'", from):
		case source == target:
			c.fail("'%s' and '%s' are the same file", from, to)
		case info.IsDir() && strings.HasPrefix(target, inside(source, "")):
			c.fail("cannot put a directory, '%s', into itself, '%s'", from, to)
		case !info.IsDir() && !intoFolder && strings.HasSuffix(to, "/"):
			c.fail("cannot create regular file '%s': Not a directory", to)
		default:
			move(from, to, info)
		}
	}
}

func (c *call) keeps(name string) bool {
	_, err := c.Files.Stat(c.path(name))
	return err == nil && c.last("f", "n") == "n"
}

func mv(c *call) {
	c.eachMove(func(from, to string, _ fs.FileInfo) {
		if !c.keeps(to) && c.check(c.Files.Rename(c.path(from), c.path(to)), "cannot move '%s' to '%s'", from, to) && c.has("v") {
			c.printf("renamed '%s' -> '%s'\n", from, to)
		}
	})
}

func cp(c *call) {
	c.eachMove(func(root, destination string, info fs.FileInfo) {
		if info.IsDir() && !c.has("r", "a") {
			c.fail("-r not specified; omitting directory '%s'", root)
			return
		}
		c.walk(root, 0, func(from string, info fs.FileInfo, depth int) bool {
			to, ok := destination, false
			if depth > 0 {
				to = inside(to, from[len(inside(root, "")):])
			}
			switch {
			case info.IsDir() && c.isFolder(to):
				return true
			case info.IsDir():
				ok = c.check(c.Files.Mkdir(c.path(to), info.Mode()), "cannot create directory '%s'", to)
			case !c.keeps(to):
				ok = c.check(c.Files.WriteFile(c.path(to), []byte(c.read(from)), info.Mode()&^0o022), "cannot create regular file '%s'", to)
			}
			if ok && c.has("p", "a") {
				c.check(c.Files.Chmod(c.path(to), info.Mode()), "%s", to)
			}
			if ok && c.has("v") {
				c.printf("'%s' -> '%s'\n", from, to)
			}
			return ok
		})
	})
}

var modeClause = regexp.MustCompile(`^([ugoa]*)([-+=])([rwxX]*)$`)

// mode applies a mode as chmod takes it.
func (c *call) mode(text string, old fs.FileMode) fs.FileMode {
	if number, err := strconv.ParseUint(text, 8, 9); err == nil {
		return fs.FileMode(number)
	}
	bits := func(letters string, values map[rune]fs.FileMode) (all fs.FileMode) {
		for _, letter := range letters {
			all |= values[letter]
		}
		return all
	}
	for clause := range strings.SplitSeq(text, ",") {
		match := modeClause.FindStringSubmatch(clause)
		if match == nil {
			c.fatal("invalid mode: '%s'", text)
		}
		who := cmp.Or(bits(match[1], map[rune]fs.FileMode{'u': 0o700, 'g': 0o070, 'o': 0o007, 'a': 0o777}), 0o755)
		what := who & bits(match[3], map[rune]fs.FileMode{'r': 0o444, 'w': 0o222, 'x': 0o111, 'X': 0o111 * fs.FileMode(one(old&(fs.ModeDir|0o111) != 0))})
		old = map[string]fs.FileMode{"+": old | what, "-": old &^ what, "=": old&^who | what}[match[2]]
	}
	return old
}

func chmod(c *call) {
	c.needs(2, -1)
	for _, root := range c.operands[1:] {
		if _, err := c.Files.Stat(c.path(root)); c.check(err, "cannot access '%s'", root) {
			c.walk(root, 0, func(name string, info fs.FileInfo, _ int) bool {
				return c.check(c.Files.Chmod(c.path(name), c.mode(c.operands[0], info.Mode())), "%s", name) && c.has("R")
			})
		}
	}
}

var template = regexp.MustCompile(`^(.*?)(X{3,})([^X/]*)$`)

func mktemp(c *call) {
	c.needs(0, 1)
	name := append(c.operands, "tmp.XXXXXXXXXX")[0]
	if !template.MatchString(name) {
		c.fatal("too few X's in template '%s'", name)
	}
	if folder, _ := c.variable("TMPDIR"); len(c.operands) == 0 || c.has("t", "p") {
		name = inside(c.value("p", cmp.Or(folder, "/tmp")), name)
	}
	match := template.FindStringSubmatch(name)
	err := os.ErrExist
	for tries := 0; os.IsExist(err) && tries < 100; tries++ {
		name = match[1] + strings.Repeat(rand.Text(), len(match[2]))[:len(match[2])] + match[3] + c.value("suffix", "")
		if err = nil; c.has("d") && !c.has("u") {
			err = c.Files.Mkdir(c.path(name), 0o700)
		} else if !c.has("u") {
			if err = c.write(name, "", os.O_EXCL); err == nil {
				err = c.Files.Chmod(c.path(name), 0o600)
			}
		}
	}
	if c.check(err, "failed to create via template '%s'", match[0]) {
		c.print(name, "\n")
	}
}

func basename(c *call) {
	c.needs(1, -1)
	names, suffix := c.operands, c.value("s", "")
	if !c.has("a", "s") {
		c.needs(1, 2)
		names, suffix = names[:1], strings.Join(names[1:], "")
	}
	for _, name := range names {
		if name != "" {
			name = path.Base(name)
		}
		c.print(cmp.Or(strings.TrimSuffix(name, suffix), name), "\n")
	}
}

func dirname(c *call) {
	c.needs(1, -1)
	for _, name := range c.operands {
		above, _ := path.Split(strings.TrimRight(name, "/"))
		c.print(cmp.Or(strings.TrimRight(above, "/"), "/"[:one(path.IsAbs(name))], "."), "\n")
	}
}

func realpath(c *call) {
	c.needs(1, -1)
	for _, name := range c.operands {
		whole := path.Clean(c.path(name))
		if _, err := c.Files.ReadDir(path.Dir(whole)); c.check(err, "%s", name) {
			c.print(whole, "\n")
		}
	}
}
