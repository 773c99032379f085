package pages_test

import (
	"strings"
	"testing"

	"github.com/kubepen/kubepen/server/internal/pages"
)

// printAll records a text as the output of every command.
func printAll(t *testing.T, name, text, output string) string {
	t.Helper()
	page, err := pages.Read(name, []byte(text), pages.Script{Shell: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range page.Examples {
		for _, command := range step.Commands {
			if step.Prompts {
				err = page.RecordUnder(step, command, output)
			} else {
				err = page.RecordOutput(step, output)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	updated, err := page.Bytes()
	if err != nil {
		t.Fatal(err)
	}
	return string(updated)
}

func TestOutputIsWrittenAndAllElseStays(t *testing.T) {
	for name, c := range map[string]struct{ file, before, after string }{
		"a new block": {"a.md", "'''sh\nkubectl a\n'''\nText\n", "'''sh\nkubectl a\n'''\n\n'''text\n<a>\n\n  b\n'''\nText\n"},
		"the author's fences, in a list": {
			"a.md",
			"1. Do:\n\n   '''sh\n   kubectl a\n   '''\n\n   The output is:  \n\n   ~~~yaml {hl=1}\n   old\n   ~~~ \n",
			"1. Do:\n\n   '''sh\n   kubectl a\n   '''\n\n   The output is:  \n\n   ~~~yaml {hl=1}\n   <a>\n\n     b\n   ~~~ \n",
		},
		"indented code": {
			"a.md",
			"1.  Do:\n\n        kubectl a\n\n    The output is:\n\n        old\n        older\n\n1.  Next\n",
			"1.  Do:\n\n        kubectl a\n\n    The output is:\n\n        <a>\n\n          b\n\n1.  Next\n",
		},
		"prompts in a quotation": {
			"a.md",
			"> '''console\n>\n> $ kubectl a \\\n> >  b \n> old\n> older\n>\n> # Then\n> $ ls\n> '''\n",
			"> '''console\n>\n> $ kubectl a \\\n> >  b \n> <a>\n>\n>   b\n>\n> # Then\n> $ ls\n> <a>\n>\n>   b\n> '''\n",
		},
		"a highlight tag": {
			"a.md",
			"{{< highlight sh >}}\n$ kubectl a\n{{< /highlight >}}\n", "{{< highlight sh >}}\n$ kubectl a\n<a>\n\n  b\n{{< /highlight >}}\n",
		},
		"a block of HTML": {
			"a.html",
			"<pre>kubectl a</pre>\n<pre id=x><code class=y><b>old</b></code></pre>", "<pre>kubectl a</pre>\n<pre id=x><code class=y>&lt;a>\n&#10;  b</code></pre>",
		},
		"prompts in HTML": {
			"a.html",
			"<pre>\n  $ kubectl a &gt; b\n  old\n  $ ls</pre>", "<pre>\n  $ kubectl a &gt; b\n  &lt;a>\n&#10;    b\n  $ ls\n  &lt;a>\n&#10;    b</pre>",
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, saved := range []func(string) string{
				markdown,
				func(text string) string { return "\ufeff" + strings.ReplaceAll(markdown(text), "\n", "\r\n") },
			} {
				equal(t, saved(c.after), printAll(t, c.file, saved(c.before), "<a>\n\n  b"))
				equal(t, saved(c.after), printAll(t, c.file, saved(c.after), "<a>\n\n  b"))
			}
		})
	}
}

func TestOutputCannotCloseItsBlock(t *testing.T) {
	got := printAll(t, "a.md", "~~~\n$ kubectl a\n$ ls\n~~~\n\n~~~sh\nls\n~~~\n~~~\nold\n~~~\n", "~~~")
	equal(t, "~~~~~\n$ kubectl a\n~~~\n$ ls\n~~~\n~~~~~\n\n~~~sh\nls\n~~~\n~~~~\n~~~\n~~~~\n", got)
}
