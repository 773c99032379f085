package snapshot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/warning"
	strictjson "sigs.k8s.io/json"

	"github.com/kubepen/kubepen/core/internal/bootstrap"
	"github.com/kubepen/kubepen/core/internal/crd"
	"github.com/kubepen/kubepen/core/internal/kinds"
	"github.com/kubepen/kubepen/core/internal/limits"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
)

// difference holds the objects in which a cluster differs from a new one. One that it lacks is nil.
type difference map[store.Key]store.Object

func refuse(format string, args ...any) error {
	return apierrors.NewBadRequest(fmt.Sprintf(format, args...))
}

// read checks a snapshot, which anyone may have written. Restoring goes around the API, so this is all that
// stands between the file and code that trusts stored objects to be valid.
func read(ctx context.Context, data []byte) (difference, error) {
	file, err := parse(data)
	if err != nil {
		return nil, err
	}
	objects := difference{}
	if err := objects.readAll(ctx, file); err != nil {
		return nil, refuse("the snapshot cannot be restored: %v", err)
	}
	warnings, err := objects.checkNamespaces(file.Version)
	if err = cmp.Or(objects.checkPermanent(), err, objects.checkNodePorts()); err != nil {
		return nil, refuse("the snapshot cannot be restored: %v", err)
	}
	for _, text := range warnings {
		warning.AddWarning(ctx, "", text)
	}
	return objects, nil
}

func (d difference) readAll(ctx context.Context, file *file) error {
	for resource, names := range file.Removed {
		for _, name := range names {
			d[store.Key{Resource: schema.ParseGroupResource(resource), Namespace: name.Namespace, Name: name.Name}] = nil
		}
	}
	uids := map[types.UID]store.Key{}
	// Definitions come first, because the custom objects are checked against them.
	definitions := crd.Definitions.GroupResource().String()
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(file.Objects)), func(resource string) bool { return resource == definitions })
	for _, resource := range append([]string{definitions}, others...) {
		stored := schema.ParseGroupResource(resource)
		if file.Version == 1 && store.WasCustom(stored.Group) &&
			d[store.Key{Resource: crd.Definitions.GroupResource(), Name: resource}] != nil {
			stored.Group += ".custom"
		}
		for i, text := range file.Objects[resource] {
			object, err := d.readObject(ctx, stored, text)
			if err != nil {
				return fmt.Errorf("%.100s, object %d: %w", resource, i+1, err)
			}
			key := store.Key{Resource: stored, Namespace: object.GetNamespace(), Name: object.GetName()}
			if _, isRepeated := d[key]; isRepeated {
				return fmt.Errorf("it names %s twice", key.Path())
			}
			if other, isTaken := uids[object.GetUID()]; isTaken {
				return fmt.Errorf("%s and %s have the same uid", other.Path(), key.Path())
			}
			d[key], uids[object.GetUID()] = object, key
		}
	}
	return nil
}

func parse(data []byte) (*file, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err == nil {
		// The file, its objects and a resource's list are three levels around an object.
		err = limits.JSON(text, limits.Depth+3)
	}
	var parsed file
	if err == nil {
		err = json.Unmarshal(text, &parsed.header)
	}
	switch {
	case err != nil:
		return nil, refuse("this is not a Kubepen snapshot, or it is damaged: %v", err)
	case parsed.Format != format:
		return nil, refuse(`this is not a Kubepen snapshot: it has no "format": %q; manifests are applied, not restored`, format)
	case parsed.Version > version:
		return nil, refuse("the snapshot has format version %d, from a newer release of Kubepen; this release reads up to version %d", parsed.Version, version)
	case parsed.Version < 1:
		return nil, refuse("the snapshot is damaged: it has no version")
	}
	if err := unmarshalStrictly(text, &parsed); err != nil {
		return nil, refuse("the snapshot is damaged: %v", err)
	}
	if parsed.Objects == nil {
		return nil, refuse(`the snapshot is damaged: it has no "objects"`)
	}
	return &parsed, nil
}

