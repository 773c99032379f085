//go:build js && wasm

package main

import (
	"bufio"
	"context"
	"io"
	"net"
)

// hijacking is a connection that a handler has taken over, as upstream's does for a WebSocket.
type hijacking struct {
	// sent holds the client's bytes, since the host's call that brings them must not block.
	sent chan []byte
	// drained is closed once all that the handler wrote has gone to the host.
	drained chan struct{}
}

// Hijack implements [http.Hijacker]. Only Node's port can ask for an upgrade: a browser's Fetch forbids the header.
func (c *call) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	handlers, hosts := net.Pipe()
	h := &hijacking{sent: make(chan []byte, 64), drained: make(chan struct{})}
	c.hijacking, c.streaming = h, true
	c.host.reply(replyHijacked, c.id, nil)
	context.AfterFunc(c.ctx, func() { _ = hosts.Close() }) // Closing a pipe cannot fail.
	go func() {
		defer close(h.drained)
		_, _ = io.Copy(flushing{c}, hosts) // Either end may close, and both mean that the call is over.
	}()
	go func() {
		for {
			select {
			case data := <-h.sent:
				_, _ = hosts.Write(data) // What is sent to a handler that has closed is lost, as on a socket.
			case <-c.ctx.Done():
				return
			}
		}
	}()
	return handlers, bufio.NewReadWriter(bufio.NewReader(handlers), bufio.NewWriter(handlers)), nil
}

// receive drops the connection of a client that sends far more than the handler reads.
func (c *call) receive(data []byte) {
	select {
	case c.hijacking.sent <- data:
	default:
		c.cancel()
	}
}

type flushing struct{ *call }

func (f flushing) Write(data []byte) (int, error) {
	defer f.Flush()
	return f.call.Write(data)
}
