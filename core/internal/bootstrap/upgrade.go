package bootstrap

import (
	"context"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubepen/kubepen/core/internal/crd"
	"github.com/kubepen/kubepen/core/internal/store"
)

// A cluster keeps in a setting which edition of the objects it was given. One without the setting has the first.
const (
	editionSetting = "bootstrap"
	edition        = 2
)

// addedIn has the resources whose objects came after the first edition.
var addedIn = map[string]int{
	"apiservices.apiregistration.k8s.io":                       2,
	"flowschemas.flowcontrol.apiserver.k8s.io":                 2,
	"prioritylevelconfigurations.flowcontrol.apiserver.k8s.io": 2,
}

// Upgrade gives a stored cluster the objects of the editions that it has not had, so what its user deleted stays away.
// A cluster that has no room for them opens without, and is tried again at its next start.
func Upgrade(ctx context.Context) error {
	had, _ := strconv.Atoi(store.ViewOf(ctx).Setting(editionSetting))
	if had >= edition {
		return nil
	}
	err := store.Of(ctx).Write(ctx, func(ctx context.Context) error {
		view := store.ViewOf(ctx)
		seeds, err := Implied(ctx, store.List[*crd.Definition](view, crd.Definitions.GroupResource(), ""))
		if err != nil {
			return err
		}
		return install(ctx, seeds, func(key store.Key) bool { return addedIn[key.Resource.String()] > had && view.Get(key) == nil })
	})
	if apierrors.ReasonForError(err) == store.ReasonInsufficientStorage {
		return nil
	}
	return err
}
