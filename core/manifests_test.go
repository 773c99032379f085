package core_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubepen/kubepen/core"
)

func TestManifestsApplyInAnyOrderAndAreAnsweredInTheirOwn(t *testing.T) {
	s, shop := newSession(t, repeatable()), readSample(t, "shop.yaml")
	list := s.apply(shop).list()
	var kinds []string
	for _, item := range list.Items {
		kinds = append(kinds, item.GetKind())
	}
	wantSame(t, "kinds", "v1 List: Widget Deployment Service ConfigMap Job CustomResourceDefinition Namespace",
		fmt.Sprintf("%s %s: %s", list.GetAPIVersion(), list.GetKind(), strings.Join(kinds, " ")))
	wantSame(t, "the Widget", s.get(widgetsPath+"/gear").object(), &list.Items[0])
	wantSame(t, "the established definition", "Widget", fieldOf(&list.Items[5], "status.acceptedNames.kind"))

	// As on the real server, the second apply still changes the managed fields of a Job and of a bare Namespace.
	s.apply(shop).ok()
	revision := s.revision()
	s.apply(shop).ok()
	wantSame(t, "the revision after applying again", revision, s.revision())

	s.merge(widgetsPath+"/gear", `{"spec":{"teeth":5}}`).ok()
	wantSame(t, "a field that another manager had taken", any(int64(12)), fieldOf(&s.apply(shop).list().Items[0], "spec.teeth"))
}

func documentsAsJSON(t *testing.T, text string) (documents []string) {
	for document := range strings.SplitSeq(text, "---\n") {
		converted, err := yaml.YAMLToJSON([]byte(document))
		if err != nil {
			t.Fatal(err)
		}
		documents = append(documents, string(converted))
	}
	return documents
}

func asUTF16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestEveryFormOfAFileGivesOneResult(t *testing.T) {
	base, shop := newSession(t, repeatable()), readSample(t, "shop.yaml")
	want := base.fork(t).apply(shop).list()

	crlf, documents := strings.ReplaceAll(shop, "\n", "\r\n"), documentsAsJSON(t, shop)
	list := `{"apiVersion":"v1","kind":"List","items":[` + strings.Join(documents, ",") + `]}`
	listAsYAML, _ := yaml.JSONToYAML([]byte(list))
	var indented bytes.Buffer
	_ = json.Indent(&indented, []byte(list), "", "\t")
	anchors := strings.NewReplacer("  labels:\n    app: web\nspec", "  labels: &labels\n    app: web\nspec",
		"matchLabels:\n      app: web", "matchLabels: *labels", "labels:\n        app: web", "labels:\n        <<: *labels\n        app: web")
	serverFields := strings.NewReplacer("\nmetadata:\n", `
metadata:
  uid: 6f1c1c0e-0000-4000-8000-000000000001
  resourceVersion: "98765"
  generation: 7
  creationTimestamp: "2020-01-01T00:00:00Z"
  annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}
  managedFields: [{manager: helm, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:spec": {}}}]
`, "kind: Deployment\n", "kind: Deployment\nstatus: {replicas: 2, fromALaterRelease: true}\n",
		"  type: NodePort\n", "  type: NodePort\n  clusterIP: 172.20.0.9\n  clusterIPs: [172.20.0.9]\n")

	for name, text := range map[string]string{
		"CRLF":                 crlf,
		"byte-order mark":      "\ufeff" + shop,
		"PowerShell's UTF-16":  asUTF16(unicode.LittleEndian, crlf),
		"big-endian UTF-16":    asUTF16(unicode.BigEndian, shop),
		"no last line end":     strings.TrimSuffix(shop, "\n"),
		"comments":             "# Top\n" + strings.ReplaceAll(shop, "---\n", "--- # Next\n# Source: {{ chart }}\n"),
		"empty documents":      "---\n---\n\n" + strings.ReplaceAll(shop, "---\n", "---\n# Nothing\n---\nnull\n---\n") + "---\n",
		"directives and ends":  "%YAML 1.1\n---\n" + strings.ReplaceAll(shop, "---\n", "...\n---\n") + "...\n",
		"anchors":              anchors.Replace(shop),
		"a List":               string(listAsYAML),
		"a List in JSON":       indented.String(),
		"JSON in UTF-16":       asUTF16(unicode.LittleEndian, indented.String()),
		"JSON lines":           strings.Join(documents, "\n"),
		"JSON between dashes":  "---\n" + strings.Join(documents, "\n---\n"),
		"a JSON array":         "[" + strings.Join(documents, ",\n") + "]",
		"JSON's own escapes":   strings.NewReplacer("🌍", `\ud83c\udf0d`, "/", `\/`).Replace(list),
		"the fields of a dump": serverFields.Replace(shop),
	} {
		t.Run(name, func(t *testing.T) {
			answer := base.fork(t).apply(text)
			wantSame(t, "the stored objects", want, answer.list())
			wantSame(t, "warnings", "", answer.warnings())
		})
	}
}

