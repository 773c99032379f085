package core_test

import (
	"bytes"
	"fmt"
	"net/http"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/kubepen/kubepen/core"
)

const (
	mebibyte        = 1 << 20
	definitionsPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	tooDeep         = "nested more than 100 levels deep"
)

func liveHeap() int {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

// capped ends the process if the rest of the test keeps more than this much heap alive, needs a stack that no
// bounded recursion would, or runs on for minutes. A limit that is missing then fails the test, not the machine.
func capped(t *testing.T, mebibytes int) {
	runtime.GC()
	most, deadline, done := liveHeap()+mebibytes*mebibyte, time.After(5*time.Minute), make(chan struct{})
	stack := debug.SetMaxStack(2 * mebibyte)
	t.Cleanup(func() {
		close(done)
		debug.SetMaxStack(stack)
	})
	go func() {
		for ticks := time.Tick(10 * time.Millisecond); liveHeap() <= most; {
			select {
			case <-done:
				return
			case <-deadline:
				panic(t.Name() + " is past its cap on time")
			case <-ticks:
			}
		}
		panic(t.Name() + " is past its cap on memory")
	}()
}

func newShop(t *testing.T) session {
	s := newSession(t, repeatable())
	s.apply(readSample(t, "shop.yaml")).ok()
	return s
}

func nested(before, inside, after string, depth int) string {
	return strings.Repeat(before, depth) + inside + strings.Repeat(after, depth)
}

// widgetWith is a Widget that is two levels deeper than the value.
func widgetWith(value string) string {
	return `{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"deep","namespace":"shop"},"spec":{"a":` + value + `}}`
}

func definitionWith(spec, versionFields string) string {
	return `{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition","metadata":{"name":"gadgets.example.com"},
"spec":{"group":"example.com","scope":"Cluster","names":{"kind":"Gadget","plural":"gadgets"},"versions":[{"name":"v1","served":true,"storage":true,` +
		versionFields + `"schema":{"openAPIV3Schema":{"type":"object","properties":{"spec":` + spec + `}}}}]}}`
}

func (s session) jsonPatch(path string, operations ...string) reply {
	return s.send(http.MethodPatch, path, "["+strings.Join(operations, ",")+"]", "Content-Type", "application/json-patch+json")
}

func TestNestingIsLimitedInEveryBody(t *testing.T) {
	s := newShop(t)
	capped(t, 100)
	before := s.snapshot()
	for _, depth := range []int{101, 9_000, 300_000} {
		for _, value := range []string{nested(`{"a":`, "1", "}", depth), nested("[", "", "]", depth)} {
			body := widgetWith(value)
			s.send(http.MethodPost, widgetsPath, body).refused(400, tooDeep)
			s.send(http.MethodDelete, widgetsPath+"/gear", body).refused(400, tooDeep)
			s.merge(widgetsPath+"/gear", body).refused(400, tooDeep)
			s.jsonPatch(widgetsPath+"/gear", `{"op":"add","path":"/spec/a","value":`+value+`}`).refused(400, tooDeep)
			s.send(http.MethodPatch, configMapsPath+"/a", body, "Content-Type", "application/strategic-merge-patch+json").refused(400, tooDeep)
			s.restore(`{"format":"kubepen-snapshot","version":1,"objects":{"widgets.example.com":[`+body+`]}}`).refused(400, tooDeep)
			s.apply(body).refused(400, "document 1 (line 1)", tooDeep)
		}
		// Closing brackets in strings and comments must not hide the depth.
		for _, value := range []string{nested("[", "", "]", depth), nested(`["]", `, "", "]", depth), nested("[ #]\n ", "", "]", depth), "\n" + nested("- ", "a", "", depth)} {
			body := "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: deep, namespace: shop}\nspec: " + value
			s.send(http.MethodPost, widgetsPath, body, "Content-Type", "application/yaml").refused(400, tooDeep)
			s.send(http.MethodPatch, widgetsPath+"/deep?fieldManager=a", body, "Content-Type", "application/apply-patch+yaml").refused(400, tooDeep)
			s.apply(body).refused(400, tooDeep)
		}
	}
	s.send(http.MethodPost, "/_kubepen/clock", "now: "+nested("[", "", "]", 9000)).refused(400, tooDeep)
	s.merge(widgetsPath+"/gear", `{"metadata":{"managedFields":[{"fieldsV1":{"v:`+nested("[", "", "]", 9000)+`":{}}}]}}`).refused(400, tooDeep)
	// The server decodes the JSON in these texts too.
	text := fmt.Sprintf("%q", nested(`{"a":`, "1", "}", 9000))
	s.merge(widgetsPath+"/gear", `{"metadata":{"annotations":{"kubectl.kubernetes.io/last-applied-configuration":`+text+`}}}`).refused(400, tooDeep)
	s.send(http.MethodPost, "/api/v1/namespaces/shop/secrets",
		`{"metadata":{"name":"deep"},"type":"kubernetes.io/dockerconfigjson","stringData":{".dockerconfigjson":`+text+`}}`).refused(422, tooDeep)
	wantSame(t, "the cluster", before, s.snapshot())
}

func TestWhatIsWithinTheLimitOnNestingIsTaken(t *testing.T) {
	s := newShop(t)
	deepest := s.apply(widgetWith(nested("[", "", "]", 98))).list().Items[0]
	text, _ := deepest.MarshalJSON()
	s.send(http.MethodPut, widgetsPath+"/deep", string(text)).ok()
	s.apply(s.send(http.MethodGet, widgetsPath, "", "Accept", "application/yaml").ok().Body.String()).ok()

	// Brackets in text are not nesting, in any encoding.
	brackets := nested("[{", "", "", 500)
	s.send(http.MethodPost, configMapsPath, configMapJSON("a", brackets)).ok()
	s.apply(configMapNamed("b") + "data:\n  block: |\n    " + brackets + "\n  plain: x" + brackets + "\n").ok()
	stored := s.send(http.MethodGet, configMapsPath+"/a", "", "Accept", k8sruntime.ContentTypeProtobuf).ok().Body.String()
	s.send(http.MethodPut, configMapsPath+"/a", stored, "Content-Type", k8sruntime.ContentTypeProtobuf).ok()
	newSession(t, repeatable()).restore(s.snapshot()).ok()
}

func TestPatchesCannotBuildDepth(t *testing.T) {
	s := newShop(t)
	capped(t, 100)
	s.merge(widgetsPath+"/gear", `{"spec":{"a":{}}}`).ok()
	var doublings []string
	for depth := 1; depth < 1<<16; depth *= 2 {
		doublings = append(doublings, `{"op":"copy","from":"/spec/a","path":"/spec/a`+strings.Repeat("/a", depth)+`"}`)
	}
	s.jsonPatch(widgetsPath+"/gear", doublings...).refused(400, tooDeep)

	// Each round wraps what is at a path in one more level, and no path is long.
	wrap := func(path, wrapper, field string) string {
		return fmt.Sprintf(`{"op":"add","path":"%[1]s2","value":%[2]s},{"op":"move","from":"%[1]s","path":"%[1]s2/%[3]s"},{"op":"move","from":"%[1]s2","path":"%[1]s"}`, path, wrapper, field)
	}
	round := wrap("/spec/a", "{}", "a")
	s.jsonPatch(widgetsPath+"/gear", strings.Repeat(round+",", 3000)+round).refused(400, "copy and move operations")

	s.apply(definitionWith(`{"type":"string"}`, "")).ok()
	for path, round := range map[string]string{
		widgetsPath + "/gear":                    round,
		definitionsPath + "/gadgets.example.com": wrap("/spec/versions/0/schema/openAPIV3Schema/properties/spec", `{"type":"array"}`, "items"),
	} {
		sixty := strings.Repeat(round+",", 59) + round
		s.jsonPatch(path, sixty).ok()
		s.jsonPatch(path, sixty).refused(400, tooDeep)
	}
}

// postProtobuf leaves the kind to the path, and asks for an answer without the object's content.
func (s session) postProtobuf(path string, message []byte) reply {
	envelope, _ := (&k8sruntime.Unknown{Raw: message}).Marshal()
	return s.send(http.MethodPost, path, "k8s\x00"+string(envelope),
		"Content-Type", k8sruntime.ContentTypeProtobuf, "Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1")
}

func TestNestingIsLimitedInProtobuf(t *testing.T) {
	s := newSession(t, repeatable())
	capped(t, 100)
	post := func(message []byte) reply { return s.postProtobuf(definitionsPath, message) }
	encode := func(spec string) []byte {
		var definition apiextensionsv1.CustomResourceDefinition
		if err := yaml.Unmarshal([]byte(definitionWith(spec, "")), &definition); err != nil {
			t.Fatal(err)
		}
		message, _ := definition.Marshal()
		return message
	}
	arrays := func(depth int) string { return nested(`{"type":"array","items":`, `{"type":"string"}`, "}", depth) }
	post(encode(arrays(95))).refused(400, tooDeep)
	post(encode(`{"x-kubernetes-preserve-unknown-fields":true,"default":`+nested("[", "", "]", 500)+`}`)).refused(400, tooDeep)

	// spec.versions.schema.openAPIV3Schema, and then "not" within "not".
	var message []byte
	for _, number := range append(bytes.Repeat([]byte{28}, 10_000), 1, 4, 7, 2) {
		message = protowire.AppendBytes(protowire.AppendTag(nil, protowire.Number(number), protowire.BytesType), message)
	}
	post(message).refused(400, tooDeep)
	post(encode(arrays(90))).ok()
}

func TestAliasExpansionIsLimited(t *testing.T) {
	s := newShop(t)
	capped(t, 200)
	levels := []string{"a0: &a0 [x, x]\n"}
	for i := range 40 {
		levels = append(levels, fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i))
	}
	laughs := strings.Join(levels, "")
	repeated := func(size, times int) string {
		return "text: &a " + strings.Repeat("x", size) + "\ncopies: [" + strings.Repeat("*a,", times) + "]\n"
	}
	for body, cause := range map[string]string{laughs: "aliases expand", repeated(mebibyte, 100_000): "aliases expand", "a: &a [*a]\n": tooDeep} {
		s.send(http.MethodPost, configMapsPath, configMapNamed("a")+body, "Content-Type", "application/yaml").refused(400, cause)
		s.apply(configMapNamed("a")+body).refused(400, "document 1 (line 1)", cause)
	}
	// Each document is within the limit, and together they would be 3 GB.
	s.apply(strings.Repeat(configMapNamed("a")+repeated(3000, 1000)+"---\n", 1000)).refused(413, "32 MiB")
}

