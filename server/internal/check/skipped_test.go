package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubepen/kubepen/server/internal/check"
)

const invalid = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: Not_A_Name\n"

func indented(by, text string) string {
	return by + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+by) + "\n"
}

func fence(info, text string) string { return "```" + info + "\n" + text + "```\n" }

func TestAManifestIsRunHoweverItIsWritten(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		line int
	}{
		"KYAML":                 {fence("yaml", "---\n{\n  apiVersion: \"v1\",\n  kind: \"ConfigMap\",\n  metadata: {\n    name: \"Not_A_Name\",\n  },\n}\n"), 1},
		"a flow map":            {fence("kyaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: Not_A_Name}}\n"), 1},
		"an array":              {fence("json", "[\n"+`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "Not_A_Name"}}]`+"\n"), 1},
		"a comment after ---":   {fence("yaml", "--- # first\n"+invalid), 1},
		"a space after ---":     {fence("yaml", "--- \n"+invalid), 1},
		"a directive":           {fence("yaml", "%YAML 1.1\n---\n"+invalid), 1},
		"quoted keys":           {fence("yaml", strings.Replace(invalid, "apiVersion", `"apiVersion"`, 1)), 1},
		"MyST":                  {fence("{code-block} yaml", invalid), 1},
		"MkDocs classes":        {fence("{ .annotate .yaml }", invalid), 1},
		"Hugo":                  {"Text\n{{< highlight yaml \"linenos=table\" >}}\n" + invalid + "{{< /highlight >}}\n", 2},
		"Jekyll in a list":      {"1. One\n\n" + indented("   ", "{% highlight yaml %}\n"+invalid+"{% endhighlight %}\n"), 3},
		"details":               {"<details>\n<summary>More</summary>\n" + fence("yaml", invalid) + "</details>\n", 3},
		"MDX tabs":              {"<Tabs>\n  <TabItem value=\"a\">\n" + indented("    ", fence("yaml", invalid)) + "  </TabItem>\n</Tabs>\n", 3},
		"MDX tabs further in":   {"<Tabs>\n\n    <TabItem value=\"a\">\n\n" + indented("        ", fence("yaml", invalid)), 5},
		"indented in shortcode": {"{{% tab %}}\n" + indented("\t", fence("yaml", invalid)) + "{{% /tab %}}\n", 2},
	} {
		t.Run(name, func(t *testing.T) {
			folder(t, map[string]string{"a.md": c.text})
			contains(t, run(t, check.Options{}, 1), fmt.Sprintf("a.md:%d: the manifests got 422", c.line))

			write(t, "a.md", strings.Replace(c.text, "Not_A_Name", "good", 1))
			contains(t, run(t, updating(check.Options{}), 0), "recorded 1 answer")
			if out := run(t, updating(check.Options{Strict: true}), 0); out != "" {
				t.Errorf("the recorded page is not at rest: %s", out)
			}
		})
	}
}

