package main

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

type object = map[string]any

// webhooks serves what a scenario names as $HOOK/NAME/ARGUMENT.
type webhooks struct {
	*httptest.Server
	target server

	mu    sync.Mutex
	noted []any
}

func serveWebhooks(target server) *webhooks {
	hooks := &webhooks{target: target}
	hooks.Server = httptest.NewUnstartedServer(hooks)
	// One scenario does not trust the certificate.
	hooks.Config.ErrorLog = log.New(io.Discard, "", 0)
	hooks.StartTLS()
	return hooks
}

// names gives the values of a scenario's placeholders.
func (h *webhooks) names() map[string]string {
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: h.Certificate().Raw})
	return map[string]string{"$HOOK": h.URL, "$CA": base64.StdEncoding.EncodeToString(certificate)}
}

// takeNoted answers the step GET /noted with the reviews that the webhook "note" was sent since the last such step.
func (h *webhooks) takeNoted() answer {
	h.mu.Lock()
	defer h.mu.Unlock()
	reviews := append([]any{}, h.noted...)
	h.noted = nil
	return answer{Status: http.StatusOK, Body: object{"reviews": reviews}}
}

func (h *webhooks) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, argument, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	data, _ := io.ReadAll(r.Body) // What is cut short is no review.
	review, _ := parse(data, false).(object)
	request, isReview := review["request"].(object)
	code, _ := strconv.Atoi(argument) // Only some take a status code.
	w.Header().Set("Content-Type", "application/json")
	switch {
	case !isReview:
		http.Error(w, r.Method+" brought no review", http.StatusBadRequest)
	case name == "garbage":
		fmt.Fprint(w, "<html>")
	case name == "error":
		http.Error(w, "broken", http.StatusInternalServerError)
	case name == "empty":
		w.WriteHeader(code)
	case name == "redirect":
		http.Redirect(w, r, "/deny", code)
	case name == "hang":
		<-r.Context().Done()
	case name == "raw":
		w.WriteHeader(code)
		fmt.Fprint(w, lookup(request, []string{"object", "data", "answer"}))
	default:
		if name == "note" {
			h.mu.Lock()
			h.noted = append(h.noted, review)
			h.mu.Unlock()
		}
		response := object{"uid": request["uid"]}
		if strings.HasPrefix(name, "convert") {
			maps.Copy(response, convert(name, request))
		} else {
			maps.Copy(response, h.admit(name, argument, request))
		}
		fmt.Fprint(w, encode(object{"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}))
	}
}

func patched(operation, path string, value any) object {
	return object{"allowed": true, "patchType": "JSONPatch", "patch": []byte(encode([]object{{"op": operation, "path": path, "value": value}}))}
}

var fixedAnswers = map[string]object{
	"deny":      {"allowed": false, "status": object{"message": "not today"}},
	"deny-bare": {"allowed": false},
	"deny-invalid": {"allowed": false, "warnings": []string{"see the guide"}, "status": object{
		"code": 422, "reason": "Invalid", "message": "too small",
		"details": object{"causes": []object{{"field": "data.size", "reason": "FieldValueInvalid"}}},
	}},
	"warn":          {"allowed": true, "warnings": []string{"this is old", "this is older"}},
	"wrong-uid":     {"allowed": true, "uid": "other"},
	"bad-patch":     patched("remove", "/missing/field", nil),
	"rename":        patched("replace", "/metadata/name", "Not Valid!"),
	"sidecar":       patched("add", "/spec/containers/-", object{"name": "side", "image": "busybox"}),
	"unknown-field": patched("add", "/spec/colour", "red"),
	"replicas":      patched("add", "/spec/replicas", 7),
}

func (h *webhooks) admit(name, argument string, request object) object {
	content, _ := request["object"].(object)
	subject := unstructured.Unstructured{Object: content}
	notes := map[string]string{}
	maps.Copy(notes, subject.GetAnnotations())
	switch name {
	case "trace":
		notes["trace"] += argument
		return patched("add", "/metadata/annotations", notes)
	case "patch":
		return object{"allowed": true, "patchType": "JSONPatch", "patch": []byte(notes["patch"])}
	case "answer":
		var response object
		_ = json.Unmarshal([]byte(notes["answer"]), &response) // The record shows what becomes of no answer.
		return response
	case "write":
		secret := encode(object{"metadata": object{"name": argument}, "stringData": object{"for": request["name"]}})
		got := send(h.target, http.MethodPost, fmt.Sprintf("/api/v1/namespaces/%s/secrets", request["namespace"]), jsonBody, secret)
		return object{"allowed": got.Status == http.StatusCreated}
	}
	if response, isFixed := fixedAnswers[name]; isFixed {
		return response
	}
	return object{"allowed": true}
}

// convert is for a kind whose v1 has spec.size where its v2 has spec.replicas.
func convert(name string, request object) object {
	if name == "convert-fail" {
		return object{"result": object{"status": "Failure", "message": "cannot convert"}}
	}
	version, _ := request["desiredAPIVersion"].(string)
	from, to := "replicas", "size"
	if strings.HasSuffix(version, "v2") {
		from, to = to, from
	}
	objects, _ := request["objects"].([]any)
	for _, each := range objects {
		converted := unstructured.Unstructured{Object: each.(object)}
		converted.SetAPIVersion(version)
		if spec, _ := converted.Object["spec"].(object); spec[from] != nil {
			spec[to] = spec[from]
			delete(spec, from)
		}
		if name == "convert-rename" && converted.GetName() != "" {
			converted.SetName(converted.GetName() + "-x")
		}
	}
	return object{"result": object{"status": "Success"}, "convertedObjects": objects}
}
