package workloads

import (
	"encoding/json"
	"maps"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

// A back-off outlasts the Pods that caused it, so no object shows it. Upstream holds it in memory. Here it is a
// setting of the store, which is taken back with a sync's writes and survives a restart.
const streaksSetting = "back-off"

// streak is failures in a row.
type streak struct {
	Failures int `json:"failures"`
	// Last is in Unix seconds.
	Last int64 `json:"last"`
}

// end returns when the wait is over. It doubles with each failure.
func (s streak) end(first, longest time.Duration) time.Time {
	if s.Failures == 0 {
		return time.Time{}
	}
	const mostDoublings = 16
	return time.Unix(s.Last, 0).Add(min(first<<min(s.Failures-1, mostDoublings), longest))
}

// isOld reports whether a streak is twice as old as any back-off. Only a Job remembers such a one.
func (s streak) isOld(now time.Time) bool { return s.Last < now.Add(-30*time.Minute).Unix() }

func streaks(r *loop.Run) map[string]streak {
	all := map[string]streak{}
	_ = json.Unmarshal([]byte(r.View().Setting(streaksSetting)), &all) // There is no setting before the first failure.
	return all
}

// keepStreak stores a streak. One of no failures is kept if it ends another, whose Pods may still be there.
func keepStreak(r *loop.Run, name string, latest streak) error {
	all := streaks(r)
	if all[name] == latest {
		return nil
	}
	all[name] = latest
	return storeStreaks(r, all)
}

func forgetStreak(r *loop.Run, name string) error {
	all := streaks(r)
	if _, isKnown := all[name]; !isKnown {
		return nil
	}
	delete(all, name)
	return storeStreaks(r, all)
}

// storeStreaks drops the old ones, but for those of unfinished Jobs, which have the Job's uid for a name.
func storeStreaks(r *loop.Run, all map[string]streak) error {
	kept := maps.Clone(all)
	if maps.DeleteFunc(kept, func(_ string, s streak) bool { return s.isOld(r.Now.Time) }); len(kept) < len(all) {
		for job := range loop.List[*batchv1.Job](r, "") {
			if s, isKnown := all[string(job.UID)]; isKnown && ending(job) == nil {
				kept[string(job.UID)] = s
			}
		}
	}
	text, err := json.Marshal(kept)
	store.TxOf(r).SetSetting(streaksSetting, string(text))
	return err
}
