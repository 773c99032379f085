package reference

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubepen/kubepen/server/internal/example"
)

const namespace = "default"

// Example is the live example of one operation. Each has a cluster of its own.
type Example struct {
	Text, Recorded     string
	Setup, Controllers string
	Expect             int
	// IsIdle is set for an update that succeeds and leaves the object as it was.
	IsIdle bool
}

// exampleWriter writes the examples of one kind, and runs each as the reader's browser will.
type exampleWriter struct {
	kind
	page *types
	root *schema
	// files are the setups that the examples name, which go beside the page.
	files map[string][]byte

	object map[string]any
	name   string
	// bare is a cluster that knows the kind, and stocked one that also has an object of it.
	bare, stocked *stage
	stages        []*stage
	// refusal is why a cluster does not take the object. The page is still written, and its examples show refusals.
	refusal  error
	warnings []string
}

func newExampleWriter(ctx context.Context, fresh *example.Session, k kind) (_ *exampleWriter, err error) {
	empty := &stage{Session: fresh.Fork(), controllers: "none"}
	w := &exampleWriter{kind: k, files: map[string][]byte{}, bare: empty, stages: []*stage{empty}}
	if k.definition == nil {
		return w, nil
	}
	var warnings []string
	if w.bare, warnings, err = w.extend(ctx, empty, w.Name+".definition.json", toJSON(k.definition.setup(k.Version))); err != nil {
		w.close(ctx)
		return nil, fmt.Errorf("%w: %w", errDefinition, err)
	}
	for _, warning := range warnings {
		w.warnings = append(w.warnings, fmt.Sprintf("the definition of %s %s: %s", k.GroupVersion(), k.Kind, warning))
	}
	return w, nil
}

func (w *exampleWriter) sample(ctx context.Context, of groupVersionKind) (map[string]any, error) {
	query := url.Values{"apiVersion": {path.Join(of.Group, of.Version)}, "kind": {of.Kind}, "namespace": {namespace}}
	var object unstructured.Unstructured
	// The search for a sample draws ids, which the examples must find unused.
	session := w.bare.Fork()
	defer session.Close(ctx)
	err := getJSON(ctx, session, "/_kubepen/samples?"+query.Encode(), &object)
	return object.Object, err
}

// prepare finds the object that the examples are about.
func (w *exampleWriter) prepare(ctx context.Context) error {
	w.stocked = w.bare
	if !slices.Contains(w.Verbs, "create") {
		var list unstructured.UnstructuredList
		err := getJSON(ctx, w.bare.Session, w.prefix()+"/"+w.Name, &list)
		if err == nil && len(list.Items) > 0 {
			w.name = list.Items[0].GetName()
		}
		return err
	}
	for _, own := range w.own {
		if w.refusal = w.stock(ctx, portable(own)); w.refusal == nil {
			return nil
		}
		w.warnings = append(w.warnings, fmt.Sprintf("left out %s: %v", placeOf(own), w.refusal))
	}
	sample, err := w.sample(ctx, groupVersionKind{w.Group, w.Version, w.Kind})
	if err != nil {
		return fmt.Errorf("%w: add an object of the kind to the files of -f", err)
	}
	w.refusal = w.stock(ctx, sample)
	return nil
}

// stock makes an object the subject of the examples.
func (w *exampleWriter) stock(ctx context.Context, object map[string]any) error {
	w.object = object
	w.name, _, _ = unstructured.NestedString(object, "metadata", "name")
	into := &w.stocked
	switch {
	case w.APIVersion() == "v1" && w.Kind == "Binding":
		// A Binding is never stored: it names a Pod, which has to be there.
		pod, err := w.sample(ctx, groupVersionKind{"", "v1", "Pod"})
		if err != nil {
			return err
		}
		into, object = &w.bare, renamed(pod, w.name)
	case !slices.Contains(w.Verbs, "get"):
		return nil
	}
	next, _, err := w.extend(ctx, w.bare, w.Name+".yaml", []byte(example.YAML(object)))
	if err == nil {
		*into = next
	}
	return err
}

func renamed(object map[string]any, name string) map[string]any {
	_ = unstructured.SetNestedField(object, name, "metadata", "name") // A sample's metadata is an object.
	return object
}

