package importexport

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	yamltree "go.yaml.in/yaml/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kubepen/kubepen/core/internal/limits"
)

const (
	// documentLimit bounds a parser's tree, which can take a hundred times the room of its text.
	documentLimit = 8 << 20
	objectLimit   = 100_000
	// A List and its items are two levels around an object.
	documentDepth = limits.Depth + 2
)

// manifest is one object of a file.
type manifest struct {
	unstructured.Unstructured
	place
	source document
}

// reader gathers the objects of files.
type reader struct {
	manifests []*manifest
	warn      func(place, string)

	// source is the document that is being read, and at is where it starts.
	source document
	at     place
	// expanded is the size of all documents so far as JSON, in which aliases are written out.
	expanded int
}

func (r *reader) read(files []file) (err error) {
	documents, room := make([][]document, len(files)), objectLimit
	for i, file := range files {
		if documents[i], err = split(file, room); err != nil {
			return err
		}
		room -= len(documents[i])
	}
	for i, file := range files {
		r.at = place{file: file.name, document: 1}
		for _, r.source = range documents[i] {
			r.at.line = r.source.line
			if err := r.readDocument(r.source.text); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) readDocument(text []byte) error {
	if len(text) > documentLimit {
		// After a line of JSON that is broken, all of the others count as one document.
		return cmp.Or(explainJSON(r.at, text),
			r.at.wrap(apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("the limit for one document is %d MiB", documentLimit>>20))))
	}
	line := r.at.line
	for content := range bytes.Lines(text) {
		if !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
			return r.at.onLine(line).refuse("this is not UTF-8 text: save the file as UTF-8, or as UTF-16 with a byte-order mark")
		}
		line++
	}
	// YAML would take such a comment, and all of the JSON after it, for one string.
	if rest := bytes.TrimLeft(text, " \t\n"); bytes.HasPrefix(rest, []byte("//")) {
		return r.at.onLine(r.at.line+countLines(text[:len(text)-len(rest)])).refuse("%s", noSlashComments)
	}
	if !r.source.isJSON {
		return r.readYAML(text)
	}
	if err := limits.JSON(text, documentDepth); err != nil {
		return r.at.wrap(err)
	}
	return r.add(text, r.source.tree())
}

// tree parses a document that is known to be sound. JSON is YAML too, but for a few escapes: with those it has
// no tree, and its items and fields have no lines of their own.
func (d document) tree() *yamltree.Node {
	tree, _ := limits.NewYAMLParser(d.text, documentDepth).Next()
	return tree
}

// readYAML takes the values from apimachinery, so that they mean what they mean to kubectl. It parses the text
// once before that, for the limits, for lines, and for what apimachinery would drop without a word.
func (r *reader) readYAML(text []byte) error {
	parser := limits.NewYAMLParser(text, documentDepth)
	tree, err := parser.Next()
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err != nil {
		return explainSyntax(r.at, text, err)
	}
	if second, err := parser.Next(); err == nil {
		return r.at.onLine(r.lineOf(second)).refuse(`another document starts here, but not after a line of "---" that ends in LF or CRLF`)
	} else if !errors.Is(err, io.EOF) {
		return explainSyntax(r.at, text, err)
	}
	var value json.RawMessage
	if err := yaml.Unmarshal(text, &value); err != nil {
		return explainSyntax(r.at, text, err)
	}
	return r.add(value, tree)
}

// lineOf is a node's line in the file. The node may be nil.
func (r *reader) lineOf(node *yamltree.Node) int {
	if node == nil {
		return r.at.line
	}
	return r.at.line + node.Line - 1
}

// add takes one document as JSON. Its tree may be nil.
func (r *reader) add(text []byte, tree *yamltree.Node) error {
	at := r.at.onLine(r.lineOf(tree))
	if r.expanded += len(text); r.expanded > 2*bodyLimit {
		return at.wrap(errTooLarge)
	}
	if len(text) == 0 || string(text) == "null" {
		return nil
	}
	var value any
	if err := utiljson.Unmarshal(text, &value); err != nil {
		return at.refuse("%v", err)
	}
	if err := r.checkKeys(tree, true); err != nil {
		return err
	}
	r.at.document++
	return r.addValue(at, value, tree)
}

