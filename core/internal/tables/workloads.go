package tables

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/kubernetes/pkg/apis/apps"
	"k8s.io/kubernetes/pkg/apis/autoscaling"
	"k8s.io/kubernetes/pkg/apis/batch"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/policy"
	"k8s.io/utils/ptr"
)

const wideOnly = 1

func (r *row) containers(template api.PodTemplateSpec, priority int32) {
	containers := template.Spec.Containers
	r.text("Containers", "The template's containers.", commas(each(containers, func(c api.Container) string { return c.Name }))).Priority = priority
	r.text("Images", "The images of the template's containers.", commas(each(containers, func(c api.Container) string { return c.Image }))).Priority = priority
}

// owner adds the columns that end the row of most kinds that own Pods.
func (r *row) owner(template api.PodTemplateSpec, selector string) {
	r.age()
	r.containers(template, wideOnly)
	r.wide("Selector", "The labels by which it finds its Pods.", selector)
}

func (r *row) replicas(desired, current, ready int32) {
	r.name()
	r.number("Desired", "How many Pods there should be.", desired)
	r.number("Current", "How many Pods there are.", current)
	r.number("Ready", "How many Pods are ready.", ready)
}

const readyOfDesired, upToDate, available = "Ready Pods out of those that there should be.", "How many Pods have the latest template.", "How many Pods have been ready for long enough."

func podTemplate(r *row, t *api.PodTemplate) {
	r.name()
	r.containers(t.Template, 0)
	r.text("Pod Labels", "The labels that its Pods get.", labels.FormatLabels(t.Template.Labels))
}

func replicationController(r *row, c *api.ReplicationController) {
	r.replicas(ptr.Deref(c.Spec.Replicas, 0), c.Status.Replicas, c.Status.ReadyReplicas)
	r.owner(ptr.Deref(c.Spec.Template, api.PodTemplateSpec{}), labels.FormatLabels(c.Spec.Selector))
}

func replicaSet(r *row, s *apps.ReplicaSet) {
	r.replicas(s.Spec.Replicas, s.Status.Replicas, s.Status.ReadyReplicas)
	r.owner(s.Spec.Template, metav1.FormatLabelSelector(s.Spec.Selector))
}

func daemonSet(r *row, s *apps.DaemonSet) {
	r.replicas(s.Status.DesiredNumberScheduled, s.Status.CurrentNumberScheduled, s.Status.NumberReady)
	r.number("Up-to-date", upToDate, s.Status.UpdatedNumberScheduled)
	r.number("Available", available, s.Status.NumberAvailable)
	r.text("Node Selector", "The labels of the nodes that it runs on.", labels.FormatLabels(s.Spec.Template.Spec.NodeSelector))
	r.owner(s.Spec.Template, metav1.FormatLabelSelector(s.Spec.Selector))
}

func deployment(r *row, d *apps.Deployment) {
	selector := "<invalid>"
	if parsed, err := metav1.LabelSelectorAsSelector(d.Spec.Selector); err == nil {
		selector = parsed.String()
	}
	r.name()
	r.text("Ready", readyOfDesired, fraction(d.Status.ReadyReplicas, d.Spec.Replicas))
	r.numberAsText("Up-to-date", upToDate, int64(d.Status.UpdatedReplicas))
	r.numberAsText("Available", available, int64(d.Status.AvailableReplicas))
	r.owner(d.Spec.Template, selector)
}

func statefulSet(r *row, s *apps.StatefulSet) {
	r.name()
	r.text("Ready", readyOfDesired, fraction(s.Status.ReadyReplicas, s.Spec.Replicas))
	r.age()
	r.containers(s.Spec.Template, wideOnly)
}

func controllerRevision(r *row, c *apps.ControllerRevision) {
	controller := none
	if owner := metav1.GetControllerOf(c); owner != nil {
		var version schema.GroupVersion
		version, r.err = schema.ParseGroupVersion(owner.APIVersion)
		controller = owner.Name
		if kind := version.WithKind(owner.Kind).GroupKind(); !kind.Empty() {
			controller = strings.ToLower(kind.String()) + "/" + owner.Name
		}
	}
	r.name()
	r.text("Controller", "The object whose past state this is.", controller)
	r.numberAsText("Revision", "Its place in that object's history.", c.Revision)
	r.age()
}

func scale(r *row, s *autoscaling.Scale) {
	r.name().Format = ""
	r.number("Desired", "How many replicas there should be.", s.Spec.Replicas)
	r.number("Available", "How many replicas there are.", s.Status.Replicas)
	r.age()
}

func job(r *row, j *batch.Job) {
	completions := fraction(j.Status.Succeeded, ptr.Deref(j.Spec.Completions, 1))
	if parallelism := ptr.Deref(j.Spec.Parallelism, 0); j.Spec.Completions == nil && parallelism > 1 {
		completions += fmt.Sprint(" of ", parallelism)
	}
	took := ""
	if start := j.Status.StartTime; start != nil {
		took = duration.HumanDuration(ptr.Deref(j.Status.CompletionTime, metav1.NewTime(r.now)).Sub(start.Time))
	}
	r.name()
	r.text("Status", "The condition that says most about the Job.", jobStatus(j))
	r.text("Completions", "Pods that have succeeded out of those that must.", completions)
	r.text("Duration", "How long it ran, or has run so far.", took)
	r.owner(j.Spec.Template, metav1.FormatLabelSelector(j.Spec.Selector))
}

func jobStatus(j *batch.Job) string {
	telling, otherwise := []batch.JobConditionType{batch.JobComplete, batch.JobFailed}, "Terminating"
	if j.DeletionTimestamp == nil {
		telling, otherwise = append(telling, batch.JobSuspended, batch.JobFailureTarget, batch.JobSuccessCriteriaMet), "Running"
	}
	for _, wanted := range telling {
		if condition, _ := find(j.Status.Conditions, func(c batch.JobCondition) bool { return c.Type == wanted }); condition.Status == api.ConditionTrue {
			return string(wanted)
		}
	}
	return otherwise
}

func cronJob(r *row, c *batch.CronJob) {
	last, suspended := none, unset
	if c.Status.LastScheduleTime != nil {
		last = r.since(c.Status.LastScheduleTime.Time)
	}
	if c.Spec.Suspend != nil {
		suspended = map[bool]string{true: "True", false: "False"}[*c.Spec.Suspend]
	}
	r.name()
	r.text("Schedule", "When it starts a Job, in cron form.", c.Spec.Schedule)
	r.text("Timezone", "The zone in which the schedule is read.", optional(c.Spec.TimeZone, none))
	r.text("Suspend", "Whether it is kept from starting Jobs.", suspended).Type = "boolean"
	r.count("Active", "How many of its Jobs are running.", len(c.Status.Active))
	r.text("Last Schedule", "How long ago it last started a Job.", last)
	r.owner(c.Spec.JobTemplate.Spec.Template, metav1.FormatLabelSelector(c.Spec.JobTemplate.Spec.Selector))
}

func disruptionBudget(r *row, b *policy.PodDisruptionBudget) {
	limit := func(value *intstr.IntOrString) string {
		if value == nil {
			return "N/A"
		}
		return value.String()
	}
	r.name()
	r.text("Min Available", "How many Pods must stay available.", limit(b.Spec.MinAvailable))
	r.text("Max Unavailable", "How many Pods may be unavailable.", limit(b.Spec.MaxUnavailable))
	r.number("Allowed Disruptions", "How many Pods may be evicted now.", b.Status.DisruptionsAllowed)
	r.age()
}
