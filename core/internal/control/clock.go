package control

import (
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/store"
)

type clockState struct {
	Now    time.Time `json:"now"`
	Frozen bool      `json:"frozen"`
}

// Clock reads the cluster's clock or, in a transaction, moves it.
func Clock(w http.ResponseWriter, r *http.Request) {
	// Not the write's own time: if another move comes first, this one is run again and adds to it.
	clock := store.Of(r.Context()).Clock
	state := clockState{clock.Now(), clock.Frozen()}
	var err error
	switch r.Method {
	case http.MethodGet:
	case http.MethodPost:
		err = moveClock(r, &state)
	default:
		err = WrongMethod(r, http.MethodGet, http.MethodPost)
	}
	Answer(w, state, err)
}

func moveClock(r *http.Request, state *clockState) error {
	var move struct {
		Now     *time.Time      `json:"now"`
		Advance metav1.Duration `json:"advance"`
		Frozen  *bool           `json:"frozen"`
	}
	if err := Read(r, &move); err != nil {
		return err
	}
	if move.Advance.Duration < 0 {
		return apierrors.NewBadRequest(`"advance" cannot be negative: to go back, give the time as "now"`)
	}
	// A time.Duration, by which the clock is set off from the host's, spans 292 years.
	now := ptr.Deref(move.Now, state.Now).Add(move.Advance.Duration)
	if now.Year() < 1970 || now.Year() > 2200 {
		return apierrors.NewBadRequest("the clock must stay between the years 1970 and 2200")
	}
	*state = clockState{now.UTC(), ptr.Deref(move.Frozen, move.Now != nil || state.Frozen)}
	store.TxOf(r.Context()).SetClock(state.Now, state.Frozen)
	return nil
}
