package reference

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubepen/kubepen/core/kubepentest/manifests"
	"github.com/kubepen/kubepen/server/internal/example"
)

const namespace = "default"

// Example is the live example of one operation. Each has a cluster of its own.
type Example struct {
	Text, Recorded     string
	Setup, Controllers string
	Expect             int
}

// exampleWriter writes the examples of one kind, and runs each as the reader's browser will.
type exampleWriter struct {
	kind
	page *types
	root *schema
	// samples is a cluster that has the author's definitions.
	samples *example.Session
	// files are the setups that the examples name, which go beside the page.
	files map[string][]byte

	object map[string]any
	name   string
	// bare is the setup of a cluster that knows the kind, and stocked that of one that also has an object of it.
	bare, stocked []string
	// refusal is why a cluster does not take the object. The page is still written, and its examples show refusals.
	refusal error
}

func (w *exampleWriter) sample(ctx context.Context, of groupVersionKind) (map[string]any, error) {
	query := url.Values{"apiVersion": {path.Join(of.Group, of.Version)}, "kind": {of.Kind}, "namespace": {namespace}}
	var object unstructured.Unstructured
	err := getJSON(ctx, w.samples, "/_kubepen/samples?"+query.Encode(), &object)
	return object.Object, err
}

func (w *exampleWriter) addFile(name string, object map[string]any) string {
	w.files[name] = []byte(example.YAML(object))
	return name
}

// prepare finds the object that the examples are about.
func (w *exampleWriter) prepare(ctx context.Context) (err error) {
	if w.definition != nil {
		w.bare = []string{w.addFile(w.Name+".definition.yaml", w.definition)}
	}
	w.stocked = w.bare
	if !slices.Contains(w.Verbs, "create") {
		var list unstructured.UnstructuredList
		if err = getJSON(ctx, w.samples, w.prefix()+"/"+w.Name, &list); err == nil && len(list.Items) > 0 {
			w.name = list.Items[0].GetName()
		}
		return err
	}
	if w.object = w.own; w.object == nil {
		if w.object, err = w.sample(ctx, groupVersionKind{w.Group, w.Version, w.Kind}); err != nil {
			return fmt.Errorf("%w: add an object of the kind to the files of -f", err)
		}
	}
	w.name, _, _ = unstructured.NestedString(w.object, "metadata", "name")
	switch {
	case slices.Contains(w.Verbs, "get"):
		stocked := slices.Concat(w.bare, []string{w.addFile(w.Name+".yaml", w.object)})
		session, err := example.Start("none")
		if err != nil {
			return err
		}
		if w.refusal = w.setUp(ctx, session, stocked); w.refusal == nil {
			w.stocked = stocked
		}
		return session.Close(ctx)
	case w.APIVersion() == "v1" && w.Kind == "Binding":
		// A Binding is never stored: it names a Pod, which has to be there.
		pod, err := w.sample(ctx, groupVersionKind{"", "v1", "Pod"})
		if err != nil {
			return err
		}
		w.bare = []string{w.addFile(w.Name+".yaml", renamed(pod, w.name))}
	}
	return nil
}

func (w *exampleWriter) setUp(ctx context.Context, session *example.Session, names []string) error {
	var files []manifests.File
	for _, name := range names {
		files = append(files, manifests.File{Name: name, Data: w.files[name]})
	}
	_, err := session.Setup(ctx, files)
	return err
}

func renamed(object map[string]any, name string) map[string]any {
	_ = unstructured.SetNestedField(object, name, "metadata", "name") // A sample's metadata is an object.
	return object
}

// write gives the first of an operation's possible examples that succeeds, or else the last with its refusal.
func (w *exampleWriter) write(ctx context.Context, operation *Operation) (Example, error) {
	// Without controllers, an answer shows what the operation alone does. A log needs a Pod that has started.
	found, setup := Example{Controllers: "none"}, w.stocked
	if operation.subresource == "log" {
		found.Controllers = "all"
	}
	if operation.Method == http.MethodPost && !operation.named {
		setup = w.bare
	}
	found.Setup = strings.Join(setup, " ")

	changes := []map[string]any{nil}
	if operation.spec.Action == "put" || operation.spec.Action == "patch" {
		changes = w.changes(operation.subresource)
	}
	for _, change := range changes {
		answer, err := w.try(ctx, &found, setup, operation, change)
		if err != nil {
			return found, fmt.Errorf("the example of %s %s: %w", operation.Method, operation.Path, err)
		}
		found.Expect, found.Recorded = answer.Code, strings.TrimRight(answer.Record(), "\n")
		if answer.Code < http.StatusMultipleChoices {
			break
		}
	}
	return found, nil
}

func (w *exampleWriter) try(ctx context.Context, found *Example, setup []string, operation *Operation, change map[string]any) (example.Answer, error) {
	session, err := example.Start(found.Controllers)
	if err != nil {
		return example.Answer{}, err
	}
	exchange, err := func() (*example.Exchange, error) {
		if err := w.setUp(ctx, session, setup); err != nil {
			return nil, err
		}
		if found.Text, err = w.request(ctx, session, operation, change); err != nil {
			return nil, err
		}
		return session.Send(ctx, example.Read(found.Text))
	}()
	if err = cmp.Or(err, session.Close(ctx)); err != nil {
		return example.Answer{}, err
	}
	return exchange.Answer(), nil
}

// request writes an operation in the .http form.
func (w *exampleWriter) request(ctx context.Context, session *example.Session, operation *Operation, change map[string]any) (string, error) {
	target := strings.NewReplacer("{namespace}", namespace, "{name}", w.name, "{path}", "healthz").Replace(operation.Path)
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
		} else if getJSON(ctx, session, target, &stored) != nil {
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
