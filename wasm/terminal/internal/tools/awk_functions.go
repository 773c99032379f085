package tools

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// awkFunctions has the least and the most arguments of each.
var awkFunctions = map[string][2]int{
	"length": {0, 1}, "substr": {2, 3}, "index": {2, 2}, "split": {2, 3}, "sub": {2, 3}, "gsub": {2, 3}, "match": {2, 2},
	"sprintf": {1, math.MaxInt}, "tolower": {1, 1}, "toupper": {1, 1}, "system": {1, 1}, "close": {1, 1}, "fflush": {0, 1},
	"int": {1, 1}, "sqrt": {1, 1}, "exp": {1, 1}, "log": {1, 1},
}

func (p *awkParser) function(name string) awkExpression {
	var args []awkExpression
	if p.takes("(") {
		args = p.list(")")
	}
	if counts, ok := awkFunctions[name]; !ok {
		p.lacks("the function " + name)
	} else if len(args) < counts[0] || len(args) > counts[1] {
		p.lacks(fmt.Sprintf("%s with %d arguments", name, len(args)))
	}
	if len(args) < awkFunctions[name][1] && (name == "length" || name == "sub" || name == "gsub") {
		args = append(args, p.record())
	}
	if name == "split" && args[1].name == "" || strings.HasSuffix(name, "sub") && args[2].place == nil {
		p.fatal("%s needs a variable to change", name)
	}
	return computed(func() awkValue { return p.perform(name, args) })
}

func (a *awkRun) perform(name string, args []awkExpression) awkValue {
	text := func(i int) string { return args[i].get().String() }
	switch name {
	case "length":
		if array, ok := a.arrays[args[0].name]; ok {
			return countValue(len(array))
		}
		return countValue(utf8.RuneCountInString(text(0)))
	case "substr":
		characters, start := []rune(text(0)), args[1].get().int()-1
		end := len(characters)
		if len(args) > 2 {
			end = min(end, max(start, 0)+args[2].get().int())
		}
		return textValue(string(characters[min(max(start, 0), max(end, 0)):max(end, 0)]))
	case "index":
		before, _, found := strings.Cut(text(0), text(1))
		return countValue(one(found) * (utf8.RuneCountInString(before) + 1))
	case "match":
		subject, start, length := text(0), 0, -1
		if span := a.pattern(args[1].asPattern()).FindStringIndex(subject); span != nil {
			start, length = utf8.RuneCountInString(subject[:span[0]])+1, utf8.RuneCountInString(subject[span[0]:span[1]])
		}
		a.variables["RSTART"], a.variables["RLENGTH"] = countValue(start), countValue(length)
		return countValue(start)
	case "split":
		return a.splitInto(args)
	case "sub", "gsub":
		return a.replace(args, name == "gsub")
	case "sprintf":
		return textValue(a.format(valuesOf(args)))
	case "tolower":
		return textValue(strings.ToLower(text(0)))
	case "toupper":
		return textValue(strings.ToUpper(text(0)))
	case "system":
		return countValue(a.start([]string{"sh", "-c", text(0)}, nil))
	case "fflush":
		a.flush()
		return countValue(0)
	case "close":
		name := text(0)
		file, isOpen := a.outputs[name]
		if delete(a.outputs, name); isOpen {
			file.Close()
		}
		return countValue(-one(!isOpen))
	}
	return numberValue(map[string]func(float64) float64{"int": math.Trunc, "sqrt": math.Sqrt, "exp": math.Exp, "log": math.Log}[name](args[0].get().float()))
}

func (a *awkRun) splitInto(args []awkExpression) awkValue {
	text, separator := args[0].get().String(), a.variables["FS"].String()
	if len(args) > 2 {
		if separator = args[2].asPattern(); args[2].pattern != nil {
			separator = "(" + separator + ")"
		}
	}
	array := map[string]awkValue{}
	for i, part := range a.split(text, separator) {
		array[strconv.Itoa(i+1)] = inputValue(part)
	}
	a.arrays[args[1].name] = array
	return countValue(len(array))
}

func (a *awkRun) replace(args []awkExpression, all bool) awkValue {
	pattern, template, count := a.pattern(args[0].asPattern()), args[1].get().String(), 0
	old, set := args[2].place()
	text := pattern.ReplaceAllStringFunc(old.String(), func(found string) string {
		if count > 0 && !all {
			return found
		}
		count++
		return strings.NewReplacer(`\&`, "&", `\\`, `\`, "&", found).Replace(template)
	})
	if count > 0 {
		set(textValue(text))
	}
	return countValue(count)
}

var awkConversion = regexp.MustCompile(`%[-+ #0]*(?:\*|\d*)(?:\.\*|\.\d*)?[a-zA-Z%]`)

func (a *awkRun) format(values []awkValue) string {
	next := func() (value awkValue) {
		if len(values) == 0 {
			a.fatal("not enough arguments for the format")
		}
		value, values = values[0], values[1:]
		return value
	}
	return awkConversion.ReplaceAllStringFunc(next().String(), func(conversion string) string {
		for strings.Contains(conversion, "*") {
			conversion = strings.Replace(conversion, "*", strconv.Itoa(next().int()), 1)
		}
		switch format, verb := conversion[:len(conversion)-1], conversion[len(conversion)-1:]; verb {
		case "%":
			return verb
		case "s":
			return fmt.Sprintf(conversion, next().String())
		case "c":
			value := next()
			if value.isNumber {
				return fmt.Sprintf(conversion, rune(value.int()))
			}
			return fmt.Sprintf(format+".1s", value.text)
		case "d", "i", "u":
			return fmt.Sprintf(format+"d", int64(next().float()))
		case "o", "x", "X":
			return fmt.Sprintf(conversion, uint64(int64(next().float())))
		case "e", "E", "f", "g", "G":
			return fmt.Sprintf(format+".6"[2*one(strings.Contains(format, ".")):]+verb, next().float())
		}
		a.lacks("the format " + conversion)
		return ""
	})
}
