package example

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"time"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

var binaryType = regexp.MustCompile(`protobuf|cbor|octet`)

// Exchange is a request that was sent, and its answer.
type Exchange struct {
	block    Block
	out      Outgoing
	recorder *recorder
	cancel   context.CancelFunc
	ended    chan struct{}
	aborted  any
}

// recorder tells when a stream has begun, which is when a watch is sure to see later writes.
type recorder struct {
	*httptest.ResponseRecorder
	flushed chan struct{}
	once    sync.Once
}

func (r *recorder) Flush() {
	r.ResponseRecorder.Flush()
	r.once.Do(func() { close(r.flushed) })
}

func newExchange(block Block, out Outgoing, cancel context.CancelFunc) *Exchange {
	writer := &recorder{ResponseRecorder: httptest.NewRecorder(), flushed: make(chan struct{})}
	return &Exchange{block: block, out: out, recorder: writer, cancel: cancel, ended: make(chan struct{})}
}

func (e *Exchange) serve(cluster http.Handler, request *http.Request) {
	defer close(e.ended)
	defer e.cancel()
	// A handler drops a connection by a panic, as for a fault that loses the answer.
	defer func() { e.aborted = recover() }()
	cluster.ServeHTTP(e.recorder, request)
}

// await waits for the end of the answer, or for something that comes sooner.
func (e *Exchange) await(sooner <-chan struct{}) error {
	select {
	case <-sooner:
		return nil
	case <-e.ended:
		if e.aborted != nil && !e.recorder.Flushed {
			return fmt.Errorf("the cluster gave no answer: %v", e.aborted)
		}
		return nil
	case <-time.After(patience):
		e.cancel()
		<-e.ended
		return fmt.Errorf("the answer did not end within %s", patience)
	}
}

// Code is the answer's status.
func (e *Exchange) Code() int { return e.recorder.Code }

// Body is the answer as it was sent.
func (e *Exchange) Body() []byte { return e.recorder.Body.Bytes() }

// Message is what a refusal says.
func (e *Exchange) Message() string {
	var status struct{ Message string }
	if json.Unmarshal(e.Body(), &status) != nil {
		return strings.TrimSpace(string(e.Body()))
	}
	return status.Message
}

// Documents are the whole body, or each stored manifest, or each event of a watch.
func (e *Exchange) Documents() []any {
	body, mediaType := e.Body(), e.recorder.Header().Get("Content-Type")
	switch {
	case len(body) == 0 || e.out.Method == http.MethodHead:
		return nil
	case binaryType.MatchString(mediaType) && !strings.Contains(mediaType, "json"):
		return []any{fmt.Sprintf("%d bytes of %s", len(body), mediaType)}
	case strings.Contains(mediaType, "json") || strings.Contains(mediaType, "yaml"):
		documents := decodeAll(body)
		if e.block.Request == nil && e.Code() == http.StatusOK && len(documents) == 1 {
			list, _ := documents[0].(map[string]any)
			documents, _ = list["items"].([]any)
		}
		return documents
	}
	return []any{string(body)}
}

func decodeAll(body []byte) []any {
	var documents []any
	decoder := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(body), 64)
	for {
		var raw json.RawMessage
		if decoder.Decode(&raw) != nil {
			return documents
		}
		// This reader keeps integers whole.
		var document any
		if utiljson.Unmarshal(raw, &document) == nil && document != nil {
			documents = append(documents, document)
		}
	}
}

// Answer is what the page shows of the exchange.
func (e *Exchange) Answer() Answer {
	answer := Answer{Code: e.Code()}
	warnings, _ := utilnet.ParseWarningHeaders(e.recorder.Header().Values("Warning"))
	for _, warning := range warnings {
		answer.Warnings = append(answer.Warnings, warning.Text)
	}
	// The fields that were chosen for the expected answer would hide the cause of another.
	var show []string
	if e.block.Expects(answer.Code) {
		show = e.block.Show
	}
	for _, document := range e.Documents() {
		object, _ := document.(map[string]any)
		switch kind, _ := object["type"].(string); {
		case !e.out.Watches || answer.Code != http.StatusOK:
			document = Shown(document, show)
		case kind == "ERROR":
			document = event{kind, object["object"]}
		default:
			document = event{kind, Shown(object["object"], show)}
		}
		answer.Documents = append(answer.Documents, document)
	}
	return answer
}

// IsHollow says that the answer has documents, but that the chosen fields are in none of them.
func (a Answer) IsHollow() bool {
	for _, document := range a.Documents {
		if event, ok := document.(event); ok {
			document = event.Object
		}
		if object, ok := document.(map[string]any); !ok || len(object) > 0 {
			return false
		}
	}
	return len(a.Documents) > 0
}