func TestAManifestThatIsNotRunIsReportedWithItsLine(t *testing.T) {
	for name, c := range map[string]struct {
		file, text string
		line       int
	}{
		"no language":     {"a.md", "Text\n\n" + fence("", invalid), 3},
		"a heredoc":       {"a.md", fence("sh", "kubectl apply -f - <<EOF\n"+invalid+"EOF\n"), 1},
		"indented code":   {"a.md", "Text\n\n" + indented("    ", invalid), 3},
		"an elision":      {"a.md", fence("yaml", "...\n"+invalid), 1},
		"no apiVersion":   {"a.md", fence("yaml", "kind: Pod\n"), 1},
		"a template":      {"a.md", fence("yaml", "{{- if .Values.on }}\n"+invalid), 1},
		"a request":       {"a.md", fence("text", "GET /api/v1/pods\n"), 1},
		"a shortcode":     {"a.md", "{{< tab codelang=\"yaml\" >}}\n" + invalid + "{{< /tab >}}\n", 2},
		"a component":     {"a.mdx", "Text\n\n<CodeBlock language=\"yaml\">{`" + invalid + "`}</CodeBlock>\n", 3},
		"Hugo's include":  {"a.md", "\n{{% code_sample file=\"pods/a.yaml\" %}}\n", 2},
		"MkDocs' include": {"a.md", fence("yaml", "--8<-- \"a.yml\"\n"), 2},
		"an empty fence":  {"a.md", fence("yaml file=./a.yaml", ""), 1},
		"beside elements": {"a.md", "<kubepen-example>\n<pre>GET /api</pre></kubepen-example>\n\n" + fence("yaml", invalid), 4},
		"a second block":  {"a.html", "<kubepen-example><pre>GET /api</pre>\n<pre>" + invalid + "</pre></kubepen-example>", 2},
		"no selector":     {"a.html", "<p>Text\n<pre>" + invalid + "</pre>", 2},
		"no pre":          {"a.html", "<p>Text\n<div><span>apiVersion</span>: <span>v1</span></div><div>kind: Pod</div>", 2},
		"Sphinx":          {"a.rst", "Title\n~~~~~\n\n.. code-block:: yaml\n\n" + indented("   ", invalid), 6},
		"Asciidoctor":     {"a.adoc", "[source,yaml]\n----\n" + invalid + "----\n", 3},
	} {
		t.Run(name, func(t *testing.T) {
			folder(t, map[string]string{c.file: c.text})
			out := run(t, check.Options{}, 0)
			if !strings.HasPrefix(out, fmt.Sprintf("%s:%d: skipped: ", c.file, c.line)) || strings.Count(out, "\n") != 1 {
				t.Errorf("want line %d alone, got:\n%s", c.line, out)
			}
			contains(t, run(t, check.Options{Strict: true}, 1), fmt.Sprintf("%s:%d: not run: ", c.file, c.line))
		})
	}
}

func TestWhatNoReaderTakesForAManifestIsNotReported(t *testing.T) {
	valid := strings.Replace(invalid, "Not_A_Name", "good", 1)
	folder(t, map[string]string{"a.md": "---\napi:\n  apiVersion: v1\n---\n\nSet `apiVersion: v1` there.\n\n<!--\n" + fence("yaml", invalid) + "-->\n\n" +
		fence("yaml", "replicas: 1\n") + fence("sh", "kubectl apply -f a.yaml\n") + "\n<pre id=\"first\">" + valid + "</pre>\n\n" +
		fence("http", "# @setup #first\nGET /api\n") + fence("yaml", "# @skip\n"+invalid)})
	if out := run(t, check.Options{Strict: true}, 0); out != "a.md:34: skipped: it is marked skip\n" {
		t.Errorf("got:\n%s", out)
	}
}

func TestACommentBeforeABlockSkipsIt(t *testing.T) {
	folder(t, map[string]string{"a.md": usesKubectl +
		"\n<!-- @skip: it needs\n  a compiler -->\n" + fence("sh", "make\n") + "\nThe output is:\n\n" + fence("text", "cc a.c\n") +
		"\n1. One\n\n" + indented("   ", "<!-- @skip -->\n\n"+fence("yaml", "# @expect 200\n"+invalid)) +
		"\n<!-- @skip -->\nText\n\n" + fence("sh", "false\n") + "\n<!-- @skipper -->\n" + fence("sh", "false\n")})
	contains(t, run(t, withShell, 2), "a.md:7: skipped: it needs a compiler\n", "a.md:21: skipped: it is marked skip\n",
		"a.md:32: the commands ended with status 1", "a.md:37: the commands ended with status 1")
}

func TestVerboseSaysWhatEachBlockIsTakenFor(t *testing.T) {
	folder(t, map[string]string{"a.md": usesKubectl + fence(`ini title="a.ini"`, "a=1\n") + fence("sh", "cat a.ini\n") + fence("text", "a=1\n") +
		fence("console", "$ echo b\nb\n") + fence("http", "GET /api\n")})
	options := withShell
	options.Verbose = true
	const want = `a.md:1: example: commands, checked for the status alone
a.md:4: example: the file a.ini
a.md:7: example: commands, compared with line 10
a.md:13: example: commands, compared with the output under each prompt
a.md:17: example: GET /api, checked for the status alone
`
	if out := run(t, options, 0); out != want {
		t.Errorf("got:\n%s", out)
	}
}
