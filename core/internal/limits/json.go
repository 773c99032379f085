package limits

import (
	"encoding/json"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// JSON returns ErrTooDeep if the text is nested more than depth levels deep.
func JSON(text []byte, depth int) error {
	if jsonDepth(text) > depth {
		return ErrTooDeep
	}
	return nil
}

func jsonDepth(text []byte) (deepest int) {
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString:
			if c == '\\' {
				i++
			}
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth = max(depth-1, 0)
		}
	}
	return deepest
}

var errDeepens = apierrors.NewBadRequest(fmt.Sprintf(
	"the patch's copy and move operations add up to more than %d levels of nesting, which is Kubepen's limit", Depth))

// jsonPatch bounds the object that a patch builds, which is encoded before anything else can look at it.
// Each copy of a part into itself can double its depth.
func jsonPatch(body []byte) error {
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
