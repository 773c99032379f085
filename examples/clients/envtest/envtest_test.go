// Package envtest starts control planes with controller-runtime's envtest, and imports nothing of Kubepen:
//
//	KUBEBUILDER_ASSETS=$(kubepen envtest) go test -count=1 .
//
// The tests whose names do not start with TestKubepen pass on the real programs too.
package envtest

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

func init() { log.SetLogger(logr.Discard()) }

// patience is long because only a failing test waits it out.
const patience = 2 * time.Minute

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("want %q in %v", want, got)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	if wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, patience, true, func(context.Context) (bool, error) { return holds(), nil }) != nil {
		t.Fatal("never true: ", what)
	}
}

func start(t *testing.T, env *envtest.Environment) client.Client {
	t.Helper()
	env.ControlPlaneStartTimeout = patience
	config, err := env.Start()
	must(t, err)
	t.Cleanup(func() { must(t, env.Stop()) })
	api, err := client.New(config, client.Options{})
	must(t, err)
	return api
}

func inDefault(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "default", Name: name}
}

func TestUsersAndKubectl(t *testing.T) {
	env := &envtest.Environment{CRDDirectoryPaths: []string{"../testdata/widgets.yaml"}}
	start(t, env)
	user, err := env.AddUser(envtest.User{Name: "developer"}, nil)
	must(t, err)
	api, err := client.New(user.Config(), client.Options{})
	must(t, err)
	wantText(t, api.List(t.Context(), &corev1.PodList{}), `User "developer" cannot list resource "pods"`)

	kubectl, err := user.Kubectl()
	must(t, err)
	output, _, err := kubectl.Run("api-resources", "--cache-dir", t.TempDir())
	must(t, err)
	text, _ := io.ReadAll(output)
	wantText(t, string(text), "Widget")
}

func TestObjectsOutliveARestart(t *testing.T) {
	folder := t.TempDir()
	withData := func() *envtest.Environment {
		return &envtest.Environment{ControlPlane: envtest.ControlPlane{Etcd: &envtest.Etcd{DataDir: folder}}}
	}
	first, created, found := withData(), &corev1.ConfigMap{ObjectMeta: inDefault("kept")}, &corev1.ConfigMap{}
	must(t, start(t, first).Create(t.Context(), created))
	must(t, first.Stop())
	must(t, start(t, withData()).Get(t.Context(), client.ObjectKeyFromObject(created), found))
	if found.UID != created.UID || found.ResourceVersion != created.ResourceVersion {
		t.Errorf("%v came back as %v", created, found)
	}
}

func guardOf(resource string) *admissionv1.ValidatingWebhookConfiguration {
	return &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: resource},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "guard.example.com", SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
			ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: "default", Name: "guard", Path: new("/check")}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{resource}},
			}},
		}},
	}
}

func TestWebhooks(t *testing.T) {
	env := &envtest.Environment{}
	hooks := &env.WebhookInstallOptions
	hooks.ValidatingWebhooks = append(hooks.ValidatingWebhooks, guardOf("configmaps"))
	api := start(t, env)

	certificate, err := tls.LoadX509KeyPair(filepath.Join(hooks.LocalServingCertDir, "tls.crt"), filepath.Join(hooks.LocalServingCertDir, "tls.key"))
	must(t, err)
	listener, err := net.Listen("tcp", net.JoinHostPort(hooks.LocalServingHost, strconv.Itoa(hooks.LocalServingPort)))
	must(t, err)
	guard := &admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, request admission.Request) admission.Response {
		return admission.Denied("not for " + request.UserInfo.Username)
	})}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: guard}, TLS: &tls.Config{Certificates: []tls.Certificate{certificate}}}
	server.StartTLS()
	defer server.Close()

	// envtest has given the first a url. This one keeps its Service, which does not exist.
	must(t, api.Create(t.Context(), guardOf("secrets")))
	for object, want := range map[client.Object]string{
		&corev1.ConfigMap{ObjectMeta: inDefault("a")}: `admission webhook "guard.example.com" denied the request: not for admin`,
		&corev1.Secret{ObjectMeta: inDefault("a")}: `failed calling webhook "guard.example.com": failed to call webhook: ` +
			`Post "https://guard.default.svc:443/check?timeout=10s": service "guard" not found`,
	} {
		// The real server learns of a configuration a moment after it is stored.
		eventually(t, "a refusal", func() bool { err = api.Create(t.Context(), object, client.DryRunAll); return err != nil })
		wantText(t, err, want)
	}
}

func TestKubepenRunsControllersIfAsked(t *testing.T) {
	pod := &corev1.Pod{ObjectMeta: inDefault("web"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "nginx"}}}}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "gone"}}
	t.Setenv("KUBEPEN_CONTROLLERS", "all")
	api := start(t, &envtest.Environment{})
	must(t, api.Create(t.Context(), pod))
	must(t, api.Create(t.Context(), namespace))
	must(t, api.Delete(t.Context(), namespace))
	eventually(t, "the Pod runs and the namespace is gone", func() bool {
		must(t, api.Get(t.Context(), client.ObjectKeyFromObject(pod), pod))
		return pod.Status.Phase == corev1.PodRunning && apierrors.IsNotFound(api.Get(t.Context(), client.ObjectKeyFromObject(namespace), namespace))
	})
}

func TestKubepenNamesAFlagThatItCannotHonour(t *testing.T) {
	var output bytes.Buffer
	env := &envtest.Environment{}
	env.ControlPlane.GetAPIServer().Err = &output
	env.ControlPlane.GetAPIServer().Configure().Set("feature-gates", "CBORServingAndStorage=true")
	if _, err := env.Start(); err == nil {
		t.Error("it started")
	}
	must(t, env.Stop())
	wantText(t, &output, "--feature-gates: CBORServingAndStorage=true cannot be honoured")
}
