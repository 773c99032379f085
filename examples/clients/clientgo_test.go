package clients

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// protobufOnly fails the test on an answer in any other encoding, which the client would quietly accept.
type protobufOnly struct {
	t    *testing.T
	next http.RoundTripper
}

func (p protobufOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := p.next.RoundTrip(request)
	if err == nil && !strings.HasPrefix(response.Header.Get("Content-Type"), runtime.ContentTypeProtobuf) {
		p.t.Errorf("%s %s was answered in %s", request.Method, request.URL, response.Header.Get("Content-Type"))
	}
	return response, err
}

func protobufClient(t *testing.T) *kubernetes.Clientset {
	own := rest.CopyConfig(config)
	own.ContentType, own.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf
	own.Wrap(func(next http.RoundTripper) http.RoundTripper { return protobufOnly{t, next} })
	return kubernetes.NewForConfigOrDie(own)
}

func secret(name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, StringData: map[string]string{"n": "1"}}
}

func TestTypedClientSpeaksProtobuf(t *testing.T) {
	ctx, secrets := t.Context(), protobufClient(t).CoreV1().Secrets(newShell(t).namespace)
	want := func(value string) func(*corev1.Secret, error) *corev1.Secret {
		return func(got *corev1.Secret, err error) *corev1.Secret {
			t.Helper()
			must(t, err)
			if string(got.Data["n"]) != value || got.Type != corev1.SecretTypeOpaque {
				t.Fatalf("want an opaque Secret that holds %s, got %v", value, got)
			}
			return got
		}
	}
	created := want("1")(secrets.Create(ctx, secret("a"), metav1.CreateOptions{}))
	created.Data["n"] = []byte("2")
	want("2")(secrets.Update(ctx, created, metav1.UpdateOptions{}))
	if _, err := secrets.Update(ctx, created, metav1.UpdateOptions{}); !apierrors.IsConflict(err) {
		t.Errorf("a stale update: want a conflict, got %v", err)
	}
	want("3")(secrets.Patch(ctx, "a", types.StrategicMergePatchType, []byte(`{"stringData":{"n":"3"}}`), metav1.PatchOptions{}))
	want("4")(secrets.Apply(ctx, applycorev1.Secret("a", created.Namespace).WithData(map[string][]byte{"n": []byte("4")}),
		metav1.ApplyOptions{FieldManager: "test", Force: true}))
	want("4")(secrets.Get(ctx, "a", metav1.GetOptions{}))
	if _, err := secrets.Create(ctx, secret("Not valid"), metav1.CreateOptions{}); !apierrors.HasStatusCause(err, metav1.CauseTypeFieldValueInvalid) {
		t.Errorf("a bad name: want an invalid field, got %v", err)
	}

	want("1")(secrets.Create(ctx, secret("b"), metav1.CreateOptions{}))
	options := metav1.ListOptions{Limit: 1}
	for _, name := range []string{"a", "b"} {
		page, err := secrets.List(ctx, options)
		must(t, err)
		if len(page.Items) != 1 || page.Items[0].Name != name {
			t.Fatalf("want a page with %s, got %v", name, page)
		}
		options.Continue = page.Continue
	}
	must(t, secrets.Delete(ctx, "a", metav1.DeleteOptions{}))
	must(t, secrets.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	if _, err := secrets.Get(ctx, "b", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("after the collection's deletion: want not found, got %v", err)
	}
}

func TestInformersSyncAndFollow(t *testing.T) {
	ctx, client, namespace := t.Context(), protobufClient(t), newShell(t).namespace
	secrets := client.CoreV1().Secrets(namespace)
	_, err := secrets.Create(ctx, secret("earlier"), metav1.CreateOptions{})
	must(t, err)

	factory := informers.NewSharedInformerFactoryWithOptions(client, 0, informers.WithNamespace(namespace))
	t.Cleanup(factory.Shutdown)
	events := make(chan string, 10)
	_, err = factory.Core().V1().Secrets().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { events <- "add " + object.(*corev1.Secret).Name },
		UpdateFunc: func(_, object any) { events <- "update " + object.(*corev1.Secret).Name },
		DeleteFunc: func(object any) { events <- "delete " + object.(*corev1.Secret).Name },
	})
	must(t, err)
	others := []cache.SharedIndexInformer{
		factory.Core().V1().Nodes().Informer(), factory.Core().V1().Pods().Informer(),
		factory.Apps().V1().Deployments().Informer(), factory.Batch().V1().Jobs().Informer(),
		factory.Events().V1().Events().Informer(), factory.Rbac().V1().ClusterRoles().Informer(),
		factory.Autoscaling().V1().HorizontalPodAutoscalers().Informer(),
	}
	factory.Start(ctx.Done())
	expect := func(wanted string) {
		t.Helper()
		select {
		case got := <-events:
			if got != wanted {
				t.Fatalf("want %q, got %q", wanted, got)
			}
		case <-time.After(patience):
			t.Fatalf("want %q, got nothing", wanted)
		}
	}
	expect("add earlier")
	for _, informer := range others {
		eventually(t, func() error {
			if !informer.HasSynced() {
				return errors.New("an informer has not synced")
			}
			return nil
		})
	}
	_, err = secrets.Create(ctx, secret("later"), metav1.CreateOptions{})
	must(t, err)
	expect("add later")
	_, err = secrets.Patch(ctx, "later", types.MergePatchType, []byte(`{"stringData":{"n":"2"}}`), metav1.PatchOptions{})
	must(t, err)
	expect("update later")
	must(t, secrets.Delete(ctx, "earlier", metav1.DeleteOptions{}))
	expect("delete earlier")
}
