package main

import (
	"cmp"
	"maps"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

const (
	// maintenance is the key of the taints that come and go.
	maintenance = "maintenance"
	// specialExit is the code that a Job's failure policy is about.
	specialExit = 42
	// longReady is a minReadySeconds that only backdating meets.
	longReady = 3600
)

func (g generator) image() string {
	return pick(g, "app:1", "app:1", "app:2", "app:2", "app:3", "app:3", neverReady, neverReady, justReady)
}

func containers(image string) []object { return []object{{"name": "main", "image": image}} }

// spec returns that of a new workload.
func (g generator) spec(w *workload) object {
	app := object{"app": w.name}
	pod := object{
		"containers": containers(pick(g, "app:1", "app:1", "app:1", g.image())), "automountServiceAccountToken": false,
		"nodeSelector": object{ownLabel: strconv.Itoa(g.seed)}, "tolerations": []object{{"key": maintenance, "operator": "Exists"}},
	}
	spec := object{"template": object{"metadata": object{"labels": app, "annotations": object{"kubepen/simulate": "manual"}}, "spec": pod}}
	if w.kind != jobs {
		maps.Copy(spec, object{"selector": object{"matchLabels": app}, "revisionHistoryLimit": pick(g, 0, 1, 10, 10), "minReadySeconds": pick(g, 0, 0, longReady)})
	}
	switch w.kind {
	case deployments:
		maps.Copy(spec, object{"replicas": 2 + g.IntN(5), "strategy": g.deploymentStrategy(), "progressDeadlineSeconds": 2 * longReady})
		g.place(pod, w, true)
	case statefulSets:
		g.fillStatefulSet(spec)
		g.place(pod, w, spec["podManagementPolicy"] == "OrderedReady")
	case daemonSets:
		if spec["updateStrategy"] = g.daemonStrategy(); g.oneIn(3) {
			pod["nodeSelector"].(object)["edge"] = "true"
		}
		if !g.oneIn(4) {
			delete(pod, "tolerations")
		}
	case jobs:
		pod["restartPolicy"], pod["containers"] = "Never", containers(pick(g, "job:runs", "job:runs", "job:runs", succeeds, fails))
		g.fillJob(spec)
		g.place(pod, w, spec["completionMode"] == nil)
	}
	return spec
}

// place gives the scheduler something to decide. Pods may crowd each other out only if it cannot be told which came first.
func (g generator) place(pod object, w *workload, mayCrowd bool) {
	switch roll := g.IntN(6); {
	case roll == 0 && mayCrowd:
		term := object{"topologyKey": corev1.LabelHostname, "labelSelector": object{"matchLabels": object{"app": w.name}}}
		pod["affinity"] = object{"podAntiAffinity": object{"requiredDuringSchedulingIgnoredDuringExecution": []object{term}}}
	case roll == 1:
		// An evicted Pod would start a Job's back-off.
		if pod["nodeSelector"].(object)["letter"] = pick(g, nodeLetters...); w.kind != jobs {
			delete(pod, "tolerations")
		}
	case roll == 2:
		preference := object{"matchExpressions": []object{{"key": "letter", "operator": "In", "values": []string{pick(g, nodeLetters...)}}}}
		pod["affinity"] = object{"nodeAffinity": object{"preferredDuringSchedulingIgnoredDuringExecution": []object{{"weight": 100, "preference": preference}}}}
	}
}

func rolling(limits object) object { return object{"type": "RollingUpdate", "rollingUpdate": limits} }

func only(strategy string) object { return object{"type": strategy, "rollingUpdate": nil} }

func limits(surge, unavailable any) object {
	return rolling(object{"maxSurge": surge, "maxUnavailable": unavailable})
}

func (g generator) deploymentStrategy() object {
	return pick(g, only("Recreate"), limits("25%", "25%"), limits(1, 0), limits(0, 1), limits(2, 1), limits("50%", "50%"), limits("100%", 0))
}

func (g generator) daemonStrategy() object {
	return pick(g, only("OnDelete"), limits(0, 1), limits(0, 1), limits(0, 2), limits(0, "50%"), limits(1, 0), limits("50%", 0))
}

func (g generator) statefulStrategy() object {
	if g.oneIn(6) {
		return only("OnDelete")
	}
	return rolling(object{"partition": pick(g, 0, 0, 0, 1, 2), "maxUnavailable": pick[any](g, 1, 1, 2, "50%")})
}

func (g generator) retention() object {
	return object{"whenDeleted": pick(g, "Retain", "Delete"), "whenScaled": pick(g, "Retain", "Delete")}
}

func (g generator) fillStatefulSet(spec object) {
	maps.Copy(spec, object{
		"replicas": 2 + g.IntN(2), "serviceName": "peers", "podManagementPolicy": pick(g, "OrderedReady", "Parallel"), "updateStrategy": g.statefulStrategy(),
	})
	if g.oneIn(2) {
		claim := object{"accessModes": []string{"ReadWriteMany"}, "storageClassName": "", "resources": object{"requests": object{"storage": "1Gi"}}}
		spec["volumeClaimTemplates"] = []object{{"metadata": object{"name": "data"}, "spec": claim}}
		spec["persistentVolumeClaimRetentionPolicy"] = g.retention()
	}
}

func (g generator) fillJob(spec object) {
	maps.Copy(spec, object{"parallelism": 1 + g.IntN(3), "completions": 2 + g.IntN(3), "backoffLimit": pick(g, 0, 1, 2, 3), "suspend": g.oneIn(6)})
	actions := []string{"FailJob", "Ignore", "Count"}
	switch g.IntN(6) {
	case 0:
		delete(spec, "completions")
	case 1:
		spec["completionMode"] = "Indexed"
	case 2:
		maps.Copy(spec, object{"completionMode": "Indexed", "backoffLimitPerIndex": g.IntN(2), "maxFailedIndexes": 1 + g.IntN(2), "backoffLimit": nil})
		actions = append(actions, "FailIndex")
	case 3:
		rule := pick(g, object{"succeededCount": 2}, object{"succeededIndexes": "0"}, object{"succeededIndexes": "0-1", "succeededCount": 1})
		spec["completionMode"], spec["successPolicy"] = "Indexed", object{"rules": []object{rule}}
	}
	switch g.IntN(3) {
	case 0:
		rule := object{"action": pick(g, actions...), "onExitCodes": object{"operator": "In", "values": []int{specialExit}}}
		spec["podFailurePolicy"] = object{"rules": []object{rule}}
	case 1:
		spec["podReplacementPolicy"] = "Failed"
	}
	if g.oneIn(4) {
		spec["ttlSecondsAfterFinished"] = 0
	}
}

// change returns a patch of a workload's spec.
func (g generator) change(w *workload) object {
	image := object{"template": object{"spec": object{"containers": containers(g.image())}}}
	readiness := object{"minReadySeconds": pick(g, 0, longReady)}
	switch w.kind {
	case deployments:
		scale := object{"replicas": g.IntN(8)}
		patch := pick(g, image, image, image, image, image, scale, scale, scale, readiness, object{"paused": g.oneIn(2)}, object{"strategy": g.deploymentStrategy()})
		w.replicas = cmp.Or(patch["replicas"], w.replicas)
		return patch
	case statefulSets:
		scale := object{"replicas": g.IntN(5)}
		return pick(g, image, image, image, image, scale, scale, scale, readiness, object{"updateStrategy": g.statefulStrategy()},
			object{"ordinals": object{"start": g.IntN(3)}}, object{"persistentVolumeClaimRetentionPolicy": g.retention()})
	case daemonSets:
		patch := pick(g, image, image, image, image, readiness, object{"updateStrategy": g.daemonStrategy()})
		w.isMixed = w.isMixed || patch["template"] != nil
		return patch
	default:
		suspension, parallelism := object{"suspend": g.oneIn(2)}, object{"parallelism": g.IntN(4)}
		return pick(g, suspension, suspension, suspension, parallelism, parallelism, parallelism, parallelism, object{"activeDeadlineSeconds": 1})
	}
}