func TestABadFileIsRefusedWithCauseAndPlace(t *testing.T) {
	s := newSession(t, repeatable())
	before, good := s.snapshot(), "# A comment\n---\n"+configMapNamed("good")+"---\n" // The next document starts on line 8.
	bad := configMapNamed("bad")
	for name, c := range map[string]struct {
		text         string
		code         int
		place, cause string
	}{
		"a tab":            {bad + "data:\n\tkey: value\n", 400, "(line 13): ", "indented with a tab"},
		"a tab after text": {bad + "data:\n  a: b\n\tc: d\n", 400, "(line 14): ", "indented with a tab"},
		"a Helm value":     {configMapNamed("{{ .Release.Name }}"), 400, "(line 11): ", "helm template"},
		"a Helm suffix":    {configMapNamed("{{ .Release.Name }}-web"), 400, "(line 11): ", "helm template"},
		"a Helm condition": {"{{- if .Values.enabled }}\n" + bad + "{{- end }}\n", 400, "(line 8): ", "helm template"},
		"a Helm include":   {bad + "  labels:\n    {{- include \"labels\" . | nindent 4 }}\n", 400, "(line 13): ", "helm template"},
		"bad indentation":  {bad + "data:\n  a: b\n   c: d\n", 400, "(line 14): ", "not valid YAML"},
		"an unknown alias": {bad + "data: *missing\n", 400, "(line 8): ", "unknown anchor 'missing'"},
		"bad JSON":         {"{\"kind\": \"ConfigMap\",\n\"a\": 1\n\"b\": 2}\n", 400, "(line 10): ", "not valid JSON"},
		"cut-off JSON":     {"{\"kind\": \"ConfigMap\",\n\"a\": [1\n", 400, "(line 9): ", "ends before"},
		"Latin-1":          {bad + "data:\n  a: caf\xe9\n", 400, "(line 13): ", "not UTF-8"},
		"no separator":     {bad + bad, 400, "(line 12): ", `put a line of "---"`},
		"only an end mark": {bad + "...\n" + bad, 400, "(line 1", ""},
		"CR line ends":     {strings.ReplaceAll(bad+"---\n"+bad, "\n", "\r"), 400, "(line 13): ", "LF or CRLF"},
		"a Markdown fence": {"```yaml\n" + bad + "```\n", 400, "(line 8): ", "Markdown fence"},
		"a no-break space": {strings.Replace(bad, "kind: ", "kind:\u00a0", 1), 400, "(line 9): ", "no-break space"},
		"a JSON comment":   {"// Settings\n{\n  \"kind\": \"ConfigMap\"\n}\n", 400, "(line 8): ", `"//" comments`},
		"prose":            {"Hello there\n", 400, "(line 8): ", "not a Kubernetes object"},
		"no kind":          {"apiVersion: v1\n", 400, "(line 8): ", "it has no kind"},
		"no name":          {"apiVersion: v1\nkind: ConfigMap\n", 422, "(line 8): ", "name or generateName is required"},
		"a numeric name":   {configMapNamed("123"), 400, "(line 8): ", "put it in quotes"},
		"a path as a name": {configMapNamed("a/status"), 400, "(line 8): ", "may not contain '/'"},
		"an invalid name":  {"\n# Why\n" + configMapNamed("Bad"), 422, "(line 13): ", `ConfigMap "Bad" is invalid`},
		"an unknown field": {bad + "dta: {}\n", 400, "(line 12): ", ".dta: field not declared in schema"},
		"a wrong type":     {bad + "data: {port: 80}\n", 400, "(line 12): ", ".data.port: expected string, got 80"},
		"an unknown kind":  {"apiVersion: example.com/v1\nkind: Widget\n", 400, "(line 8): ", "CustomResourceDefinition"},
		"a misspelt kind":  {"apiVersion: v1\nkind: configmap\n", 400, "(line 8): ", "spelled ConfigMap"},
		"a wrong group":    {"apiVersion: v1\nkind: Deployment\n", 400, "(line 8): ", "as apps/v1"},
		"a removed group":  {"apiVersion: extensions/v1beta1\nkind: Ingress\n", 400, "(line 8): ", "was removed, and Kubernetes 1.37 does not serve it; use networking.k8s.io/v1"},
		"a removed beta":   {"apiVersion: batch/v1beta1\nkind: CronJob\n", 400, "(line 8): ", "use batch/v1"},
		"a removed kind":   {"apiVersion: policy/v1beta1\nkind: PodSecurityPolicy\n", 400, "(line 8): ", "removed in Kubernetes 1.25"},
		"a kustomization":  {"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n", 400, "(line 8): ", "kubectl kustomize"},
		"a List's item": {"apiVersion: v1\nkind: List\nitems:\n- " + configMapJSON("a", "") + "\n- " + configMapJSON("B", "") + "\n",
			422, "(line 12): item 2: ", `"B" is invalid`},
	} {
		t.Run(name, func(t *testing.T) {
			s := session{t, s.Cluster}
			status := s.apply(good+c.text).refused(c.code, c.cause)
			if !strings.HasPrefix(status.Message, "document 2 "+c.place) {
				t.Errorf("want document 2 %s, got %q", c.place, status.Message)
			}
			windows := asUTF16(unicode.LittleEndian, strings.ReplaceAll(good+c.text, "\n", "\r\n"))
			if name != "Latin-1" {
				wantSame(t, "the error for the file as Windows saves it", status, s.apply(windows).refused(c.code))
			}
			wantSame(t, "the cluster", before, s.snapshot())
		})
	}
}

