//go:build unix

package main

import (
	"cmp"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"
)

func TestWebhookFlagSaysWhereAServiceIs(t *testing.T) {
	refuse := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		_ = json.NewDecoder(r.Body).Decode(&review)
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Result: &metav1.Status{Message: "refused at " + r.URL.Path}}
		_ = json.NewEncoder(w).Encode(review)
	})
	cases := []struct {
		service, certificateFor, trusted, want string
	}{
		{service: "plain", want: "refused at /base/check"},
		{service: "named", certificateFor: "named.system.svc", want: "refused at /base/check"},
		{service: "local", certificateFor: "127.0.0.1", want: "refused at /base/check"},
		{service: "misnamed", certificateFor: "other.example.com", want: "not misnamed.system.svc"},
		{service: "untrusted", certificateFor: "127.0.0.1", trusted: "named", want: "signed by unknown authority"},
	}
	var args []string
	bundles := map[string][]byte{"plain": []byte("placeholder")}
	for _, c := range cases {
		server := httptest.NewUnstartedServer(refuse)
		server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
		if c.certificateFor == "" {
			server.Start()
		} else {
			bundle, key, _ := certutil.GenerateSelfSignedCertKey(c.certificateFor, nil, nil)
			certificate, err := tls.X509KeyPair(bundle, key)
			if err != nil {
				t.Fatal(err)
			}
			bundles[c.service], server.TLS = bundle, &tls.Config{Certificates: []tls.Certificate{certificate}}
			server.StartTLS()
		}
		defer server.Close()
		args = append(args, "--webhook", "system/"+c.service+"="+server.URL+"/base/")
	}
	_, config := startCluster(t, args...)
	for _, c := range cases {
		bundle := base64.StdEncoding.EncodeToString(bundles[cmp.Or(c.trusted, c.service)])
		send(t, config, http.MethodPost, "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", fmt.Sprintf(
			"{metadata: {name: %s}, webhooks: [{name: guard.example.com, sideEffects: None, admissionReviewVersions: [v1], "+
				"clientConfig: {caBundle: %q, service: {namespace: system, name: %[1]s, path: /check}}, objectSelector: {matchLabels: {to: %[1]s}}, "+
				`rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]}]}`, c.service, bundle))
		if _, err := trySend(config, http.MethodPost, configMaps, "metadata: {name: a, labels: {to: "+c.service+"}}"); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: want %q, got %v", c.service, c.want, err)
		}
	}
}
