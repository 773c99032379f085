package identity_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/kubepen/kubepen/core"
)

// The conformance suite has what a real server can be asked. These tests need a clock, a restart or a second cluster.

const (
	accounts = "/api/v1/namespaces/default/serviceaccounts"
	rbac     = "/apis/rbac.authorization.k8s.io/v1/"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

type cluster struct {
	*testing.T
	api *core.Cluster
}

func start(t *testing.T, options core.Options) cluster {
	t.Helper()
	options.Clock = func() time.Time { return noon }
	api, err := core.New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(api.Close)
	return cluster{t, api}
}

// expect sends a request with a bearer token, or with none if it is empty, and returns the answer's body.
func (c cluster) expect(code int, token, method, path, body string) string {
	c.Helper()
	r, w := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Content-Type", "application/json")
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	if c.api.ServeHTTP(w, r); w.Code != code {
		c.Fatalf("%s %s: got %d, want %d: %s", method, path, w.Code, code, w.Body)
	}
	return w.Body.String()
}

func (c cluster) create(path, body string) string {
	c.Helper()
	return c.expect(http.StatusCreated, "admin", http.MethodPost, path, body)
}

// newRobot makes an account, and returns a token for it.
func (c cluster) newRobot(spec string) string {
	c.Helper()
	c.create(accounts, `{"metadata":{"name":"robot"}}`)
	var answer authenticationv1.TokenRequest
	if err := json.Unmarshal([]byte(c.create(accounts+"/robot/token", `{"spec":`+spec+`}`)), &answer); err != nil {
		c.Fatal(err)
	}
	return answer.Status.Token
}

func (c cluster) advance(by string) {
	c.Helper()
	c.expect(http.StatusOK, "admin", http.MethodPost, "/_kubepen/clock", `{"advance":"`+by+`"}`)
}

func (c cluster) accepts(token string) {
	c.Helper()
	c.expect(http.StatusOK, token, http.MethodGet, "/api", "")
}

func (c cluster) refuses(token, why string) {
	c.Helper()
	c.expect(http.StatusUnauthorized, token, http.MethodGet, "/api", "")
	if review := c.create("/apis/authentication.k8s.io/v1/tokenreviews", `{"spec":{"token":"`+token+`"}}`); !strings.Contains(review, why) {
		c.Errorf("the review does not say %q: %s", why, review)
	}
}

func TestTokenHasTheRealClaims(t *testing.T) {
	token := start(t, core.Options{}).newRobot(`{}`)
	payload, err := base64.RawURLEncoding.DecodeString(strings.Split(token, ".")[1])
	var claims map[string]any
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		t.Fatalf("%s is not a JWT", token)
	}
	bound := claims["kubernetes.io"].(map[string]any)
	delete(bound["serviceaccount"].(map[string]any), "uid")
	delete(claims, "jti")
	now := float64(noon.Unix())
	want := map[string]any{
		"iss": "https://kubernetes.default.svc", "aud": []any{"https://kubernetes.default.svc"},
		"sub": "system:serviceaccount:default:robot", "iat": now, "nbf": now, "exp": now + 3600,
		"kubernetes.io": map[string]any{"namespace": "default", "serviceaccount": map[string]any{"name": "robot"}},
	}
	if diff := cmp.Diff(want, claims); diff != "" {
		t.Error(diff)
	}
}

func TestTokenExpiresOnTheClustersClock(t *testing.T) {
	c := start(t, core.Options{})
	token := c.newRobot(`{"expirationSeconds":600}`)
	c.advance("11m")
	c.accepts(token)
	c.advance("1s")
	c.refuses(token, "has expired")
}

func TestMountedTokenLastsUntilItsPodIsOverdue(t *testing.T) {
	const pods = "/api/v1/namespaces/default/pods"
	c := start(t, core.Options{Controllers: core.ModeNone})
	c.create(pods, `{"metadata":{"name":"p"},"spec":{"serviceAccountName":"robot","nodeName":"n","containers":[{"name":"c","image":"i"}]}}`)
	token := c.newRobot(`{"expirationSeconds":3607,"boundObjectRef":{"apiVersion":"v1","kind":"Pod","name":"p"}}`)
	c.advance("48h")
	c.expect(http.StatusOK, "admin", http.MethodDelete, pods+"/p", "")
	c.accepts(token)
	c.advance("91s")
	c.refuses(token, "has been invalidated")
}

