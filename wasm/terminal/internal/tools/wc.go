package tools

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kubepen/kubepen/wasm/terminal/internal/files"
)

func wc(c *call) {
	shown := slices.DeleteFunc([]string{"l", "w", "m", "c"}, func(name string) bool { return !c.has(name) })
	if len(shown) == 0 {
		shown = []string{"l", "w", "c"}
	}
	width := 1
	if len(shown) > 1 || len(c.operands) > 1 {
		width = c.widthOfCounts()
	}
	total := map[string]int{}
	show := func(counts map[string]int, name ...string) {
		for i, unit := range shown {
			c.printf("%s%*d", " "[:min(i, 1)], width, counts[unit])
		}
		c.print(strings.Join(append([]string{""}, name...), " "), "\n")
	}
	for in := range c.inputs(c.operands, "%s") {
		var lines, words, characters, bytes int
		inWord := false
		for chunk := range in.chunks() {
			bytes += len(chunk)
			for _, b := range chunk {
				isSpace := b == ' ' || '\t' <= b && b <= '\r'
				lines, words, characters = lines+one(b == '\n'), words+one(!isSpace && !inWord), characters+one(utf8.RuneStart(b))
				inWord = !isSpace
			}
		}
		counts := map[string]int{"l": lines, "w": words, "m": characters, "c": bytes}
		for unit, count := range counts {
			total[unit] += count
		}
		show(counts, []string{in.name}[:min(len(c.operands), 1)]...)
	}
	if len(c.operands) > 1 {
		show(total, "total")
	}
}

func one(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// widthOfCounts fits the size of all the files, and is 7 at least if one is a stream.
func (c *call) widthOfCounts() int {
	names, least, size := c.operands, 1, int64(0)
	if len(names) == 0 {
		names = []string{"-"}
	}
	for _, name := range names {
		info, err := c.Files.Stat(c.path(name))
		if file, ok := c.Stdin.(*files.File); ok && isStdin(name) {
			info, err = file.Stat()
		}
		if err == nil && info.Mode().IsRegular() {
			size += info.Size()
		} else if err == nil || isStdin(name) {
			least = 7
		}
	}
	return max(least, len(strconv.FormatInt(size, 10)))
}
