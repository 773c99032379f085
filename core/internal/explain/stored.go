package explain

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubepen/kubepen/core/internal/store"
)

// Found makes the next stages tell of a stored object, such as one that is to be deleted.
func (t *Trace) Found(object runtime.Object) {
	if t == nil {
		return
	}
	defer t.lock()()
	t.restart(t.whole(object))
}

// Updating notes the object that is to replace old, which is nil on a create. Behind a subresource such as scale, it is
// not the one that was sent.
func (t *Trace) Updating(object, old runtime.Object) {
	if t == nil {
		return
	}
	defer t.lock()()
	stage := Stage{Kind: Server, Name: "After admission", Message: "Repeated owner references and malformed managed fields are put right."}
	if stored := t.whole(old); t.current.Load().Subresource != "" && (stored["kind"] != t.object["kind"] || t.current.Load().Verb == "create") {
		t.restart(stored)
		stage.Name, stage.Message = "Subresource", fmt.Sprintf("This is what the write to %s means for the %s.", t.current.Load().Subresource, stored["kind"])
	}
	t.aside(stage, t.documentOf(object), nil)
}

// Prepared is Aside for a stage that has ended together with the next, to which the warnings belong.
func (t *Trace) Prepared(stage Stage, object runtime.Object) {
	defer t.lock()()
	warnings := t.warnings
	t.warnings = nil
	t.aside(stage, t.documentOf(object), nil)
	t.warnings = warnings
}

// Stored notes the end of a write. result is the object as a read would give it, and after is before if nothing has changed.
func (t *Trace) Stored(result store.Object, before, after *store.Entry, isDryRun bool) {
	if t == nil {
		return
	}
	defer t.lock()()
	stored := t.whole(result)
	if stored == nil {
		return
	}
	var old []metav1.ManagedFieldsEntry
	if before != nil {
		old = before.Object.GetManagedFields()
	}
	owned := withField("managedFields", stored, t.object)
	owners := Stage{Kind: Owners, Name: "Field owners", Message: "No field changes hands.", Changes: diff(t.object, owned, false)}
	for i := range owners.Changes {
		owners.Changes[i].IsQuiet = true
	}
	notes, isMoved, isTaken := compareOwners(old, result.GetManagedFields())
	if owners.Notes, owners.IsNotable = notes, isTaken; isMoved {
		owners.Message = "The server records in managedFields which manager has set each field."
	}
	t.object = owned
	t.add(owners, nil, nil)

	t.aside(Stage{
		Kind: Conversion, Name: "Storage version", Message: "The object is converted to the version that is stored, and is pruned and defaulted again when it is read from there.",
	}, withField("resourceVersion", t.object, stored), nil)

	what := describe(after)
	stage := Stage{Kind: Storage, Name: "Storage", IsNotable: true, Message: fmt.Sprintf("%s is stored as revision %d.", what, after.Revision)}
	if isDryRun {
		stage.Message = "This is a dry run, so " + what + " is not stored."
	} else if before == after {
		stage.Message = what + " is as it was, so nothing is written."
	}
	t.add(stage, stored, nil)
}

// Removed notes that an object is taken out of the store.
func (t *Trace) Removed(entry *store.Entry, isDryRun bool) {
	if t == nil {
		return
	}
	message := describe(entry) + " is removed, since no finalizer or grace period holds it."
	if isDryRun {
		message = "This is a dry run, so " + describe(entry) + " is not removed."
	}
	t.Add(Stage{Kind: Storage, Name: "Storage", IsNotable: true, Message: message}, nil, nil)
}

func describe(entry *store.Entry) string {
	return entry.Object.GetObjectKind().GroupVersionKind().Kind + " " + strings.TrimPrefix(entry.Namespace+"/"+entry.Name, "/")
}

// Committed ends a write with all that its transaction has changed, or with why none of it counts.
func (t *Trace) Committed(changes []store.Change, err error) {
	if t == nil {
		return
	}
	defer t.lock()()
	if err != nil {
		t.forgetStorage()
	}
	if err != nil || t.isCut {
		return
	}
	stage := Stage{Kind: Server, Name: "Other writes", IsNotable: true, Message: "These were written in the same transaction."}
	for _, change := range changes {
		entry := change.Latest()
		what := describe(entry) + " is "
		if slices.ContainsFunc(t.stages, func(s Stage) bool { return s.Kind == Storage && strings.HasPrefix(s.Message, what) }) {
			continue
		}
		verb := "changed"
		if change.Before == nil {
			verb = "created"
		} else if change.After == nil {
			verb = "removed"
		}
		if stage.Notes = append(stage.Notes, Note{Text: what + verb + "."}); len(stage.Notes) <= notesLimit {
			t.shows(entry.Resource, entry.Namespace, entry.Name)
		}
	}
	if len(stage.Notes) > 0 {
		t.keep(stage)
	}
}

// compareOwners has a note for each pair of owners before and after, those that differ first. isTaken is true if a field
// that had an owner has gone to another.
func compareOwners(before, after []metav1.ManagedFieldsEntry) (notes []Note, isMoved, isTaken bool) {
	was, is := ownersByField(before), ownersByField(after)
	var kept []Note
	for _, field := range sortedKeys(was, is) {
		list, text := &notes, fmt.Sprintf("Owned by %v before, and by %v now:", cmp.Or(was[field], "nobody"), cmp.Or(is[field], "nobody"))
		switch {
		case was[field] == is[field]:
			list, text = &kept, fmt.Sprintf("Still owned by %v:", is[field])
		case was[field] != nil && is[field] != nil:
			isTaken = true
		}
		i := slices.IndexFunc(*list, func(note Note) bool { return note.Text == text })
		if i < 0 {
			i, *list = len(*list), append(*list, Note{Text: text})
		}
		(*list)[i].Fields = append((*list)[i].Fields, field)
	}
	return append(notes, kept...), len(notes) > 0, isTaken
}

func ownersByField(entries []metav1.ManagedFieldsEntry) document {
	owners := document{}
	for _, entry := range entries {
		fields := &fieldpath.Set{}
		if entry.FieldsV1 == nil || fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) != nil {
			continue
		}
		manager := fmt.Sprintf("%s (%s)", entry.Manager, strings.TrimSuffix(string(entry.Operation)+" of "+entry.Subresource, " of "))
		fields.Leaves().Iterate(func(path fieldpath.Path) {
			field := strings.TrimPrefix(path.String(), ".")
			others, _ := owners[field].(string)
			names := append(strings.Split(others, " and "), manager)
			slices.Sort(names)
			owners[field] = strings.TrimPrefix(strings.Join(names, " and "), " and ")
		})
	}
	return owners
}
