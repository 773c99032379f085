package tools

import (
	"cmp"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
)

const lsFlags = "l 1 a|all A|almost-all d|directory R|recursive F|classify p h|human-readable t S r|reverse color=?"

type listed struct {
	name, path string
	fs.FileInfo
}

func ls(c *call) {
	c.refuseColour()
	names := c.operands
	if len(names) == 0 {
		names = []string{"."}
	}
	var plain, folders []listed
	for _, name := range names {
		if info, err := c.Files.Stat(c.path(name)); !c.check(err, "cannot access '%s'", name) {
			continue
		} else if info.IsDir() && !c.has("d") {
			folders = append(folders, listed{name, name, info})
		} else {
			plain = append(plain, listed{name, name, info})
		}
	}
	c.list(c.ordered(plain))
	gap := "\n"[:min(len(plain), 1)]
	var show func(folders []listed)
	show = func(folders []listed) {
		for _, folder := range folders {
			if len(names) > 1 || c.has("R") {
				c.print(gap, folder.path, ":\n")
				gap = "\n"
			}
			entries, blocks := c.entries(folder.path), int64(0)
			for _, entry := range entries {
				blocks += (entry.size() + 4095) / 4096 * 4
			}
			if c.has("l") && c.has("h") {
				c.print("total ", humanSize(blocks<<10), "\n")
			} else if c.has("l") {
				c.printf("total %d\n", blocks)
			}
			if c.list(entries); c.has("R") {
				show(slices.DeleteFunc(entries, func(e listed) bool { return !e.IsDir() || e.name == "." || e.name == ".." }))
			}
		}
	}
	show(c.ordered(folders))
}

func (l listed) size() int64 { return max(l.Size(), 4096*int64(one(l.IsDir()))) }

func (c *call) entries(folder string) (entries []listed) {
	names := c.namesIn(folder)
	if c.name == "ls" && c.last("a", "A") == "a" {
		names = append(names, ".", "..")
	}
	for _, name := range names {
		if info, err := c.Files.Stat(c.path(inside(folder, name))); err == nil && (name[0] != '.' || c.has("a", "A")) {
			entries = append(entries, listed{name, inside(folder, name), info})
		}
	}
	return c.ordered(entries)
}

func (c *call) ordered(entries []listed) []listed {
	by := c.last("t", "S")
	slices.SortFunc(entries, func(a, b listed) int {
		return cmp.Or(one(by == "t")*b.ModTime().Compare(a.ModTime()), one(by == "S")*cmp.Compare(b.size(), a.size()), strings.Compare(a.name, b.name))
	})
	if c.has("r") {
		slices.Reverse(entries)
	}
	return entries
}

func humanSize(bytes int64) string {
	size, unit := float64(bytes), ""
	for _, larger := range []string{"K", "M"} {
		if size >= 1024 {
			size, unit = size/1024, larger
		}
	}
	if tenths := math.Ceil(size * 10); tenths < 100 && unit != "" {
		return fmt.Sprintf("%.1f%s", tenths/10, unit)
	}
	return fmt.Sprintf("%.0f%s", math.Ceil(size), unit)
}

func (c *call) list(entries []listed) {
	var names, sizes []string
	width := 0
	for _, entry := range entries {
		name, size := entry.name, strconv.FormatInt(entry.size(), 10)
		if entry.IsDir() && c.has("F", "p") {
			name += "/"
		} else if entry.Mode()&0o111 != 0 && c.has("F") {
			name += "*"
		}
		if c.has("h") {
			size = humanSize(entry.size())
		}
		names, sizes, width = append(names, name), append(sizes, size), max(width, len(size))
	}
	if terminal, ok := c.Stdout.(command.Terminal); ok && !c.has("l", "1") {
		columns, _, _ := terminal.Size()
		c.printInColumns(names, columns)
		return
	}
	for i, entry := range entries {
		if c.has("l") {
			layout := "Jan _2 15:04"
			if c.Now().Sub(entry.ModTime()) > 182*24*time.Hour {
				layout = "Jan _2  2006"
			}
			mode := strings.TrimPrefix(entry.Mode().String(), "D")
			c.printf("%s %d user user %*s %s ", mode, 1+one(entry.IsDir()), width, sizes[i], entry.ModTime().UTC().Format(layout))
		}
		c.print(names[i], "\n")
	}
}

func (c *call) printInColumns(names []string, room int) {
	for rows := max(3*len(names)/max(room, 3), 1); len(names) > 0; rows++ {
		var widths []int
		total := 0
		for column := range slices.Chunk(names, rows) {
			width := 0
			for _, name := range column {
				width = max(width, utf8.RuneCountInString(name)+2)
			}
			widths, total = append(widths, width), total+width
		}
		if c.pause(); total-2 >= room && rows < len(names) {
			continue
		}
		for row := range rows {
			for i := row; i < len(names); i += rows {
				c.printf("%-*s", widths[i/rows]*one(i+rows < len(names)), names[i])
			}
			c.print("\n")
		}
		return
	}
}

func tree(c *call) {
	roots, deepest := c.operands, c.count("L", math.MaxInt)
	if len(roots) == 0 {
		roots = []string{"."}
	}
	var counts [2]int
	var show func(folder, indent string, depth int)
	show = func(folder, indent string, depth int) {
		entries := slices.DeleteFunc(c.entries(folder), func(e listed) bool { return c.has("d") && !e.IsDir() })
		for i, entry := range entries {
			last := one(i == len(entries)-1)
			c.print(indent, []string{"├── ", "└── "}[last], entry.name, "\n")
			if counts[one(entry.IsDir())]++; depth < deepest {
				show(entry.path, indent+[]string{"│   ", "    "}[last], depth+1)
			}
		}
	}
	for _, root := range roots {
		if _, err := c.Files.ReadDir(c.path(root)); c.check(err, "%s", root) {
			c.print(root, "\n")
			counts[1]++
			show(root, "", 1)
		}
	}
	if c.printf("\n%d director%s", counts[1], []string{"ies", "y"}[one(counts[1] == 1)]); !c.has("d") {
		c.printf(", %d file%s", counts[0], "s"[one(counts[0] == 1):])
	}
	c.print("\n")
}
