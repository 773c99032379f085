// Package controller is an ordinary client-go controller, which knows nothing of Kubepen. Its test shows the
// test kit:
//
//	go test ./examples/controller
package controller

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// Greetings is the resource that greetings.yaml defines.
var Greetings = schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "greetings"}

// Run keeps each Greeting's status.message in step with its spec.to, until the context ends.
func Run(ctx context.Context, greetings dynamic.ResourceInterface) {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]())
	enqueue := func(object any) { queue.Add(cache.MetaObjectToName(object.(metav1.Object)).String()) }
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return greetings.List(ctx, options)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				return greetings.Watch(ctx, options)
			},
		},
		ObjectType: &unstructured.Unstructured{},
		Handler:    cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, object any) { enqueue(object) }},
	})
	var informing sync.WaitGroup
	defer informing.Wait()
	informing.Go(func() {
		informer.RunWithContext(ctx)
		queue.ShutDown()
	})

	for {
		key, stopped := queue.Get()
		if stopped {
			return
		}
		object, exists, _ := store.GetByKey(key)
		if exists && reconcile(ctx, greetings, object.(*unstructured.Unstructured).DeepCopy()) != nil {
			queue.AddRateLimited(key)
		} else {
			queue.Forget(key)
		}
		queue.Done(key)
	}
}

func reconcile(ctx context.Context, greetings dynamic.ResourceInterface, greeting *unstructured.Unstructured) error {
	to, _, _ := unstructured.NestedString(greeting.Object, "spec", "to")
	message := "Hello, " + to
	if current, _, _ := unstructured.NestedString(greeting.Object, "status", "message"); current == message {
		return nil
	}
	greeting.Object["status"] = map[string]any{"message": message}
	_, err := greetings.UpdateStatus(ctx, greeting, metav1.UpdateOptions{})
	return err
}
