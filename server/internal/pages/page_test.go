package pages_test

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kubepen/kubepen/server/internal/pages"
)

const answer = "# Recorded answer v1: 200 OK\na: |\n  <é> &\n\n  b"

// markdown lets a test write fences in a raw string.
func markdown(text string) string { return strings.ReplaceAll(text, "'''", "```") }

func read(t *testing.T, name, text string) *pages.Page {
	t.Helper()
	page, err := pages.Read(name, []byte(text), pages.Script{})
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func recordAll(t *testing.T, name, text, answer string) string {
	t.Helper()
	page := read(t, name, text)
	for _, found := range page.Examples {
		if err := page.Record(found, answer); err != nil {
			t.Fatal(err)
		}
	}
	updated, err := page.Bytes()
	if err != nil {
		t.Fatal(err)
	}
	return string(updated)
}

// Each has one example, GET /api, at the line given.
var layouts = map[string]struct {
	file, text string
	line       int
}{
	"fence":             {"a.md", "---\ntitle: A\n---\n\n'''http\nGET /api\n'''\n\nAfter.\n", 5},
	"no last newline":   {"a.md", "'''http\nGET /api\n'''", 1},
	"tildes and a note": {"a.md", "Text\n~~~~ {.HTTP title=\"x\"}\nGET /api\n~~~~  \nAfter.\n", 2},
	"list":              {"a.md", "1. One\n\n   '''http\n   GET /api\n   '''\n2. Two\n", 3},
	"list that opens":   {"a.md", "- '''http\n  GET /api\n  '''\n- Two\n", 1},
	"list with tabs":    {"a.md", "1.\tOne\n\n\t'''http\n\tGET /api\n\t'''\n", 3},
	"quotation":         {"a.md", "> Note\n> '''http\n> GET /api\n> '''\n> After.\n", 2},
	"MkDocs boxes":      {"a.md", "=== \"Tab\"\n\n    !!! note\n        '''http\n        GET /api\n        '''\n\nAfter.\n", 4},
	"element":           {"a.md", "<kubepen-example>\n\n'''\nGET /api\n'''\n\n</kubepen-example>\n", 3},
	"indented code":     {"a.md", "<kubepen-example>\n\n    GET /api\n\n</kubepen-example>\n", 3},
	"HTML in Markdown":  {"a.md", "<kubepen-example>\n<pre>GET /api</pre>\n</kubepen-example>\n", 2},
	"HTML in a list":    {"a.md", "- <kubepen-example><pre>GET /api</pre></kubepen-example>\n", 1},
	"beside a fence that shows one": {
		"a.md", "''''md\n'''http\nGET /apis\n'''\n''''\n\n<!--\n'''http\nGET /apis\n'''\n-->\n\n'''http\nGET /api\n'''\n", 13,
	},
	"HTML":          {"a.html", "<p>é</p>\n  <kubepen-example>\n    <pre\n  class=x>GET /api</pre\n>\n  </kubepen-example>\n", 3},
	"minified HTML": {"a.HTM", "<script src=kubepen-example.js data-selector=pre></script><pre>GET /api</pre><p>After", 1},
}

func TestAnAnswerIsRecordedInAnyLayout(t *testing.T) {
	for name, c := range layouts {
		t.Run(name, func(t *testing.T) {
			text := markdown(strings.ReplaceAll(c.text, "''''", "````"))
			page := read(t, c.file, text)
			equal(t, []reading{{Is: "/api"}}, readingsOf(page))
			equal(t, c.line, page.Examples[0].Line)

			stale := recordAll(t, c.file, text, "# Recorded answer v1: 404 Not Found\na: ``` ~~~\nb: |\n  ```\n  ~~~")
			updated := recordAll(t, c.file, stale, answer)
			equal(t, recordAll(t, c.file, text, answer), updated)
			page = read(t, c.file, updated)
			equal(t, []reading{{Is: "/api", Recorded: answer}}, readingsOf(page))
			equal(t, []pages.Mistake(nil), page.Mistakes)
		})
	}
}

func TestARecordStaysInItsList(t *testing.T) {
	got := recordAll(t, "a.md", markdown("> - '''http\n>   GET /api\n>   '''\n> - Two\n"), answer)
	equal(t, markdown(`> - '''http
>   GET /api
>   '''
>
>   '''yaml
>   # Recorded answer v1: 200 OK
>   a: |
>     <é> &
>
>     b
>   '''
> - Two
`), got)
}

func TestAFileKeepsItsEncodingAndLineEndings(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			saved, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			return saved
		}
	}
	for form, save := range map[string]func(string) string{
		"CRLF":         func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"CR":           func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
		"mixed":        func(text string) string { return strings.Replace(text, "\n", "\r\n", 1) },
		"UTF-8 marked": func(text string) string { return "\ufeff" + text },
		"UTF-16LE":     utf16(unicode.LittleEndian),
		"UTF-16BE":     utf16(unicode.BigEndian),
		"Latin-1":      func(text string) string { return strings.ReplaceAll(text, "ü", "\xfc") },
	} {
		for file, text := range map[string]string{
			"a.md":   markdown("# Grüße 🙂\n\n'''http\nGET /api\n'''\n\nEnd\n"),
			"a.html": "<h1>Grüße 🙂</h1>\n\n<kubepen-example>\n<pre>GET /api</pre>\n</kubepen-example>\n",
		} {
			t.Run(form+" "+file, func(t *testing.T) {
				equal(t, read(t, file, text).Examples[0].Line, read(t, file, save(text)).Examples[0].Line)
				equal(t, save(recordAll(t, file, text, answer)), recordAll(t, file, save(text), answer))
			})
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for cause, text := range map[string]string{
		"leave an empty line": "\n<kubepen-example>\n'''http\nGET /api\n'''\n</kubepen-example>\n",
		"nothing verifies it": "    GTE /api\n'''yaml\n# Recorded answer v1: 200 OK\n'''\n",
	} {
		mistakes := read(t, "a.md", markdown(text)).Mistakes
		if len(mistakes) != 1 || mistakes[0].Line != 2 || !strings.Contains(mistakes[0].Message, cause) {
			t.Errorf("want %q at line 2, got %v", cause, mistakes)
		}
	}
}

func TestWhatCannotBeReadOrKeptIsRefused(t *testing.T) {
	refused := func(err error, cause string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want an error with %q, got %v", cause, err)
		}
	}
	_, err := pages.Read("a.md", []byte("G\x00E\x00T\x00"), pages.Script{})
	refused(err, "byte-order mark")
	_, err = pages.Read("a.md", nil, pages.Script{Selector: new("pre >")})
	refused(err, "the selector")
	_, err = read(t, "a.md", "\xff\xfe\x00\xd8a\x00").Bytes()
	refused(err, "not valid in its encoding")
	page := read(t, "a.md", markdown("'''http\nGET /api\n"))
	refused(page.Record(page.Examples[0], answer), "never closed")
	if got := read(t, "a.md", markdown("'''http\nGET /api/v1/\xfc\n'''\n")).Examples[0].Error; !strings.Contains(got, "not UTF-8") {
		t.Errorf("got %q", got)
	}
}

