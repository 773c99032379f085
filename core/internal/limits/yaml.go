package limits

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"

	"go.yaml.in/yaml/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// aliasBytes is the most that aliases may add to a document. The YAML library's own limit counts values, so
// it lets a long string be repeated until the memory is full.
const aliasBytes = 3 << 20

var errAliases = apierrors.NewBadRequest(fmt.Sprintf("the YAML's aliases expand to more than %d MiB, which is Kubepen's limit", aliasBytes>>20))

func yamlBody(body []byte) error {
	if json.Valid(body) {
		return JSON(body, Depth)
	}
	if _, err := NewYAMLParser(body, Depth).Next(); apierrors.IsBadRequest(err) {
		return err
	}
	return nil
}

// YAMLParser reads documents as trees in which aliases are not yet expanded.
type YAMLParser struct {
	decoder *yaml.Decoder
	input   *shallowReader
	depth   int
}

// NewYAMLParser returns a parser that refuses what is nested more than depth levels deep.
func NewYAMLParser(text []byte, depth int) *YAMLParser {
	input := &shallowReader{Reader: bytes.NewReader(text)}
	return &YAMLParser{yaml.NewDecoder(input), input, depth}
}

// Next returns the root of the next document, or io.EOF. A BadRequest says that the document is past a
// limit, and any other error is one of syntax.
func (p *YAMLParser) Next() (*yaml.Node, error) {
	var document yaml.Node
	if err := p.decoder.Decode(&document); p.input.gaveUp {
		return nil, ErrTooDeep
	} else if err != nil {
		return nil, err
	}
	root := document.Content[0]
	return root, (&expansion{}).visit(root, p.depth, false)
}

// shallowReader stops the parser once it has recursed too far. Only a parser can tell how deep YAML is, and
// the library's has no setting for it, but it reads as it descends: it is never more than the 1,024 characters
// that YAML allows a key, and one read, behind its input.
type shallowReader struct {
	io.Reader
	gaveUp bool
}

func (r *shallowReader) Read(buffer []byte) (int, error) {
	// The parser takes three calls a level. The rest is room for its callers.
	const frames, chunk = 3*Depth + 150, 256
	if r.gaveUp = runtime.Callers(frames, make([]uintptr, 1)) > 0; r.gaveUp {
		return 0, errors.ErrUnsupported
	}
	return r.Reader.Read(buffer[:min(len(buffer), chunk)])
}

// expansion counts the bytes that aliases stand for.
type expansion struct{ bytes int }

func (e *expansion) visit(node *yaml.Node, levelsLeft int, isCopy bool) error {
	if node.Kind == yaml.AliasNode {
		node, isCopy = node.Alias, true
	}
	if isCopy {
		const punctuation = 8
		if e.bytes += len(node.Value) + punctuation; e.bytes > aliasBytes {
			return errAliases
		}
	}
	if node.Kind != yaml.ScalarNode && levelsLeft == 0 {
		return ErrTooDeep
	}
	for _, child := range node.Content {
		if err := e.visit(child, levelsLeft-1, isCopy); err != nil {
			return err
		}
	}
	return nil
}
