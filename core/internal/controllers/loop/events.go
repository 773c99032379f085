package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/store"
)

// Normal records an Event once the sync has ended. The caller may still change it until then.
func (r *Run) Normal(about store.Object, reason, format string, args ...any) *corev1.Event {
	event := &corev1.Event{
		InvolvedObject: Reference(about), Type: corev1.EventTypeNormal, Reason: reason, Message: fmt.Sprintf(format, args...),
		Source: corev1.EventSource{Component: r.controller().Component}, ReportingController: r.controller().Component,
		FirstTimestamp: r.Now, LastTimestamp: r.Now, Count: 1,
	}
	r.events = append(r.events, event)
	return event
}

// Warn is Normal for a Warning.
func (r *Run) Warn(about store.Object, reason, format string, args ...any) *corev1.Event {
	event := r.Normal(about, reason, format, args...)
	event.Type = corev1.EventTypeWarning
	return event
}

// Retract drops the Events so far if the write of what they tell of has failed, and returns its error.
func (r *Run) Retract(err error) error {
	if err != nil {
		r.events = nil
	}
	return err
}

// explain leaves no error unseen: a cluster has no log.
func (r *Run) explain(err error) {
	isExplained := slices.ContainsFunc(r.events, func(event *corev1.Event) bool { return event.Type == corev1.EventTypeWarning })
	if entry := r.View().Get(r.key); entry != nil && !isExplained {
		r.Warn(entry.Object, "SyncFailed", "%v", err)
	}
}

// Reference returns a reference to an object as it is now.
func Reference(object store.Object) corev1.ObjectReference {
	kind := object.GetObjectKind().GroupVersionKind()
	if kind.Empty() {
		kind = KindOf(object)
	}
	return corev1.ObjectReference{
		APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName(),
		UID: object.GetUID(), ResourceVersion: object.GetResourceVersion(),
	}
}

// occurrence is what makes two Events the same one, with a count.
type occurrence struct {
	about                      types.UID
	fieldPath, reason, message string
}

func occurrenceOf(event *corev1.Event) occurrence {
	return occurrence{event.InvolvedObject.UID, event.InvolvedObject.FieldPath, event.Reason, event.Message}
}

// recorder knows the Events of the loop's controllers. It leaves other people's alone.
type recorder struct {
	limit      int
	components sets.Set[string]
	byAge      []*store.Entry
	latest     map[occurrence]*corev1.Event
}

func newRecorder(controllers []Controller, limit int) recorder {
	components := sets.New[string]()
	for _, controller := range controllers {
		components.Insert(controller.Component)
	}
	return recorder{limit: limit, components: components.Delete(""), latest: map[occurrence]*corev1.Event{}}
}

func (c *recorder) notice(change store.Change) {
	search := func(entry *store.Entry) (int, bool) {
		return slices.BinarySearchFunc(c.byAge, entry, func(a, b *store.Entry) int { return cmp.Compare(a.Revision, b.Revision) })
	}
	if change.Before != nil {
		if i, found := search(change.Before); found {
			c.byAge = slices.Delete(c.byAge, i, i+1)
			delete(c.latest, occurrenceOf(change.Before.Object.(*corev1.Event)))
		}
	}
	if change.After == nil {
		return
	}
	if event := change.After.Object.(*corev1.Event); c.components.Has(event.ReportingController) {
		i, _ := search(change.After)
		c.byAge = slices.Insert(c.byAge, i, change.After)
		c.latest[occurrenceOf(event)] = event
	}
}

// record drops an Event that is refused, as upstream does: a namespace that is being deleted takes none.
func (c *recorder) record(r *Run, event *corev1.Event) {
	if earlier := c.latest[occurrenceOf(event)]; earlier != nil {
		again := earlier.DeepCopy()
		if earlier.EventTime.IsZero() {
			again.Count, again.LastTimestamp = earlier.Count+1, r.Now
		} else {
			count := ptr.Deref(earlier.Series, corev1.EventSeries{Count: 1}).Count
			again.Series = &corev1.EventSeries{Count: count + 1, LastObservedTime: metav1.NewMicroTime(r.Now.Time)}
		}
		_, _ = Update(r, earlier, again)
		return
	}
	// Upstream's suffix is the time in nanoseconds. The revision keeps the names in order under a frozen clock.
	suffix := fmt.Sprintf("%x", r.Now.UnixNano()+r.View().Revision)
	event.Namespace, event.Name = cmp.Or(event.InvolvedObject.Namespace, corev1.NamespaceDefault), event.InvolvedObject.Name+"."+suffix
	if len(validation.IsDNS1123Subdomain(event.Name)) > 0 {
		event.Name = strings.ToLower(event.InvolvedObject.Kind) + "." + suffix
	}
	_ = store.Of(r).Write(r, func(context.Context) error {
		if len(c.byAge) >= c.limit {
			// It expires, as Events do in etcd, with no request.
			store.TxOf(r).Delete(c.leastMissed().Key)
		}
		_, err := Create(r, event)
		return err
	})
}

// leastMissed returns the oldest Event, but passes over Warnings about workloads while they are few. The one
// that says why no more Pods are made must outlast the Events of those that were.
func (c *recorder) leastMissed() *store.Entry {
	return c.byAge[max(0, slices.IndexFunc(c.byAge[:len(c.byAge)/2], func(entry *store.Entry) bool {
		event := entry.Object.(*corev1.Event)
		return event.Type == corev1.EventTypeNormal || event.InvolvedObject.Kind == "Pod"
	}))]
}
