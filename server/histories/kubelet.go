package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Pod's image tells the kubelet what to do with it. With any other, it runs and is ready.
const (
	neverReady = "app:unready"
	// justReady has not been ready for long enough to be available, if its workload has a minReadySeconds.
	justReady = "app:fresh"
	succeeds  = "job:succeeds"
	fails     = "job:fails"
)

// The kubelet dates what it reports this far back, so that no back-off is still running, and the real controllers
// need not be waited for.
const backdating = 2 * time.Hour

var nodeLetters = []string{"a", "b", "c"}

func nodeName(seed int, letter string) string { return fmt.Sprintf("history-%d-%s", seed, letter) }

func (p *player) register() error {
	room := object{"cpu": "64", "memory": "256Gi", "pods": "110"}
	// The real controller remembers a name from an earlier run, and takes its Node for lost unless the heartbeat is new.
	ready := object{"type": "Ready", "status": "True", "lastHeartbeatTime": metav1.NewTime(p.now())}
	for _, letter := range nodeLetters {
		labels, name := p.labels(), nodeName(p.seed, letter)
		maps.Copy(labels, object{corev1.LabelHostname: name, "letter": letter, "edge": fmt.Sprint(letter != "c")})
		_, err := p.write(http.MethodPost, nodes.path(""), object{
			"metadata": object{"name": name, "labels": labels},
			"status":   object{"capacity": room, "allocatable": room, "conditions": []object{ready}},
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// beat renews the Leases of all histories' Nodes, which a real cluster takes for lost after 50 s without.
func (c *cluster) beat(ctx context.Context) error {
	const leases = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/"
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(15 * time.Second):
		}
		var list metav1.PartialObjectMetadataList
		if _, err := c.send(http.MethodGet, nodes.path("")+"?labelSelector="+ownLabel, nil, &list); err != nil {
			return err
		}
		for _, node := range list.Items {
			owner := object{"apiVersion": "v1", "kind": "Node", "name": node.Name, "uid": node.UID}
			lease := object{"metadata": object{"name": node.Name, "ownerReferences": []object{owner}}, "spec": object{"renewTime": metav1.NowMicro()}}
			status, err := c.send(http.MethodPatch, leases+node.Name, lease, nil, http.StatusNotFound)
			if status == http.StatusNotFound {
				_, err = c.send(http.MethodPost, strings.TrimSuffix(leases, "/"), lease, nil)
			}
			if err != nil {
				return err
			}
		}
	}
}

// round is one turn of the kubelet, and reports whether it had anything to do.
func (p *player) round() (worked bool, err error) {
	tasks := p.provisioning()
	byApp := map[string][]*corev1.Pod{}
	for _, pod := range p.seen.pods {
		if pod.Spec.NodeName != "" {
			byApp[pod.Labels["app"]] = append(byApp[pod.Labels["app"]], pod)
		}
	}
	for _, app := range slices.Sorted(maps.Keys(byApp)) {
		tasks = append(tasks, p.tasksFor(byApp[app])...)
	}
	for _, task := range tasks {
		if err := task(); err != nil {
			return false, err
		}
	}
	return len(tasks) > 0, nil
}

// tasksFor returns a turn's work on the Pods of one workload. A real controller may see those writes one by one or
// all at once, so a turn starts the Pods of only one revision, and ends only one Pod of a Job.
func (p *player) tasksFor(pods []*corev1.Pod) (tasks []func() error) {
	var starting, ending *corev1.Pod
	for _, pod := range pods {
		switch image := pod.Spec.Containers[0].Image; {
		case pod.DeletionTimestamp != nil:
			if *pod.DeletionGracePeriodSeconds > 0 {
				tasks = append(tasks, func() error { return p.remove(pod) })
			}
		case pod.Status.Phase == corev1.PodPending:
			if starting = cmp.Or(starting, pod); image == starting.Spec.Containers[0].Image {
				tasks = append(tasks, func() error { return p.run(pod, image != neverReady) })
			}
		case pod.Status.Phase == corev1.PodRunning && (image == succeeds || image == fails):
			ending = cmp.Or(ending, pod)
		}
	}
	if len(tasks) > 0 || ending == nil {
		return tasks
	}
	code := map[string]int{succeeds: 0, fails: 1}[ending.Spec.Containers[0].Image]
	return []func() error{func() error { return p.end(ending, code) }}
}

// provisioning gives each new claim a volume.
func (p *player) provisioning() (tasks []func() error) {
	for _, claim := range p.seen.objects[claims] {
		if spec := claim.Object["spec"].(object); spec["volumeName"] == nil && claim.GetDeletionTimestamp() == nil {
			tasks = append(tasks, func() error {
				_, err := p.write(http.MethodPost, volumes.path(""), object{
					"metadata": object{"name": claim.GetUID(), "labels": p.labels()},
					"spec": object{
						"capacity": object{"storage": "1Gi"}, "accessModes": spec["accessModes"], "hostPath": object{"path": "/data"},
						"claimRef": object{"namespace": p.namespace, "name": claim.GetName(), "uid": claim.GetUID()},
					},
				})
				return err
			})
		}
	}
	return tasks
}

func (p *player) podPath(pod *corev1.Pod) string { return pods.path(p.namespace) + "/" + pod.Name }

// longAgo is a second later each time, so that which of two Pods is the younger does not depend on the cluster's speed.
func (p *player) longAgo() metav1.Time {
	p.kubeletTime = p.kubeletTime.Add(time.Second)
	return metav1.NewTime(p.kubeletTime)
}

// report writes a Pod's status. The uid keeps it from a successor of the same name.
func (p *player) report(pod *corev1.Pod, phase corev1.PodPhase, ready bool, state object) error {
	container, since := pod.Spec.Containers[0], p.longAgo()
	readiness := corev1.ConditionFalse
	if ready {
		if readiness = corev1.ConditionTrue; container.Image == justReady {
			since = metav1.NewTime(p.now())
		}
	}
	_, err := p.write(http.MethodPatch, p.podPath(pod)+"/status", object{"metadata": object{"uid": pod.UID}, "status": object{
		"phase": phase, "startTime": since, "conditions": []object{{"type": "Ready", "status": readiness, "lastTransitionTime": since}},
		"containerStatuses": []object{{"name": container.Name, "image": container.Image, "ready": ready, "state": state}},
	}}, http.StatusNotFound)
	return err
}

func (p *player) run(pod *corev1.Pod, ready bool) error {
	return p.report(pod, corev1.PodRunning, ready, object{"running": object{"startedAt": p.longAgo()}})
}

func (p *player) end(pod *corev1.Pod, exitCode int) error {
	phase := corev1.PodFailed
	if exitCode == 0 {
		phase = corev1.PodSucceeded
	}
	return p.report(pod, phase, false, object{"terminated": object{"exitCode": exitCode, "finishedAt": p.longAgo()}})
}

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func (p *player) remove(pod *corev1.Pod) error {
	if !hasEnded(pod) {
		const terminated = 143
		if err := p.end(pod, terminated); err != nil {
			return err
		}
	}
	now := object{"gracePeriodSeconds": 0, "preconditions": object{"uid": pod.UID}}
	_, err := p.write(http.MethodDelete, p.podPath(pod), now, http.StatusNotFound, http.StatusConflict)
	return err
}

// befall lets a step's mishap happen to one of its workload's running Pods.
func (p *player) befall(s step) (status int, err error) {
	running := slices.DeleteFunc(slices.Clone(p.seen.pods), func(pod *corev1.Pod) bool {
		return pod.Labels["app"] != s.name || pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil
	})
	if len(running) == 0 {
		return 0, nil
	}
	pod := running[s.nth%len(running)]
	switch s.mishap {
	case exits:
		return http.StatusOK, p.end(pod, s.exitCode)
	case turnsUnready:
		return http.StatusOK, p.run(pod, false)
	case isRelabelled:
		return p.write(http.MethodPatch, p.podPath(pod), object{"metadata": object{"labels": object{"app": "stray"}}})
	}
	// A Job counts the back-off for a deleted Pod from when it stopped being ready.
	if s.kind == jobs {
		err = p.run(pod, false)
	}
	status, failure := p.write(http.MethodDelete, p.podPath(pod), s.body)
	return status, errors.Join(err, failure)
}
