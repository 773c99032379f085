package store_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubepen/kubepen/core/internal/store"
)

var configMaps = schema.GroupResource{Resource: "configmaps"}

// journal refuses a commit that would take it past its room, if it has any.
type journal struct {
	records map[string][]byte
	room    int
}

func (j *journal) Load(context.Context) (map[string][]byte, error) { return maps.Clone(j.records), nil }

func (j *journal) Commit(_ context.Context, records map[string][]byte) error {
	next := &journal{records: map[string][]byte{}}
	maps.Copy(next.records, j.records)
	maps.Copy(next.records, records)
	maps.DeleteFunc(next.records, func(_ string, record []byte) bool { return record == nil })
	if j.room > 0 && len(next.text()) > j.room {
		return errors.New("no room")
	}
	j.records = next.records
	return nil
}

func (j *journal) text() (all string) {
	for key, record := range j.records {
		all += key + string(record)
	}
	return all
}

type cluster struct {
	t *testing.T
	*store.Store
}

func open(t *testing.T, config store.Config) cluster {
	t.Helper()
	opened, err := store.Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return cluster{t, opened}
}

func (c cluster) write(write func(ctx context.Context) error) {
	c.t.Helper()
	if err := c.Write(c.Bind(c.t.Context()), write); err != nil {
		c.t.Error(err)
	}
}

func (c cluster) set(name, value string) {
	c.t.Helper()
	c.write(func(ctx context.Context) error { return put(ctx, name, value) })
}

func keyOf(name string) store.Key { return store.Key{Resource: configMaps, Namespace: "a", Name: name} }

func put(ctx context.Context, name, value string) error {
	_, err := store.TxOf(ctx).Put(keyOf(name), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: name}, Data: map[string]string{"v": value}})
	return err
}

func valueIn(view store.View, name string) string {
	if object := store.Get[*corev1.ConfigMap](view, configMaps, "a", name); object != nil {
		return object.Data["v"]
	}
	return ""
}

func contentOf(view store.View) (content []string) {
	for object := range store.List[*corev1.ConfigMap](view, configMaps, "") {
		content = append(content, object.Name+"="+object.Data["v"])
	}
	return content
}

func input(text string) [sha256.Size]byte { return sha256.Sum256([]byte(text)) }

func TestEveryRevisionIsWhatAMapWouldHold(t *testing.T) {
	kept := &journal{}
	c, random := open(t, store.Config{Journal: kept}), rand.New(rand.NewPCG(1, 2))
	model, past := map[string]string{}, map[int64][]string{}
	for step := range 500 {
		name := fmt.Sprintf("%02d", random.IntN(40))
		if random.IntN(3) == 0 {
			delete(model, name)
			c.write(func(ctx context.Context) error { store.TxOf(ctx).Delete(keyOf(name)); return nil })
		} else {
			model[name] = fmt.Sprint(step)
			c.set(name, model[name])
		}
		var content []string
		for _, name := range slices.Sorted(maps.Keys(model)) {
			content = append(content, name+"="+model[name])
		}
		past[c.View().Revision] = content
	}
	for revision, want := range past {
		view, err := c.ViewAt(revision)
		if got := contentOf(view); err != nil || !slices.Equal(got, want) || view.Count("", "") != len(want) {
			t.Fatalf("at revision %d: want %v, got %v and %v", revision, want, got, err)
		}
	}
	if got, want := contentOf(open(t, store.Config{Journal: kept}).View()), contentOf(c.View()); !slices.Equal(got, want) {
		t.Errorf("reopened: want %v, got %v", want, got)
	}
}

func TestAWriteThatIsRunAgainKeepsItsTimeIdsAndAnswers(t *testing.T) {
	for _, seed := range []*uint64{nil, new(uint64(1))} {
		synctest.Test(t, func(t *testing.T) {
			c := open(t, store.Config{Seed: seed})
			var runs []string
			calls := 0
			c.write(func(ctx context.Context) error {
				// The change takes the turn, which the call's own write needs.
				if err := put(ctx, "first", "1"); err != nil {
					return err
				}
				uid := store.TxOf(ctx).NewUID()
				answer, err := store.Call(ctx, input(string(uid)), func(context.Context) (int, error) {
					time.Sleep(time.Second)
					c.set("inner", "1")
					calls++
					return calls, nil
				})
				runs = append(runs, fmt.Sprint(uid, store.Now(ctx), answer))
				return errors.Join(err, put(ctx, "last", valueIn(store.ViewOf(ctx), "inner")))
			})
			if len(runs) != 2 || runs[0] != runs[1] || calls != 1 {
				t.Errorf("want two equal runs and one call, got %q and %d", runs, calls)
			}
			if got := contentOf(c.View()); !slices.Equal(got, []string{"first=1", "inner=1", "last=1"}) || c.View().Revision != 3 {
				t.Errorf("got %v at revision %d", got, c.View().Revision)
			}
		})
	}
}