func TestSizesAreLimited(t *testing.T) {
	s := newShop(t)
	capped(t, 800)
	before := s.snapshot()
	text := func(mebibytes int) string { return `"` + strings.Repeat("x", mebibytes*mebibyte) + `"` }
	s.send(http.MethodPost, widgetsPath, widgetWith(text(3))).refused(413, "limit is 3145728")
	s.send(http.MethodPost, widgetsPath, widgetWith(text(2))).refused(500, "request is too large")
	s.apply(widgetWith(text(3))).refused(413, "document 1 (line 1)", "limit is 3145728")
	s.apply(widgetWith(text(8))).refused(413, "one document is 8 MiB")
	s.apply(text(32)).refused(413, "32 MiB")
	s.apply("["+strings.Repeat(`{"apiVersion":"v1","kind":"Pod"},`, 100_000)+"{}]").refused(413, "100000 objects")
	s.restore(text(128)).refused(413, "a snapshot is 128 MiB")

	const operation = `{"op":"test","path":"/spec/teeth","value":12}`
	s.jsonPatch(widgetsPath+"/gear", strings.Repeat(operation+",", 10_000)+operation).refused(413, "10000")
	s.jsonPatch(widgetsPath+"/gear", `{"op":"add","path":"/spec/a","value":`+text(1)+`}`+
		strings.Repeat(`,{"op":"copy","from":"/spec/a","path":"/spec/b"}`, 5000)).refused(422)
	wantSame(t, "the cluster", before, s.snapshot())
}

