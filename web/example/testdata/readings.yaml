# The cases that hold the element (reading.test.mjs) and `kubepen check` (server/internal/pages) to one reading.
# A reading lists only what is not empty.

# The text of a block, what it says, and the request that it stands for.
blocks:
  - name: a request line alone
    text: GET /api/v1/pods
    reads: { request: { method: GET, target: /api/v1/pods, headers: {} } }
    sends: { method: GET, target: /api/v1/pods, headers: {}, body: "", watches: false, staysOpen: false }

  - name: headers, a version and a body
    text: "PATCH /api/v1/nodes/a HTTP/1.1\nContent-Type:  application/merge-patch+json \n\n\n{}\n\n"
    reads:
      request: { method: PATCH, target: /api/v1/nodes/a, headers: { content-type: application/merge-patch+json } }
      body: "{}\n"
    sends: { target: "/api/v1/nodes/a?fieldManager=kubepen", body: "{}\n" }

  - name: CRLF, a shared indent and no-break spaces
    text: "\r\n    POST /api/v1/namespaces\r\n\r\n    metadata:\r\n    \u00a0\u00a0name: a\r\n  "
    reads: { request: { method: POST, target: /api/v1/namespaces, headers: {} }, body: "metadata:\n  name: a\n" }
    sends: { headers: { content-type: application/yaml } }

  - name: a JSON body needs no content type
    text: "POST /api/v1/namespaces?dryRun=All\n\n {}"
    sends: { target: "/api/v1/namespaces?dryRun=All&fieldManager=kubepen", headers: { content-type: application/json } }

  - name: an origin is dropped
    text: GET https://cluster.example:6443/version
    sends: { target: /version }
  - name: a variable for the origin is dropped
    text: GET {{base-url}}/apis
    sends: { target: /apis }

  - name: a query over several lines, with characters to escape
    text: "GET /api/v1/pods\n  ?labelSelector=tier in (a,é)\n  &x=%2F%z#'\\\nAccept: application/yaml"
    sends:
      target: /api/v1/pods?labelSelector=tier%20in%20(a,%C3%A9)&x=%2F%25z%23%27%5C
      headers: { accept: application/yaml }

  - name: a repeated header is joined, and comments between headers are dropped
    text: "GET /api\nAccept: a/b\n# why\naccept: c/d"
    sends: { headers: { accept: "a/b, c/d" } }

  - name: the User-Agent names the field manager
    text: "PUT /api/v1/nodes/a\nUser-Agent: my-operator/1.0\n\n{}"
    sends: { target: "/api/v1/nodes/a?fieldManager=my-operator" }
  - name: an apply is left without a manager, for the server to refuse
    text: "PATCH /api/v1/nodes/a\nContent-Type: application/apply-patch+yaml\n\nkind: Node"
    sends: { target: /api/v1/nodes/a }
  - name: a manager that is given stays
    text: "PUT /api/v1/nodes/a?fieldManager=me\n\n{}"
    sends: { target: "/api/v1/nodes/a?fieldManager=me" }

  - { name: a watch, text: "GET /api/v1/pods?watch", sends: { watches: true, staysOpen: true } }
  - { name: a watch that is off, text: "GET /api/v1/pods?watch=False", sends: { watches: false, staysOpen: false } }
  - { name: a watch that ends, text: "GET /api/v1/pods?watch=1&timeoutSeconds=1", sends: { watches: true, staysOpen: false } }
  - { name: a watch by path, text: GET /apis/apps/v1/watch/deployments, sends: { watches: true, staysOpen: true } }
  - { name: a namespace called watch, text: GET /api/v1/namespaces/watch/pods, sends: { watches: false } }
  - { name: a log that is followed, text: "GET /api/v1/namespaces/a/pods/b/log?follow=true", sends: { watches: false, staysOpen: true } }

  - name: manifests keep their line numbers
    text: "# @expect 422 Unprocessable Entity\n---\nkind: Pod\n# @show is only read at the top\n---\nkind: Node"
    reads: { expect: 422, body: "\n\nkind: Pod\n# @show is only read at the top\n---\nkind: Node\n" }
    sends: { method: POST, target: "/_kubepen/manifests?fieldManager=kubepen" }

  - name: comments override attributes, and setups add up
    attributes: { cluster: a, setup: "one.yaml\n two.yaml", expect: "200", show: spec, controllers: none }
    text: "// @cluster b\n# @setup #three\n#@show = a.b, c\n# @name=first\n# an ordinary comment\nGET /api"
    reads:
      request: { method: GET, target: /api, headers: {} }
      cluster: b
      setup: [one.yaml, two.yaml, "#three"]
      expect: 200
      show: [a.b, c]
      controllers: none
      name: first

  - name: values from earlier answers
    answers: { got: { metadata: { resourceVersion: "7" }, items: [{ n: 2, on: true }] } }
    text: "PUT /api/{{got.response.body.items[0].n}}\nA: {{got.response.body.$.items.0.on}}\n\nv: '{{got.response.body.$.metadata.resourceVersion}}' {{ .Values.x }}"
    sends:
      target: /api/2?fieldManager=kubepen
      headers: { a: "true", content-type: application/yaml }
      body: "v: '7' {{ .Values.x }}\n"
  - name: a value from no answer
    text: GET /api/{{got.response.body.a}}
    fails: "{{got.response.body.a}}: no earlier example of this cluster is named got"
  - name: a value that the answer lacks
    answers: { got: { a: {} } }
    text: GET /api/{{got.response.body.a.constructor}}
    fails: "{{got.response.body.a.constructor}}: the answer has no such value"

  - { name: only comments, text: "# nothing", fails: the block holds no request and no manifests }
  - name: an unknown option
    text: "# @expct 200\nGET /api"
    fails: "@expct is not an option: use expect, show, setup, cluster, controllers, name, skip, exit, file, mirror, check, solution"
  - { name: a status that is none, text: "# @expect ok\nGET /api", fails: 'expect is "ok", but must be a status code such as 201' }
  - { name: a mode that is none, text: "# @controllers some\nGET /api", fails: 'controllers is "some", but must be none, lifecycle, all or cloud' }
  - { name: a relative path, text: GET api/v1, fails: '"api/v1" is not a path such as /api/v1/pods' }
  - { name: another host, text: GET //example.com/api, fails: '"//example.com/api" is not a path such as /api/v1/pods' }
  - { name: no empty line, text: "POST /api\n{}", fails: '"{}" is not a header: an empty line must come before the body' }
  - name: a user's name in any script
    text: "GET /api\nImpersonate-User: josé 李明 🌍"
    sends: { headers: { impersonate-user: josé 李明 🌍 } }
  - name: a user with no name
    text: "GET /api\nImpersonate-User:"
    fails: "the header impersonate-user names nobody: give a name, or remove the line"
  - name: a name that a header would change
    answers: { got: { a: "ann " } }
    text: "GET /api\nImpersonate-User: {{got.response.body.a}}"
    fails: the header impersonate-user cannot carry a control character, or a space at either end
  - { name: a GET with a body, text: "GET /api\n\n{}", fails: a GET request has no body }
  - { name: two requests, text: "GET /api\n\n###\nGET /apis", fails: "a block holds one request: give each its own block" }
  - { name: an option of commands, text: "# @exit 1\nGET /api", fails: "exit is only for a block of commands" }

  - name: a file loses its options, and keeps its other comments
    text: "# @file config/pod.yaml\n# Why.\n---\nGET /api"
    reads: { file: config/pod.yaml, cluster: page, body: "# Why.\n---\nGET /api\n" }
  - name: a file that an attribute or a title names
    attributes: { file: run.sh, cluster: a }
    text: "#!/bin/sh"
    reads: { file: run.sh, cluster: a, body: "#!/bin/sh\n" }
  - { name: a file with no name, text: "# @file\na: b", fails: "file needs a name, such as pod.yaml" }

# The text of a block of commands, and what it says. A command's line counts from 1 in the block.
scripts:
  - name: with no prompt the block is one script
    text: "# Look.\nkubectl get pods\n\ncat <<EOF\n$ a\n> b\nEOF"
    reads:
      cluster: page
      commands: [{ line: 1, script: "# Look.\nkubectl get pods\n\ncat <<EOF\n$ a\n> b\nEOF" }]

  - name: options
    attributes: { cluster: a, mirror: "https://a.example/x/=/x/" }
    text: "# @exit 1\n# @mirror https://b.example/=../b\nfalse"
    reads:
      cluster: a
      exit: "1"
      mirror: ["https://a.example/x/=/x/", "https://b.example/=../b"]
      commands: [{ line: 1, script: "# @exit 1\n# @mirror https://b.example/=../b\nfalse" }]

  - name: prompts, each with its output
    text: "# @exit 0\n$ cd a\n$ ls\n  one\n\n$HOME\n\n# Then:\n$ pwd\n/a\n$"
    reads:
      cluster: page
      exit: "0"
      prompts: true
      commands:
        - { line: 2, script: cd a }
        - { line: 3, script: ls, output: "  one\n\n$HOME" }
        - { line: 9, script: pwd, output: /a }

  - name: a line goes on after a backslash, a pipe, && and ||
    text: "$ echo a \\\n  b |\n  cat &&\n> true ||\n  false\na b\n$ echo \\\\\n\\"
    reads:
      cluster: page
      prompts: true
      commands:
        - { line: 1, script: "echo a \\\n  b |\n  cat &&\ntrue ||\n  false", output: a b }
        - { line: 7, script: "echo \\\\", output: "\\" }

  - name: a second prompt goes on with the command, until output starts
    text: "$ for n in 1 2; do\n>   echo $n\n>\n> done\n1\n> 2"
    reads:
      cluster: page
      prompts: true
      commands: [{ line: 1, script: "for n in 1 2; do\n  echo $n\n\ndone", output: "1\n> 2" }]

  - name: an open quote goes on, but not one in a comment or in other quotes
    text: "$ echo '{\n\"a\": 1}' \"it's\" \\' # don't |\nout\n$ echo \"a\n$ b\"\nout"
    reads:
      cluster: page
      prompts: true
      commands:
        - { line: 1, script: "echo '{\n\"a\": 1}' \"it's\" \\' # don't |", output: out }
        - { line: 4, script: "echo \"a\n$ b\"", output: out }

  - name: a here-document is taken as it is
    text: "$ cat <<'EOF' | \\\n  cat\na: it's\n$ b\n> c\n\nEOF\nout\n$ cat <<< a\na\n$ echo '<<b'\n<<b"
    reads:
      cluster: page
      prompts: true
      commands:
        - { line: 1, script: "cat <<'EOF' | \\\n  cat\na: it's\n$ b\n> c\n\nEOF", output: out }
        - { line: 9, script: cat <<< a, output: a }
        - { line: 11, script: "echo '<<b'", output: "<<b" }

  - name: unless its first line has the second prompt
    text: "$ cat <<-END\n> a:\n>   b: c\n> \tEND\nout"
    reads:
      cluster: page
      prompts: true
      commands: [{ line: 1, script: "cat <<-END\na:\n  b: c\n\tEND", output: out }]

  - name: a check runs in a subshell that stops at the first failure
    text: "# @check The Pod runs.\nkubectl get pod a"
    reads:
      cluster: page
      check: true
      task: The Pod runs.
      commands: [{ line: 1, script: "(set -e; # @check The Pod runs.\nkubectl get pod a\n)" }]
  - name: a solution
    attributes: { solution: "" }
    text: kubectl run a --image=a
    reads: { cluster: page, solution: true, commands: [{ line: 1, script: kubectl run a --image=a }] }

  - { name: a check with prompts, text: "# @check\n$ true", fails: "a check is a script: write it with no prompts" }
  - { name: a status that is none, text: "# @exit 256\ntrue", fails: 'exit is "256", but must be a status from 0 to 255' }
  - { name: an option of requests, text: "# @expect 404\ntrue", fails: "expect is not for a block of commands" }
  - { name: fields to show, text: "# @show a\ntrue", fails: "show is not for a block of commands" }
  - name: a mirror with no folder
    text: "# @mirror https://a.example/\ntrue"
    fails: 'mirror is "https://a.example/", but must be like https://project.example/examples/=/examples/'

# What `show` leaves of a value.
shows:
  - name: managed fields are left out
    value: { items: [{ metadata: { name: a, managedFields: [1] } }], data: { managedFields: x } }
    show: []
    shown: { items: [{ metadata: { name: a } }], data: { managedFields: x } }
  - name: unless they are named
    value: { metadata: { name: a, managedFields: [{ manager: m, time: t }] } }
    show: [metadata.managedFields.manager]
    shown: { metadata: { managedFields: [{ manager: m }] } }
  - name: through lists, in any spelling
    value: { items: [{ a: 1, b: null, c: 3 }, { c: 4 }], none: [], other: [{ c: 5 }] }
    show: [".items[*].a", "items[].b", none.a, other.a]
    shown: { items: [{ a: 1, b: null }, {}], none: [] }
  - name: a key with dots
    value: { labels: { app.kubernetes.io/name: a, app: b } }
    show: [labels.app.kubernetes.io/name]
    shown: { labels: { app.kubernetes.io/name: a } }
  - { name: nothing, value: { a: 1 }, show: [a.b], shown: {} }
  - { name: text is whole, value: ok, show: [a], shown: ok }

# The examples that a page has: the target or the body of each, its options, and its recorded answer.
pages:
  - name: elements, with the first block of each
    html: |
      <pre>GET /api/v1/ignored</pre>
      <kubepen-example expect="404"><pre>
        GET /api/v1/a?x=1&amp;y=2
      </pre><pre># Recorded answer v1: 404 Not Found</pre><pre>GET /api/v1/second</pre></kubepen-example>
      <KUBEPEN-EXAMPLE Cluster='c'><div><PRE><code>kind: &lt;Pod&gt;</code></PRE></div></KUBEPEN-EXAMPLE>
      <kubepen-example skip><pre>GET /api/v1/skipped</pre></kubepen-example>
      <!-- <kubepen-example><pre>GET /api/v1/comment</pre></kubepen-example> -->
      <template><kubepen-example><pre>GET /api/v1/template</pre></kubepen-example></template>
    examples:
      - { is: "/api/v1/a?x=1&y=2", expect: 404, recorded: "# Recorded answer v1: 404 Not Found" }
      - { is: "kind: <Pod>\n", cluster: c }

  - name: a selector takes only blocks that are meant for a cluster
    selector: code.live, div.live
    html: |
      <pre><code class="live">GET /apis/apps/v1</code></pre>
      <p>It answers:</p>
      <pre><code class="live"># Recorded answer v1: 200 OK</code></pre>
      <pre><code>GET /api/v1/unselected</code></pre>
      <pre><code class="live">GET /api/users</code></pre>
      <pre><code class="live"># @param replicas how many
      replicas: 1</code></pre>
      <pre><code class="live">cat &lt;&lt;EOF
      apiVersion: v1
      kind: Pod</code></pre>
      <pre><code class="live"># @skip
      apiVersion: v1
      kind: Config</code></pre>
      <div class="live"><pre>kind: Pod
      apiVersion: v1</pre></div>
      <pre><code class="live">{"apiVersion": "v1", "kind": "Pod"}</code></pre>
      <pre><code class="live"># @expect 404
      GET /elsewhere</code></pre>
    examples:
      - { is: /apis/apps/v1, recorded: "# Recorded answer v1: 200 OK" }
      - { is: "kind: Pod\napiVersion: v1\n" }
      - { is: "{\"apiVersion\": \"v1\", \"kind\": \"Pod\"}\n" }
      - { is: /elsewhere, expect: 404 }

  - name: a manifest in each of YAML's styles
    selector: pre
    html: |
      <pre>---
      {
        apiVersion: "v1", kind: "KYAML",
      }</pre>
      <pre>%YAML 1.1
      --- # first
      "apiVersion": v1
      'kind' : Quoted</pre>
      <pre>---&#32;
      [{"apiVersion": "v1", "kind": "Array"}]</pre>
      <pre>{{- if .Values.on }}
      apiVersion: v1
      kind: Template</pre>
      <pre>ownerReferences:
      - apiVersion: v1
        kind: Fragment</pre>
    examples:
      - { is: "\n{\n  apiVersion: \"v1\", kind: \"KYAML\",\n}\n" }
      - { is: "\n\n\"apiVersion\": v1\n'kind' : Quoted\n" }
      - { is: "\n[{\"apiVersion\": \"v1\", \"kind\": \"Array\"}]\n" }

  - name: the markup of highlighters
    selector: pre
    html: |
      <pre><code><span class="line"><span class="ln">1</span><span>apiVersion: v1
      </span></span><span class="line"><span style="white-space:pre;user-select:none">2</span><span>kind: Inline</span></span></code><button>Copy</button></pre>
      <table><tr><td class="linenos"><div><pre>1
      2</pre></div></td><td><pre>apiVersion: v1
      kind: Table</pre></td></tr></table>
      <table><tr><td><pre><span class="lnt">1</span></pre></td><td><pre># Recorded answer v1: 200 OK</pre></td></tr></table>
      <pre><code><table><tr><td class="gutter"><pre>1</pre></td><td><pre>apiVersion: v1
      kind: Nested</pre></td></tr></table></code></pre>
      <pre><code><span>apiVersion: v1<br></span><div>kind: Breaks<br></div><div><div>a:</div></div><div>&nbsp; b: c</div></code></pre>
    examples:
      - { is: "apiVersion: v1\nkind: Inline\n" }
      - { is: "apiVersion: v1\nkind: Table\n", recorded: "# Recorded answer v1: 200 OK" }
      - { is: "apiVersion: v1\nkind: Nested\n" }
      - { is: "apiVersion: v1\nkind: Breaks\na:\n  b: c\n" }

# The steps of pages with commands. `shell` is the script tag's data-shell. `runs` has a block's scripts, and `output` is
# the text of the later block that holds what they print.
tutorials:
  - name: without data-shell, commands are not examples, whatever the selector
    selector: pre
    html: |
      <pre><code class="language-sh">kubectl get pods</code></pre>
      <pre><code class="language-sh"># @skip
      npm install</code></pre>
      <pre title="pod.yaml"><code class="language-yaml">apiVersion: v1
      kind: Pod</code></pre>
      <pre><code class="language-js">// @file a.js
      run()</code></pre>
    examples:
      - { is: "apiVersion: v1\nkind: Pod\n" }

  - name: but the element and the options of commands make a step of one block
    html: |
      <pre><code class="language-sh">kubectl get pods</code></pre>
      <kubepen-example cluster="a"><pre>$ ls</pre></kubepen-example>
      <kubepen-example><pre><code class="language-bash">ls</code></pre><pre>a</pre></kubepen-example>
      <kubepen-example><pre><code class="language-sh">GET /api</code></pre></kubepen-example>
      <kubepen-example file="a.txt"><pre>a</pre></kubepen-example>
      <kubepen-example check><pre>true</pre></kubepen-example>
      <pre><code class="language-sh"># @exit 1
      false</code></pre>
    examples:
      - { runs: [ls], cluster: a }
      - { runs: [ls], cluster: page, output: a }
      - { is: /api }
      - { is: "a\n", file: a.txt, cluster: page }
      - { runs: ["(set -e; true\n)"], cluster: page }
      - { runs: ["# @exit 1\nfalse"], cluster: page }

  - name: a page that never runs kubectl or Helm has no steps
    shell: true
    html: |
      <pre><code class="language-sh">npm install kubectl-thing</code></pre>
      <pre><code class="language-sh"># @skip
      kubectl get pods</code></pre>
      <pre title="a.json"><code class="language-json">{}</code></pre>

  - name: a language, as each generator marks it
    shell: true
    html: |
      <pre><code class="language-sh">a=$(helm list)</code></pre>
      <div class="language-bash vp-adaptive-theme"><span class="lang">bash</span><pre><code>b</code></pre></div>
      <pre class="prism-code language-shell"><code>c</code></pre>
      <pre data-language="console"><code>d</code></pre>
      <pre><code data-lang="zsh">e</code></pre>
      <pre><code class="language-shell-session">f</code></pre>
      <pre><code class="language-shellsession">g</code></pre>
      <pre><code class="language-powershell">kubectl h</code></pre>
      <pre><code>kubectl i</code></pre>
      <pre><code class="language-text">$ j</code></pre>
      <h2>Other</h2>
      <pre><code>k</code></pre>
    examples:
      - { runs: ["a=$(helm list)"], cluster: page }
      - { runs: [b], cluster: page }
      - { runs: [c], cluster: page }
      - { runs: [d], cluster: page }
      - { runs: [e], cluster: page }
      - { runs: [f], cluster: page }
      - { runs: [g], cluster: page }
      - { runs: [kubectl i], cluster: page }
      - { runs: [j], cluster: page }

  - name: a file's name, as each generator marks it
    shell: true
    selector: .language-yaml
    html: |
      <div class="highlight" title="hugo.yaml"><pre><code class="language-yaml">apiVersion: v1
      kind: Pod</code></pre></div>
      <div class="language-json highlight"><span class="filename">mkdocs.json</span><pre><code>b</code></pre></div>
      <div class="language-sh"><div class="codeBlockTitle_Ktv7">bin/docusaurus.sh</div><div><pre>c</pre></div></div>
      <figure><figcaption><span class="title">.starlight</span></figcaption><pre data-language="ini">d</pre></figure>
      <pre><code class="language-yaml"># @file any
      e</code></pre>
      <div title="Not a file.yaml"><pre><code class="language-sh">kubectl get pods</code></pre></div>
      <div title="two.txt"><pre><code class="language-js">f</code></pre><pre><code class="language-js">g</code></pre></div>
    examples:
      - { file: hugo.yaml, is: "apiVersion: v1\nkind: Pod\n", cluster: page }
      - { file: mkdocs.json, is: "b\n", cluster: page }
      - { file: bin/docusaurus.sh, is: "c\n", cluster: page }
      - { file: .starlight, is: "d\n", cluster: page }
      - { file: any, is: "e\n", cluster: page }
      - { runs: [kubectl get pods], cluster: page }

  - name: a file's name in the sentence before it
    shell: true
    selector: .language-yaml
    html: |
      <p>Create a file named <code>a.yaml</code> that has this content:</p><pre><code class="language-yaml">a</code></pre>
      <p>Save the following manifest as <code>config/b.json</code>.</p><pre>b</pre>
      <p>Make a file called c.txt:</p><pre><code class="language-sh">kubectl get pods > c.txt</code></pre>
      <p>We had a file named d.yaml. Here is another:</p><pre><code class="language-yaml">d</code></pre>
      <p>Save it to e.yaml:</p><pre title="f.yaml"><code class="language-yaml">apiVersion: v1
      kind: Pod</code></pre><pre># Recorded answer v1: 200 OK</pre>
    examples:
      - { file: a.yaml, is: "a\n", cluster: page }
      - { file: config/b.json, is: "b\n", cluster: page }
      - { runs: [kubectl get pods > c.txt], cluster: page }
      - { is: "apiVersion: v1\nkind: Pod\n", recorded: "# Recorded answer v1: 200 OK" }

  - name: a file's name in the commands that apply it
    shell: true
    html: |
      <p>Create the <code>kustomization.yaml</code> file:</p><pre><code class="language-yaml">a</code></pre>
      <pre><code class="language-yaml">apiVersion: v1
      kind: Pod</code></pre>
      <pre><code class="language-sh">kubectl apply -f ./pod.yaml -n a</code></pre>
      <p>Change this:</p><pre><code class="language-yaml">kind: Fragment</code></pre>
      <pre><code class="language-sh">kubectl apply -f pod.yaml</code></pre>
      <pre><code class="language-yaml">apiVersion: v1
      kind: Elsewhere</code></pre>
      <pre><code class="language-sh">kubectl apply -f https://a.example/pod.yaml</code></pre>
      <pre>echo a</pre>
    examples:
      - { file: kustomization.yaml, is: "a\n", cluster: page }
      - { file: ./pod.yaml, is: "apiVersion: v1\nkind: Pod\n", cluster: page }
      - { runs: [kubectl apply -f ./pod.yaml -n a], cluster: page }
      - { runs: [kubectl apply -f pod.yaml], cluster: page }
      - { runs: ["kubectl apply -f https://a.example/pod.yaml"], cluster: page }
      - { runs: [echo a], cluster: page }

  - name: output in the next block
    shell: true
    selector: .language-yaml
    html: |
      <pre><code class="language-sh">kubectl a</code></pre>
      <div class="language-text"><span class="lang">text</span><pre>plain, with nothing between</pre></div>
      <ol><li><pre><code class="language-sh">kubectl b</code></pre>
      You should <em>see</em>:<pre>plain, after a hint</pre></li></ol>
      <pre><code class="language-console">$ kubectl c</code></pre>
      <p>The output
      is similar to this:</p>
      <pre><code class="language-yaml">apiVersion: v1
      kind: Pod</code></pre>
      <pre><code class="language-sh">kubectl d</code></pre>
      <p>In the output, there is a Pod.</p>
      <pre><code class="language-shell">NAME READY</code></pre>
      <pre>a second block</pre>
      <pre><code class="language-sh">kubectl e</code></pre>
      <p>The output from both commands should be:</p>
      <pre><code class="language-sh">OK</code></pre>
    examples:
      - { runs: [kubectl a], cluster: page, output: "plain, with nothing between" }
      - { runs: [kubectl b], cluster: page, output: "plain, after a hint" }
      - { runs: [kubectl c], cluster: page, output: "apiVersion: v1\nkind: Pod" }
      - { runs: [kubectl d], cluster: page, output: NAME READY }
      - { runs: [kubectl e], cluster: page, output: OK }

  - name: what is not output
    shell: true
    html: |
      <pre><code class="language-sh">kubectl a</code></pre>
      <p>Add this line:</p><pre>no hint</pre>
      <pre><code class="language-sh">kubectl b</code></pre>
      <h3>The output is</h3><pre>under another heading</pre>
      <pre><code class="language-sh">kubectl c</code></pre>
      <p>See this manifest:</p><pre><code class="language-yaml">a: a hint is too little for a language</code></pre>
      <pre><code class="language-sh">kubectl d</code></pre>
      <p>The output is long. Shorten it:</p><pre><code class="language-sh">kubectl e | head</code></pre>
      <pre># @skip
      marked</pre>
      <pre><code class="language-console">$ kubectl f
      its own</code></pre>
      <pre>after output</pre>
      <pre><code class="language-sh"># @skip
      kubectl g</code></pre>
      <p>The output is:</p><pre><code class="language-sh">of a skipped block</code></pre>
      <pre><code class="language-sh">kubectl h</code></pre>
      <pre title="a.txt">a file</pre>
    examples:
      - { runs: [kubectl a], cluster: page }
      - { runs: [kubectl b], cluster: page }
      - { runs: [kubectl c], cluster: page }
      - { runs: [kubectl d], cluster: page }
      - { runs: [kubectl e | head], cluster: page }
      - { runs: [kubectl f], cluster: page }
      - { runs: [kubectl h], cluster: page }
      - { file: a.txt, is: "a file\n", cluster: page }
