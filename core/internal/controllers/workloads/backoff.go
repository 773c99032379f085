package workloads

import (
	"encoding/json"
	"maps"
	"time"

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

// streaks returns the streaks that are kept, without those that are twice as old as any back-off.
func streaks(r *loop.Run) map[string]streak {
	const lifetime = 30 * time.Minute
	all := map[string]streak{}
	_ = json.Unmarshal([]byte(r.View().Setting(streaksSetting)), &all) // There is no setting before the first failure.
	maps.DeleteFunc(all, func(_ string, kept streak) bool { return kept.Last < r.Now.Add(-lifetime).Unix() })
	return all
}

// keepStreak stores a streak, or forgets one of no failures.
func keepStreak(r *loop.Run, name string, latest streak) error {
	all := streaks(r)
	if all[name] == latest {
		return nil
	}
	if all[name] = latest; latest.Failures == 0 {
		delete(all, name)
	}
	text, err := json.Marshal(all)
	store.TxOf(r).SetSetting(streaksSetting, string(text))
	return err
}
