package snapshot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/apis/core"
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
	objects, uids := difference{}, map[types.UID]store.Key{}
	for resource, names := range file.Removed {
		for _, name := range names {
			objects[store.Key{Resource: schema.ParseGroupResource(resource), Namespace: name.Namespace, Name: name.Name}] = nil
		}
	}
	// Definitions come first, because the custom objects are checked against them.
	definitions := crd.Definitions.GroupResource().String()
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(file.Objects)), func(resource string) bool { return resource == definitions })
	for _, resource := range append([]string{definitions}, others...) {
		stored := schema.ParseGroupResource(resource)
		for i, text := range file.Objects[resource] {
			object, err := objects.readObject(ctx, stored, text)
			if err != nil {
				return nil, refuse("the snapshot cannot be restored: %.100s, object %d: %v", resource, i+1, err)
			}
			key := store.Key{Resource: stored, Namespace: object.GetNamespace(), Name: object.GetName()}
			if _, isRepeated := objects[key]; isRepeated {
				return nil, refuse("the snapshot cannot be restored: it names %s twice", key.Path())
			}
			if other, isTaken := uids[object.GetUID()]; isTaken {
				return nil, refuse("the snapshot cannot be restored: %s and %s have the same uid", other.Path(), key.Path())
			}
			objects[key], uids[object.GetUID()] = object, key
		}
	}
	return objects, nil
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
		return nil, refuse("the snapshot has format version %d, from a newer release of Kubepen; this release reads version %d", parsed.Version, version)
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
	object, differs := d[key]
	seeds, _ := bootstrap.Seeds() // The cluster could not have started without them.
	if i := slices.IndexFunc(seeds, func(seed bootstrap.Seed) bool { return seed.Key == key }); i >= 0 && !differs {
		object = seeds[i].Object
	}
	definition, _ := object.(*crd.Definition)
	return definition
}

// readBuiltIn holds an object to the validation of a new one. That of an update would excuse every fault that
// the object has already.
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
	working, err := scheme.Scheme.ConvertToVersion(object, runtime.InternalGroupVersioner)
	if err != nil {
		return nil, err
	}
	ctx = request.WithRequestInfo(request.WithNamespace(ctx, object.GetNamespace()), &request.RequestInfo{
		IsResourceRequest: true, Verb: "create", APIGroup: served.Group, APIVersion: served.Version, Resource: served.Resource,
	})
	return object, validate(ctx, working, served.Strategy).ToAggregate()
}

func validate(ctx context.Context, object runtime.Object, strategy rest.RESTCreateUpdateStrategy) field.ErrorList {
	// Ephemeral containers are the one part of a spec that only an update can add.
	if pod, ok := object.(*core.Pod); ok && len(pod.Spec.EphemeralContainers) > 0 {
		pod.ResourceVersion = "1" // An update must name one.
		if faults := strategy.ValidateUpdate(ctx, pod, pod); len(faults) > 0 {
			return faults
		}
		pod.Spec.EphemeralContainers = nil
	}
	return rest.ValidateCreate(ctx, object, strategy)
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
	isNamespaced := definition.Spec.Scope == apiextensionsv1.NamespaceScoped
	return object, validation.ValidateObjectMeta(metadata, isNamespaced, validation.NameIsDNSSubdomain, field.NewPath("metadata")).ToAggregate()
}
