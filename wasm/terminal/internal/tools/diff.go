package tools

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

const diffFlags = "u U= unified=? N|new-file r|recursive q|brief s|report-identical-files i|ignore-case w|ignore-all-space " +
	"b|ignore-space-change strip-trailing-cr a|text label= color=?"

// compared is a file, a folder or the standard input. Its info is nil for that, and if it is absent.
type compared struct {
	name     string
	info     fs.FileInfo
	isAbsent bool
}

func (f compared) isFolder() bool { return f.info != nil && f.info.IsDir() }

type differ struct {
	*call
	differs bool
}

func diff(c *call) {
	c.refuseColour()
	c.needs(2, 2)
	d := &differ{call: c}
	a, b := d.look(c.operands[0]), d.look(c.operands[1])
	if a.isFolder() && !b.isFolder() && !b.isAbsent {
		a = d.look(inside(a.name, path.Base(b.name)))
	} else if b.isFolder() && !a.isFolder() && !a.isAbsent {
		b = d.look(inside(b.name, path.Base(a.name)))
	}
	for _, f := range []compared{a, b} {
		if f.isAbsent && (!c.has("N") || a.isAbsent == b.isAbsent) {
			c.fail("%s: No such file or directory", f.name)
		}
	}
	if c.status == 0 {
		d.pair(a, b, true)
	}
	c.status = max(c.status, one(d.differs))
}

func (d *differ) look(name string) compared {
	if isStdin(name) {
		return compared{name: name}
	}
	info, err := d.Files.Stat(d.path(name))
	if err != nil && !os.IsNotExist(err) {
		d.check(err, "%s", name)
	}
	return compared{name, info, err != nil}
}

func (d *differ) pair(a, b compared, isTop bool) {
	switch kinds := map[bool]string{true: "directory", false: "regular file"}; {
	case !a.isFolder() && !b.isFolder():
		d.files(a, b, isTop)
	case a.isFolder() != b.isFolder() && !a.isAbsent && !b.isAbsent:
		d.printf("File %s is a %s while file %s is a %s\n", a.name, kinds[a.isFolder()], b.name, kinds[b.isFolder()])
		d.differs = true
	case !isTop && !d.has("r"):
		d.printf("Common subdirectories: %s and %s\n", a.name, b.name)
	default:
		names := slices.Concat(d.namesIn(a.name), d.namesIn(b.name))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			left, right := d.look(inside(a.name, name)), d.look(inside(b.name, name))
			if left.isAbsent == right.isAbsent || d.has("N") {
				d.pair(left, right, false)
				continue
			}
			d.printf("Only in %s: %s\n", []string{a.name, b.name}[one(left.isAbsent)], name)
			d.differs = true
		}
	}
}

var spaces = regexp.MustCompile(`\s+`)

// change has the lines that go, from startA up to endA, and those that come.
type change struct{ startA, endA, startB, endB int }

func (d *differ) changes(texts [2][]string, context int) (changes []change) {
	numbers := map[string]int{}
	var sides [2]side
	for i, lines := range texts {
		sides[i].changed = make([]bool, len(lines))
		for _, line := range lines {
			if d.has("w", "b") {
				line = strings.TrimRight(spaces.ReplaceAllString(line, " "[one(d.has("w")):]), " ")
			}
			if d.has("i") {
				line = strings.ToLower(line)
			}
			if numbers[line] == 0 {
				numbers[line] = len(numbers) + 1
			}
			sides[i].lines = append(sides[i].lines, numbers[line])
		}
	}
	compareLines(sides[0], sides[1], context, d.pause)
	for i, j := 0, 0; i < len(texts[0]) || j < len(texts[1]); i, j = i+1, j+1 {
		startA, startB := i, j
		for i < len(texts[0]) && sides[0].changed[i] {
			i++
		}
		for j < len(texts[1]) && sides[1].changed[j] {
			j++
		}
		if i > startA || j > startB {
			changes = append(changes, change{startA, i, startB, j})
		}
	}
	return changes
}

