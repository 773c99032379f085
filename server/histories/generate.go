package main

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"strings"
)

const stepsInHistory = 12

// mishap is something that happens to one Pod.
type mishap string

const (
	exits        mishap = "exits"
	turnsUnready mishap = "turns unready"
	isRelabelled mishap = "is relabelled"
	isDeleted    mishap = "is deleted"
)

// step is a request about a workload or some Nodes, or a mishap.
type step struct {
	method string
	kind   kind
	name   string
	body   object

	mishap   mishap
	exitCode int
	// nth picks one of a workload's Pods or ReplicaSets.
	nth int
	// turns is how many the controllers get before the next step, or 0 for all that they need.
	turns int
}

func (s step) String() string {
	words := fmt.Sprintf("%s %s %s", s.method, s.kind.name, s.name)
	switch {
	case s.mishap == exits:
		words = fmt.Sprintf("Pod %d of %s exits with %d", s.nth, s.name, s.exitCode)
	case s.mishap != "":
		words = fmt.Sprintf("Pod %d of %s %s", s.nth, s.name, s.mishap)
	case s.kind == replicaSets:
		words = fmt.Sprintf("%s ReplicaSet %d of %s", s.method, s.nth, s.name)
	}
	if s.turns > 0 {
		words += fmt.Sprintf(", for %d turns", s.turns)
	}
	if s.body != nil {
		words += " " + encode(s.body)
	}
	return words
}

// workload is what the generator remembers of one.
type workload struct {
	kind kind
	name string
	// spec is the one that it was last created with.
	spec   object
	exists bool
	// replicas is a Deployment's latest size, or nil.
	replicas any
	// isMixed is whether a DaemonSet may have stopped halfway through its Nodes, which the real one takes in any order.
	isMixed bool
}

type generator struct {
	*rand.Rand
	seed int
}

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) oneIn(times int) bool { return g.IntN(times) == 0 }

// generate returns the steps of a seed. Most are about one workload, whose kind goes round with the seed, and the
// rest about a second one and the Nodes.
func generate(seed int) (steps []step) {
	g := generator{rand.New(rand.NewPCG(uint64(seed), 0)), seed}
	kinds := []kind{jobs, deployments, statefulSets, daemonSets}
	first, second := &workload{kind: kinds[uint(seed)%4], name: "first"}, &workload{kind: pick(g, kinds...), name: "second"}
	for isTainted := false; len(steps) < stepsInHistory; {
		w := first
		if len(steps) > 0 && g.oneIn(5) {
			w = second
		}
		var next step
		switch roll := g.IntN(20); {
		case !w.exists:
			next = g.creation(w)
		case (roll == 0 || roll < 5 && w.kind == daemonSets) && !first.isMixed && !second.isMixed:
			next = g.nodeChange()
		case roll < 13:
			next = step{method: http.MethodPatch, kind: w.kind, name: w.name, body: object{"spec": g.change(w)}}
		case roll < 18:
			next = g.mishap(w)
		default:
			next = g.deletion(w)
		}
		// A DaemonSet's update takes the Nodes in any order, and a taint would tell them apart.
		if isTainted && w.isMixed {
			steps, isTainted = append(steps, clearNodes), false
		} else if next.kind == nodes && strings.Contains(next.String(), "taints") {
			isTainted = strings.Contains(next.String(), "NoSchedule") || isTainted && next.name != clearNodes.name
		}
		// Among Pods that have not started, a Job gives up any one, and an index would show which.
		if spec, _ := next.body["spec"].(object); next.method == http.MethodPatch && spec["parallelism"] != nil && w.spec["completionMode"] != nil {
			steps[len(steps)-1].turns = 0
		}
		if len(steps) < stepsInHistory-1 && g.oneIn(4) {
			next.turns = 1 + g.IntN(2)
		}
		steps = append(steps, next)
	}
	return steps
}

func (g generator) creation(w *workload) step {
	// The same spec again adopts what its predecessor left.
	if w.isMixed = w.spec != nil && w.kind == daemonSets; w.spec == nil || g.oneIn(3) {
		w.spec = g.spec(w)
	}
	spec := maps.Clone(w.spec)
	// An adopted ReplicaSet that is scaled up and then down makes as many Pods as it has time for.
	if w.exists = true; w.kind == deployments {
		w.replicas = cmp.Or(w.replicas, spec["replicas"])
		spec["replicas"] = w.replicas
	}
	return step{method: http.MethodPost, kind: w.kind, name: w.name, body: object{"metadata": object{"name": w.name}, "spec": spec}}
}

func (g generator) deletion(w *workload) step {
	s := step{method: http.MethodDelete, kind: w.kind, name: w.name, body: object{"propagationPolicy": pick(g, "Background", "Foreground", "Orphan")}}
	if w.kind == deployments && g.oneIn(3) {
		s.kind, s.nth, s.body = replicaSets, g.IntN(3), nil
	} else {
		w.exists = false
	}
	return s
}

func (g generator) mishap(w *workload) step {
	s := step{kind: w.kind, name: w.name, nth: g.IntN(4), mishap: pick(g, exits, turnsUnready, isDeleted, isDeleted, isRelabelled)}
	if w.kind == jobs {
		s.mishap = pick(g, exits, exits, isDeleted)
	}
	switch {
	case s.mishap == exits:
		s.exitCode = pick(g, 0, 1, specialExit)
	case s.mishap == isDeleted && g.oneIn(3):
		s.body = object{"gracePeriodSeconds": 0}
	}
	return s
}

var clearNodes = step{
	method: http.MethodPatch, kind: nodes, name: strings.Join(nodeLetters, " "), body: object{"spec": object{"taints": nil, "unschedulable": false}},
}

// nodeChange cordons all Nodes or none, since it must not matter which one the scheduler gave a Pod.
func (g generator) nodeChange() step {
	s := step{method: http.MethodPatch, kind: nodes, name: pick(g, nodeLetters...)}
	switch g.IntN(5) {
	case 0:
		s.name, s.body = clearNodes.name, object{"spec": object{"unschedulable": !g.oneIn(3)}}
	case 1:
		s.body = object{"metadata": object{"labels": object{"edge": pick(g, "true", "false")}}}
	case 2:
		return clearNodes
	default:
		s.body = object{"spec": object{"taints": []object{{"key": maintenance, "effect": pick(g, "NoSchedule", "NoExecute")}}}}
	}
	return s
}
