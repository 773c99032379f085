package clients

import (
	"context"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

const finalizer = "example.com/farewell"

func newWidget() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Widget"}}
}

// A reconciler keeps a ConfigMap with each Widget's colour, and leaves a farewell note when the Widget goes.
type reconciler struct{ client.Client }

func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	return ctrl.Result{}, r.reconcile(ctx, request)
}

func (r reconciler) reconcile(ctx context.Context, request ctrl.Request) error {
	widget := newWidget()
	if err := r.Get(ctx, request.NamespacedName, widget); err != nil {
		return client.IgnoreNotFound(err)
	}
	if widget.GetDeletionTimestamp() != nil {
		note := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: "farewell"}}
		if err := client.IgnoreAlreadyExists(r.Create(ctx, note)); err != nil {
			return err
		}
		controllerutil.RemoveFinalizer(widget, finalizer)
		return r.Update(ctx, widget)
	}
	if controllerutil.AddFinalizer(widget, finalizer) {
		return r.Update(ctx, widget)
	}
	owned := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: request.Name}}
	if _, err := controllerutil.CreateOrUpdate(ctx, r.Client, owned, func() error {
		colour, _, _ := unstructured.NestedString(widget.Object, "spec", "colour")
		owned.Data = map[string]string{"colour": colour}
		return controllerutil.SetControllerReference(widget, owned, r.Scheme())
	}); err != nil {
		return err
	}
	widget.Object["status"] = map[string]any{"observedGeneration": widget.GetGeneration()}
	return r.Status().Update(ctx, widget)
}

// startManager returns a channel that closes when the manager leads, and a function that stops it.
func startManager(t *testing.T, namespace string) (<-chan struct{}, func()) {
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Cache:                         cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		Metrics:                       metrics.Options{BindAddress: "0"},
		LeaderElection:                true,
		LeaderElectionID:              "widgets",
		LeaderElectionNamespace:       namespace,
		LeaderElectionReleaseOnCancel: true,
		RetryPeriod:                   new(200 * time.Millisecond),
	})
	must(t, err)
	must(t, ctrl.NewControllerManagedBy(manager).For(newWidget()).Owns(&corev1.ConfigMap{}).
		WithOptions(controller.Options{SkipNameValidation: new(true)}).Complete(reconciler{manager.GetClient()}))
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := manager.Start(ctx); err != nil {
			t.Error(err)
		}
	}()
	stop := func() {
		cancel()
		<-ended
	}
	t.Cleanup(stop)
	return manager.Elected(), stop
}

func TestManagersElectALeaderThatReconciles(t *testing.T) {
	ctrl.SetLogger(logr.Discard())
	s := newShell(t)
	s.installWidgets()
	const (
		colour   = "kubectl get configmap a -o jsonpath={.data.colour}"
		observed = "kubectl get widget a -o jsonpath={.status.observedGeneration}"
	)
	_, stopFirst := startManager(t, s.namespace)
	s.eventually("kubectl get lease widgets -o jsonpath={.spec.leaseTransitions}", "^0$")
	secondLeads, _ := startManager(t, s.namespace)

	direct, err := client.New(config, client.Options{})
	must(t, err)
	widget := newWidget()
	widget.SetNamespace(s.namespace)
	widget.SetName("a")
	widget.Object["spec"] = map[string]any{}
	must(t, direct.Create(t.Context(), widget))
	s.eventually(observed, "^1$")
	s.run(colour, "^red$")
	s.run("kubectl delete configmap a --wait=false")
	s.eventually(colour, "^red$")
	select {
	case <-secondLeads:
		t.Fatal("two managers lead at once")
	default:
	}

	stopFirst()
	s.run(`kubectl patch widget a --type merge -p {"spec":{"colour":"blue"}}`)
	s.eventually(observed, "^2$")
	s.run(colour, "^blue$")
	s.run("kubectl get widgets", `NAME +COLOUR\na +blue`)
	s.run("kubectl get lease widgets -o jsonpath={.spec.leaseTransitions}", "^1$")

	s.run("kubectl delete widget a")
	s.run("kubectl get configmap farewell")
	s.eventually(colour, "NotFound")
}

func TestEnvtestTakesTheClusterAsAnExistingOne(t *testing.T) {
	ctrl.SetLogger(logr.Discard())
	t.Setenv("USE_EXISTING_CLUSTER", "true")
	environment := &envtest.Environment{CRDDirectoryPaths: []string{"testdata/chart/crds"}}
	_, err := environment.Start()
	must(t, err)
	newShell(t).run("kubectl get gadgets.chart.example.com", "^No resources found")
	// Helm's test must find the CRD absent.
	must(t, envtest.UninstallCRDs(config, environment.CRDInstallOptions))
	must(t, environment.Stop())
	newShell(t).eventually("kubectl get crd gadgets.chart.example.com", "NotFound")
}
