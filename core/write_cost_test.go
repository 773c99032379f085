package core_test

import (
	"net/http"
	"testing"
)

// BenchmarkWrite gives the cost of a request, with and without an explanation.
func BenchmarkWrite(b *testing.B) {
	const pod = `{"metadata":{"name":"a","labels":{"app":"a"}},"spec":{"containers":[{"name":"app","image":"nginx"}]}}`
	for _, asks := range []string{"false", "true"} {
		for _, c := range []struct{ name, method, path, body string }{
			{"create", http.MethodPost, defaultPodsPath + "?dryRun=All", pod},
			{"get", http.MethodGet, "/api/v1/namespaces/default", ""},
		} {
			b.Run(c.name+"/explain="+asks, func(b *testing.B) {
				s := newSession(b, repeatable())
				b.ReportAllocs()
				for b.Loop() {
					s.send(c.method, c.path, c.body, "Kubepen-Explain", asks).ok()
				}
			})
		}
	}
}