func TestARefusalKeepsTheServersStatusAndShowsNothingToWatchers(t *testing.T) {
	s := newSession(t, repeatable())
	watch := s.watch("/api/v1/configmaps?watch=1")
	defer watch.abort()
	status := s.apply(strings.Replace(readSample(t, "shop.yaml"), "replicas: 2", "replicas: -1", 1)).refused(422, "document 2 (line 17): ")
	wantSame(t, "reason", metav1.StatusReasonInvalid, status.Reason)
	wantSame(t, "cause", "spec.replicas", status.Details.Causes[0].Field)
	s.get("/api/v1/namespaces/shop").refused(404)

	s.apply(configMapNamed("later")).ok()
	first := watch.next()
	wantSame(t, "the first event", "later", first.Object.GetName())
}

func TestSeveralFilesAreOneTransactionAndErrorsNameTheFile(t *testing.T) {
	s := newSession(t, repeatable())
	form := func(files ...string) (body, contentType string) {
		var buffer bytes.Buffer
		writer := multipart.NewWriter(&buffer)
		for i := 0; i < len(files); i += 2 {
			part, _ := writer.CreateFormFile("file", files[i])
			_, _ = part.Write([]byte(files[i+1]))
		}
		writer.Close()
		return buffer.String(), writer.FormDataContentType()
	}
	body, contentType := form("a.yaml", configMapNamed("a"), "deploy/prod/b.yaml", "\n"+configMapNamed("B"))
	s.send(http.MethodPost, manifestsPath, body, "Content-Type", contentType).refused(422, "deploy/prod/b.yaml: document 1 (line 5): ")
	s.get(configMapsPath + "/a").refused(404)

	body, contentType = form("a.yaml", configMapNamed("a"), "empty.yaml", "", "b.yaml", asUTF16(unicode.LittleEndian, configMapNamed("b")))
	s.send(http.MethodPost, manifestsPath, body[:len(body)-80], "Content-Type", contentType).refused(400, "multipart")
	wantSame(t, "objects", 2, len(s.send(http.MethodPost, manifestsPath, body, "Content-Type", contentType).list().Items))
}