func TestDefinitionsAreLimited(t *testing.T) {
	s := newSession(t, repeatable())
	capped(t, 200)
	withRule := func(schema, rule string) string {
		return definitionWith(`{`+schema+`,"x-kubernetes-validations":[{"rule":"`+rule+`"}]}`, "")
	}
	const list = `"type":"array","items":{"type":"integer"}`
	s.apply(withRule(list, "self.all(a, self.all(b, a != b))")).refused(422, "estimated rule cost exceeds budget")
	s.apply(withRule(list, nested("(", "true", ")", 5000))).refused(422, "recursion limit exceeded: 250")
	s.apply(definitionWith(`{"type":"string"}`, `"additionalPrinterColumns":[{"name":"a","type":"string","jsonPath":"`+strings.Repeat(".a", 20_000)+`"}],`)).
		refused(422, "JSONPath", "1024")

	s.apply(withRule(list+`,"maxItems":900`, "self.all(a, self.all(b, a == b))")).ok()
	s.apply(`{"apiVersion":"example.com/v1","kind":"Gadget","metadata":{"name":"a"},"spec":[`+strings.Repeat("1,", 899)+`1]}`).refused(422, "cost limit exceeded")
}

func TestAFullClusterRefusesMoreAndCanBeEmptied(t *testing.T) {
	for cause, c := range map[string]struct{ objects, size int }{"limit of 200 objects": {200, 1}, "limit of 256 MiB": {0, mebibyte}} {
		t.Run(cause, func(t *testing.T) {
			capped(t, 600)
			s := newSession(t, core.Options{Controllers: core.ModeNone, ObjectLimit: c.objects})
			value := strings.Repeat("x", c.size)
			create := func(name string) reply {
				message, _ := (&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"value": value}}).Marshal()
				return s.postProtobuf(configMapsPath, message)
			}
			answer := create("0").ok()
			for i := 1; answer.Code == http.StatusCreated && i <= 256; i++ {
				answer = create(fmt.Sprint(i))
			}
			answer.refused(507, cause)
			s.apply(configMapJSON("more", value)).refused(507, "document 1", cause)
			s.send(http.MethodDelete, configMapsPath+"/0", "").ok()
			create("again").ok()
		})
	}
}

