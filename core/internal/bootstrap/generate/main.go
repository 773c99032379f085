// Generate writes objects.tsv: it creates what a new kube-apiserver creates, and the definitions in package
// schemas, through the API of an empty cluster.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"net/http"
	"os"
	"slices"

	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	schedulingv1 "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac/bootstrappolicy"

	_ "github.com/kubepen/kubepen/core/internal/api" // It answers the loopback's requests.
	"github.com/kubepen/kubepen/core/internal/bootstrap"
	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/host"
	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/registration"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/schemas"
)

func main() {
	text, err := generate()
	if err == nil {
		err = os.WriteFile("objects.tsv", text, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func generate() ([]byte, error) {
	cluster, err := store.Open(context.Background(), store.Config{})
	if err != nil {
		return nil, err
	}
	ctx := cluster.Bind(context.Background())
	if err := cluster.Write(ctx, create); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	for _, entry := range slices.SortedFunc(cluster.View().All(), func(a, b *store.Entry) int { return cmp.Compare(a.Revision, b.Revision) }) {
		if entry.Object.GetLabels()[registration.Label] == "true" {
			continue // bootstrap.Implied derives these from the definitions.
		}
		object := entry.Object.DeepCopyObject().(store.Object)
		apiVersion, kind := object.GetObjectKind().GroupVersionKind().ToAPIVersionAndKind()
		object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
		object.SetUID("")
		object.SetResourceVersion("")
		bootstrap.Stamp(object, metav1.Time{})
		text, err := json.Marshal(object)
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(&out, "%s\t%s\t%s\t%s\n", entry.Resource, apiVersion, kind, text)
	}
	return out.Bytes(), nil
}

func create(ctx context.Context) error {
	definitions, err := definitions()
	if err != nil {
		return err
	}
	for _, object := range slices.Concat(basics(), roles(), definitions, apiServices(), flowControl()) {
		kinds, _, err := scheme.Scheme.ObjectKinds(object)
		if err != nil {
			return err
		}
		resource := catalog.FindKind(store.ViewOf(ctx), kinds[0]).GroupVersionResource
		client := loopback.Server
		if resource.Group == flowcontrolv1.GroupName {
			client.Manager = "api-priority-and-fairness-config-producer-v1"
		}
		_, err = client.Create(ctx, resource, object)
		if _, isRange := object.(*networkingv1.ServiceCIDR); isRange && err == nil {
			err = markReady(ctx, loopback.Target{Resource: resource, Name: object.GetName(), Subresource: "status"})
		}
		if err != nil {
			return fmt.Errorf("%s %s: %w", kinds[0].Kind, object.GetName(), err)
		}
	}
	return nil
}

func markReady(ctx context.Context, status loopback.Target) error {
	const patch = `{apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, status: {conditions: [
  {type: Ready, status: "True", message: Kubernetes default Service CIDR is ready, lastTransitionTime: "2000-01-01T00:00:00Z"}]}}`
	answer, err := loopback.Server.Do(ctx, http.MethodPatch, status.Path()+"?fieldManager=kubernetes-service-cidr-controller",
		http.Header{"Content-Type": {string(types.ApplyPatchType)}}, []byte(patch))
	if err != nil {
		return err
	}
	return answer.Err()
}

func basics() (objects []store.Object) {
	for _, name := range []string{metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease, metav1.NamespaceDefault} {
		objects = append(objects, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	for _, class := range schedulingv1.SystemPriorityClasses() {
		objects = append(objects, class)
	}
	return append(objects,
		&networkingv1.ServiceCIDR{
			ObjectMeta: metav1.ObjectMeta{Name: "kubernetes"},
			Spec:       networkingv1.ServiceCIDRSpec{CIDRs: []string{host.DefaultServiceRange.String()}},
		},
		&corev1.Service{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: metav1.NamespaceDefault, Name: "kubernetes",
				Labels: map[string]string{"component": "apiserver", "provider": "kubernetes"},
			},
			Spec: corev1.ServiceSpec{
				ClusterIP:      host.DefaultServiceRange.Addr().Next().String(),
				IPFamilyPolicy: new(corev1.IPFamilyPolicySingleStack),
				Ports:          []corev1.ServicePort{{Name: "https", Port: 443, TargetPort: intstr.FromInt32(6443)}},
			},
		})
}

func roles() []store.Object {
	objects := slices.Concat(
		pointers(bootstrappolicy.ClusterRoles()), pointers(bootstrappolicy.ControllerRoles()),
		pointers(bootstrappolicy.ClusterRoleBindings()), pointers(bootstrappolicy.ControllerRoleBindings()))
	for _, namespace := range slices.Sorted(maps.Keys(bootstrappolicy.NamespaceRoles())) {
		objects = slices.Concat(objects,
			pointers(bootstrappolicy.NamespaceRoles()[namespace]), pointers(bootstrappolicy.NamespaceRoleBindings()[namespace]))
	}
	return objects
}

func pointers[T any](values []T) (objects []store.Object) {
	for i := range values {
		objects = append(objects, any(&values[i]).(store.Object))
	}
	return objects
}

func definitions() (objects []store.Object, err error) {
	names, err := fs.Glob(schemas.Definitions, "*")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		text, err := schemas.Definitions.ReadFile(name)
		if err != nil {
			return nil, err
		}
		object, err := runtime.Decode(scheme.Codecs.UniversalDeserializer(), text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		objects = append(objects, object.(store.Object))
	}
	return objects, nil
}