// addValue adds an object, or the items of a List or of a bare array.
func (r *reader) addValue(at place, value any, tree *yamltree.Node) error {
	object, isObject := value.(map[string]any)
	items, isList := value.([]any)
	kind, _ := object["kind"].(string)
	// A custom kind may end in "List" too, but such an object has a name.
	if _, named, _ := unstructured.NestedString(object, "metadata", "name"); kind == "List" || strings.HasSuffix(kind, "List") && !named {
		if items, isList = object["items"].([]any); object["items"] == nil {
			return nil
		} else if !isList {
			return at.refuse("the items of a %s must be a list", kind)
		}
		tree = childOf(tree, "items")
	}
	if !isList {
		if !isObject {
			return at.refuse("this is not a Kubernetes object, which has apiVersion, kind and metadata")
		}
		if len(r.manifests) == objectLimit {
			return at.wrap(errTooMany)
		}
		r.manifests = append(r.manifests, &manifest{unstructured.Unstructured{Object: object}, at, r.source})
		return checkHeader(at, object)
	}
	for i, item := range items {
		var node *yamltree.Node
		if at.item = i + 1; tree != nil && i < len(tree.Content) {
			node = tree.Content[i]
			at.line = r.lineOf(node)
		}
		// The API leaves the kind out of the items of a list such as PodList.
		if fields, ok := item.(map[string]any); ok && fields["kind"] == nil && fields["apiVersion"] == nil && len(kind) > len("List") {
			fields["kind"], fields["apiVersion"] = strings.TrimSuffix(kind, "List"), object["apiVersion"]
		}
		if err := r.addValue(at, item, node); err != nil {
			return err
		}
	}
	return nil
}

func childOf(mapping *yamltree.Node, key string) *yamltree.Node {
	for i := 0; mapping != nil && i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return nil
}

// checkKeys reports keys that are given twice. The last one counts, as it does for kubectl, but a second kind
// means that two objects have run together, and the first would be lost.
func (r *reader) checkKeys(node *yamltree.Node, isRoot bool) error {
	if node == nil {
		return nil
	}
	seen := map[string]bool{}
	for i, child := range node.Content {
		if node.Kind == yamltree.MappingNode && i%2 == 0 && child.Value != "<<" {
			switch at := r.at.onLine(r.lineOf(child)); {
			case child.Kind != yamltree.ScalarNode || !seen[child.Value]:
				seen[child.Value] = true
			case isRoot && (child.Value == "kind" || child.Value == "apiVersion"):
				return at.refuse(`%s is given twice: put a line of "---" between two objects`, child.Value)
			default:
				r.warn(at, fmt.Sprintf("%q is given twice, and only the last one counts", child.Value))
			}
		}
		if err := r.checkKeys(child, false); err != nil {
			return err
		}
	}
	return nil
}

// checkHeader makes sure of the fields that say where an object goes.
func checkHeader(at place, object map[string]any) error {
	if object["format"] == "kubepen-snapshot" {
		return at.refuse("this is a snapshot, and not manifests: load it as a snapshot, or PUT it to /_kubepen/snapshot")
	}
	for _, name := range []string{"apiVersion", "kind"} {
		if text, _ := object[name].(string); text == "" {
			return at.refuse("this is not a Kubernetes object: it has no %s", name)
		}
	}
	metadata, isMap := object["metadata"].(map[string]any)
	if !isMap && object["metadata"] != nil {
		return at.refuse("metadata must be a map of fields")
	}
	for _, name := range []string{"name", "generateName", "namespace"} {
		if _, isText := metadata[name].(string); !isText && metadata[name] != nil {
			return at.refuse("metadata.%s must be a string, and reads as %.40v: put it in quotes", name, metadata[name])
		}
	}
	return nil
}