func TestManifestOptions(t *testing.T) {
	s := newSession(t, repeatable())
	revision := s.revision()
	tried := s.send(http.MethodPost, manifestsPath+"?dryRun=All", readSample(t, "shop.yaml")).list()
	wantSame(t, "a dry run's Widget", []string{"gear", ""}, []string{tried.Items[0].GetName(), tried.Items[0].GetResourceVersion()})
	wantSame(t, "the revision after a dry run", revision, s.revision())
	s.send(http.MethodPost, manifestsPath+"?dryRun=true", configMapNamed("a")).refused(400, "dryRun")
	s.send(http.MethodDelete, manifestsPath, "").refused(405)

	items := s.send(http.MethodPost, manifestsPath+"?namespace=kube-public&fieldManager=me", configMapJSON("a", "1")+"\n---\n"+
		configMapNamed("b")+"  namespace: default\n---\napiVersion: v1\nkind: Namespace\nmetadata: {name: c, namespace: d}\n").list().Items
	wantSame(t, "namespaces", []string{"kube-public", "default", ""}, []string{items[0].GetNamespace(), items[1].GetNamespace(), items[2].GetNamespace()})
	wantSame(t, "manager", "me", items[0].GetManagedFields()[0].Manager)

	generated := "apiVersion: v1\nkind: ConfigMap\nmetadata: {generateName: run-}\n"
	items = s.apply(generated + "---\n" + generated).list().Items
	if !strings.HasPrefix(items[0].GetName(), "run-") || items[0].GetName() == items[1].GetName() {
		t.Errorf("want two generated names, got %q and %q", items[0].GetName(), items[1].GetName())
	}
	typed := s.get(configMapsPath).ok().Body.String()
	wantSame(t, "the items of a ConfigMapList", 3, len(newSession(t, repeatable()).apply(typed).list().Items))
}

func TestWhatIsDoubtfulInAFileGetsAWarning(t *testing.T) {
	s := newSession(t, repeatable())
	for text, warning := range map[string]string{
		"# Nothing\n": "no object",
		configMapNamed("a") + "data:\n  k: one\n  k: two\n":        `document 1 (line 7): \"k\" is given twice`,
		configMapNamed("b") + "---\n" + configMapNamed("b"):        `document 2 (line 6): ConfigMap \"b\" replaces the one of document 1 (line 1)`,
		"apiVersion: v1\nkind: Endpoints\nmetadata: {name: old}\n": "document 1 (line 1): v1 Endpoints is deprecated",
	} {
		if got := s.apply(text).ok().warnings(); !strings.Contains(got, warning) {
			t.Errorf("want the warning %q, got %q", warning, got)
		}
	}
}

func TestADumpOfAnotherClusterAppliesWithItsOwners(t *testing.T) {
	source := newSession(t, core.Options{Controllers: core.ModeNone})
	web := source.apply(readSample(t, "shop.yaml")).list().Items[1]
	owned := func(name, owner, uid string) string {
		return configMapNamed(name) + "  namespace: shop\n  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: " + owner + ", uid: " + uid + "}]\n"
	}
	source.apply(owned("owned", "web", string(web.GetUID())) + "---\n" + owned("stray", "gone", "gone")).ok()
	var dump strings.Builder
	for _, path := range []string{"/api/v1/configmaps", "/apis/apps/v1/deployments", "/apis/batch/v1/jobs", "/api/v1/namespaces/shop/services", "/api/v1/namespaces/shop"} {
		dump.WriteString(source.send(http.MethodGet, path, "", "Accept", "application/yaml").ok().Body.String() + "---\n")
	}

	s := newSession(t, core.Options{})
	if warnings := s.apply(dump.String()).ok().warnings(); !strings.Contains(warnings, `Deployment \"gone\", is not in this cluster`) {
		t.Errorf("want a warning about the missing owner, got %q", warnings)
	}
	s.settle()
	wantSame(t, "the owner", s.get("/apis/apps/v1/namespaces/shop/deployments/web").object().GetUID(),
		s.get("/api/v1/namespaces/shop/configmaps/owned").object().GetOwnerReferences()[0].UID)
	s.get("/api/v1/namespaces/shop/configmaps/stray").ok()
}