// unmarshalStrictly refuses unknown and repeated fields, whose content would be lost.
func unmarshalStrictly(text []byte, into any) error {
	faults, err := strictjson.UnmarshalStrict(text, into)
	if err != nil {
		return err
	}
	return utilerrors.NewAggregate(faults)
}

func (d difference) readObject(ctx context.Context, stored schema.GroupResource, text []byte) (object store.Object, err error) {
	if len(text) > 4*resource.BodyLimit {
		return nil, errors.New("it is larger than any that a cluster stores")
	}
	builtIn := kinds.All()
	if i := slices.IndexFunc(builtIn, func(r *resource.Resource) bool { return r.StoredAs == stored && r.Kind == r.StorageKind }); i >= 0 {
		object, err = readBuiltIn(ctx, builtIn[i], text)
	} else if definition := d.definition(definitionOf(stored)); definition != nil {
		object, err = readCustom(definition, text)
	} else {
		err = errors.New("the resource is not built in, and the snapshot has no definition of it")
	}
	if err == nil && (object.GetUID() == "" || object.GetCreationTimestamp().Time.IsZero()) {
		err = errors.New("it has no uid or no creationTimestamp")
	}
	return object, err
}

// definition returns a definition of the restored cluster, or nil.
func (d difference) definition(key store.Key) *crd.Definition {
	if object, differs := d[key]; differs {
		definition, _ := object.(*crd.Definition)
		return definition
	}
	for definition := range bootstrap.Definitions {
		if definition.Name == key.Name {
			return definition
		}
	}
	return nil
}

// definitions yields all of the restored cluster's.
func (d difference) definitions(yield func(*crd.Definition) bool) {
	for definition := range bootstrap.Definitions {
		if _, differs := d[store.Key{Resource: crd.Definitions.GroupResource(), Name: definition.Name}]; !differs && !yield(definition) {
			return
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(d), inOrder) {
		if definition, is := d[key].(*crd.Definition); is && !yield(definition) {
			return
		}
	}
}

func readBuiltIn(ctx context.Context, served *resource.Resource, text []byte) (store.Object, error) {
	created, err := scheme.Scheme.New(served.Kind)
	if err != nil {
		return nil, err
	}
	if err := unmarshalStrictly(text, created); err != nil {
		return nil, err
	}
	if kind := created.GetObjectKind().GroupVersionKind(); kind != served.Kind {
		return nil, fmt.Errorf("it must be a %s of %s", served.Kind.Kind, served.GroupVersion())
	}
	scheme.Scheme.Default(created)
	object := created.(store.Object)
	// Names are accepted together with a condition, so a definition that has none starts over.
	if definition, is := object.(*crd.Definition); is && len(definition.Status.Conditions) == 0 {
		definition.Status.AcceptedNames = apiextensionsv1.CustomResourceDefinitionNames{}
	}
	excused, err := kinds.CheckStored(ctx, served, object)
	if err == nil && excused != nil {
		// A warning must be one line, and a CEL error is several.
		fault := strings.Join(strings.Fields(excused.Error()), " ")
		warning.AddWarning(ctx, "", fmt.Sprintf("%s %q is invalid, and has no effect until it is corrected: %.500s", served.Kind.Kind, object.GetName(), fault))
	}
	return object, err
}

// readCustom checks what holds for every custom object. The schema does not: it may have changed since the
// object was written, and reading an object copes with that.
func readCustom(definition *crd.Definition, text []byte) (store.Object, error) {
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(text); err != nil {
		return nil, err
	}
	if kind := object.GroupVersionKind(); kind.Group != definition.Spec.Group || kind.Version == "" {
		return nil, fmt.Errorf("its apiVersion must be a version of %s", definition.Spec.Group)
	}
	metadata, found, err := objectmeta.GetObjectMeta(object.Object, false)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, errors.New("it has no metadata")
	}
	return object, validation.ValidateObjectMeta(metadata, isNamespaced(definition), validation.NameIsDNSSubdomain, field.NewPath("metadata")).ToAggregate()
}
