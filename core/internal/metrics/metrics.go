// Package metrics owns a cluster's /metrics: the count of its clients' requests, under the real server's labels.
// Upstream's own counters belong to the process, which may hold many clusters.
package metrics

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/felixge/httpsnoop"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	upstream "k8s.io/apiserver/pkg/endpoints/metrics"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/store"
)

const heading = `# HELP apiserver_request_total [STABLE] The requests that have ended, by verb, resource and status code.
# TYPE apiserver_request_total counter
`

// countedPaths are the paths outside the resources that the real server counts, each as a subresource.
var countedPaths = []string{"/healthz", "/livez", "/readyz"}

type labels struct{ code, component, dryRun, group, resource, scope, subresource, verb, version string }

// Requests counts the requests that pass through Wrap. As a handler, it is /metrics. The zero value is ready for use.
type Requests struct {
	mu     sync.Mutex
	counts map[labels]int
}

// Wrap counts a request when it ends. It belongs after authorization, since the real server counts no 401 or 403 from there.
func (c *Requests) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		series, isCounted := labelsOf(r)
		if !isCounted {
			next.ServeHTTP(w, r)
			return
		}
		series.code = strconv.Itoa(httpsnoop.CaptureMetrics(next, w, r).Code)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.counts == nil {
			c.counts = map[labels]int{}
		}
		c.counts[series]++
	})
}

// labelsOf takes no label from a client's text unless the cluster serves it, so the series are bounded.
func labelsOf(r *http.Request) (series labels, isCounted bool) {
	info, _ := request.RequestInfoFrom(r.Context())
	series.scope = upstream.CleanScope(info)
	series.verb = upstream.CleanVerb(upstream.CanonicalVerb(r.Method, series.scope), r, info)
	if !info.IsResourceRequest {
		series.subresource = info.Path
		return series, r.Method == http.MethodGet && slices.Contains(countedPaths, info.Path)
	}
	series.component, series.group, series.version = upstream.APIServerComponent, info.APIGroup, info.APIVersion
	series.resource, series.subresource = info.Resource, info.Subresource
	if info.Verb == "watch" {
		series.verb = "WATCH"
	}
	if dryRun := r.URL.Query()["dryRun"]; slices.ContainsFunc(dryRun, func(value string) bool { return value != metav1.DryRunAll }) {
		series.dryRun = "invalid"
	} else if len(dryRun) > 0 {
		series.dryRun = metav1.DryRunAll
	}
	served := catalog.Find(store.ViewOf(r.Context()), schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource})
	return series, info.Verb != "" && served != nil && (info.Subresource == "" || served.Child(info.Subresource) != nil)
}

// ServeHTTP writes Prometheus' text format. No label holds a character that it quotes otherwise than Go does.
func (c *Requests) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	c.mu.Lock()
	counts := maps.Clone(c.counts)
	c.mu.Unlock()
	var lines []string
	for l, count := range counts {
		lines = append(lines, fmt.Sprintf(
			"apiserver_request_total{code=%q,component=%q,dry_run=%q,group=%q,resource=%q,scope=%q,subresource=%q,verb=%q,version=%q} %d\n",
			l.code, l.component, l.dryRun, l.group, l.resource, l.scope, l.subresource, l.verb, l.version, count))
	}
	slices.Sort(lines)
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	fmt.Fprint(w, heading, strings.Join(lines, ""))
}
