package explain

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/google/cel-go/common/types/ref"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// Past either limit a trace takes only a refusal. The size is that of the objects, values and texts in it.
const stagesLimit, sizeLimit = 2000, 4 << 20

// Trace gathers the stages of one request. Every method of a nil one does nothing, so a caller needs to check only
// where building an argument would cost something.
type Trace struct {
	// current is request, or the part of it that is running.
	request *request.RequestInfo
	current atomic.Pointer[request.RequestInfo]

	// Upstream's handlers write on a goroutine of their own, which a timeout leaves running.
	mu sync.Mutex
	state
	checkpoint *state
}

// state is all that a run of a write adds to, and that the next run begins without.
type state struct {
	user   string
	stages []Stage
	size   int
	isCut  bool
	needs  []authorizer.AttributesRecord
	secrecy
	expectsPart bool

	// versions are those in which an object of an internal type is shown.
	versions schema.GroupVersions
	// object is the object as the stages so far have left it, and start is what it began as. isFresh says that no stage has that yet.
	object  document
	start   json.RawMessage
	isFresh bool
	// input is the stage in which the body is being read, until admission begins.
	input *Stage
	body  []byte

	// These wait for the next stage.
	warnings   []string
	defaulted  [][2]document
	conditions []Note
	variables  map[string]ref.Val
	broken     map[string]Note
}

type contextKey struct{}

// Begin returns a context whose request is traced.
func Begin(ctx context.Context) (context.Context, *Trace) {
	t := &Trace{}
	t.request, _ = request.RequestInfoFrom(ctx)
	t.current.Store(t.request)
	t.isSecret = holdsSecrets(t.request)
	return context.WithValue(ctx, contextKey{}, t), t
}

// Of returns nil unless the request of ctx is traced. The requests that the cluster makes of itself on the way, such
// as for a Service's IPAddress, inherit the context but have a RequestInfo of their own.
func Of(ctx context.Context) *Trace {
	t, _ := ctx.Value(contextKey{}).(*Trace)
	if t == nil {
		return nil
	}
	if info, _ := request.RequestInfoFrom(ctx); info != t.current.Load() {
		return nil
	}
	return t
}

// Without returns a context for work that is no part of the story, such as a trial.
func Without(ctx context.Context) context.Context {
	if Of(ctx) == nil {
		return ctx
	}
	return context.WithValue(ctx, contextKey{}, (*Trace)(nil))
}

func (t *Trace) lock() (unlock func()) {
	t.mu.Lock()
	return t.mu.Unlock
}

// Run begins a run of a write, and forgets any earlier one.
func (t *Trace) Run() {
	if t == nil {
		return
	}
	defer t.lock()()
	if t.checkpoint == nil {
		t.checkpoint = new(t.state)
	}
	t.state = *t.checkpoint
	t.stages = slices.Clone(t.stages)
	t.current.Store(t.request)
}

// Caller notes whom the request acts as.
func (t *Trace) Caller(name string) {
	defer t.lock()()
	t.user = clip(name)
}

// Shows notes that the explanation tells of an object, or of all of a resource if name is empty.
func (t *Trace) Shows(resource schema.GroupResource, namespace, name string) {
	if t == nil {
		return
	}
	defer t.lock()()
	t.shows(resource, namespace, name)
}

func (t *Trace) shows(resource schema.GroupResource, namespace, name string) {
	need := authorizer.AttributesRecord{
		ResourceRequest: true, Verb: "get", APIGroup: clip(resource.Group), Resource: clip(resource.Resource), Namespace: clip(namespace), Name: clip(name),
	}
	if name == "" {
		need.Verb = "list"
	}
	isKnown := slices.ContainsFunc(t.needs, func(other authorizer.AttributesRecord) bool {
		return other.APIGroup == need.APIGroup && other.Resource == need.Resource && other.Namespace == need.Namespace && other.Name == need.Name
	})
	if !isKnown {
		t.needs = append(t.needs, need)
	}
	t.readsSecret = t.readsSecret || resource == secrets
}

// Warn notes a warning to the client, which belongs to the stage that is running.
func (t *Trace) Warn(text string) {
	if t == nil || text == "" {
		return
	}
	defer t.lock()()
	if !slices.Contains(t.warnings, text) && len(t.warnings) < notesLimit {
		t.warnings = append(t.warnings, text)
	}
}

