package verbs

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubepen/kubepen/core/internal/explain"
	"github.com/kubepen/kubepen/core/internal/store"
)

// This file has the words in which the verbs tell a traced request what they do.

var (
	identityStage = explain.Stage{Kind: explain.Server, Name: "New object", Message: "The server gives it a uid, the time, and a name if it asks for one."}
	beginStage    = explain.Stage{Kind: explain.Server, Name: "Preparation", Message: "The kind takes what it needs from the cluster, such as addresses and ports."}
	createStage   = explain.Stage{Kind: explain.Server, Name: "Rules of the kind", Message: "The kind sets what a client may not, such as the first status and generation."}
	updateStage   = explain.Stage{
		Kind: explain.Server, Name: "Rules of the kind",
		Message: "What this endpoint cannot change stays as it is stored, such as the status or else the spec, and the generation counts changes.",
	}
	rewriteStage = explain.Stage{Kind: explain.Server, Name: "Subresource", Message: "The stored object is changed directly, with no validation."}
	pendingStage = explain.Stage{Kind: explain.Storage, Name: "Storage", IsNotable: true, Message: "The object is being deleted already, so nothing is written."}
)

// tellChecked tells of upstream's BeforeCreate or BeforeUpdate, which prepares an object and then validates it. It returns err.
func tellChecked(ctx context.Context, prepared explain.Stage, object store.Object, err error) error {
	trace := explain.Of(ctx)
	if trace == nil {
		return err
	}
	if err != nil && !apierrors.IsInvalid(err) {
		trace.Add(prepared, object, err)
		return err
	}
	trace.Prepared(prepared, object)
	trace.Add(explain.Stage{Kind: explain.Validation, Name: "Validation", Message: "The object is valid."}, nil, err)
	return err
}

func tellMarked(ctx context.Context, object store.Object) {
	trace := explain.Of(ctx)
	if trace == nil {
		return
	}
	message := "The object is marked, and stays until its grace period or the kind's own clean-up is over."
	if finalizers := object.GetFinalizers(); len(finalizers) > 0 {
		message = "The object is marked, and stays until these finalizers are taken off: " + strings.Join(finalizers, ", ") + "."
	}
	trace.Add(explain.Stage{Kind: explain.Server, Name: "Deletion", IsNotable: true, Message: message}, object, nil)
}

// tellRead tells what a custom object's definition makes of it as it is read. It leaves out one that a webhook converts,
// which would be called once more.
func (s *Storage) tellRead(ctx context.Context, entry *store.Entry) {
	trace := explain.Of(ctx)
	if _, isCustom := entry.Object.(runtime.Unstructured); trace == nil || !isCustom || s.LoadVaries {
		return
	}
	if loaded, err := s.Load(entry.Object); err == nil {
		trace.Found(entry.Object)
		trace.Aside(explain.Stage{
			Kind: explain.Defaults, Name: "Reading", Message: "A custom object is pruned, defaulted and converted by its definition of today, each time that it is read.",
		}, loaded, nil)
	}
}
