package tools

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// awkValue is a number, a text, or both, as a field that looks like a number is. Its zero is an unset variable.
type awkValue struct {
	text             string
	number           float64
	isText, isNumber bool
}

func textValue(text string) awkValue      { return awkValue{text: text, isText: true} }
func numberValue(number float64) awkValue { return awkValue{number: number, isNumber: true} }
func countValue(count int) awkValue       { return numberValue(float64(count)) }
func truthValue(truth bool) awkValue      { return countValue(one(truth)) }

// inputValue is a text that came from outside.
func inputValue(text string) awkValue {
	v := textValue(text)
	if prefix := leadingFloat.FindString(text); prefix != "" && strings.TrimSpace(text[len(prefix):]) == "" {
		v.number, v.isNumber = v.float(), true
	}
	return v
}

func (v awkValue) isOnlyText() bool { return v.isText && !v.isNumber }

func (v awkValue) float() float64 {
	if v.isOnlyText() {
		v.number, _ = strconv.ParseFloat(strings.TrimSpace(leadingFloat.FindString(v.text)), 64) // What is no number counts as 0.
	}
	return v.number
}

func (v awkValue) int() int { return int(max(min(v.float(), math.MaxInt32), math.MinInt32)) }

func (v awkValue) isTrue() bool { return v.isOnlyText() && v.text != "" || v.number != 0 }

func (v awkValue) String() string {
	switch {
	case v.isText || !v.isNumber:
		return v.text
	case v.number == math.Trunc(v.number) && math.Abs(v.number) < 1e18:
		return strconv.FormatInt(int64(v.number), 10)
	}
	return fmt.Sprintf("%.6g", v.number)
}

func (v awkValue) compare(other awkValue) int {
	if v.isOnlyText() || other.isOnlyText() {
		return strings.Compare(v.String(), other.String())
	}
	return cmp.Compare(v.number, other.number)
}

// awkRun is the state of a program, which the parser turns into closures over it.
type awkRun struct {
	*call
	variables map[string]awkValue
	arrays    map[string]map[string]awkValue
	// fields starts with the whole record.
	fields   []string
	patterns map[string]*regexp.Regexp
	outputs  map[string]io.WriteCloser
	pull     func() (string, bool)
}

func awk(c *call) {
	a := &awkRun{
		call: c, fields: []string{""}, patterns: map[string]*regexp.Regexp{}, outputs: map[string]io.WriteCloser{},
		arrays: map[string]map[string]awkValue{"ENVIRON": {}},
		variables: map[string]awkValue{
			"FS": textValue(awkUnescape(c.value("F", " "))), "OFS": textValue(" "), "RS": textValue("\n"), "ORS": textValue("\n"),
			"SUBSEP": textValue("\x1c"), "NR": countValue(0), "FNR": countValue(0),
		},
	}
	for _, pair := range c.Env {
		name, value, _ := strings.Cut(pair, "=")
		a.arrays["ENVIRON"][name] = inputValue(value)
	}
	source := ""
	for _, name := range c.values("f") {
		source += c.read(name) + "\n"
	}
	if !c.has("f") {
		c.needs(1, -1)
		source, c.operands = c.operands[0], c.operands[1:]
	}
	begin, each, end := parseAwk(a, source)
	for _, pair := range c.values("v") {
		if !a.assignOperand(pair) {
			c.fatal("improper assignment: -v %s", pair)
		}
	}
	var stop func()
	a.pull, stop = iter.Pull(a.records)
	defer func() {
		stop()
		for _, file := range a.outputs {
			file.Close()
		}
	}()
	for flow := runAll(begin); flow != awkExit && len(each)+len(end) > 0; flow = runAll(each) {
		record, ok := a.pull()
		if !ok {
			break
		}
		a.setField(0, record)
	}
	runAll(end)
}

var assignmentOperand = regexp.MustCompile(`(?s)^([A-Za-z_]\w*)=(.*)`)

func (a *awkRun) assignOperand(text string) bool {
	match := assignmentOperand.FindStringSubmatch(text)
	if match != nil {
		a.variables[a.known(match[1])] = inputValue(awkUnescape(match[2]))
	}
	return match != nil
}

