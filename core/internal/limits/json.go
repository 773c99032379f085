package limits

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// The patcher copies without bound unless a server sets this global, as kube-apiserver does.
func init() {
	jsonpatch.AccumulatedCopySizeLimit = 3 << 20
}

// JSON returns ErrTooDeep if the text is nested more than depth levels deep.
func JSON(text []byte, depth int) error {
	if jsonDepth(text) > depth {
		return ErrTooDeep
	}
	return nil
}

func jsonDepth(text []byte) (deepest int) {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			start := i
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
			if i-start > Depth && i < len(text) && bytes.HasPrefix(bytes.TrimLeft(text[i+1:], jsonSpace), []byte(":")) {
				deepest = max(deepest, keyDepth(text[start:i+1]))
			}
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			depth = max(depth-1, 0)
		}
	}
	return deepest
}

const jsonSpace = " \t\r\n"

// keyDepth measures the JSON inside a key of managed fields, such as "k:{...}", which is decoded in its turn.
func keyDepth(quoted []byte) int {
	var key string
	_ = json.Unmarshal(quoted, &key) // No decoder gets past a malformed key.
	if !strings.HasPrefix(key, "k:") && !strings.HasPrefix(key, "v:") {
		return 0
	}
	return jsonDepth([]byte(key))
}

var errDeepens = apierrors.NewBadRequest(fmt.Sprintf(
	"the patch's copy and move operations add up to more than %d levels of nesting, which is Kubepen's limit", Depth))

// patchDepth bounds the object that a patch builds, which is encoded before anything else can look at it.
// Each copy of a part into itself can double its depth.
func patchDepth(body []byte) error {
	// The list and the operation are two levels around a value.
	if err := JSON(body, Depth+2); err != nil {
		return err
	}
	// Maps, because a struct would also take "PATH" for "path", and the patcher does not.
	var operations []map[string]json.RawMessage
	_ = json.Unmarshal(body, &operations) // The handler reports a malformed patch.
	added := 0
	for _, operation := range operations {
		levels := segments(operation["path"])
		if levels+jsonDepth(operation["value"]) > Depth {
			return ErrTooDeep
		}
		if from, ok := operation["from"]; ok {
			added += max(levels-segments(from), 0)
		}
	}
	if added > Depth {
		return errDeepens
	}
	return nil
}

func segments(pointer json.RawMessage) int {
	var text string
	_ = json.Unmarshal(pointer, &text) // The patcher refuses what is no string.
	return strings.Count(text, "/")
}
