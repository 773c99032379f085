// Package faults owns the failures that a test can order, and the control route that orders them. It is a
// wrapper around the API, which knows nothing of it.
package faults

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubepen/kubepen/core/internal/requestlog"
)

const (
	actionStatus     = "status"
	actionThrottle   = "throttle"
	actionConflict   = "conflict"
	actionDelay      = "delay"
	actionLoseAnswer = "loseAnswer"
	actionDropWatch  = "dropWatch"
	actionExpire     = "expire"

	unlimited = -1
)

var (
	writes   = []string{"create", "update", "patch", "delete", "deletecollection"}
	allVerbs = append([]string{"get", "list", "watch"}, writes...)

	// verbsOf gives the verbs to which each action can apply.
	verbsOf = map[string][]string{
		actionStatus:     allVerbs,
		actionThrottle:   allVerbs,
		actionDelay:      allVerbs,
		actionConflict:   writes,
		actionLoseAnswer: writes,
		actionDropWatch:  {"watch"},
		actionExpire:     {"watch", "list"},
	}

	resourcePattern = regexp.MustCompile(`^([a-z0-9-]+)(?:\.([a-z0-9.-]+))?(/[a-z0-9-]+)?$`)
)

// A fault is an action and the requests that it takes. docs/faults.md describes the fields.
type fault struct {
	Action    string `json:"action"`
	Verb      string `json:"verb,omitempty"`
	Resource  string `json:"resource,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	UserAgent string `json:"userAgent,omitempty"`
	Count     int    `json:"count"`

	Code              int                 `json:"code,omitempty"`
	Reason            metav1.StatusReason `json:"reason,omitempty"`
	Message           string              `json:"message,omitempty"`
	RetryAfterSeconds int                 `json:"retryAfterSeconds,omitempty"`
	Delay             string              `json:"delay,omitempty"`

	verbs           []string
	group, resource string
	delay           time.Duration
}

// prepare fills in the defaults and refuses a fault that could never do what it says.
func (f *fault) prepare() field.ErrorList {
	var errs field.ErrorList
	invalid := func(name string, value any, detail string) {
		errs = append(errs, field.Invalid(field.NewPath(name), value, detail))
	}
	f.verbs = verbsOf[f.Action]
	switch {
	case f.verbs == nil:
		errs = append(errs, field.NotSupported(field.NewPath("action"), f.Action, slices.Sorted(maps.Keys(verbsOf))))
	case slices.Contains(f.verbs, f.Verb):
		f.verbs = []string{f.Verb}
	case f.Verb != "":
		errs = append(errs, field.NotSupported(field.NewPath("verb"), f.Verb, f.verbs))
	case f.Action == actionConflict:
		f.verbs = []string{"update", "patch"}
	}
	if parts := resourcePattern.FindStringSubmatch(f.Resource); parts != nil {
		f.group, f.resource = parts[2], parts[1]+parts[3]
	} else if f.Resource != "" {
		invalid("resource", f.Resource, "must be a plural in lower case, such as pods, deployments.apps or deployments/status")
	}
	if f.Count = cmp.Or(f.Count, 1); f.Count < unlimited {
		invalid("count", f.Count, "must be positive, or -1 for no limit")
	}
	if f.Action == actionStatus || f.Action == actionLoseAnswer && f.Code != 0 {
		if f.Code < 400 || f.Code > 599 {
			invalid("code", f.Code, "must be from 400 to 599")
		}
	} else if f.Code != 0 {
		invalid("code", f.Code, "is only for the actions status and loseAnswer")
	}
	if f.Action == actionThrottle {
		f.RetryAfterSeconds = cmp.Or(f.RetryAfterSeconds, 1)
	}
	if f.RetryAfterSeconds < 0 {
		invalid("retryAfterSeconds", f.RetryAfterSeconds, "must not be negative")
	}
	if f.Delay != "" || f.Action == actionDelay {
		if f.delay, _ = time.ParseDuration(f.Delay); f.delay <= 0 {
			invalid("delay", f.Delay, "must be a positive duration, such as 500ms or 2s")
		}
	}
	return errs
}

func (f *fault) matches(subject requestlog.Subject, r *http.Request) bool {
	is := func(wanted, actual string) bool { return wanted == "" || wanted == actual }
	return slices.Contains(f.verbs, subject.Verb) && is(f.resource, subject.Resource) && is(f.group, subject.APIGroup) &&
		is(f.Namespace, subject.Namespace) && is(f.Name, subject.Name) && strings.HasPrefix(r.UserAgent(), f.UserAgent)
}

// needsHistory reports whether a real server could answer this watch or list with 410.
func needsHistory(subject requestlog.Subject, r *http.Request) bool {
	query := r.URL.Query()
	if subject.Verb == "list" {
		return query.Get("continue") != "" || query.Get("resourceVersionMatch") == string(metav1.ResourceVersionMatchExact)
	}
	version := query.Get("resourceVersion")
	return version != "" && version != "0" && query.Get("sendInitialEvents") != "true"
}

// status is the fault's answer, in the words of the real server unless the fault brings its own.
func (f *fault) status(subject requestlog.Subject, r *http.Request) *apierrors.StatusError {
	resource, _, _ := strings.Cut(subject.Resource, "/")
	qualified := schema.GroupResource{Group: subject.APIGroup, Resource: resource}
	var err *apierrors.StatusError
	switch {
	case f.Action == actionThrottle:
		err = apierrors.NewTooManyRequests("Too many requests, please try again later.", f.RetryAfterSeconds)
	case f.Action == actionExpire:
		err = apierrors.NewResourceExpired("The resourceVersion for the provided " + subject.Verb + " is too old.")
	case f.Action == actionConflict && subject.Verb == "create":
		err = apierrors.NewAlreadyExists(qualified, subject.Name)
	case f.Action == actionConflict:
		err = apierrors.NewConflict(qualified, subject.Name,
			errors.New("the object has been modified; please apply your changes to the latest version and try again"))
	default:
		err = apierrors.NewGenericServerResponse(f.Code, r.Method, qualified, subject.Name, "injected fault", f.RetryAfterSeconds, false)
	}
	status := &err.ErrStatus
	status.Reason, status.Message = cmp.Or(f.Reason, status.Reason), cmp.Or(f.Message, status.Message)
	return err
}
