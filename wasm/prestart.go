//go:build js && wasm

package main

import (
	"context"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"time"

	"github.com/kubepen/kubepen/core"
)

// prestart runs once, in the site's build, which saves the program where it first waits. Every start goes on from
// there, with the packages initialised and the caches that a first request fills already full. So nothing up to here
// may depend on the host, and no cluster, id or key that is made here may be used again.
func prestart() {
	time.Local = time.UTC // A real server's zone, where the first use would take the build machine's.
	cluster := must(core.New(core.Options{Controllers: core.ModeNone}))
	const pod = `{"metadata":{"name":"a"},"spec":{"containers":[{"name":"a","image":"a"}]}}`
	if err := post(cluster, "/api/v1/namespaces/default/pods", pod); err != nil {
		panic(err)
	}
	cluster.Close()
	// The first collection empties the pools, and the second frees what they held.
	runtime.GC()
	runtime.GC()
	time.Sleep(time.Millisecond)
}

func post(cluster *core.Cluster, path, body string) error {
	request := must(http.NewRequestWithContext(context.Background(), http.MethodPost, path, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	answer := &buffered{header: http.Header{}}
	cluster.ServeHTTP(answer, request)
	if answer.status >= http.StatusMultipleChoices {
		return fmt.Errorf("POST %s: %s", path, answer.body)
	}
	return nil
}
