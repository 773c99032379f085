//go:build js && wasm

// Wasm is the engine: the core compiled to WebAssembly, with a bridge from Fetch to [http.Handler] and a
// journal in IndexedDB. Its other half is web/hosts/engine.ts, and web/hosts/protocol.ts describes their messages.
package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/hack-pad/safejs"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"

	"github.com/kubepen/kubepen/core"
)

// The messages from the host. The numbers are those of web/hosts/protocol.ts.
const (
	askOpen = iota
	askClose
	askServe
	askResume
	askCancel
	askWrite
	askCalled
)

// engine holds every cluster of one host, and the requests that they are answering.
type engine struct {
	host     host
	clusters sync.Map // by the number of the message that opened each
	calls    sync.Map // *call, by the number of the request

	webhookCalls    sync.Map // a channel for the outcome, by the number of the call
	lastWebhookCall atomic.Int32
}

func main() {
	klog.SetLogger(logr.Discard())
	prestart()
	spaceCollections()
	e := &engine{host: findHost()}
	receive := must(safejs.FuncOf(func(_ safejs.Value, args []safejs.Value) any {
		e.receive(must(args[0].Int()), must(args[1].Int()), args[2:])
		return nil
	}))
	must(e.host.object.Call("started", receive))
	select {}
}

// receive runs inside a call from JavaScript, where blocking would stop the event loop that it waits for.
func (e *engine) receive(ask, id int, rest []safejs.Value) {
	switch ask {
	case askOpen:
		go e.open(id, bytesOf(rest[0]), rest[1])
	case askClose:
		if cluster, ok := e.clusters.LoadAndDelete(id); ok {
			go cluster.(*core.Cluster).Close()
		}
	case askServe:
		c := newCall(e.host, id)
		e.calls.Store(id, c)
		go e.serve(c, bytesOf(rest[0]))
	case askResume:
		if c, ok := e.calls.Load(id); ok {
			c.(*call).resume()
		}
	case askCancel:
		if c, ok := e.calls.Load(id); ok {
			c.(*call).cancel()
		}
	case askWrite:
		if c, ok := e.calls.Load(id); ok {
			c.(*call).receive(bytesOf(rest[0]))
		}
	case askCalled:
		if ended, ok := e.webhookCalls.LoadAndDelete(id); ok {
			ended.(chan []byte) <- bytesOf(rest[0])
		}
	}
}

func (e *engine) open(id int, settings []byte, database safejs.Value) {
	cluster, err := e.newCluster(id, settings, database)
	if err != nil {
		e.host.reply(replyFailed, id, []byte(err.Error()))
		return
	}
	e.clusters.Store(id, cluster)
	e.host.reply(replyEnd, id, nil)
}

func (e *engine) newCluster(id int, settings []byte, database safejs.Value) (*core.Cluster, error) {
	var given struct {
		Controllers core.Mode  `json:"controllers"`
		Seed        *uint64    `json:"seed"`
		Clock       *time.Time `json:"clock"`
		Images      []string   `json:"images"`
	}
	if err := json.Unmarshal(settings, &given); err != nil {
		return nil, fmt.Errorf("reading the cluster's options: %w", err)
	}
	options := core.Options{Controllers: given.Controllers, Seed: given.Seed, Assets: e.host.asset}
	options.CallWebhook = func(call core.WebhookCall) (*http.Response, error) { return e.callWebhook(id, call) }
	options.ImageHandlers = e.imageHandlers(id, given.Images)
	if !database.IsUndefined() {
		options.Journal = &journal{host: e.host, database: database}
	}
	if given.Clock == nil {
		return core.New(options)
	}
	return newFrozenCluster(options, *given.Clock)
}

// newFrozenCluster stamps even a cluster's first objects with the given time. The cluster's own clock then takes
// over, so that unfreezing it later finds the wall clock underneath.
func newFrozenCluster(options core.Options, at time.Time) (*core.Cluster, error) {
	var handedOver atomic.Bool
	options.Clock = func() time.Time {
		if handedOver.Load() {
			return time.Now()
		}
		return at
	}
	cluster, err := core.New(options)
	if err != nil {
		return nil, err
	}
	if err := post(cluster, "/_kubepen/clock", fmt.Sprintf(`{"now":%q}`, at.Format(time.RFC3339Nano))); err != nil {
		cluster.Close()
		return nil, err
	}
	handedOver.Store(true)
	return cluster, nil
}

func (e *engine) serve(c *call, message []byte) {
	reserveStack()
	defer e.calls.Delete(c.id)
	defer c.cancel()
	clusterID, request, err := parseRequest(c.ctx, message)
	if err != nil {
		c.refuse(apierrors.NewBadRequest(err.Error()))
		return
	}
	cluster, ok := e.clusters.Load(clusterID)
	if !ok {
		e.host.reply(replyClosed, c.id, nil)
		return
	}
	c.run(cluster.(*core.Cluster), request)
}
