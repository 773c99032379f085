package tools

import (
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var grepTool = tool{run: grep, operands: "PATTERN [FILE]...", trouble: 2, flags: "E|extended-regexp F|fixed-strings G|basic-regexp " +
	"P|perl-regexp e|regexp= f|file= i|ignore-case v|invert-match w|word-regexp x|line-regexp c|count l|files-with-matches " +
	"L|files-without-match m|max-count= o|only-matching q|quiet|silent s|no-messages H|with-filename h|no-filename n|line-number " +
	"A|after-context= B|before-context= C|context= no-group-separator a|text r|R|recursive include= exclude= exclude-dir= " +
	"line-buffered color|colour=?"}

type search struct {
	*call
	// selects says whether a line matches, and finds gives the parts for -o.
	selects, finds *regexp.Regexp
	before, after  int
	hasPrinted     bool
}

func grep(c *call) {
	c.refuseColour()
	s := &search{call: c, before: c.count("B", c.count("C", 0)), after: c.count("A", c.count("C", 0))}
	s.compilePatterns()
	names, isFound, hasFailed := c.operands, false, false
	showsNames := len(names) > 1
	if c.has("r") {
		names = c.searchedFiles()
		showsNames = showsNames || !slices.Equal(names, c.operands)
		if len(names) == 0 {
			c.exit(max(c.status, 1))
		}
	}
	if c.has("s") {
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			info, err := c.Files.Stat(c.path(name))
			isUnreadable := !isStdin(name) && (err != nil || info.IsDir())
			hasFailed = hasFailed || isUnreadable
			return isUnreadable
		})
		if hasFailed && len(names) == 0 {
			c.exit(2)
		}
	}
	if which := c.last("H", "h"); which != "" {
		showsNames = which == "H"
	}
	for in := range c.inputs(names, "%s") {
		if in.name == "-" {
			in.name = "(standard input)"
		}
		if s.isIncluded(in) {
			isFound = s.file(in, showsNames) || isFound
		}
	}
	c.status = max(c.status, one(!isFound), 2*one(hasFailed))
}

func (s *search) compilePatterns() {
	var patterns []string
	if !s.has("e", "f") {
		s.needs(1, -1)
		patterns, s.operands = strings.Split(s.operands[0], "\n"), s.operands[1:]
	}
	for _, text := range s.values("e") {
		patterns = append(patterns, strings.Split(text, "\n")...)
	}
	for _, name := range s.values("f") {
		patterns = append(patterns, splitLines(s.read(name))...)
	}
	dialect := cmp.Or(s.last("E", "F", "G", "P"), strings.ToUpper(s.name[:1]))
	for i, pattern := range patterns {
		if dialect == "F" {
			patterns[i] = regexp.QuoteMeta(pattern)
		} else if dialect != "P" {
			patterns[i] = s.translate(pattern, dialect == "E")
		}
	}
	if len(patterns) == 0 {
		patterns = []string{`[^\s\S]`}
	}
	whole := "(?" + "i"[:one(s.has("i"))] + ":" + strings.Join(patterns, "|") + ")"
	if s.has("x") {
		whole = "^" + whole + "$"
	}
	if s.finds = s.compile(whole); dialect != "P" {
		s.finds.Longest()
	}
	if s.selects = s.finds; s.has("w") {
		s.selects = s.compile(`(?:^|\W)` + whole + `(?:\W|$)`)
	}
}

func (c *call) matchesAny(flag, name string) bool {
	return slices.ContainsFunc(c.values(flag), func(glob string) bool { return c.glob(glob, false).MatchString(path.Base(name)) })
}

func (s *search) isIncluded(in *input) bool {
	return in.file == nil || !s.matchesAny("exclude", in.name) && (!s.has("include") || s.matchesAny("include", in.name))
}

// searchedFiles gives the operands of grep -r, with the files of each folder in its place.
func (c *call) searchedFiles() (names []string) {
	roots := c.operands
	if len(roots) == 0 {
		roots = []string{"."}
	}
	for _, root := range roots {
		if _, err := c.Files.Stat(c.path(root)); err != nil {
			names = append(names, root)
			continue
		}
		c.walk(root, 0, func(name string, info fs.FileInfo, depth int) bool {
			if len(c.operands) == 0 {
				name = strings.TrimPrefix(name, "./")
			}
			if info.Mode().IsRegular() || depth == 0 && !info.IsDir() {
				names = append(names, name)
			}
			return !c.matchesAny("exclude-dir", name)
		})
	}
	return names
}

func (s *search) file(in *input, showsName bool) (isFound bool) {
	most, isInverted := s.count("m", -1), s.has("v")
	var earlier []string
	count, number, printed, owed, isBinary := 0, 0, -1, 0, false
	show := func(number int, line, sign string) {
		if s.hasPrinted && number != printed+1 && s.has("A", "B", "C") && !s.has("no-group-separator") {
			s.print("--\n")
		}
		s.hasPrinted, printed = true, number
		prefix := (in.name + sign)[:one(showsName)*(len(in.name)+1)]
		if s.has("n") {
			prefix += strconv.Itoa(number) + sign
		}
		s.show(prefix, line, sign == ":")
	}
	for line := range in.lines() {
		line = chomp(line)
		number++
		isBinary = isBinary || strings.Contains(line, "\x00") && !s.has("a")
		switch {
		case count != most && s.selects.MatchString(line) != isInverted:
			if count++; s.has("q") {
				s.exit(0)
			}
			if s.has("l", "L") {
				most = count
			} else if isBinary && !s.has("c") {
				s.warn("%s: %s: binary file matches", s.name, in.name)
				return true
			} else if !s.has("c") {
				for i, text := range earlier {
					show(number-len(earlier)+i, text, "-")
				}
				show(number, line, ":")
				earlier, owed = nil, s.after
			}
		case owed > 0:
			show(number, line, "-")
			owed--
		case s.before > 0:
			earlier = append(earlier[max(len(earlier)+1-s.before, 0):], line)
		}
		if count == most && owed == 0 {
			break
		}
	}
	if which := s.last("l", "L"); which != "" && (which == "l") == (count > 0) {
		s.print(in.name, "\n")
	} else if which == "" && s.has("c") && !s.has("q") {
		s.printf("%s%d\n", (in.name + ":")[:one(showsName)*(len(in.name)+1)], count)
	}
	return count > 0
}

var wordByte = regexp.MustCompile(`\w`)

func (s *search) show(prefix, line string, isSelected bool) {
	if !s.has("o") {
		s.print(prefix, line, "\n")
		return
	}
	for _, span := range s.finds.FindAllStringIndex(line, -one(isSelected)) {
		edges := line[max(span[0]-1, 0):span[0]] + line[span[1]:min(span[1]+1, len(line))]
		if span[0] < span[1] && (!s.has("w") || !wordByte.MatchString(edges)) {
			s.print(prefix, line[span[0]:span[1]], "\n")
		}
	}
}
