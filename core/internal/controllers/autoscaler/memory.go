package autoscaler

import (
	"encoding/json"
	"maps"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

// No object shows what an autoscaler has recommended. Upstream holds that in memory. Here it is a setting of
// the store, which is taken back with a sync's writes and survives a restart.
const memorySetting = "autoscalers"

// standing is the end of a recommendation that still holds.
const standing = math.MaxInt64

// memory is one autoscaler's past. Its times are in Unix seconds.
type memory struct {
	UID types.UID `json:"uid"`
	// Selector is its target's.
	Selector string `json:"selector,omitempty"`
	// Recommended holds the time until which the metrics last called for each size.
	Recommended map[int32]int64 `json:"recommended"`
	Steps       []step          `json:"steps,omitempty"`
}

// step is a change of size.
type step struct {
	At    int64 `json:"at"`
	Added int32 `json:"added"`
}

// memories is by namespace and name.
type memories map[string]*memory

func idOf(namespace, name string) string { return namespace + "/" + name }

func recall(r *loop.Run) memories {
	all := memories{}
	_ = json.Unmarshal([]byte(r.View().Setting(memorySetting)), &all) // There is no setting before the first autoscaler.
	return all
}

// of returns a copy, which is empty if the memory was of an earlier autoscaler of that name.
func (all memories) of(scaler *autoscaler) *memory {
	known := all[idOf(scaler.Namespace, scaler.Name)]
	if known == nil || known.UID != scaler.UID {
		return &memory{UID: scaler.UID}
	}
	return &memory{known.UID, known.Selector, maps.Clone(known.Recommended), slices.Clone(known.Steps)}
}

// store keeps an autoscaler's memory, or forgets it for nil.
func (all memories) store(r *loop.Run, key store.Key, latest *memory) error {
	id := idOf(key.Namespace, key.Name)
	if all[id].selector() != latest.selector() {
		// The others may share Pods with it now, or no longer.
		loop.AddAll[*autoscaler](r.Queue, key.Namespace)
	}
	if all[id] = latest; latest == nil {
		delete(all, id)
	}
	text, err := json.Marshal(all)
	if string(text) != r.View().Setting(memorySetting) {
		store.TxOf(r).SetSetting(memorySetting, string(text))
	}
	return err
}

func (m *memory) selector() string {
	if m == nil {
		return ""
	}
	return m.Selector
}

// withdraw ends the standing recommendation.
func (m *memory) withdraw(now int64) {
	for size, until := range m.Recommended {
		m.Recommended[size] = min(until, now)
	}
}

// recommend replaces the standing recommendation, and forgets what no window or period can reach.
func (m *memory) recommend(size int32, now int64) {
	const longestWindow = 3600
	m.withdraw(now)
	m.Recommended[size] = standing
	maps.DeleteFunc(m.Recommended, func(_ int32, until int64) bool { return until <= now-longestWindow })
	m.Steps = slices.DeleteFunc(m.Steps, func(s step) bool { return s.At <= now-longestWindow })
}