func TestWatchesAreLimited(t *testing.T) {
	s := newSession(t, repeatable())
	capped(t, 400)
	var watches []openWatch
	defer func() {
		for _, watch := range watches {
			watch.abort()
		}
	}()
	// The cluster's own controllers may hold a few.
	for len(watches) <= 5000 && (len(watches) == 0 || watches[len(watches)-1].code == http.StatusOK) {
		watches = append(watches, s.watch(configMapsPath+"?watch=1"))
	}
	if last := watches[len(watches)-1]; last.code != http.StatusTooManyRequests || len(watches) < 4990 {
		t.Fatalf("want 429 after 5000 watches, got %d after %d", last.code, len(watches)-1)
	}
	s.get(configMapsPath+"?watch=1").refused(429, "limit of 5000 open watches")
	s.apply(configMapNamed("a")).ok()
	wantSame(t, "an open watch's event", "ADDED", watches[0].next().Type)
}

func TestAbortedWatchesLeaveNothingBehind(t *testing.T) {
	s := newShop(t)
	s.apply(configMapNamed("a")).ok()
	paths := []string{configMapsPath + "?watch=1", widgetsPath + "?watch=1&allowWatchBookmarks=true&timeoutSeconds=600", "/api/v1/pods?watch=1"}
	cycle := func(count int) {
		for i := range count {
			watch := s.watch(paths[i%len(paths)])
			if watch.code != http.StatusOK {
				t.Fatalf("watch %d was answered %d", i, watch.code)
			}
			// Some are aborted while idle, some after an event and some in the middle of one.
			if i%6 == 0 {
				watch.next()
			}
			watch.abort()
		}
	}
	measure := func() (heap, goroutines int) {
		runtime.GC()
		runtime.GC() // The second empties the pools.
		return liveHeap(), runtime.NumGoroutine()
	}
	cycle(2000) // It fills the request log and the caches, which are bounded.
	heap, goroutines := measure()
	cycle(10_000)
	// A leak of 50 bytes a watch would show. The last goroutines end a moment after their handlers.
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		heapNow, goroutinesNow := measure()
		if heapNow-heap < 500_000 && goroutinesNow <= goroutines {
			t.Logf("the heap grew by %d bytes", heapNow-heap)
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("the heap went from %d to %d bytes, and goroutines from %d to %d", heap, heapNow, goroutines, goroutinesNow)
		}
	}
}
