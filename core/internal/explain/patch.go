package explain

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/structured-merge-diff/v6/schema"
)

// PatchOf returns the stage that applies a patch, with a note on how each list in the patch is merged. It asks what
// upstream's algorithms ask: the tags of empty's Go type, or the structure that the field manager has.
func PatchOf(patchType types.PatchType, patch []byte, empty runtime.Object, structure managedfields.TypeConverter) *Stage {
	var lists listNotes
	stage := &Stage{Kind: Patch, IsNotable: true}
	switch patchType {
	case types.JSONPatchType:
		stage.Name, stage.Message = "JSON patch", "The operations are applied to the stored object in their order. They find a list's items by position."
	case types.MergePatchType:
		stage.Name, stage.Message = "Merge patch", "Maps are merged into the stored object, and null removes a field."
		lists.merge(place{}, parse(patch))
	case types.StrategicMergePatchType:
		stage.Name, stage.Message = "Strategic merge patch", "Maps are merged into the stored object, and so are the lists that have a merge key."
		if tags, err := strategicpatch.NewPatchMetaFromStruct(empty); err == nil {
			lists.strategic(place{}, parse(patch), tags)
		}
	default:
		stage.Name, stage.Message = "Server-side apply", "The fields are merged into the stored object. One that this manager alone applied before, and now leaves out, is removed."
		if typed, err := structure.ObjectToTyped(empty); err == nil {
			lists.apply(place{}, parse(patch), typed.Schema(), typed.TypeRef())
		}
	}
	stage.Notes = lists
	return stage
}

type listNotes []Note

func (l *listNotes) note(at place, text string) {
	if len(*l) <= notesLimit && !slices.ContainsFunc(*l, func(n Note) bool { return n.Field == at.field }) {
		*l = append(*l, Note{Field: at.field, Text: text})
	}
}

func (p place) items() place { return place{field: p.field + "[*]"} }

func (l *listNotes) merge(at place, patch document) {
	for _, key := range sortedKeys(patch) {
		switch value := patch[key].(type) {
		case document:
			l.merge(at.key(key), value)
		case []any:
			l.note(at.key(key), "A merge patch replaces a list whole.")
		}
	}
}

func (l *listNotes) strategic(at place, patch document, tags strategicpatch.LookupPatchMeta) {
	for _, key := range sortedKeys(patch) {
		if directive, list, hasList := strings.Cut(key, "/"); strings.HasPrefix(key, "$") {
			if text := directives[directive]; hasList && text != "" {
				l.note(at.key(directive).key(list), text)
			} else if text != "" {
				l.note(at.key(directive), text)
			}
			continue
		}
		switch value := patch[key].(type) {
		case document:
			if inner, _, err := tags.LookupPatchMetadataForStruct(key); err == nil {
				l.strategic(at.key(key), value, inner)
			}
		case []any:
			if inner, how, err := tags.LookupPatchMetadataForSlice(key); err == nil {
				l.strategicList(at.key(key), value, inner, how)
			}
		}
	}
}

var directives = map[string]string{
	"$patch":                   "This directive replaces or deletes what holds it, which is then not merged.",
	"$retainKeys":              "This directive removes the fields beside it that it does not name.",
	"$setElementOrder":         "This directive sets the order of the merged list.",
	"$deleteFromPrimitiveList": "This directive removes values from the list.",
}

func (l *listNotes) strategicList(at place, items []any, tags strategicpatch.LookupPatchMeta, how strategicpatch.PatchMeta) {
	switch {
	case !slices.Contains(how.GetPatchStrategies(), "merge"):
		l.note(at, "The list has no merge key, so it is replaced whole.")
	case how.GetPatchMergeKey() == "":
		l.note(at, "The values are added to those that the list has.")
	default:
		l.note(at, "Items are merged by the key "+how.GetPatchMergeKey()+".")
		for _, item := range items {
			fields, _ := item.(document)
			l.strategic(at.items(), fields, tags)
		}
	}
}

func (l *listNotes) apply(at place, value any, structure *schema.Schema, ref schema.TypeRef) {
	atom, _ := structure.Resolve(ref)
	if fields, isMap := value.(document); isMap && atom.Map != nil {
		if atom.Map.ElementRelationship == schema.Atomic {
			l.note(at, "The map is atomic: it is replaced whole, and owned whole.")
			return
		}
		for _, key := range sortedKeys(fields) {
			inner := atom.Map.ElementType
			if field, isNamed := atom.FindField(key); isNamed {
				inner = field.Type
			}
			l.apply(at.key(key), fields[key], structure, inner)
		}
	}
	items, isList := value.([]any)
	switch {
	case !isList || atom.List == nil:
	case atom.List.ElementRelationship != schema.Associative:
		l.note(at, "The list's type is atomic: it is replaced whole, and owned whole.")
	case len(atom.Keys) == 0:
		l.note(at, "The list's type is set: each value is merged and owned by itself.")
	default:
		l.note(at, "The list's type is map: items are merged by "+strings.Join(atom.Keys, " and ")+".")
		for _, item := range items {
			l.apply(at.items(), item, structure, atom.List.ElementType)
		}
	}
}
