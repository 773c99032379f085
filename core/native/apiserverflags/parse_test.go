package apiserverflags_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/client-go/util/keyutil"

	"github.com/kubepen/kubepen/core"
	"github.com/kubepen/kubepen/core/native/apiserverflags"
)

// examples/clients/envtest has the flags whose answers can be compared with the real programs'.

func TestEachFlagIsHonouredAcceptedOrNamed(t *testing.T) {
	common := []string{"--etcd-servers=http://127.0.0.1:1", "--cert-dir", t.TempDir()}
	for line, want := range map[string]string{
		"-v=4 --profiling=false --etcd-prefix /other --kubelet-timeout=1s --audit-log-maxage=1": "",
		"--feature-gates=WatchList=true --runtime-config=apps/v1=true,api/alpha=false":          "",
		"--disable-admission-plugins=NodeRestriction --request-timeout 1m":                      "",

		"--feature-gates=WatchList=true,CBORServingAndStorage=true": "--feature-gates: CBORServingAndStorage=true cannot be honoured",
		"--feature-gates=NoSuchGate=false":                          "NoSuchGate=false",
		"--runtime-config=api/all=true":                             "--runtime-config: api/all=true",
		"--runtime-config batch/v1=false":                           "batch/v1=false",
		"--oidc-issuer-url=https://example.com":                     "--oidc-issuer-url: ",
		"--authorization-mode=RBAC,Webhook":                         `--authorization-mode: Kubepen cannot honour "Webhook"`,
		"--enable-admission-plugins=NodeRestriction":                "NodeRestriction is a plugin that Kubepen does not have",
		"--disable-admission-plugins=Nothing":                       `--disable-admission-plugins: plugin "Nothing" is unknown`,
		"--service-cluster-ip-range=10.0.0.0/24,10.1.0.0/24":        "one of each IP family",
		"--service-cluster-ip-range=10.0.0.0/30":                    "at least 8",
		"--client-ca-file=missing.crt":                              "--client-ca-file: open missing.crt",
		"--token-auth-file=missing.csv":                             "--token-auth-file: open missing.csv",
		"--made-up=1":                                               "unknown flag: --made-up",
	} {
		_, err := apiserverflags.Parse(append(strings.Fields(line), common...))
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: want %q, got %v", line, want, err)
		}
	}
}

type cluster struct {
	*testing.T
	api   *core.Cluster
	admin string
}

var certificates = filepath.Join(os.TempDir(), "kubepen-"+rand.Text())

func TestMain(m *testing.M) {
	defer os.RemoveAll(certificates)
	m.Run()
}

func start(t *testing.T, args ...string) cluster {
	t.Helper()
	config, err := apiserverflags.Parse(append(args, "--etcd-servers=http://127.0.0.1:1", "--cert-dir", certificates))
	if err != nil {
		t.Fatal(err)
	}
	api, err := core.New(config.Options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(api.Close)
	return cluster{t, api, config.Options.Token}
}

func (c cluster) expect(code int, token, method, path, body string) string {
	c.Helper()
	r, w := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Content-Type", "application/yaml")
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	if c.api.ServeHTTP(w, r); w.Code != code {
		c.Fatalf("%s %s: got %d, want %d: %s", method, path, w.Code, code, w.Body)
	}
	return w.Body.String()
}

func file(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAuthorizationModesAndAnonymousRequests(t *testing.T) {
	tokens := "--token-auth-file=" + file(t, []byte("secret,developer,1\r\n"))
	for line, want := range map[string]struct{ known, anonymous, health int }{
		"--authorization-mode=Node,RBAC":                   {403, 403, 200},
		"--authorization-mode=RBAC --anonymous-auth=false": {403, 401, 401},
		"--authorization-mode=RBAC,AlwaysAllow":            {200, 401, 401},
		"--authorization-mode=AlwaysDeny":                  {403, 403, 403},
	} {
		t.Run(line, func(t *testing.T) {
			c := start(t, append(strings.Fields(line), tokens)...)
			c.expect(want.known, "secret", http.MethodGet, "/api/v1/pods", "")
			c.expect(want.anonymous, "", http.MethodGet, "/api/v1/pods", "")
			c.expect(want.health, "", http.MethodGet, "/healthz", "")
		})
	}
}

func TestIPv6Range(t *testing.T) {
	const services = "/api/v1/namespaces/default/services"
	c := start(t, "--service-cluster-ip-range=fd00::/125")
	if own := c.expect(http.StatusOK, c.admin, http.MethodGet, services+"/kubernetes", ""); !strings.Contains(own, `"clusterIPs":["fd00::1"]`) ||
		!strings.Contains(own, `"ipFamilies":["IPv6"]`) {
		t.Errorf("the cluster's own Service is %s", own)
	}
	const service = "{metadata: {generateName: s-}, spec: {ports: [{port: 80}], %s}}"
	c.expect(http.StatusUnprocessableEntity, c.admin, http.MethodPost, services, fmt.Sprintf(service, "ipFamilies: [IPv4]"))
	// A reset must bring back this range, and not the default one.
	for range 2 {
		for range 6 {
			c.expect(http.StatusCreated, c.admin, http.MethodPost, services, fmt.Sprintf(service, ""))
		}
		c.expect(http.StatusInternalServerError, c.admin, http.MethodPost, services, fmt.Sprintf(service, ""))
		c.expect(http.StatusOK, c.admin, http.MethodPost, "/_kubepen/reset", "")
	}
}

func TestTokensAreSignedWithTheGivenKey(t *testing.T) {
	const accounts = "/api/v1/namespaces/default/serviceaccounts"
	rsaKey, _ := rsa.GenerateKey(rand.Reader, 2048)
	ecKey, _ := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	for algorithm, key := range map[string]any{"RS256": rsaKey, "ES384": ecKey} {
		text, err := keyutil.MarshalPrivateKeyToPEM(key)
		if err != nil {
			t.Fatal(err)
		}
		path := file(t, text)
		c := start(t, "--service-account-signing-key-file", path, "--service-account-key-file", path, "--service-account-max-token-expiration=2h")
		c.expect(http.StatusCreated, c.admin, http.MethodPost, accounts, "metadata: {name: robot}")
		var answer authenticationv1.TokenRequest
		if err := json.Unmarshal([]byte(c.expect(http.StatusCreated, c.admin, http.MethodPost, accounts+"/robot/token", "spec: {expirationSeconds: 9000}")), &answer); err != nil {
			t.Fatal(err)
		}
		keys := c.expect(http.StatusOK, answer.Status.Token, http.MethodGet, "/openid/v1/jwks", "")
		if !strings.Contains(keys, algorithm) || *answer.Spec.ExpirationSeconds != 7200 {
			t.Errorf("%s: the keys are %s, and the token lasts %d s", algorithm, keys, *answer.Spec.ExpirationSeconds)
		}
		c.expect(http.StatusUnauthorized, answer.Status.Token[:len(answer.Status.Token)-4]+"AAAA", http.MethodGet, "/api", "")
	}
}