// known refuses the special variables that would have no effect.
func (a *awkRun) known(name string) string {
	if slices.Contains([]string{"OFMT", "CONVFMT", "ARGC", "ARGV", "IGNORECASE", "FIELDWIDTHS", "FPAT", "PROCINFO", "RT", "BEGINFILE", "ENDFILE"}, name) {
		a.lacks(name)
	}
	return name
}

var paragraphEnd = regexp.MustCompile(`\n\n+`)

func (a *awkRun) records(yield func(string) bool) {
	names := a.operands
	if !slices.ContainsFunc(names, func(name string) bool { return !assignmentOperand.MatchString(name) }) {
		names = append(names, "-")
	}
	for _, name := range names {
		if a.assignOperand(name) {
			continue
		}
		for in := range a.inputs([]string{name}, "cannot open %s") {
			a.variables["FILENAME"], a.variables["FNR"] = textValue(name), countValue(0)
			records, separator := in.lines(), a.variables["RS"].String()
			if separator != "\n" {
				text, pattern := in.all(), paragraphEnd
				if separator == "" {
					text = strings.Trim(text, "\n")
				} else {
					pattern = a.separator(separator)
				}
				all := pattern.Split(text, -1)
				records = slices.Values(all[:len(all)-one(all[len(all)-1] == "")])
			}
			for record := range records {
				for _, counter := range []string{"NR", "FNR"} {
					a.variables[counter] = numberValue(a.variables[counter].float() + 1)
				}
				if separator == "\n" {
					record = chomp(record)
				}
				if !yield(record) {
					return
				}
			}
		}
	}
}

func (a *awkRun) pattern(text string) *regexp.Regexp {
	if a.patterns[text] == nil {
		if len(a.patterns) > 1000 {
			clear(a.patterns)
		}
		a.patterns[text] = a.compile("(?s)" + a.translate(text, true))
		a.patterns[text].Longest()
	}
	return a.patterns[text]
}

// separator takes one character as it is, and more as a pattern.
func (a *awkRun) separator(text string) *regexp.Regexp {
	if len(text) == 1 {
		text = regexp.QuoteMeta(text)
	}
	return a.pattern(text)
}

func (a *awkRun) split(text, separator string) []string {
	if separator == " " || text == "" {
		return strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' })
	}
	return a.separator(separator).Split(text, -1)
}

func (a *awkRun) field(index int) awkValue {
	if index < 0 {
		a.fatal("negative field index $%d", index)
	}
	if index >= len(a.fields) {
		return textValue("")
	}
	return inputValue(a.fields[index])
}

func (a *awkRun) setField(index int, text string) {
	if index == 0 {
		a.fields = append([]string{text}, a.split(text, a.variables["FS"].String())...)
		return
	}
	a.field(index)
	a.setFieldCount(max(index, len(a.fields)-1))
	a.fields[index] = text
	a.setFieldCount(len(a.fields) - 1)
}

func (a *awkRun) setFieldCount(count int) {
	if count < 0 || count > 1<<20 {
		a.fatal("a record cannot have %d fields", count)
	}
	a.fields = append(a.fields, make([]string, max(count+1-len(a.fields), 0))...)[:count+1]
	a.fields[0] = strings.Join(a.fields[1:], a.variables["OFS"].String())
}

func (a *awkRun) array(name string) map[string]awkValue {
	if a.arrays[name] == nil {
		a.arrays[name] = map[string]awkValue{}
	}
	return a.arrays[name]
}

// send writes to a file, which stays open until the program closes it.
func (a *awkRun) send(name, text string, appends bool) {
	if a.flush(); a.outputs[name] == nil {
		file, err := a.create(name, []int{os.O_TRUNC, os.O_APPEND}[one(appends)])
		if !a.check(err, "cannot open %s for output", name) {
			a.exit(2)
		}
		a.outputs[name] = file
	}
	if _, err := io.WriteString(a.outputs[name], text); !a.check(err, "%s", name) {
		a.exit(2)
	}
}

var stringEscape = regexp.MustCompile(`\\(?:[0-7]{1,3}|[abfnrtv"\\/])`)

func awkUnescape(text string) string {
	return stringEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if code, err := strconv.ParseUint(escape[1:], 8, 16); err == nil {
			return string([]byte{byte(code)})
		}
		i := strings.IndexByte(`abfnrtv"\/`, escape[1])
		return "\a\b\f\n\r\t\v\"\\/"[i : i+1]
	})
}
