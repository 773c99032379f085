package controller_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/kubepen/kubepen/core/kubepentest"
	"github.com/kubepen/kubepen/examples/controller"
)

type fixture struct {
	*kubepentest.Cluster
	namespace string
	greetings dynamic.ResourceInterface
}

// start gives a test its own cluster, with the controller running.
func start(t *testing.T) fixture {
	t.Parallel()
	cluster := kubepentest.Start(t, kubepentest.WithFiles("greetings.yaml"))
	namespace := cluster.Namespace(t)
	greetings := dynamic.NewForConfigOrDie(cluster.Config).Resource(controller.Greetings).Namespace(namespace)
	var running sync.WaitGroup
	running.Go(func() { controller.Run(t.Context(), greetings) })
	t.Cleanup(running.Wait)
	return fixture{cluster, namespace, greetings}
}

// greet writes a Greeting and waits for the controller's message.
func (f fixture) greet(t *testing.T, spec, want string) {
	t.Helper()
	f.Apply(t, "{apiVersion: example.com/v1, kind: Greeting, metadata: {name: a, namespace: "+f.namespace+"}, spec: "+spec+"}")
	var message string
	err := wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		greeting, err := f.greetings.Get(ctx, "a", metav1.GetOptions{})
		if err == nil {
			message, _, err = unstructured.NestedString(greeting.Object, "status", "message")
		}
		return message == want, err
	})
	if err != nil {
		t.Fatalf("the message is %q, not %q: %v", message, want, err)
	}
}

func TestGreetsTheWorldByDefault(t *testing.T) {
	start(t).greet(t, "{}", "Hello, world")
}

func TestRecoversFromConflicts(t *testing.T) {
	f := start(t)
	f.AddFault(t, kubepentest.Fault{Action: kubepentest.Conflict, Resource: "greetings/status", Count: 2})
	f.greet(t, "{to: moon}", "Hello, moon")

	var codes []int
	for _, request := range f.Requests(t) {
		if request.Resource == "greetings/status" {
			codes = append(codes, request.Code)
		}
	}
	if len(codes) < 3 || codes[0] != 409 || codes[1] != 409 {
		t.Errorf("want two conflicts and a further try, got %v", codes)
	}
}

func TestRecoversFromExpiredHistory(t *testing.T) {
	f := start(t)
	f.greet(t, "{to: moon}", "Hello, moon")
	f.AddFault(t, kubepentest.Fault{Action: kubepentest.Expire, Resource: "greetings"})
	f.greet(t, "{to: sun}", "Hello, sun")

	if !slices.ContainsFunc(f.Requests(t), func(r kubepentest.Request) bool { return r.Fault == kubepentest.Expire }) {
		t.Error("no watch met the 410")
	}
}
