package core_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubepen/kubepen/core"
)

// The model is the whole collection, not one key at a time, so that lists and writes of several objects are checked too.
const modelKeys = 3

type (
	// modelObject is absent if its version is 0.
	modelObject struct {
		value   string
		version int
	}
	modelState struct {
		objects  [modelKeys]modelObject
		revision int
	}
	modelCall struct {
		verb    string
		key     int
		value   string
		version int
	}
	modelAnswer struct {
		code    int
		objects [modelKeys]modelObject
	}
)

// step returns what a sequential server answers to a call, and its state after that.
func (state modelState) step(call modelCall) (modelAnswer, modelState) {
	answer, current := modelAnswer{code: http.StatusOK}, state.objects[call.key]
	write := func(key int) {
		state.revision++
		state.objects[key] = modelObject{call.value, state.revision}
		answer.objects[key] = state.objects[key]
	}
	switch {
	case call.verb == "list":
		answer.objects = state.objects
	case call.verb == "apply all":
		for key := range modelKeys {
			write(key)
		}
	case call.verb == "create" && current.version == 0:
		answer.code = http.StatusCreated
		write(call.key)
	case current.version == 0:
		answer.code = http.StatusNotFound
	case call.verb == "create" || call.verb == "update" && call.version != current.version:
		answer.code = http.StatusConflict
	case call.verb == "get":
		answer.objects[call.key] = current
	case call.verb == "delete":
		state.revision++
		state.objects[call.key] = modelObject{}
	default:
		write(call.key)
	}
	return answer, state
}

func (s session) perform(call modelCall) modelAnswer {
	name := strconv.Itoa(call.key)
	var answer reply
	switch path := configMapsPath + "/" + name; call.verb {
	case "list":
		answer = s.get(configMapsPath)
	case "get":
		answer = s.get(path)
	case "create":
		answer = s.send(http.MethodPost, configMapsPath, configMapJSON(name, call.value))
	case "update":
		answer = s.send(http.MethodPut, path, fmt.Sprintf(`{"metadata":{"name":%q,"resourceVersion":"%d"},"data":{"value":%q}}`, name, call.version, call.value))
	case "patch":
		answer = s.merge(path, configMapJSON(name, call.value))
	case "delete":
		answer = s.send(http.MethodDelete, path, "")
	case "apply all":
		answer = s.apply(configMapJSON("0", call.value) + configMapJSON("1", call.value) + configMapJSON("2", call.value))
	}
	var body struct {
		corev1.ConfigMap
		Items []corev1.ConfigMap
	}
	if err := json.Unmarshal(answer.Body.Bytes(), &body); err != nil {
		s.t.Error(err)
	}
	result := modelAnswer{code: answer.Code}
	for _, object := range append(body.Items, body.ConfigMap) {
		if key, err := strconv.Atoi(object.Name); err == nil {
			version, _ := strconv.Atoi(object.ResourceVersion)
			result.objects[key] = modelObject{object.Data["value"], version}
		}
	}
	return result
}

