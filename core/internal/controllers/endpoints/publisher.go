package endpoints

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

// publisher keeps the slices of one manager. Their labels say whose they are, whatever their owner references do.
type publisher struct {
	manager  string
	capacity int
	// byOwner is under the key of the Service or Endpoints.
	byOwner loop.Index[store.Key]
}

// newPublisher also returns the notice that its controller needs.
func newPublisher[Owner store.Object](manager string, capacity int) (publisher, loop.Notice) {
	p := publisher{manager, capacity, loop.Index[store.Key]{}}
	ownerOf := func(slice *discoveryv1.EndpointSlice) []store.Key {
		if slice.Labels[discoveryv1.LabelManagedBy] != manager || slice.DeletionTimestamp != nil {
			return nil
		}
		return []store.Key{loop.Key[Owner](slice.Namespace, slice.Labels[discoveryv1.LabelServiceName])}
	}
	track, queue := loop.Track(p.byOwner, ownerOf), loop.On(func(q loop.Queue, slice *discoveryv1.EndpointSlice) {
		for _, owner := range ownerOf(slice) {
			q.Add(owner)
		}
	})
	return p, func(q loop.Queue, change store.Change) {
		track(q, change)
		queue(q, change)
	}
}

// publication is one sync of an owner's slices.
type publication struct {
	*loop.Run
	publisher
	owner store.Object
	// existing is all that have the owner's name in their label.
	existing []*discoveryv1.EndpointSlice
	// dress gives each slice its labels and annotations. The stamp, if there is one, is for those that have changed.
	dress, stamp func(*metav1.ObjectMeta)
}

func (p publisher) slicesOf(owner store.Key) []*discoveryv1.EndpointSlice {
	return loop.Only[*discoveryv1.EndpointSlice](p.byOwner[owner])
}

// publish makes the owner's slices hold the wanted endpoints. An endpoint stays in the slice that it is in.
func (p publication) publish(wanted groups) error {
	spare := slices.Clone(p.existing)
	take := func(matches func(*discoveryv1.EndpointSlice) bool) (taken []*discoveryv1.EndpointSlice) {
		spare = slices.DeleteFunc(spare, func(slice *discoveryv1.EndpointSlice) bool {
			if !metav1.IsControlledBy(slice, p.owner) || !matches(slice) {
				return false
			}
			taken = append(taken, slice)
			return true
		})
		return taken
	}
	own, ports := make([][]*discoveryv1.EndpointSlice, len(wanted)), make([][]discoveryv1.EndpointPort, len(wanted))
	for i, g := range wanted {
		ports[i] = g.ports()
		own[i] = take(func(slice *discoveryv1.EndpointSlice) bool {
			return slice.AddressType == g.family && equality.Semantic.DeepEqual(slice.Ports, ports[i])
		})
	}
	for i, g := range wanted {
		// A slice of another group is reused only if no group wants it.
		existing := append(own[i], take(func(slice *discoveryv1.EndpointSlice) bool { return slice.AddressType == g.family })...)
		for j, endpoints := range g.distribute(existing, p.capacity) {
			var old *discoveryv1.EndpointSlice
			if j < len(existing) {
				old = existing[j]
			}
			if len(endpoints) == 0 && (j > 0 || len(g.endpoints) > 0) {
				spare = append(spare, old)
			} else if err := p.save(old, g.family, ports[i], endpoints); err != nil {
				return unlessEnding(err)
			}
		}
	}
	for _, slice := range spare {
		// An owner that is being deleted may be orphaning its slices.
		if p.owner.GetDeletionTimestamp() != nil && !metav1.IsControlledBy(slice, p.owner) {
			continue
		}
		if err := p.Delete(slice); err != nil {
			return p.failure("delete "+slice.Name, err)
		}
	}
	return nil
}

// save takes nil for a slice that does not exist yet.
func (p publication) save(old *discoveryv1.EndpointSlice, family discoveryv1.AddressType, ports []discoveryv1.EndpointPort, endpoints []discoveryv1.Endpoint) error {
	slice := &discoveryv1.EndpointSlice{AddressType: family, ObjectMeta: metav1.ObjectMeta{
		Namespace: p.owner.GetNamespace(), GenerateName: p.owner.GetName() + "-",
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(p.owner, loop.KindOf(p.owner))},
	}}
	if old != nil {
		slice = old.DeepCopy()
	} else if p.owner.GetDeletionTimestamp() != nil {
		return nil
	}
	p.dress(&slice.ObjectMeta)
	slice.Labels = labels.Merge(slice.Labels, labels.Set{discoveryv1.LabelServiceName: p.owner.GetName(), discoveryv1.LabelManagedBy: p.manager})
	if slice.Ports, slice.Endpoints = ports, endpoints; equality.Semantic.DeepEqual(old, slice) {
		return nil
	}
	if p.stamp != nil {
		p.stamp(&slice.ObjectMeta)
	}
	if old == nil {
		_, err := loop.Create(p.Run, slice)
		return p.failure("create", err)
	}
	_, err := loop.Update(p.Run, old, slice)
	return p.failure("update "+old.Name, err)
}

func (p publication) failure(action string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("failed to %s EndpointSlice for %s %s/%s: %w", action, loop.KindOf(p.owner).Kind, p.owner.GetNamespace(), p.owner.GetName(), err)
}

// unlessEnding drops the refusal of a namespace that is being deleted.
func unlessEnding(err error) error {
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	return err
}
