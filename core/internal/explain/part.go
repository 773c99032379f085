package explain

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apiserver/pkg/endpoints/request"
)

// This file lets a file of manifests, whose objects are applied by requests of their own, have one explanation.

// Expect makes the next request that the cluster sends to itself a part of this one, under a heading.
func (t *Trace) Expect(kind, name, place string) {
	defer t.lock()()
	t.warnings, t.expectsPart = nil, true
	t.keep(Stage{Kind: Manifest, Name: kind + " " + name, Message: "It is at " + place + ".", IsNotable: true})
}

// Enter is Of for a request that has reached its resource, and that may be an expected part. It reports whether it is.
func Enter(ctx context.Context) (_ *Trace, isPart bool) {
	t, _ := ctx.Value(contextKey{}).(*Trace)
	if t == nil {
		return nil, false
	}
	defer t.lock()()
	if isPart, t.expectsPart = t.expectsPart, false; isPart {
		info, _ := request.RequestInfoFrom(ctx)
		t.current.Store(info)
		t.isSecret, t.object = holdsSecrets(info), nil
		t.showsTarget(info)
	}
	return Of(ctx), isPart
}

// Leave ends a part, with its answer's code and error.
func (t *Trace) Leave(code int, failure error) {
	defer t.lock()()
	if failure != nil && t.refusal() == nil {
		t.add(t.failedIn(code, failure), nil, failure)
	}
	t.current.Store(t.request)
	t.isSecret, t.expectsPart, t.input = true, false, nil
}

// Applied ends the parts, which are stored all or none.
func (t *Trace) Applied(count int, isDryRun bool, err error) {
	if t == nil {
		return
	}
	defer t.lock()()
	t.warnings = nil
	message := fmt.Sprintf("All %d objects are stored together.", count)
	switch {
	case err != nil:
		t.forgetStorage()
		return
	case isDryRun:
		t.forgetStorage()
		message = "This is a dry run, so nothing is stored."
	case count == 1:
		return
	}
	t.keep(Stage{Kind: Storage, Name: "Storage", Message: message, IsNotable: true})
}

func (t *Trace) forgetStorage() {
	t.stages = slices.DeleteFunc(t.stages, func(s Stage) bool { return s.Outcome != Refused && (s.Kind == Storage || s.Kind == Owners) })
}
