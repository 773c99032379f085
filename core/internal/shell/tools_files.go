package shell

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

func ls(c *command) int {
	flags, names := c.parseFlags("1aAldRL")
	if len(names) == 0 {
		names = []string{"."}
	}
	var dirs []string
	hasPrinted := false
	for _, name := range slices.Sorted(slices.Values(names)) {
		switch i, err := c.stat(name); {
		case err != nil:
			c.complain("%s: %v", name, err)
		case i.IsDir() && !flags.has('d'):
			dirs = append(dirs, name)
		default:
			c.listFile(name, i, flags)
			hasPrinted = true
		}
	}
	for ; len(dirs) > 0; hasPrinted = true {
		if hasPrinted {
			c.print("\n")
		}
		if len(names) > 1 || flags.has('R') {
			c.print(dirs[0] + ":\n")
		}
		dirs = append(c.listDir(dirs[0], flags), dirs[1:]...)
	}
	return 0
}

// listDir returns the directories that are to be listed next.
func (c *command) listDir(dir string, flags options) (below []string) {
	infos, _ := c.readDir(dir) // It has just been found to be a directory.
	infos = slices.DeleteFunc(infos, func(i info) bool { return strings.HasPrefix(i.Name(), ".") && !flags.has('a') && !flags.has('A') })
	if own, _ := c.exists(dir); own.isPartial && own.modified.IsZero() && own.node.volume == c.run.spec.Files.root.volume && own.path != "/tmp" {
		c.run.notice("containers are simulated, so " + own.path + " lacks the files of the image")
	}
	if flags.has('l') {
		const block = 4096
		kibibytes := 0
		for _, i := range infos {
			kibibytes += (i.size + block - 1) / block * 4
		}
		c.printf("total %d\n", kibibytes)
	}
	for _, name := range []string{".", ".."} {
		if i, isThere := c.exists(path.Join(dir, name)); isThere && flags.has('a') {
			c.listFile(name, i, flags)
		}
	}
	for _, i := range infos {
		if c.listFile(i.Name(), i, flags); i.IsDir() && flags.has('R') {
			below = append(below, strings.TrimSuffix(dir, "/")+"/"+i.Name())
		}
	}
	return below
}

func (c *command) listFile(name string, i info, flags options) {
	if flags.has('l') {
		owner := func(id int64) string {
			if id == 0 {
				return "root"
			}
			return strconv.FormatInt(id, 10)
		}
		mode := []byte((i.mode & (fs.ModeDir | fs.ModePerm)).String())
		if i.mode&fs.ModeSetgid != 0 {
			mode[6] = 's'
		}
		if i.mode&fs.ModeSticky != 0 {
			mode[9] = 't'
		}
		if i.modified.IsZero() {
			i.modified = c.run.started
		}
		c.printf("%s %4d %-8s %-8s %9d %s ", mode, 2-codeOf(i.IsDir()), owner(i.uid), owner(i.gid), i.size, i.modified.UTC().Format("Jan _2 15:04"))
	}
	c.print(name + "\n")
}

func touch(c *command) int {
	for _, name := range c.someOperands() {
		if _, err := c.create(name, true); err != nil && !errors.Is(err, errIsDir) {
			c.complain("%s: %v", name, err)
		}
	}
	return 0
}

func mkdir(c *command) int {
	flags, names := c.parseFlags("p")
	for _, name := range names {
		steps := []string{name}
		if flags.has('p') {
			steps = nil
			for dir := c.absolute(name); len(steps) <= maxDepth; dir = path.Dir(dir) {
				if i, isThere := c.exists(dir); isThere && i.IsDir() {
					break
				}
				steps = append(steps, dir)
			}
		}
		for _, dir := range slices.Backward(steps) {
			c.spend(1)
			if err := c.makeDir(dir); err != nil {
				c.complain("can't create directory '%s': %v", dir, err)
				break
			}
		}
	}
	return 0
}

func rm(c *command) int {
	flags, names := c.parseFlags("frR")
	for _, name := range names {
		switch i, isThere := c.exists(name); {
		case !isThere && flags.has('f'):
		case i.IsDir() && !flags.has('r') && !flags.has('R'):
			c.complain("'%s' is a directory", name)
		default:
			if err := c.remove(name); err != nil {
				c.complain("can't remove '%s': %v", name, err)
			}
		}
	}
	return 0
}

// cp is mv too, which copies and then removes.
func cp(c *command) int {
	flags, names := c.parseFlags("fprRaL")
	if len(names) < 2 {
		c.fail(1, "missing operand")
	}
	moves, target := c.name() == "mv", names[len(names)-1]
	into, _ := c.exists(target)
	if len(names) > 2 && !into.IsDir() {
		c.fail(1, "'%s' is not a directory", target)
	}
	for _, name := range names[:len(names)-1] {
		to := target
		if into.IsDir() {
			to = path.Join(target, path.Base(name))
		}
		switch i, err := c.stat(name); {
		case err != nil:
			c.complain("can't stat '%s': %v", name, err)
		case i.IsDir() && !moves && !flags.has('r') && !flags.has('R') && !flags.has('a'):
			c.complain("omitting directory '%s'", name)
		case strings.HasPrefix(c.absolute(to)+"/", strings.TrimSuffix(i.path, "/")+"/"):
			c.complain("can't copy '%s' into itself", name)
		default:
			if err = c.copyTree(i, to); err == nil && moves {
				err = c.remove(name)
			}
			if err != nil {
				c.complain("can't create '%s': %v", to, err)
			}
		}
	}
	return 0
}

func (c *command) copyTree(from info, to string) error {
	defer c.descend()()
	_, existed := c.exists(to)
	if from.IsDir() {
		if from.isPartial {
			c.lack("the files in " + from.path)
		}
		var err error
		if !existed {
			err = c.makeDir(to)
		}
		infos, _ := c.readDir(from.path) // It has just been found to be a directory.
		for _, i := range infos {
			if err == nil {
				err = c.copyTree(i, path.Join(to, i.Name()))
			}
		}
		return err
	}
	source, err := c.open(from.path)
	if err != nil {
		return err
	}
	target, err := c.create(to, false)
	c.pour(source, func(some string) {
		if err == nil {
			err = c.send(target, some)
		}
	})
	if err != nil || existed || c.device(to) != nil {
		return err
	}
	return c.setMode(to, func(fs.FileMode) fs.FileMode { return from.mode.Perm() })
}

func chmod(c *command) int {
	operands := c.someOperands()
	octal, err := strconv.ParseUint(operands[0], 8, 9)
	change := func(fs.FileMode) fs.FileMode { return fs.FileMode(octal) }
	if err != nil {
		added, isKnown := map[string]fs.FileMode{"+x": 0o111, "a+x": 0o111, "u+x": 0o100, "+r": 0o444, "a+r": 0o444}[operands[0]]
		if !isKnown {
			c.lack("the mode " + operands[0] + " of chmod")
		}
		change = func(old fs.FileMode) fs.FileMode { return old | added }
	}
	for _, name := range operands[1:] {
		if err := c.setMode(name, change); err != nil {
			c.complain("%s: %v", name, err)
		}
	}
	return 0
}