func TestConcurrentRequestsAreLinearizable(t *testing.T) {
	const clients, calls = 6, 80
	verbs := []string{"list", "get", "get", "create", "create", "update", "update", "patch", "delete", "apply all"}
	for seed := range uint64(5) {
		options := (&mapJournal{}).options()
		if seed%2 == 0 {
			options.Seed = nil // With a seed, a create takes its turn before it has read anything.
		}
		s := newSession(t, options)
		start, _ := strconv.Atoi(s.revision())
		var clock atomic.Int64
		var group sync.WaitGroup
		histories := make([][]porcupine.Operation, clients)
		for client := range clients {
			group.Go(func() {
				random, seen := rand.New(rand.NewPCG(seed, uint64(client))), [modelKeys]int{1, 1, 1}
				for i := range calls {
					key := random.IntN(modelKeys)
					call := modelCall{verbs[random.IntN(len(verbs))], key, fmt.Sprint(client, "-", i), seen[key]}
					began := clock.Add(1)
					answer := s.perform(call)
					histories[client] = append(histories[client], porcupine.Operation{ClientId: client, Input: call, Call: began, Output: answer, Return: clock.Add(1)})
					for key, object := range answer.objects {
						seen[key] = max(seen[key], object.version)
					}
				}
			})
		}
		group.Wait()

		model := porcupine.Model{
			Init: func() any { return modelState{revision: start} },
			Step: func(state, call, answer any) (bool, any) {
				want, next := state.(modelState).step(call.(modelCall))
				return want == answer.(modelAnswer), next
			},
		}
		history := slices.Concat(histories...)
		wantSame(t, fmt.Sprint("the history of seed ", seed), porcupine.Ok, porcupine.CheckOperationsTimeout(model, history, 5*time.Minute))

		// The check must be able to fail: let a list miss every write.
		history = append(history, porcupine.Operation{Input: modelCall{verb: "list"}, Call: clock.Add(1), Return: clock.Add(1),
			Output: modelAnswer{http.StatusOK, [modelKeys]modelObject{{"stale", start}}}})
		wantSame(t, "a history with a stale read", porcupine.Illegal, porcupine.CheckOperationsTimeout(model, history, 5*time.Minute))
	}
}

// Each of these writes is decided by objects other than its own, which the others change.
func TestRacingWritesShareOutWhatIsLimited(t *testing.T) {
	const clients, each, allowed = 8, 6, 20
	s := newSession(t, core.Options{Controllers: core.ModeNone})
	const namespace = "/api/v1/namespaces/default"
	s.send(http.MethodPost, namespace+"/resourcequotas", fmt.Sprintf(`{"metadata":{"name":"q"},"spec":{"hard":{"configmaps":"%d"}}}`, allowed)).ok()
	s.merge(namespace+"/resourcequotas/q/status", fmt.Sprintf(`{"status":{"hard":{"configmaps":"%d"},"used":{"configmaps":"0"}}}`, allowed)).ok()
	s.send(http.MethodPost, namespace+"/secrets", `{"metadata":{"name":"shared"}}`).ok()
	var group sync.WaitGroup
	for client := range clients {
		group.Go(func() {
			for i := range each {
				name := fmt.Sprint("n", client, "-", i)
				s.send(http.MethodPost, configMapsPath, configMapJSON(name, ""))
				s.send(http.MethodPost, "/api/v1/namespaces/kube-public/services",
					fmt.Sprintf(`{"metadata":{"name":%q},"spec":{"type":"NodePort","ports":[{"port":80,"nodePort":%d}]}}`, name, 30000+i))
				s.merge(namespace+"/secrets/shared", fmt.Sprintf(`{"metadata":{"labels":{%q:"x"}}}`, name))
			}
		})
	}
	group.Wait()
	wantSame(t, "ConfigMaps under the quota", allowed, len(s.get(configMapsPath).list().Items))
	wantSame(t, "Services, one for each port", each, len(s.get("/api/v1/namespaces/kube-public/services").list().Items))
	wantSame(t, "labels from all patches", clients*each, len(s.get(namespace+"/secrets/shared").object().GetLabels()))
}

