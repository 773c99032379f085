package samples

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/warning"

	"github.com/kubepen/kubepen/core/internal/crd"
	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/store"
)

// A schema's CEL rules cannot be solved, only tried. These are how many dry runs a sample may take: first one
// that shows some optional fields, and then one with no more than it must have.
const showingTrials, bareTrials = 40, 160

// custom returns a definition's example, or else an object that is made from its schema.
func custom(ctx context.Context, served *resource.Resource) (map[string]any, error) {
	definition := store.Get[*crd.Definition](store.ViewOf(ctx), crd.Definitions.GroupResource(), "", served.GroupResource().String())
	if definition == nil || !apihelpers.HasServedCRDVersion(definition, served.Version) {
		return nil, apierrors.NewNotFound(crd.Definitions.GroupResource(), served.GroupResource().String())
	}
	declared := slices.IndexFunc(definition.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == served.Version })
	root, err := crd.Structure(&definition.Spec.Versions[declared])
	if err != nil {
		return nil, err
	}
	s := search{served, root}
	best := s.run(ctx, true, showingTrials)
	if _, hasExample := root.Example.Object.(map[string]any); len(best.faults) > 0 && !hasExample {
		best = s.run(ctx, false, bareTrials)
	}
	if len(best.faults) > 0 {
		fault := best.faults[0]
		warning.AddWarning(ctx, "", strings.Join(strings.Fields("this sample will be refused; give the schema a valid example. "+fault.Field+": "+fault.Message), " "))
	}
	return best.object, nil
}

// search looks for a valid object by changing one decision at a time, nearest first to a field that was refused.
type search struct {
	served *resource.Resource
	root   *structural.Structural
}

// trial is an object, and what the cluster has against it.
type trial struct {
	*maker
	object map[string]any
	faults []metav1.StatusCause
}

func (s search) run(ctx context.Context, showsOptional bool, trials int) trial {
	current := s.try(ctx, showsOptional, map[string]int{})
	seen := map[string]bool{current.complaint(): true}
	for moves := current.moves(); len(moves) > 0 && trials > 0 && ctx.Err() == nil; trials-- {
		choices := maps.Clone(current.choices)
		choices[moves[0].path], moves = moves[0].choice, moves[1:]
		// Mending one fault often uncovers another, so a new complaint counts as progress too.
		if next := s.try(ctx, showsOptional, choices); next.cost() <= current.cost() && !seen[next.complaint()] {
			current, moves, seen[next.complaint()] = next, next.moves(), true
		}
	}
	return current
}

func (s search) try(ctx context.Context, showsOptional bool, choices map[string]int) trial {
	t := trial{maker: &maker{choices: choices, showsOptional: showsOptional}}
	t.object = t.root(s.root)
	object := &unstructured.Unstructured{Object: t.object}
	object.SetGroupVersionKind(s.served.Kind)
	object.SetNamespace("")

	target := loopback.Target{Resource: s.served.GroupVersionResource}
	if s.served.Namespaced {
		target.Namespace = metav1.NamespaceDefault
	}
	// Any other failure, such as a name that is taken, is not the object's fault.
	var refusal *apierrors.StatusError
	if err := dryRun(ctx, target, t.object); apierrors.IsInvalid(err) && errors.As(err, &refusal) && refusal.ErrStatus.Details != nil {
		t.faults = refusal.ErrStatus.Details.Causes
		slices.SortFunc(t.faults, func(a, b metav1.StatusCause) int {
			return cmp.Or(cmp.Compare(b.Field, a.Field), cmp.Compare(a.Message, b.Message))
		})
	}
	return t
}

func dryRun(ctx context.Context, target loopback.Target, object map[string]any) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	answer, err := loopback.Server.Do(ctx, http.MethodPost, target.Path()+"?dryRun=All", http.Header{"Content-Type": {runtime.ContentTypeJSON}}, body)
	if err != nil {
		return err
	}
	return answer.Err()
}

// cost is much higher while the schema's other faults keep its rules from being checked.
func (t trial) cost() int {
	if slices.ContainsFunc(t.faults, func(c metav1.StatusCause) bool { return strings.Contains(c.Message, "rules were not checked") }) {
		return len(t.faults) + 1000
	}
	return len(t.faults)
}

// complaint leaves out the refused values: another value that breaks the same rule is no progress.
func (t trial) complaint() (all string) {
	for _, fault := range t.faults {
		all += fault.Field + fault.Message[strings.LastIndex(fault.Message, ": ")+1:] + "\n"
	}
	return all
}

type move struct {
	path             string
	choice, distance int
}

// moves returns each change of one decision, those first that are likeliest to mend the first fault.
func (t trial) moves() (moves []move) {
	// An object that was cut short cannot be mended, and is slow to try.
	if len(t.faults) == 0 || t.values >= valueLimit {
		return nil
	}
	fault := t.faults[0]
	field := strings.FieldsFunc(strings.TrimPrefix(fault.Field, "<nil>"), isSeparator)
	for _, decision := range t.decisions {
		path, shared := strings.FieldsFunc(decision.path, isSeparator), 0
		for shared < min(len(path), len(field)) && path[shared] == field[shared] {
			shared++
		}
		distance := 4*(len(field)-shared) + len(path) - shared
		if strings.Contains(fault.Message, path[len(path)-1]) {
			distance -= 2
		}
		for choice := range decision.options {
			if choice != t.choices[decision.path] {
				moves = append(moves, move{decision.path, choice, distance + choice/4})
			}
		}
	}
	slices.SortStableFunc(moves, func(a, b move) int { return cmp.Compare(a.distance, b.distance) })
	return moves
}

func isSeparator(r rune) bool { return strings.ContainsRune(".[]?#", r) }