// Add ends a stage. object is what the stage has left, or nil if it could not have changed it, and err is its refusal.
func (t *Trace) Add(stage Stage, object runtime.Object, err error) {
	if t == nil {
		return
	}
	defer t.lock()()
	t.add(stage, t.documentOf(object), err)
}

// Aside is Add for a stage that is worth telling of only if it has changed the object, warned or refused.
func (t *Trace) Aside(stage Stage, object runtime.Object, err error) {
	if t == nil {
		return
	}
	defer t.lock()()
	t.aside(stage, t.documentOf(object), err)
}

func (t *Trace) aside(stage Stage, after document, err error) {
	if err != nil || len(t.warnings) > 0 || after != nil && !isSame(t.object, after) {
		t.add(stage, after, err)
	}
}

func (t *Trace) add(stage Stage, after document, err error) {
	// A webhook's or a policy's patch is defaulted before anything else sees it, and those defaults are not its doing.
	defaulted := t.defaulted
	t.defaulted = nil
	for i, pair := range defaulted {
		if !isSame(pair[0], pair[1]) {
			t.add(stage, pair[0], nil)
			t.add(defaultsStage, pair[1], nil)
			if stage.Notes = nil; i == len(defaulted)-1 && err == nil && (after == nil || isSame(t.object, after)) {
				return
			}
		}
	}
	if after != nil {
		stage.Changes = append(stage.Changes, diff(t.object, after, stage.Kind == Decoding || stage.Kind == Conversion)...)
		t.object = after
	}
	if slices.ContainsFunc(stage.Changes, func(c Change) bool { return !c.IsQuiet }) {
		stage.Outcome = Changed
	}
	t.takeWarnings(&stage)
	if err != nil {
		t.refuse(&stage, err)
	}
	t.keep(stage)
}

func (t *Trace) takeWarnings(stage *Stage) {
	for _, text := range t.warnings {
		stage.Notes = append(stage.Notes, Note{Text: "Warning: " + t.quote(stage.Kind, text)})
		if stage.Outcome != Changed {
			stage.Outcome, stage.IsNotable = Warned, true
		}
	}
	t.warnings = nil
}

// refuse puts each cause of an error at its field.
func (t *Trace) refuse(stage *Stage, err error) {
	stage.Outcome, stage.Message = Refused, t.quote(stage.Kind, err.Error())
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || status.ErrStatus.Details == nil {
		return
	}
	for _, cause := range status.ErrStatus.Details.Causes {
		if cause.Field == "" {
			continue
		}
		note := t.broken[cause.Field+cause.Message]
		if note.Text = t.quote(stage.Kind, cause.Message); cause.Field != "<nil>" {
			note.Field = cause.Field
		}
		stage.Notes = append(stage.Notes, note)
		switch stage.Kind {
		case Validation:
			stage.Message = "The object is not valid."
		case Owners:
			stage.Message = "Other managers own these fields, and have given them other values. Leave the fields out, or force the apply."
		}
	}
}

func (t *Trace) keep(stage Stage) {
	if stage.Outcome == "" {
		stage.Outcome = Passed
	}
	stage.IsNotable = stage.IsNotable || stage.Outcome != Passed && stage.Outcome != Skipped
	if t.isFresh {
		stage.Start, t.isFresh = t.start, false
	}
	t.size += stage.shorten()
	if t.isCut = t.isCut || len(t.stages) >= stagesLimit || t.size > sizeLimit; t.isCut {
		if stage.Outcome != Refused || t.refusal() != nil {
			return
		}
		stage.Start, stage.Changes = nil, nil
	}
	t.stages = append(t.stages, stage)
}

func (t *Trace) refusal() *Stage {
	if i := slices.IndexFunc(t.stages, func(s Stage) bool { return s.Outcome == Refused }); i >= 0 {
		return &t.stages[i]
	}
	return nil
}

// HasRefused reports whether a stage so far has refused the request.
func (t *Trace) HasRefused() bool {
	defer t.lock()()
	return t.refusal() != nil
}

// Excuse forgets the refusals so far, when another way to the same end has worked.
func (t *Trace) Excuse() {
	if t == nil {
		return
	}
	defer t.lock()()
	t.stages = slices.DeleteFunc(t.stages, func(s Stage) bool { return s.Outcome == Refused })
}
