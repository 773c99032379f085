package core_test

import (
	"net/http"
	"strings"
	"testing"
)

// web/hosts/test/run.test.mjs sends kubectl exec through a tunnel.

func TestCarriedHeadersCountAsHeaders(t *testing.T) {
	s := newSession(t, repeatable())
	const review = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
	who := s.send(http.MethodPost, review, "{}", "Kubepen-Headers", "impersonate-user=jos%C3%A9&impersonate-group=a&impersonate-group=b%2Cc").ok()
	if want := `"username":"josé","groups":["a","b,c",`; !strings.Contains(who.Body.String(), want) {
		t.Errorf("got %s, want %s", who.Body, want)
	}
	s.send(http.MethodPost, review, "{}", "Kubepen-Headers", "authorization=Bearer+wrong").refused(http.StatusUnauthorized)
	s.send(http.MethodPost, review, "{}", "Kubepen-Headers", "a=%zz").refused(http.StatusBadRequest, "Kubepen-Headers cannot be read")
}

func TestATunnelGivesNoRights(t *testing.T) {
	s := newSession(t, repeatable())
	s.send(http.MethodGet, defaultPodsPath+"/web/exec", "", "Kubepen-Tunnel", "open", "Impersonate-User", "nobody").refused(http.StatusForbidden)
	s.send(http.MethodPost, "/_kubepen/tunnel", "keys", "Kubepen-Tunnel", "guessed").refused(http.StatusGone, "this tunnel is closed")
}