// write gives the first of an operation's possible examples that succeeds and has an effect. If there is none, it
// gives one that succeeds, or else the first with its refusal.
func (w *exampleWriter) write(ctx context.Context, operation *Operation) (best Example, err error) {
	// Without controllers, an answer shows what the operation alone does. A log needs a Pod that has started.
	at := w.stocked
	if operation.Method == http.MethodPost && !operation.named {
		at = w.bare
	} else if operation.subresource == "log" {
		if at, err = w.withControllers(ctx, at); err != nil {
			return best, err
		}
		defer at.Close(ctx)
	}
	changes := []map[string]any{nil}
	if operation.spec.Action == "put" || operation.spec.Action == "patch" {
		changes = w.changes(operation.subresource)
	}
	for i, change := range changes {
		found, err := w.try(ctx, at, operation, change)
		if err != nil {
			return found, fmt.Errorf("the example of %s %s: %w", operation.Method, operation.Path, err)
		}
		succeeds := found.Expect < http.StatusMultipleChoices
		if succeeds && !found.IsIdle || w.refusal != nil {
			return found, nil
		}
		if i == 0 || succeeds && !best.IsIdle {
			best = found
		}
	}
	return best, nil
}

func (w *exampleWriter) try(ctx context.Context, at *stage, operation *Operation, change map[string]any) (Example, error) {
	found, session := Example{Controllers: at.controllers, Setup: strings.Join(at.setup, " "+example.Then+" ")}, at.Fork()
	exchange, err := func() (_ *example.Exchange, err error) {
		if found.Text, err = w.request(ctx, session, operation, change); err != nil {
			return nil, err
		}
		exchange, err := session.Send(ctx, example.Read(found.Text))
		if err == nil && change != nil && exchange.Code() < http.StatusMultipleChoices {
			found.IsIdle = reflect.DeepEqual(w.content(ctx, at.Session, operation), w.content(ctx, session, operation))
		}
		return exchange, err
	}()
	if err = cmp.Or(err, session.Close(ctx)); err != nil {
		return found, err
	}
	answer := exchange.Answer()
	found.Expect, found.Recorded = answer.Code, strings.TrimRight(answer.Record(), "\n")
	return found, nil
}

func (w *exampleWriter) target(operation *Operation) string {
	return strings.NewReplacer("{namespace}", namespace, "{name}", w.name, "{path}", "healthz").Replace(operation.Path)
}

// content is an operation's object without the marks that any write leaves, or nil if there is none.
func (w *exampleWriter) content(ctx context.Context, session *example.Session, operation *Operation) map[string]any {
	var object unstructured.Unstructured
	if getJSON(ctx, session, strings.TrimSuffix(w.target(operation), "/"+operation.subresource), &object) != nil {
		return nil
	}
	object.SetManagedFields(nil)
	object.SetResourceVersion("")
	return object.Object
}

// request writes an operation in the .http form.
func (w *exampleWriter) request(ctx context.Context, session *example.Session, operation *Operation, change map[string]any) (string, error) {
	target := w.target(operation)
	head := operation.Method + " " + target
	withBody := func(mediaType, body string) string {
		return example.Tidy(head + "\nContent-Type: " + mediaType + "\n\n" + body)
	}
	switch action := operation.spec.Action; {
	case action == "connect":
		return head, nil

	case operation.Method == http.MethodPost && operation.named:
		body, err := w.sample(ctx, operation.spec.Kind)
		if err != nil {
			return "", err
		}
		return withBody("application/yaml", example.YAML(renamed(body, w.name))), nil

	case operation.Method == http.MethodPost:
		return withBody("application/yaml", example.YAML(w.object)), nil

	case operation.Method == http.MethodPatch:
		return withBody("application/merge-patch+json", indented(change)), nil

	case operation.Method == http.MethodPut:
		// A replacement starts from the stored object, for its resourceVersion. Not every subresource has a GET.
		var stored unstructured.Unstructured
		if w.refusal != nil {
			stored = *(&unstructured.Unstructured{Object: w.object}).DeepCopy()
		} else if err := getJSON(ctx, session, target, &stored); err != nil && operation.subresource == "scale" {
			// An object without its count of replicas has no Scale to read.
			stored.Object = map[string]any{"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": map[string]any{"name": w.name}}
		} else if err != nil {
			if err := getJSON(ctx, session, path.Dir(target), &stored); err != nil {
				return "", err
			}
		}
		merge(stored.Object, change)
		return withBody("application/yaml", example.YAML(example.Shown(stored.Object, nil))), nil

	case !operation.named && w.object != nil && w.crowded(ctx, session, strings.Replace(target, "/watch/", "/", 1)):
		return head + "?fieldSelector=metadata.name=" + w.name, nil
	}
	return head, nil
}

// crowded says whether a collection holds more than our object, such as a new cluster's own roles or namespaces.
func (w *exampleWriter) crowded(ctx context.Context, session *example.Session, target string) bool {
	var list unstructured.UnstructuredList
	return getJSON(ctx, session, target, &list) == nil && len(list.Items) > 1
}
