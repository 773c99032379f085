//go:build !js

package streams

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"
)

// dial opens a connection in memory to a handler, which is served on it until it or ctx ends. The handler's requests
// hold none of ctx's values, as over a network, and their local address is the given one.
func dial(ctx context.Context, handler http.Handler, ip string, port int32) duplex {
	clientReads, serverWrites := net.Pipe()
	serverReads, clientWrites := net.Pipe()
	inPod, loopback := &net.TCPAddr{IP: net.ParseIP(ip), Port: int(port)}, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}
	client, accepted := duplex{clientReads, clientWrites, loopback, inPod}, duplex{serverReads, serverWrites, inPod, loopback}
	context.AfterFunc(ctx, func() { client.Close() })
	// Serve returns at its second Accept, and leaves the connection to its own goroutine.
	_ = (&http.Server{Handler: handler, ReadHeaderTimeout: idleTimeout}).Serve(&oneConnection{conn: accepted})
	return client
}

// duplex has a pipe for each direction, so that a client can end its requests and still read the answers.
type duplex struct {
	net.Conn
	out           net.Conn
	local, remote net.Addr
}

func (d duplex) Write(data []byte) (int, error)     { return d.out.Write(data) }
func (d duplex) CloseWrite() error                  { return d.out.Close() }
func (d duplex) Close() error                       { return errors.Join(d.Conn.Close(), d.out.Close()) }
func (d duplex) LocalAddr() net.Addr                { return d.local }
func (d duplex) RemoteAddr() net.Addr               { return d.remote }
func (d duplex) SetWriteDeadline(t time.Time) error { return d.out.SetWriteDeadline(t) }

func (d duplex) SetDeadline(t time.Time) error {
	return errors.Join(d.SetReadDeadline(t), d.SetWriteDeadline(t))
}

type oneConnection struct {
	conn net.Conn
	once sync.Once
}

func (l *oneConnection) Accept() (conn net.Conn, err error) {
	err = net.ErrClosed
	l.once.Do(func() { conn, err = l.conn, nil })
	return conn, err
}

func (l *oneConnection) Close() error   { return nil }
func (l *oneConnection) Addr() net.Addr { return l.conn.LocalAddr() }
