package explain

import (
	"net/http"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// End returns the explanation of a request that is answered with this code. failure is the answer's error, if it is
// one, and fault is the action of the injected fault that the request has met, if any.
func (t *Trace) End(method string, code int, failure error, fault string) *Explanation {
	defer t.lock()()
	switch {
	case fault != "":
		t.add(Stage{Kind: Server, Name: "Injected fault", IsNotable: true, Message: "The request has met a fault with the action " + fault + "."}, nil, nil)
		if failure != nil && t.refusal() == nil && !t.isCut {
			t.stages[len(t.stages)-1].Outcome = Refused
		}
	case failure != nil && t.refusal() == nil:
		t.add(t.failedIn(code, failure), nil, failure)
	}
	explanation := &Explanation{
		Method: clip(method), Path: clip(t.request.Path), User: t.user, Code: code,
		Summary: t.summary(method), Stages: slices.Clone(t.stages), IsCut: t.isCut,
	}
	t.showsTarget(t.request)
	explanation.Needs = slices.Clone(t.needs)
	// What a write that has timed out still does is not told.
	t.isCut = true
	return explanation
}

// failedIn names the stage of an error that upstream's handler has answered by itself.
func (t *Trace) failedIn(code int, failure error) Stage {
	switch stage := t.unfinished(); {
	case apierrors.HasStatusCause(failure, metav1.CauseTypeFieldManagerConflict):
		return Stage{Kind: Owners, Name: "Field owners"}
	case code == http.StatusNotFound || code == http.StatusConflict || code == http.StatusGone || code == http.StatusInsufficientStorage:
		return Stage{Kind: Storage, Name: "Storage"}
	case stage != nil:
		return *stage
	case t.isSecret && code != http.StatusForbidden:
		return Stage{Kind: Decoding, Name: "Request"} // The limits on input quote the body.
	}
	return Stage{Kind: Server, Name: "Request"}
}

func (t *Trace) summary(method string) string {
	if refusal := t.refusal(); refusal != nil {
		return "Refused at: " + refusal.Name + "."
	}
	for _, stage := range slices.Backward(t.stages) {
		if stage.Kind == Storage {
			return stage.Message
		}
	}
	switch {
	case t.isCut:
		return "Allowed."
	case method == http.MethodGet || method == http.MethodHead:
		return "Allowed. A read changes nothing."
	case !t.request.IsResourceRequest:
		return "Allowed. What this route does is not explained."
	}
	return "Allowed, and nothing is stored."
}

// showsTarget adds what every explanation needs: a request's own object, and the RBAC rules that bear on it.
func (t *Trace) showsTarget(info *request.RequestInfo) {
	if info.IsResourceRequest {
		t.shows(schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}, info.Namespace, info.Name)
	} else {
		t.needs = append(t.needs, authorizer.AttributesRecord{Verb: "get", Path: clip(info.Path)})
	}
	t.shows(rbacv1.Resource("clusterroles"), "", "")
	t.shows(rbacv1.Resource("clusterrolebindings"), "", "")
	if info.Namespace != "" {
		t.shows(rbacv1.Resource("roles"), info.Namespace, "")
		t.shows(rbacv1.Resource("rolebindings"), info.Namespace, "")
	}
}
