package envtest

import (
	"encoding/base64"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

func TestFlags(t *testing.T) {
	tokens := filepath.Join(t.TempDir(), "tokens.csv")
	must(t, os.WriteFile(tokens, []byte("secret,operator,1,system:masters\n"), 0o600))
	env := &envtest.Environment{}
	env.ControlPlane.GetAPIServer().Configure().
		Set("service-cluster-ip-range", "10.7.0.0/24,fd00:7::/112").
		Set("service-node-port-range", "40000-40009").
		Set("token-auth-file", tokens).
		Set("service-account-issuer", "https://issuer.example.com").
		Set("enable-admission-plugins", "AlwaysPullImages").
		Append("disable-admission-plugins", "DefaultTolerationSeconds").
		Set("allow-privileged", "false").
		Set("profiling", "false")
	api := start(t, env)
	get := func(token, path string) (string, error) {
		config := rest.AnonymousClientConfig(env.Config)
		config.BearerToken = token
		result := discovery.NewDiscoveryClientForConfigOrDie(config).RESTClient().Get().AbsPath(path).Do(t.Context())
		body, _ := result.Raw()
		return string(body), result.Error()
	}

	t.Run("Service ranges", func(t *testing.T) {
		own, ranges := &corev1.Service{}, &networkingv1.ServiceCIDR{}
		must(t, api.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "kubernetes"}, own))
		must(t, api.Get(t.Context(), client.ObjectKey{Name: "kubernetes"}, ranges))
		must(t, api.Get(t.Context(), client.ObjectKey{Name: "10.7.0.1"}, &networkingv1.IPAddress{}))
		wantText(t, fmt.Sprint(own.Spec.ClusterIPs, ranges.Spec.CIDRs), "[10.7.0.1] [10.7.0.0/24 fd00:7::/112]")

		service := &corev1.Service{ObjectMeta: inDefault("both"), Spec: corev1.ServiceSpec{
			Type: corev1.ServiceTypeNodePort, Ports: []corev1.ServicePort{{Port: 80}},
			IPFamilyPolicy: new(corev1.IPFamilyPolicyRequireDualStack), IPFamilies: []corev1.IPFamily{corev1.IPv6Protocol},
		}}
		must(t, api.Create(t.Context(), service))
		addresses := service.Spec.ClusterIPs
		if len(addresses) != 2 || service.Spec.Ports[0].NodePort/10 != 4000 ||
			!netip.MustParsePrefix("fd00:7::/112").Contains(netip.MustParseAddr(addresses[0])) || !strings.HasPrefix(addresses[1], "10.7.0.") {
			t.Fatalf("it was given %v", service.Spec)
		}
		second := client.ObjectKey{Name: addresses[1]}
		must(t, api.Get(t.Context(), second, &networkingv1.IPAddress{}))
		service.Spec.IPFamilyPolicy = new(corev1.IPFamilyPolicySingleStack)
		must(t, api.Update(t.Context(), service))
		if err := api.Get(t.Context(), second, &networkingv1.IPAddress{}); len(service.Spec.ClusterIPs) != 1 || !apierrors.IsNotFound(err) {
			t.Errorf("as a single stack it has %v, and its second address gives %v", service.Spec.ClusterIPs, err)
		}
		service.Spec.IPFamilyPolicy, service.Spec.ClusterIPs = new(corev1.IPFamilyPolicyRequireDualStack), append(service.Spec.ClusterIPs, "10.96.0.9")
		wantText(t, api.Update(t.Context(), service), "failed to allocate IP 10.96.0.9: the provided network does not match the current range")
	})

	t.Run("admission", func(t *testing.T) {
		pod := &corev1.Pod{ObjectMeta: inDefault("web"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "nginx:1"}}}}
		must(t, api.Create(t.Context(), pod, client.DryRunAll))
		if pod.Spec.Containers[0].ImagePullPolicy != corev1.PullAlways || len(pod.Spec.Tolerations) > 0 {
			t.Errorf("it was admitted as %v", pod.Spec)
		}
		pod.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{Privileged: new(true)}
		wantText(t, api.Create(t.Context(), pod), "disallowed by cluster policy")
	})

	t.Run("tokens", func(t *testing.T) {
		_, err := get("secret", "/api/v1/pods")
		must(t, err)
		_, err = get("", "/api/v1/pods")
		wantText(t, err, `User "system:anonymous" cannot list resource "pods"`)
		if _, err = get("admin", "/version"); !apierrors.IsUnauthorized(err) {
			t.Errorf("with an unknown token: want 401, got %v", err)
		}

		account, request := &corev1.ServiceAccount{ObjectMeta: inDefault("robot")}, &authenticationv1.TokenRequest{}
		must(t, api.Create(t.Context(), account))
		must(t, api.SubResource("token").Create(t.Context(), account, request))
		wantText(t, request.Spec.Audiences, "[https://issuer.example.com]")
		configuration, err := get(request.Status.Token, "/.well-known/openid-configuration")
		must(t, err)
		wantText(t, configuration, `"issuer":"https://issuer.example.com"`)
		keys, err := get(request.Status.Token, "/openid/v1/jwks")
		must(t, err)
		header, _ := base64.RawURLEncoding.DecodeString(strings.Split(request.Status.Token, ".")[0])
		_, id, _ := strings.Cut(string(header), `"kid":"`)
		wantText(t, keys, `"kid":"`+id[:43]+`"`)
	})
}
