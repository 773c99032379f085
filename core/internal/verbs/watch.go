package verbs

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/store"
)

// As the real server, a watch gets a bookmark each minute and one shortly before it times out.
const (
	bookmarkPeriod     = time.Minute
	lastBookmarkMargin = 2 * time.Second
)

// Watch streams the changes after a resourceVersion or, without one, the present objects and then their changes.
func (s *Storage) Watch(ctx context.Context, options *internalversion.ListOptions) (watch.Interface, error) {
	after, err := parseRevision(options.ResourceVersion)
	if err != nil {
		return nil, err
	}
	view := store.ViewOf(ctx)
	initial := ptr.Deref(options.SendInitialEvents, after == 0)
	if initial {
		if _, err := reachedRevision(view, options.ResourceVersion); err != nil {
			return failedWatch(err), nil
		}
	}
	if initial || after == 0 {
		after = view.Revision
	}
	selection := s.selection(ctx, options)
	subscription, err := store.Of(ctx).Subscribe(after, func(change store.Change) bool {
		return selection.covers(change.Latest()) || change.Revision > view.Revision && s.Outdated != nil && s.Outdated(change)
	})
	if errors.Is(err, store.ErrTooManySubscriptions) {
		return nil, apierrors.NewTooManyRequests(err.Error(), 1)
	} else if err != nil {
		return failedWatch(apierrors.NewResourceExpired(err.Error())), nil
	}
	ctx, stop := context.WithCancel(ctx)
	// The buffer lets the handler send several events in one flush. With 8, watched patches run at half the rate.
	w := &watcher{ctx: ctx, stop: stop, behind: subscription.Behind, selection: selection, events: make(chan watch.Event, 32), revision: after}
	go func() {
		if s.reader.WatchEnded != nil {
			defer s.reader.WatchEnded()
		}
		defer close(w.events)
		defer subscription.Close()
		if initial {
			w.sendInitial(view, options.SendInitialEvents != nil && options.AllowWatchBookmarks)
		}
		w.follow(subscription, options.AllowWatchBookmarks)
		w.reportCause()
	}()
	return w, nil
}

// failedWatch reports an error as the stream's only event, under the code 200, as the real server does.
func failedWatch(err error) watch.Interface {
	events := make(chan watch.Event, 1)
	events <- watch.Event{Type: watch.Error, Object: responsewriters.ErrorToAPIStatus(err)}
	close(events)
	return watch.NewProxyWatcher(events)
}

type watcher struct {
	ctx       context.Context
	stop      context.CancelFunc
	behind    <-chan struct{}
	selection selection
	events    chan watch.Event
	// revision is the latest that the client is known to have.
	revision int64
}

func (w *watcher) Stop()                          { w.stop() }
func (w *watcher) ResultChan() <-chan watch.Event { return w.events }

func (w *watcher) sendInitial(view store.View, markEnd bool) {
	candidates := view.List(w.selection.storage.StoredAs, w.selection.namespace)
	if key, isSingle := w.selection.single(); isSingle {
		candidates = slices.Values([]*store.Entry{view.Get(key)})
	}
	for entry := range candidates {
		if w.ctx.Err() != nil {
			return
		}
		if w.selection.matches(entry) {
			w.sendEntry(watch.Added, entry)
		}
	}
	if markEnd {
		bookmark := w.bookmark(view.Revision)
		if err := storage.AnnotateInitialEventsEndBookmark(bookmark); err != nil {
			w.fail(err)
		}
		w.send(watch.Bookmark, bookmark)
	}
}

func (w *watcher) follow(subscription *store.Subscription, bookmarks bool) {
	var bookmarkDue <-chan time.Time
	if bookmarks {
		bookmarkDue = w.nextBookmark()
	}
	for {
		isDue := false
		select {
		case <-w.ctx.Done():
			return
		case <-subscription.Ready:
		case <-bookmarkDue:
			isDue, bookmarkDue = true, w.nextBookmark()
		}
		changes, view, err := subscription.Take()
		for _, change := range changes {
			if w.ctx.Err() != nil || !w.selection.covers(change.Latest()) {
				return
			}
			w.sendChange(change)
		}
		if err != nil {
			return // A client that fell behind resumes from its last event, and gets the rest or a 410.
		}
		if isDue && view.Revision > w.revision {
			w.send(watch.Bookmark, w.bookmark(view.Revision))
		}
	}
}

func (w *watcher) nextBookmark() <-chan time.Time {
	wait := bookmarkPeriod
	if deadline, ok := w.ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)-lastBookmarkMargin)
	}
	if wait <= 0 {
		return nil
	}
	return time.After(wait)
}

func (w *watcher) bookmark(revision int64) runtime.Object {
	object := w.selection.storage.New().(store.Object)
	object.SetResourceVersion(formatRevision(revision))
	return object
}

// sendChange shows an object that enters or leaves the selection as added or deleted.
func (w *watcher) sendChange(change store.Change) {
	switch was, is := w.selection.matches(change.Before), w.selection.matches(change.After); {
	case was && is:
		w.sendEntry(watch.Modified, change.After)
	case is:
		w.sendEntry(watch.Added, change.After)
	case was:
		w.sendEntry(watch.Deleted, change.Before.At(change.Revision))
	}
}

func (w *watcher) sendEntry(eventType watch.EventType, entry *store.Entry) {
	object, err := w.selection.storage.present(entry)
	if err != nil {
		w.fail(err)
		return
	}
	w.send(eventType, object)
}

func (w *watcher) fail(err error) {
	w.send(watch.Error, responsewriters.ErrorToAPIStatus(err))
	w.stop()
}

// reportCause makes the last event of a Status with which the watch was cancelled, unless the client is too far behind.
func (w *watcher) reportCause() {
	if cause, isStatus := errors.AsType[*apierrors.StatusError](context.Cause(w.ctx)); isStatus {
		select {
		case w.events <- watch.Event{Type: watch.Error, Object: responsewriters.ErrorToAPIStatus(cause)}:
		default:
		}
	}
}

// send sends nothing once the watch has ended, so that a client never sees an event after one that was dropped.
func (w *watcher) send(eventType watch.EventType, object runtime.Object) {
	if w.ctx.Err() != nil {
		return
	}
	select {
	case w.events <- watch.Event{Type: eventType, Object: object}:
	case <-w.behind:
		w.stop()
	case <-w.ctx.Done():
	}
}
