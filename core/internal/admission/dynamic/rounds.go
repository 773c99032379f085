package dynamic

import (
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
)

// Rounds is what one plugin remembers between the two rounds of mutation. In the second, a webhook or policy
// runs only if it has asked to, and the object has changed since it ran.
type Rounds struct {
	request admission.Attributes
	// isDue has a key for each that has asked, which is true once the object has changed after it.
	isDue map[string]bool
	// left is the object as the plugin's first round left it.
	left runtime.Object
}

// BeginRound returns a plugin's Rounds for a request. End must follow.
func BeginRound(a admission.Attributes, plugin string) *Rounds {
	rounds, isSecond := a.GetReinvocationContext().Value(plugin).(*Rounds)
	if !isSecond {
		rounds = &Rounds{request: a, isDue: map[string]bool{}}
		a.GetReinvocationContext().SetValue(plugin, rounds)
	} else if len(rounds.isDue) > 0 && !equality.Semantic.DeepEqual(rounds.left, a.GetObject()) {
		rounds.Changed()
	}
	return rounds
}

// End notes the object, so that the next round can tell whether another plugin has changed it.
func (r *Rounds) End() {
	if object := r.request.GetObject(); object != nil && len(r.isDue) > 0 {
		r.left = object.DeepCopyObject()
	}
}

// ShouldRun reports whether the mutator with this key has a part in the present round.
func (r *Rounds) ShouldRun(key string) bool {
	return !r.request.GetReinvocationContext().IsReinvoke() || r.isDue[key]
}

// Changed notes a change to the object, which calls for a second round.
func (r *Rounds) Changed() {
	r.request.GetReinvocationContext().SetShouldReinvoke()
	for key := range r.isDue {
		r.isDue[key] = true
	}
}

// RunAgainIfNeeded notes that a mutator has run whose reinvocation policy is IfNeeded.
func (r *Rounds) RunAgainIfNeeded(key string) {
	r.isDue[key] = false
}
