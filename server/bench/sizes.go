package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"time"

	"github.com/kubepen/kubepen/core"
)

// compareSizes shows how costs grow from a cluster of 5,000 Pods to one of 50,000.
func compareSizes() error {
	small, large := figures{}, figures{}
	if err := measureSize(small, 5000); err != nil {
		return err
	}
	if err := measureSize(large, 50_000); err != nil {
		return err
	}
	fmt.Println("\n| in the process | 5,000 Pods | 50,000 Pods | ratio |\n| --- | --- | --- | --- |")
	for _, row := range []struct{ name, unit string }{{"a write", "µs"}, {"a get", "µs"}, {"a page of 500", "µs"}, {"memory for each Pod", "kB"}} {
		few, many := small.median(row.name), large.median(row.name)
		fmt.Printf("| %s | %.1f %s | %.1f %[3]s | %.2[5]f |\n", row.name, few, row.unit, many, many/few)
	}
	return nil
}

// inProcess carries requests straight to a handler.
type inProcess struct{ http.Handler }

func (p inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	answer.Body = nil // Keeping a megabyte for each page would measure the recorder.
	p.ServeHTTP(answer, request)
	return answer.Result(), nil
}

func liveHeap() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func measureSize(into figures, count int) error {
	before := liveHeap()
	cluster, err := core.New(core.Options{})
	if err != nil {
		return err
	}
	defer cluster.Close()
	api := client{Client: &http.Client{Transport: inProcess{cluster}}}
	for i := range count {
		if err := api.send(io.Discard, http.MethodPost, defaultPods, pod(fmt.Sprint("web-", i))); err != nil {
			return err
		}
	}
	into.add("memory for each Pod", (liveHeap()-before)/float64(count)/1000)
	// The same number of Pods is touched at either size, spread over the whole cluster.
	const touched = 2000
	path := func(i int) string { return fmt.Sprint(defaultPods, "/web-", i*(count/touched)) }
	for round := range rounds {
		for _, work := range []struct {
			name  string
			count int
			do    func(i int) error
		}{
			{"a write", touched, func(i int) error {
				return api.send(io.Discard, http.MethodPatch, path(i), fmt.Sprintf(`{"metadata":{"labels":{"round":"%d"}}}`, round))
			}},
			{"a get", 10 * touched, func(i int) error { return api.send(io.Discard, http.MethodGet, path(i%touched), "") }},
			{"a page of 500", 200, func(int) error { return api.send(io.Discard, http.MethodGet, defaultPods+"?limit=500", "") }},
		} {
			began := time.Now()
			for i := range work.count {
				if err := work.do(i); err != nil {
					return err
				}
			}
			into.add(work.name, 1000*milliseconds(began)/float64(work.count))
		}
	}
	return nil
}
