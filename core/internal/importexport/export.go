package importexport

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/warning"

	"github.com/kubepen/kubepen/core/internal/bootstrap"
	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/modes"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/store"
)

const (
	// namedLosses is how many objects get a warning of their own. The file names them all.
	namedLosses = 10
	useSnapshot = "To keep everything as it is, take a snapshot"
)

// exported is one document of an export.
type exported struct {
	manifest
	// remark says what is left out of it, and refusal is why a new cluster does not take it.
	remark  string
	refusal error
}

// export writes the user's own objects as a file that a real cluster takes. One refusal would keep all of the file
// from being imported, so an object that can no longer be created is commented out.
func export(ctx context.Context) ([]byte, error) {
	view := store.ViewOf(ctx)
	objects, err := gather(view)
	if err != nil {
		return nil, err
	}
	if err := rehearse(ctx, modes.Of(view), objects); err != nil {
		return nil, err
	}
	documents, losses := make([][]byte, len(objects)), 0
	for i, object := range objects {
		if documents[i], err = toYAML(object.Object); err != nil {
			return nil, err
		}
		loss := object.title() + " " + object.remark
		if object.refusal != nil {
			loss = fmt.Sprintf("%s cannot be created again, so it is commented out: %s", object.title(), oneLine(object.refusal))
			documents[i] = commentedOut(documents[i])
		} else if object.remark == "" {
			continue
		}
		documents[i] = fmt.Appendf(nil, "# %s\n# %s.\n%s", loss, useSnapshot, documents[i])
		if losses++; losses <= namedLosses {
			warning.AddWarning(ctx, "", fmt.Sprintf("%.360s", loss))
		}
	}
	text := bytes.Join(documents, []byte("---\n"))
	switch {
	case len(text) > bodyLimit:
		warning.AddWarning(ctx, "", fmt.Sprintf("the file is over the %d MiB that one import takes. %s", bodyLimit>>20, useSnapshot))
	case losses == 1:
		warning.AddWarning(ctx, "", "1 object cannot be created from manifests as it is. "+useSnapshot)
	case losses > 1:
		warning.AddWarning(ctx, "", fmt.Sprintf("%d objects cannot be created from manifests as they are. %s", losses, useSnapshot))
	}
	return text, nil
}

func (e *exported) title() string {
	if e.GetNamespace() == "" {
		return fmt.Sprintf("%s %q", e.GetKind(), e.GetName())
	}
	return fmt.Sprintf("%s %q in namespace %q", e.GetKind(), e.GetName(), e.GetNamespace())
}

// oneLine fits an error, which may quote any value, into a comment and a header.
func oneLine(err error) string {
	return strings.Join(strings.FieldsFunc(err.Error(), func(r rune) bool { return !unicode.IsPrint(r) }), " ")
}

func commentedOut(text []byte) (comment []byte) {
	for line := range bytes.Lines(text) {
		comment = append(append(comment, "# "...), line...)
	}
	return comment
}

// gather returns the user's own objects, in the order in which they can be created.
func gather(view store.View) (objects []*exported, _ error) {
	seeds, err := bootstrap.Seeds()
	if err != nil {
		return nil, err
	}
	isSeed := map[store.Key]bool{}
	for _, seed := range seeds {
		isSeed[seed.Key] = true
	}
	for entry := range view.All() {
		if isSeed[entry.Key] || !isUsersOwn(view, entry) {
			continue
		}
		// An object whose definition serves no version is still the user's, and the rehearsal will refuse it.
		served := cmp.Or(catalog.FindStored(view, entry), &resource.Resource{Kind: entry.Object.GetObjectKind().GroupVersionKind(), Custom: true})
		written, err := clean(entry, served)
		if err != nil {
			return nil, fmt.Errorf("exporting %s: %w", entry.Path(), err)
		}
		object := &exported{manifest: manifest{Unstructured: *written}}
		if pod, ok := entry.Object.(*corev1.Pod); ok && len(pod.Spec.EphemeralContainers) > 0 {
			drop(&object.Unstructured, spec, ephemeralContainers)
			object.remark = "is exported without its ephemeral containers, since no Pod is created with them"
		}
		objects = append(objects, object)
	}
	slices.SortStableFunc(objects, func(a, b *exported) int { return cmp.Compare(rankOf(&a.Unstructured), rankOf(&b.Unstructured)) })
	return objects, nil
}

// rehearse imports the objects into a new cluster of the same mode, and notes the refusals. Nothing else can tell,
// since a namespace or a definition may have become stricter than the objects that it holds.
func rehearse(ctx context.Context, mode string, objects []*exported) error {
	if len(objects) == 0 {
		return nil
	}
	now := store.Now(ctx)
	scratch, err := store.Open(ctx, store.Config{Clock: func() time.Time { return now }})
	if err != nil {
		return err
	}
	defer scratch.Close()
	return scratch.Write(scratch.Bind(ctx), func(inside context.Context) error {
		store.TxOf(inside).SetSetting(modes.Setting, mode)
		if err := bootstrap.Install(inside); err != nil {
			return err
		}
		for _, object := range objects {
			// A transaction's own context is never cancelled.
			if err := ctx.Err(); err != nil {
				return err
			}
			object.refusal = newApplication(nil, options{manager: defaultManager}).applyOne(inside, &object.manifest)
		}
		return nil
	})
}

func isUsersOwn(view store.View, entry *store.Entry) bool {
	object := entry.Object
	namespace := store.Get[*corev1.Namespace](view, corev1.Resource("namespaces"), "", entry.Namespace)
	if object.GetDeletionTimestamp() != nil || namespace != nil && namespace.DeletionTimestamp != nil ||
		metav1.GetControllerOfNoCopy(object) != nil || entry.Resource == corev1.Resource("events") {
		return false
	}
	users, system := managersOf(object)
	if isWritten := slices.ContainsFunc(users, func(user metav1.ManagedFieldsEntry) bool { return user.Subresource != "status" }); isWritten || system > 0 {
		return isWritten
	}
	// An object that is only a name has no fields for anyone to manage.
	return entry.Resource != corev1.Resource("serviceaccounts") || entry.Name != "default"
}