func TestARefusalThatACallHasOutdatedIsNotTheAnswer(t *testing.T) {
	c := open(t, store.Config{})
	c.write(func(ctx context.Context) error {
		_, _ = store.Call(ctx, input(""), func(context.Context) (any, error) { c.set("needed", "1"); return nil, nil })
		if valueIn(store.ViewOf(ctx), "needed") == "" {
			return errors.New("what the call made is missing")
		}
		return nil
	})
}

func TestAWriteWhoseInputNeverRestsIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := open(t, store.Config{})
		err := c.Write(c.Bind(t.Context()), func(ctx context.Context) error {
			value := valueIn(store.ViewOf(ctx), "count")
			_, _ = store.Call(ctx, input(value), func(context.Context) (any, error) {
				time.Sleep(time.Second)
				c.set("count", value+"x")
				return nil, nil
			})
			return put(ctx, "never", "1")
		})
		if !errors.Is(err, store.ErrTimedOut) || valueIn(c.View(), "never") != "" {
			t.Errorf("got %v and %v", err, contentOf(c.View()))
		}
	})
}

func TestWaitingEndsWithTheRequestAndStoresNothing(t *testing.T) {
	for name, wait := range map[string]func(cluster, context.Context){
		"for the turn": func(c cluster, _ context.Context) {
			go c.write(func(ctx context.Context) error { defer time.Sleep(time.Hour); return put(ctx, "slow", "1") })
			synctest.Wait()
		},
		"for a call": func(_ cluster, ctx context.Context) {
			_, _ = store.Call(ctx, input(""), func(ctx context.Context) (any, error) { <-ctx.Done(); return nil, ctx.Err() })
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, start := open(t, store.Config{}), time.Now()
				ctx, cancel := context.WithCancel(c.Bind(t.Context()))
				time.AfterFunc(time.Second, cancel)
				err := c.Write(ctx, func(ctx context.Context) error {
					wait(c, ctx)
					_ = put(ctx, "late", "1") // The write must fail even so.
					return nil
				})
				if !errors.Is(err, store.ErrTimedOut) || time.Since(start) != time.Second {
					t.Errorf("got %v after %v", err, time.Since(start))
				}
				time.Sleep(2 * time.Hour)
				if c.set("next", "1"); valueIn(c.View(), "late") != "" {
					t.Errorf("got %v", contentOf(c.View()))
				}
			})
		})
	}
}

func TestWhatOutlivesItsWriteCanDoNothing(t *testing.T) {
	c := open(t, store.Config{})
	var left context.Context
	err := c.Write(c.Bind(t.Context()), func(ctx context.Context) error {
		left = ctx
		store.TxOf(ctx).Abandon(store.ErrTimedOut)
		return nil
	})
	_, callErr := store.Call(left, input(""), func(context.Context) (any, error) { t.Error("it called out"); return nil, nil })
	for _, err := range []error{err, callErr, put(left, "late", "1")} {
		if !errors.Is(err, store.ErrTimedOut) {
			t.Errorf("want a timeout, got %v", err)
		}
	}
	c.set("next", "1")
}

func TestAnErrandLeavesASlowCallRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, answered, calls := open(t, store.Config{}), make(chan struct{}), 0
		errand := c.NewErrand(time.Second, func() { close(answered) })
		write := func(ctx context.Context) error {
			answer, _ := store.Call(ctx, input(""), func(context.Context) (string, error) { calls++; time.Sleep(time.Minute); return "slow", nil })
			return put(ctx, "a", answer)
		}
		if err := errand.Try(c.Bind(t.Context()), write); !errors.Is(err, store.ErrUnanswered) || !errand.IsWaiting() || c.View().Revision != 0 {
			t.Fatalf("got %v at revision %d", err, c.View().Revision)
		}
		<-answered
		if err := errand.Try(c.Bind(t.Context()), write); err != nil || calls != 1 || valueIn(c.View(), "a") != "slow" {
			t.Errorf("got %v and %v after %d calls", err, contentOf(c.View()), calls)
		}
	})
}

// answer runs a write as a request that may be sent again, and returns what it is told.
func (c cluster) answer(request store.Request, answer string, write func(context.Context) error) (told []byte) {
	c.t.Helper()
	c.write(func(ctx context.Context) error {
		if told = store.TxOf(ctx).Receipt(request); told != nil {
			return nil
		}
		told = []byte(answer)
		defer store.TxOf(ctx).KeepReceipt(told)
		return write(ctx)
	})
	return told
}