func TestTheExportIsWhatTheUserWrote(t *testing.T) {
	s, shop := newSession(t, core.Options{Controllers: core.ModeAll}), readSample(t, "shop.yaml")
	s.settle()
	wantSame(t, "a new cluster's export", "", s.get(manifestsPath).ok().Body.String())
	s.apply(shop).ok()
	s.apply(shop).ok()
	s.merge(widgetsPath+"/gear/status", `{"status":{"turning":true}}`).ok()
	s.settle()

	written := documentsAsJSON(t, shop)
	want := []string{written[6], written[5], written[3], written[1], written[4], written[2], written[0]}
	wantSame(t, "the export", want, documentsAsJSON(t, s.get(manifestsPath).ok().Body.String()))
}

func TestTheExportKeepsWhatOtherVerbsWrote(t *testing.T) {
	s := newSession(t, core.Options{Controllers: core.ModeAll})
	s.apply(readSample(t, "shop.yaml") + "---\napiVersion: v1\nkind: Secret\nmetadata: {name: key}\nstringData: {a: b}\n").ok()
	s.merge("/apis/apps/v1/namespaces/shop/deployments/web/scale", `{"spec":{"replicas":3}}`).ok()
	s.send(http.MethodPost, "/api/v1/namespaces/shop/serviceaccounts", `{"metadata":{"name":"bare"}}`).ok()
	s.send(http.MethodPost, "/api/v1/namespaces/shop/services", `{"metadata":{"name":"fixed"},"spec":{"clusterIP":"10.96.0.10","ports":[{"port":53}]}}`).ok()
	s.send(http.MethodPost, "/apis/batch/v1/namespaces/shop/jobs",
		`{"metadata":{"generateName":"run-"},"spec":{"template":{"spec":{"restartPolicy":"Never","containers":[{"name":"c","image":"i"}]}}}}`).ok()
	s.send(http.MethodPost, "/apis/autoscaling/v1/namespaces/shop/horizontalpodautoscalers",
		`{"metadata":{"name":"web"},"spec":{"maxReplicas":4,"targetCPUUtilizationPercentage":33,"scaleTargetRef":{"apiVersion":"apps/v1","kind":"Deployment","name":"web"}}}`).ok()
	s.settle()
	s.send(http.MethodPost, "/api/v1/namespaces/shop/pods", `{"metadata":{"name":"solo"},"spec":{"containers":[{"name":"c","image":"i"}]}}`).ok()
	s.settle()

	exported := s.get(manifestsPath).ok().Body.String()
	for _, part := range []string{"a: Yg==", "replicas: 3", "name: bare", "clusterIP: 10.96.0.10", "name: run-", "averageUtilization: 33", "name: solo"} {
		if !strings.Contains(exported, part) {
			t.Errorf("want %q in the export", part)
		}
	}
	for _, part := range []string{"uid", "nodeName", "nodePort", "kube-api-access", "creationTimestamp", "stringData", "\nstatus:", "kind: ReplicaSet"} {
		if strings.Contains(exported, part) {
			t.Errorf("want no %q in the export:\n%s", part, exported)
		}
	}
	other := newSession(t, core.Options{})
	other.apply(exported).ok()
	wantSame(t, "the export of the export", exported, other.get(manifestsPath).ok().Body.String())
}
