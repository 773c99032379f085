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
    fails: "@expct is not an option: use expect, show, setup, cluster, controllers, name, skip"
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