type journal map[string][]byte

func (j journal) Load(context.Context) (map[string][]byte, error) { return maps.Clone(j), nil }

func (j journal) Commit(_ context.Context, records map[string][]byte) error {
	maps.Copy(j, records)
	maps.DeleteFunc(j, func(_ string, value []byte) bool { return value == nil })
	return nil
}

func TestTokenSurvivesARestart(t *testing.T) {
	kept := journal{}
	first := start(t, core.Options{Journal: kept})
	token := first.newRobot(`{}`)
	first.api.Close()
	start(t, core.Options{Journal: kept}).accepts(token)
}

func TestAnswersRepeatUnderASeed(t *testing.T) {
	answers := func() []string {
		c := start(t, core.Options{Seed: new(uint64(7)), Controllers: core.ModeNone})
		return []string{c.newRobot(`{}`), c.create(accounts+"/robot/token", `{}`), c.create("/apis/authentication.k8s.io/v1/selfsubjectreviews", `{}`)}
	}
	first := answers()
	if diff := cmp.Diff(first, answers()); diff != "" {
		t.Error(diff)
	}
	if review := first[2]; !strings.Contains(review, noon.Format(time.RFC3339)) {
		t.Errorf("the review is not on the cluster's clock: %s", review)
	}
}

func TestOnlyItsOwnClusterTakesAToken(t *testing.T) {
	own, other := start(t, core.Options{}), start(t, core.Options{})
	token := own.newRobot(`{}`)
	other.refuses(token, "cryptographic")
	other.newRobot(`{}`)
	other.refuses(token, "cryptographic")
	own.refuses(token[:strings.LastIndex(token, ".")+1], "cryptographic")
}

func TestWhoIsTheAdministrator(t *testing.T) {
	open, closed := start(t, core.Options{}), start(t, core.Options{Token: "secret"})
	open.accepts("")
	closed.accepts("secret")
	for _, path := range []string{"/api", "/healthz", "/_kubepen/clock", "/nowhere"} {
		open.expect(http.StatusUnauthorized, "secret", http.MethodGet, path, "")
		closed.expect(http.StatusUnauthorized, "admin", http.MethodGet, path, "")
	}
}

func TestAnonymousRequestsGoAsFarAsRBACAllows(t *testing.T) {
	const namespaces = "/api/v1/namespaces"
	c := start(t, core.Options{Token: "admin"})
	for _, path := range []string{"/healthz", "/livez", "/readyz", "/version"} {
		c.expect(http.StatusOK, "", http.MethodGet, path, "")
	}
	for _, path := range []string{"/api", namespaces, "/metrics", "/openid/v1/jwks", "/_kubepen/clock", "/nowhere"} {
		c.expect(http.StatusUnauthorized, "", http.MethodGet, path, "")
	}
	c.create(rbac+"clusterroles", `{"metadata":{"name":"lister"},"rules":[{"apiGroups":[""],"resources":["namespaces"],"verbs":["list"]}]}`)
	c.create(rbac+"clusterrolebindings", `{"metadata":{"name":"all"},"roleRef":{"kind":"ClusterRole","name":"lister"},
		"subjects":[{"kind":"Group","name":"system:unauthenticated"}]}`)
	c.expect(http.StatusOK, "", http.MethodGet, namespaces, "")
	c.expect(http.StatusUnauthorized, "", http.MethodGet, namespaces+"/default", "")
	c.expect(http.StatusUnauthorized, "wrong", http.MethodGet, namespaces, "")
}

func TestControlRoutesAreForAdministrators(t *testing.T) {
	c := start(t, core.Options{})
	token := c.newRobot(`{}`)
	bind := func(role string) {
		c.create(rbac+"clusterrolebindings", `{"metadata":{"generateName":"b-"},"roleRef":{"kind":"ClusterRole","name":"`+role+`"},
			"subjects":[{"kind":"ServiceAccount","namespace":"default","name":"robot"}]}`)
	}
	c.create(rbac+"clusterroles", `{"metadata":{"name":"paths"},"rules":[{"nonResourceURLs":["*"],"verbs":["*"]}]}`)
	bind("paths")
	c.expect(http.StatusForbidden, token, http.MethodGet, "/_kubepen/snapshot", "")
	bind("cluster-admin")
	c.expect(http.StatusOK, token, http.MethodGet, "/_kubepen/clock", "")
}
