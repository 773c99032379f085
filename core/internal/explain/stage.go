// Package explain owns the record that a request leaves if it asks to be explained. The code that answers the request
// tells a [Trace] what it does as it does it, and the trace compares the object with what it was before.
// Package explanations keeps and serves the result.
package explain

import (
	"encoding/json"

	"k8s.io/apiserver/pkg/authorization/authorizer"
)

// Explanation is what became of one request. docs/explain.md describes its JSON.
type Explanation struct {
	Method string `json:"method"`
	// Path has no query, which may hold a credential.
	Path string `json:"path"`
	User string `json:"user,omitempty"`
	// Code is 0 if the connection was broken or taken over.
	Code    int     `json:"code"`
	Summary string  `json:"summary"`
	Stages  []Stage `json:"stages"`
	// IsCut says that stages are missing, since there were too many or they were too large.
	IsCut bool `json:"cut,omitempty"`
	// Needs are the reads that would show what the explanation shows. They name no user.
	Needs []authorizer.AttributesRecord `json:"-"`
}

// Kind is the part of the server that a stage belongs to.
type Kind string

// The kinds, in the order in which a write first meets them.
const (
	Authentication Kind = "authentication"
	Authorization  Kind = "authorization"
	Manifest       Kind = "manifest"
	Patch          Kind = "patch"
	Decoding       Kind = "decoding"
	Defaults       Kind = "defaults"
	Conversion     Kind = "conversion"
	Plugin         Kind = "plugin"
	Policy         Kind = "policy"
	Webhook        Kind = "webhook"
	Server         Kind = "server"
	Validation     Kind = "validation"
	Owners         Kind = "owners"
	Storage        Kind = "storage"
)

// Outcome is what a stage did.
type Outcome string

// A stage is Passed unless it says otherwise, changes the object, warns or refuses.
const (
	Passed  Outcome = "passed"
	Skipped Outcome = "skipped"
	Changed Outcome = "changed"
	Warned  Outcome = "warned"
	Refused Outcome = "refused"
)

// Stage is one step in the answering of a request.
type Stage struct {
	Kind    Kind    `json:"kind"`
	Name    string  `json:"name"`
	Outcome Outcome `json:"outcome"`
	// IsNotable marks the few stages that a reader should see first.
	IsNotable bool   `json:"notable,omitempty"`
	Message   string `json:"message,omitempty"`
	Notes     []Note `json:"notes,omitempty"`
	// Start is the object to which the changes of this and later stages apply.
	Start   json.RawMessage `json:"start,omitempty"`
	Changes []Change        `json:"changes,omitempty"`
}

// Note is one finding of a stage.
type Note struct {
	Field string `json:"field,omitempty"`
	Text  string `json:"text"`
	// Rule is a CEL expression or an RBAC rule, and Values are what the expression read.
	Rule   string  `json:"rule,omitempty"`
	Values []Value `json:"values,omitempty"`
	// Fields are those of which Text speaks.
	Fields []string `json:"fields,omitempty"`
}

// Value is a part of a CEL expression, and what it stood for, as short text.
type Value struct {
	Of string `json:"of"`
	Is string `json:"is"`
}

// Change is an operation of a JSON patch, with what a reader needs besides.
type Change struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
	Field string          `json:"field"`
	Old   json.RawMessage `json:"old,omitempty"`
	// IsQuiet marks a change that only makes the changes add up: an empty value that comes with a Go type, or the
	// managed fields, which notes put into words.
	IsQuiet bool `json:"quiet,omitempty"`
}
