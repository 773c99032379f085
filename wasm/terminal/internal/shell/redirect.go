package shell

import (
	"errors"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/syntax"
)

// target is a redirection with its word, or its here-document, expanded.
type target struct {
	*syntax.Redirect
	text string
}

func (p *process) expandTargets(redirects []*syntax.Redirect) (targets []target, ok bool) {
	for _, redirect := range redirects {
		text, ok := "", true
		switch {
		case redirect.Op == syntax.Hdoc || redirect.Op == syntax.DashHdoc:
			text, ok = p.text(document(redirect))
		case redirect.Op == syntax.WordHdoc:
			text, ok = p.text(redirect.Word)
			text += "\n"
		case processOf(redirect) == nil:
			var fields []string
			if fields, ok = p.fields(redirect.Word); ok && len(fields) != 1 {
				ok = p.fail(1, "ambiguous redirect") == 0
			}
			text = strings.Join(fields, "")
		}
		if !ok {
			return nil, false
		}
		targets = append(targets, target{redirect, text})
	}
	return targets, true
}

var (
	documentEscapes = strings.NewReplacer(`\\`, `\`, `\$`, `$`, "\\`", "`", "\\\n", "")
	leadingTabs     = regexp.MustCompile(`\n\t+`)
)

// document gives a here-document as a word.
func document(redirect *syntax.Redirect) *syntax.Word {
	word := wordOf("")
	if redirect.Hdoc == nil {
		return word
	}
	isQuoted := redirect.Word.Lit() == "" || strings.Contains(redirect.Word.Lit(), `\`)
	for i, part := range redirect.Hdoc.Parts {
		if literal, ok := part.(*syntax.Lit); ok {
			text := literal.Value
			if redirect.Op == syntax.DashHdoc {
				if text = leadingTabs.ReplaceAllString(text, "\n"); i == 0 {
					text = strings.TrimLeft(text, "\t")
				}
			}
			if !isQuoted {
				text = documentEscapes.Replace(text)
			}
			part = &syntax.SglQuoted{Value: text}
		}
		word.Parts = append(word.Parts, part)
	}
	return word
}

// redirect changes the process's streams until the statement ends, or for good.
func (p *process) redirect(targets []target, forGood bool) bool {
	put := func(number int, d *descriptor) {
		if !forGood {
			old := p.descriptors[number].share()
			p.afterwards = append(p.afterwards, func() { p.descriptors.put(number, old) })
		}
		p.descriptors.put(number, d)
	}
	for _, t := range targets {
		number := statusOf(t.Op.String()[0] == '<') // The input is 0 and the output 1.
		if t.N != nil {
			var err error
			if number, err = strconv.Atoi(t.N.Value); err != nil {
				return p.lacksFlag("redirection", t.N.Value) == 0
			}
		}
		if _, err := strconv.Atoi(t.text); t.Op == syntax.DplOut && t.N == nil && err != nil && t.text != "-" {
			t.Redirect = &syntax.Redirect{Op: syntax.RdrAll, Word: t.Word}
		}
		d, err := p.open(t, forGood)
		if err != nil {
			return p.fail(1, "%s: %s", t.text, reason(err)) == 0
		}
		if put(number, d); t.Op == syntax.RdrAll || t.Op == syntax.AppAll {
			put(2, d.share())
		}
	}
	return true
}

func (p *process) open(t target, forGood bool) (*descriptor, error) {
	if inner := processOf(t.Redirect); inner != nil {
		return p.pipeTo(inner, forGood), nil
	}
	flag := os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	switch t.Op {
	case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
		return &descriptor{reader: strings.NewReader(t.text)}, nil
	case syntax.DplIn, syntax.DplOut:
		if t.text == "-" {
			return nil, nil
		}
		return p.duplicate(t.text)
	case syntax.RdrIn:
		flag = os.O_RDONLY
	case syntax.RdrInOut:
		flag = os.O_RDWR | os.O_CREATE
	case syntax.AppOut, syntax.AppAll:
		flag = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	}
	return p.openFile(t.text, flag)
}

func (p *process) duplicate(number string) (*descriptor, error) {
	n, err := strconv.Atoi(number)
	if err != nil || p.descriptors[n] == nil {
		return nil, syscall.EBADF
	}
	return p.descriptors[n].share(), nil
}

var streamNumbers = map[string]string{"/dev/stdin": "0", "/dev/stdout": "1", "/dev/stderr": "2"}

func (p *process) openFile(name string, flag int) (*descriptor, error) {
	number, isStream := streamNumbers[name]
	if !isStream {
		number, isStream = strings.CutPrefix(name, "/dev/fd/")
	}
	if isStream {
		if d, err := p.duplicate(number); err == nil {
			return d, nil
		}
	}
	if strings.HasPrefix(name, "/dev/tcp/") || strings.HasPrefix(name, "/dev/udp/") {
		p.lacks("network", name)
		return nil, errors.New("this shell has no network")
	}
	if strings.HasPrefix(name, "/dev/") {
		flag &^= os.O_CREATE
	}
	file, err := p.shell.options.Files.Open(p.path(name), flag, 0o644)
	if err != nil {
		return nil, err
	}
	return &descriptor{reader: file, writer: file, onClose: func() { file.Close() }}, nil
}