func TestBesideElementsAPlainManifestIsOnlyForReading(t *testing.T) {
	page := read(t, "a.md", markdown(
		"<kubepen-example>\n\n'''\nGET /api\n'''\n\n</kubepen-example>\n\n"+
			"'''yaml\napiVersion: v1\nkind: Config\n'''\n\n'''http\n# @expect 200\nGET /apis\n'''\n"))
	equal(t, []reading{{Is: "/api"}, {Is: "/apis", Expect: 200}}, readingsOf(page))
}

// FuzzRead holds that no page stops the reader, and that a page with nothing recorded is written back as it was.
func FuzzRead(f *testing.F) {
	for _, c := range layouts {
		f.Add([]byte(markdown(c.text)), c.file == "a.md")
	}
	for _, c := range loadReadings(f).Pages {
		f.Add([]byte(c.HTML), false)
	}
	f.Fuzz(func(t *testing.T, saved []byte, isMarkdown bool) {
		name := map[bool]string{true: "a.md", false: "a.html"}[isMarkdown]
		page, err := pages.Read(name, saved, pages.Script{Selector: new("pre")})
		if err != nil {
			return
		}
		if same, err := page.Bytes(); err == nil && !bytes.Equal(same, saved) {
			t.Fatalf("became %q", same)
		}
		for _, found := range page.Examples {
			_ = page.Record(found, answer)
		}
		if updated, err := page.Bytes(); err == nil {
			if _, err := pages.Read(name, updated, pages.Script{}); err != nil {
				t.Fatalf("%q cannot be read again: %v", updated, err)
			}
		}
	})
}
