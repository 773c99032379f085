package history

import (
	"context"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/warning"

	"github.com/kubepen/kubepen/core/internal/control"
	"github.com/kubepen/kubepen/core/internal/snapshot"
	"github.com/kubepen/kubepen/core/internal/store"
)

type rewound struct {
	// Undo is the revision before the rewind, and Revision the one after it.
	Undo     int64 `json:"undo"`
	Revision int64 `json:"revision"`
	plan
}

func serveRewind(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		control.Answer(w, nil, control.WrongMethod(r, http.MethodPost))
		return
	}
	var asked struct {
		Revision *int64 `json:"revision"`
	}
	var answer rewound
	err := control.Read(r, &asked)
	if err == nil && asked.Revision == nil {
		err = apierrors.NewBadRequest(`a rewind needs a revision, as in {"revision": 250}`)
	}
	if err == nil {
		err = store.Of(r.Context()).Write(r.Context(), func(ctx context.Context) (err error) {
			answer, err = rewind(ctx, *asked.Revision)
			return err
		})
	}
	control.Answer(w, answer, err)
}

// rewind writes only what differs, as ordinary changes under new revisions, which watchers and controllers follow.
func rewind(ctx context.Context, revision int64) (rewound, error) {
	tx, cause := store.TxOf(ctx), store.CauseOf(ctx)
	cause.RewindsTo = revision
	tx.SetCause(cause)
	tx.TakeTurn() // The history is the store's, so nobody else may add to it from here on.
	past, err := store.Of(ctx).Past(ctx)
	if err == nil {
		err = checkKept(past, revision)
	}
	if err != nil {
		return rewound{}, err
	}
	done, changes := planFor(past, revision)
	wanted := map[store.Key]store.Object{}
	for _, change := range changes {
		if wanted[change.Latest().Key] = nil; change.After != nil {
			wanted[change.After.Key] = change.After.Object.DeepCopyObject().(store.Object)
		}
	}
	if err := snapshot.Impose(ctx, wanted); err != nil {
		return rewound{}, err
	}
	if !store.FitsHistory(tx.Changes()) {
		return rewound{}, control.Failure(http.StatusConflict, metav1.StatusReasonConflict,
			"a rewind to revision %d would replace more than the history keeps, and so could not be undone: go back in smaller steps", revision)
	}
	for _, secret := range done.Skipped {
		warning.AddWarning(ctx, "", fmt.Sprintf("the Secret %s/%s was not brought back: the values of a deleted Secret are not stored", secret.Namespace, secret.Name))
	}
	return rewound{past.Latest.Revision, store.ViewOf(ctx).Revision, done}, nil
}