func (d *differ) files(a, b compared, isTop bool) {
	var texts [2][]string
	isBinary, isUnified, context := false, d.has("u", "U", "unified"), 0
	for i, f := range []compared{a, b} {
		if f.isAbsent {
			continue
		}
		text := d.read(f.name)
		if d.has("strip-trailing-cr") {
			text = strings.ReplaceAll(text, "\r\n", "\n")
		}
		texts[i], isBinary = slices.Collect(strings.Lines(text)), isBinary || strings.Contains(text, "\x00") && !d.has("a")
	}
	if isUnified {
		context = d.count("U", d.count("unified", 3))
	}
	changes := d.changes(texts, context)
	d.differs = d.differs || len(changes) > 0
	switch {
	case len(changes) == 0 && d.has("s"):
		d.printf("Files %s and %s are identical\n", a.name, b.name)
	case len(changes) == 0:
	case d.has("q"):
		d.printf("Files %s and %s differ\n", a.name, b.name)
	case isBinary:
		d.printf("Binary files %s and %s differ\n", a.name, b.name)
	default:
		if !isTop {
			flags := slices.DeleteFunc(slices.Clone(d.Args), func(arg string) bool { return slices.Contains(d.operands, arg) })
			d.print(strings.Join(append(flags, a.name, b.name), " "), "\n")
		}
		if isUnified {
			d.print("--- ", d.title(a, 0), "\n+++ ", d.title(b, 1), "\n")
			d.unified(texts, changes, context)
		} else {
			d.normal(texts, changes)
		}
	}
}

func (d *differ) title(f compared, index int) string {
	if labels := d.values("label"); index < len(labels) {
		return labels[index]
	}
	modified := d.Now()
	if f.isAbsent {
		modified = time.Unix(0, 0)
	} else if f.info != nil {
		modified = f.info.ModTime()
	}
	return f.name + "\t" + modified.UTC().Format("2006-01-02 15:04:05.000000000 -0700")
}

func (d *differ) show(sign string, lines []string) {
	for _, line := range lines {
		if d.print(sign, line); !strings.HasSuffix(line, "\n") {
			d.print("\n\\ No newline at end of file\n")
		}
	}
}

func (d *differ) normal(texts [2][]string, changes []change) {
	span := func(start, end int) string {
		if end-start > 1 {
			return fmt.Sprintf("%d,%d", start+1, end)
		}
		return fmt.Sprint(end)
	}
	for _, c := range changes {
		letter := " dac"[one(c.endA > c.startA)+2*one(c.endB > c.startB)]
		d.printf("%s%c%s\n", span(c.startA, c.endA), letter, span(c.startB, c.endB))
		if d.show("< ", texts[0][c.startA:c.endA]); letter == 'c' {
			d.print("---\n")
		}
		d.show("> ", texts[1][c.startB:c.endB])
	}
}

func (d *differ) unified(texts [2][]string, changes []change, context int) {
	span := func(start, end int) string {
		if end-start == 1 {
			return fmt.Sprint(end)
		}
		return fmt.Sprintf("%d,%d", min(start+1, end), end-start)
	}
	for len(changes) > 0 {
		count := 1
		for count < len(changes) && changes[count].startA-changes[count-1].endA <= 2*context {
			count++
		}
		first, last := changes[0], changes[count-1]
		before, after := min(context, first.startA), min(context, len(texts[0])-last.endA)
		d.printf("@@ -%s +%s @@\n", span(first.startA-before, last.endA+after), span(first.startB-before, last.endB+after))
		done := first.startA - before
		for _, c := range changes[:count] {
			d.show(" ", texts[0][done:c.startA])
			d.show("-", texts[0][c.startA:c.endA])
			d.show("+", texts[1][c.startB:c.endB])
			done = c.endA
		}
		d.show(" ", texts[0][done:done+after])
		changes = changes[count:]
	}
}
