//go:build unix

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestImageHandlerFlagSaysWhereAContainersServerIs(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "asked for ", r.URL.Path) }))
	defer server.Close()
	pod := tempFile(t, "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: 'shop:2'}]}}")
	_, config := startCluster(t, "--controllers", "all", "-f", pod, "--image-handler", "shop="+server.URL+"/base")
	wantAnswer(t, config, "/_kubepen/settled", http.StatusOK, "{}")
	wantAnswer(t, config, "/api/v1/namespaces/default/pods/p/proxy/cart", http.StatusOK, "asked for /base/cart")
}