// churn makes random changes to the ConfigMaps of two namespaces. Many are refused, as in a real race.
func (s session) churn(random *rand.Rand, steps int, snapshot string) {
	for step := range steps {
		collection := "/api/v1/namespaces/" + []string{"default", "kube-public"}[random.IntN(2)] + "/configmaps"
		name, colour := strconv.Itoa(random.IntN(8)), []string{"red", "blue"}[random.IntN(2)]
		object := fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":%q,"labels":{"colour":%q}},"data":{"step":"%d"}}`, name, colour, step)
		switch draw := random.IntN(100); {
		case draw < 30:
			s.send(http.MethodPost, collection, object)
		case draw < 55:
			s.merge(collection+"/"+name, object)
		case draw < 65:
			s.merge(collection+"/"+name, `{"metadata":{"finalizers":`+[]string{`["example.com/hold"]`, "null", "null"}[random.IntN(3)]+`}}`)
		case draw < 80:
			s.send(http.MethodDelete, collection+"/"+name, "")
		case draw < 85:
			s.send(http.MethodPost, collection+"?dryRun=All", object)
		case draw < 91:
			s.apply(object + configMapJSON("8", colour))
		case draw < 95:
			s.apply(object + configMapJSON("Invalid", ""))
		case draw < 98:
			s.send(http.MethodDelete, collection+"?labelSelector=colour%3D"+colour, "")
		default:
			s.restore(snapshot)
		}
	}
}

func byPath(list *unstructured.UnstructuredList) map[string]map[string]any {
	objects := map[string]map[string]any{}
	for _, item := range list.Items {
		objects[item.GetNamespace()+"/"+item.GetName()] = item.Object
	}
	return objects
}

// pagedList reads a list three objects at a time.
func (s session) pagedList(path string) *unstructured.UnstructuredList {
	list := s.get(path + "&limit=3").list()
	for next := list.GetContinue(); next != ""; {
		page := s.get(path + "&limit=3&continue=" + next).list()
		list.Items, next = append(list.Items, page.Items...), page.GetContinue()
	}
	return list
}

func TestAListPlusItsWatchIsALaterList(t *testing.T) {
	paths := []string{"/api/v1/configmaps?", configMapsPath + "?", "/api/v1/configmaps?labelSelector=colour%3Dred", configMapsPath + "?fieldSelector=metadata.name!%3D3"}
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s, path := newSession(t, repeatable()), paths[seed%4]
			s.churn(rand.New(rand.NewPCG(seed, 0)), 30, emptySnapshot)
			snapshot := s.snapshot()
			var writers sync.WaitGroup
			defer writers.Wait()
			for writer := range uint64(3) {
				writers.Go(func() { s.churn(rand.New(rand.NewPCG(seed, 1+writer)), 60, snapshot) })
			}

			// Lists are taken while the writers run. The last object ends the watch's part of the test.
			lists := []*unstructured.UnstructuredList{s.pagedList(path)}
			watch := s.watch(path + "&watch=1&resourceVersion=" + lists[0].GetResourceVersion())
			defer func() { watch.abort() }()
			for range 15 {
				s.churn(rand.New(rand.NewPCG(seed, uint64(10+len(lists)))), 2, snapshot)
				lists = append(lists, s.pagedList(path))
			}
			writers.Wait()
			lists = append(lists, s.pagedList(path))
			s.apply(configMapNamed("last") + "  labels: {colour: red}\n").ok()

			known, random := byPath(lists[0]), rand.New(rand.NewPCG(seed, 99))
			last, _ := strconv.Atoi(lists[0].GetResourceVersion())
			for len(lists) > 0 {
				event := watch.next()
				revision, _ := strconv.Atoi(event.Object.GetResourceVersion())
				for ; len(lists) > 0; lists = lists[1:] {
					if listed, _ := strconv.Atoi(lists[0].GetResourceVersion()); listed >= revision {
						break
					}
					wantSame(t, "the objects at "+lists[0].GetResourceVersion(), byPath(lists[0]), maps.Clone(known))
				}
				key := event.Object.GetNamespace() + "/" + event.Object.GetName()
				if _, isKnown := known[key]; revision <= last || isKnown == (event.Type == "ADDED") {
					t.Fatalf("%s %s at %d does not follow from the events up to %d", event.Type, key, revision, last)
				}
				if last, known[key] = revision, event.Object.Object; event.Type == "DELETED" {
					delete(known, key)
				}
				if random.IntN(20) == 0 {
					watch.abort()
					watch = s.watch(path + "&watch=1&resourceVersion=" + strconv.Itoa(last))
				}
			}
		})
	}
}