func TestAReceiptIsForItsRequestAloneAndExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kept, writes := &journal{}, 0
		c, request := open(t, store.Config{Journal: kept}), store.Request{ID: "the-id", Digest: input("a")}
		want := func(c cluster, request store.Request, answer, told string) {
			t.Helper()
			writes++
			if got := c.answer(request, answer, func(ctx context.Context) error { return put(ctx, "a", fmt.Sprint(writes)) }); !bytes.Equal(got, []byte(told)) {
				t.Errorf("want %q, got %q", told, got)
			}
		}
		want(c, request, "the first answer", "the first answer")
		want(open(t, store.Config{Journal: kept}), request, "again", "the first answer")
		want(c, store.Request{ID: "the-id", Digest: input("b")}, "its own", "its own")
		if text := kept.text(); strings.Contains(text, "the first answer") || strings.Contains(text, "the-id") || strings.Count(text, "answer/") != 2 {
			t.Errorf("the journal holds %q", text)
		}

		time.Sleep(11 * time.Minute)
		reopened := &journal{records: kept.records}
		open(t, store.Config{Journal: reopened})
		c.set("b", "1")
		if text := kept.text() + reopened.text(); strings.Contains(text, "answer/") {
			t.Errorf("an expired receipt is still in %q", text)
		}
		want(c, request, "anew", "anew")
		c.write(func(ctx context.Context) error { store.TxOf(ctx).ForgetReceipts(); return nil })
		if strings.Contains(kept.text(), "answer/") {
			t.Errorf("a forgotten receipt is still in %q", kept.text())
		}
	})
}

func TestTwoSendingsAtOnceAreAppliedOnce(t *testing.T) {
	c, request := open(t, store.Config{}), store.Request{ID: "id", Digest: input("a")}
	told := c.answer(request, "the slower", func(ctx context.Context) error {
		c.answer(request, "the faster", func(ctx context.Context) error { return put(ctx, "faster", "1") })
		return put(ctx, "slower", "1")
	})
	if got := contentOf(c.View()); string(told) != "the faster" || !slices.Equal(got, []string{"faster=1"}) {
		t.Errorf("got %q and %v", told, got)
	}
}

func TestAFullJournalTakesADelete(t *testing.T) {
	kept := &journal{}
	c := open(t, store.Config{Journal: kept})
	c.set("a", "1")
	// A history would make room by giving way.
	c.write(func(ctx context.Context) error { store.TxOf(ctx).ForgetHistory(); return nil })
	kept.room = len(kept.text())
	if err := c.Write(c.Bind(t.Context()), func(ctx context.Context) error { return put(ctx, "b", "1") }); err == nil {
		t.Fatal("a full journal took more")
	}
	c.answer(store.Request{ID: "id"}, strings.Repeat("long", 1000), func(ctx context.Context) error { store.TxOf(ctx).Delete(keyOf("a")); return nil })
	if got := contentOf(open(t, store.Config{Journal: kept}).View()); got != nil {
		t.Errorf("got %v", got)
	}
}

func TestTheClockIsKeptWithTheCluster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kept, noon := &journal{}, time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
		c := open(t, store.Config{Journal: kept})
		c.set("a", "1")
		for frozen, want := range map[bool]time.Time{true: noon, false: noon.Add(time.Hour)} {
			c.write(func(ctx context.Context) error { store.TxOf(ctx).SetClock(noon, frozen); return nil })
			time.Sleep(time.Hour)
			for _, clock := range []*store.Clock{c.Clock, c.Fork().Clock, open(t, store.Config{Journal: kept}).Clock} {
				if !clock.Now().Equal(want) || clock.Frozen() != frozen {
					t.Errorf("frozen %v: want %v, got %v", frozen, want, clock.Now())
				}
			}
		}
	})
}

func TestOnlyWatchesCountTowardTheirLimit(t *testing.T) {
	c, all := open(t, store.Config{}), func(store.Change) bool { return true }
	c.Follow()
	var last *store.Subscription
	for range store.SubscriptionLimit {
		var err error
		if last, err = c.Subscribe(0, all); err != nil {
			t.Fatal(err)
		}
	}
	_, follower := c.Follow()
	if _, err := c.Subscribe(0, all); !errors.Is(err, store.ErrTooManySubscriptions) {
		t.Errorf("past the limit, got %v", err)
	}
	last.Close()
	if _, err := c.Subscribe(0, all); err != nil {
		t.Error(err)
	}
	c.set("a", "1")
	if changes, _, err := follower.Take(); len(changes) != 1 || err != nil {
		t.Errorf("got %v and %v", changes, err)
	}
}
