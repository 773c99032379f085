package gotest_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/kubepen/kubepen/core"
)

func TestAClusterIsAnHTTPHandler(t *testing.T) {
	t.Parallel()
	cluster, err := core.New(core.Options{Controllers: core.ModeAll})
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()

	response := httptest.NewRecorder()
	cluster.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/api/v1/namespaces/default", nil))
	if response.Code != http.StatusOK {
		t.Fatalf("got %d: %s", response.Code, response.Body)
	}
}
