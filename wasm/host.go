//go:build js && wasm

package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/hack-pad/safejs"
)

// The messages to the host. The numbers are those of web/hosts/protocol.ts.
const (
	replyWhole = iota
	replyHead
	replyChunk
	replyPaused
	replyEnd
	replyFailed
	replyClosed
	replyHijacked
	replyCall
	replyAbandon
)

// host is the JavaScript object that started this program.
type host struct {
	object safejs.Value
	send   safejs.Value
}

var uint8Array = must(safejs.Global().Get("Uint8Array"))

func findHost() host {
	object := must(safejs.Global().Get("kubepenHost"))
	return host{object: object, send: must(object.Get("reply"))}
}

func (h host) reply(kind, id int, payload []byte) {
	must(h.send.Invoke(kind, id, arrayOf(payload)))
}

// asset fetches a file that the site build wrote.
func (h host) asset(ctx context.Context, name string) ([]byte, error) {
	type outcome struct {
		data []byte
		err  error
	}
	done := make(chan outcome, 1)
	var settle safejs.Func
	settle = must(safejs.FuncOf(func(_ safejs.Value, args []safejs.Value) any {
		defer settle.Release()
		if args[0].Type() == safejs.TypeString {
			done <- outcome{err: errors.New(must(args[0].String()))}
		} else {
			done <- outcome{data: bytesOf(args[0])}
		}
		return nil
	}))
	must(h.object.Call("asset", name, settle))
	select {
	case result := <-done:
		return result.data, result.err
	case <-ctx.Done():
		return nil, fmt.Errorf("loading %s: %w", name, ctx.Err())
	}
}

// freeStorage waits while the host deletes what it has stored only as a copy.
func (h host) freeStorage() {
	done := make(chan struct{})
	settle := must(safejs.FuncOf(func(safejs.Value, []safejs.Value) any {
		close(done)
		return nil
	}))
	defer settle.Release()
	must(h.object.Call("freeStorage", settle))
	<-done
}

func bytesOf(array safejs.Value) []byte {
	data := make([]byte, must(array.Length()))
	must(safejs.CopyBytesToGo(data, array))
	return data
}

func arrayOf(data []byte) safejs.Value {
	array := must(uint8Array.New(len(data)))
	if len(data) > 0 {
		must(safejs.CopyBytesToJS(array, data))
	}
	return array
}

// must is for calls that fail only if the two halves of the engine disagree. The host starts a new engine then.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
