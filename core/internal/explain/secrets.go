package explain

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// This file keeps credentials out. Explanations end up in test logs, and outlive the objects that they tell of.

var secrets = schema.GroupResource{Resource: "secrets"}

type secrecy struct {
	// isSecret is true if the request's own object holds credentials, and readsSecret if a policy's parameter does.
	isSecret, readsSecret bool
	// hidden numbers the values that have been hidden, so that a change of one still shows.
	hidden map[string]int
}

// holdsSecrets is true for a control route too, whose body may hold any object.
func holdsSecrets(info *request.RequestInfo) bool {
	return strings.HasPrefix(info.Path, "/_kubepen/") || info.APIGroup == "" && (info.Resource == secrets.Resource || info.Subresource == "token") || info.Resource == "tokenreviews"
}

// plainFields are all that is shown of such an object. A misspelt "stringdata" is as secret as the real field, and
// tools copy whole objects into annotations.
var plainFields = strings.Fields(`apiVersion kind type immutable spec.audiences spec.expirationSeconds spec.boundObjectRef
	metadata.name metadata.generateName metadata.namespace metadata.uid metadata.resourceVersion metadata.generation metadata.labels
	metadata.creationTimestamp metadata.deletionTimestamp metadata.deletionGracePeriodSeconds
	metadata.finalizers metadata.ownerReferences metadata.managedFields`)

// hide changes a document that nothing else has seen yet.
func (s *secrecy) hide(d document) document {
	if s.isSecret = s.isSecret || d["kind"] == "Secret"; s.isSecret {
		s.hideIn(place{}, d)
	}
	return d
}

func (s *secrecy) hideIn(at place, value any) any {
	if slices.Contains(plainFields, at.field) {
		return value
	}
	if fields, isMap := value.(document); isMap {
		for _, key := range sortedKeys(fields) {
			fields[key] = s.hideIn(at.key(key), fields[key])
		}
		return fields
	}
	if isEmpty(value) {
		return value
	}
	text := string(encode(value))
	if s.hidden == nil {
		s.hidden = map[string]int{}
	}
	if s.hidden[text] == 0 {
		s.hidden[text] = len(s.hidden) + 1
	}
	return fmt.Sprintf("(hidden value %d)", s.hidden[text])
}

// quote returns the text of an error or a warning, unless it comes from where it may repeat a secret value.
func (s *secrecy) quote(from Kind, text string) string {
	mayRepeat := from == Policy || from == Webhook || (from == Decoding || from == Patch) && !strings.HasPrefix(text, "unknown field ")
	if s.isSecret && mayRepeat || s.readsSecret && from == Policy {
		return "Its words are in the answer. They are left out here, since they may hold a secret value."
	}
	return text
}

// Quote returns the text of a webhook's or a policy's error, unless it may repeat a secret value.
func (t *Trace) Quote(err error) string {
	defer t.lock()()
	return t.quote(Policy, err.Error())
}
