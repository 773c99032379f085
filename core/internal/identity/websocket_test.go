package identity_test

import (
	"encoding/base64"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/kubepen/kubepen/core"
	"github.com/kubepen/kubepen/core/native/endpoint"
)

const configMaps = "/api/v1/namespaces/default/configmaps"

// watch opens a WebSocket on a real port. The connection is nil unless the code is 101.
func (c cluster) watch(header http.Header, subprotocols ...string) (connection *websocket.Conn, code int) {
	c.Helper()
	port, err := endpoint.Listen(c.api, "127.0.0.1:0", true)
	if err != nil {
		c.Fatal(err)
	}
	c.Cleanup(port.Close)
	dialer := websocket.Dialer{Subprotocols: subprotocols}
	header.Set("Origin", port.URL)
	connection, response, err := dialer.Dial(strings.Replace(port.URL, "http", "ws", 1)+configMaps+"?watch=true", header)
	if response == nil {
		c.Fatal(err)
	}
	defer response.Body.Close()
	if connection != nil {
		c.Cleanup(func() { connection.Close() })
		_ = connection.SetReadDeadline(time.Now().Add(time.Minute))
	}
	return connection, response.StatusCode
}

func asSubprotocol(token string) string {
	return "base64url.bearer.authorization.k8s.io." + base64.RawURLEncoding.EncodeToString([]byte(token))
}

func TestWatchOverWebSocket(t *testing.T) {
	for name, open := range map[string]func(cluster) (*websocket.Conn, int){
		"token in the header":    func(c cluster) (*websocket.Conn, int) { return c.watch(http.Header{"Authorization": {"Bearer admin"}}) },
		"token as a subprotocol": func(c cluster) (*websocket.Conn, int) { return c.watch(http.Header{}, asSubprotocol("admin"), "v1") },
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, core.Options{Token: "admin", Controllers: core.ModeNone})
			connection, code := open(c)
			if code != http.StatusSwitchingProtocols {
				t.Fatalf("got %d", code)
			}
			next := func(event string) {
				t.Helper()
				if _, message, err := connection.ReadMessage(); !strings.HasPrefix(string(message), `{"type":"`+event+`","object":{"kind":"ConfigMap"`) {
					t.Fatalf("got %q, %v; want %s", message, err, event)
				}
			}
			c.create(configMaps, `{"metadata":{"name":"a"}}`)
			next("ADDED")
			c.expect(http.StatusOK, "admin", http.MethodDelete, configMaps+"/a", "")
			next("DELETED")
			c.api.Close()
			if _, message, err := connection.ReadMessage(); err == nil || os.IsTimeout(err) {
				t.Errorf("the watch outlived its cluster: %q, %v", message, err)
			}
		})
	}
}

func TestWebSocketIsAuthenticatedAndAuthorized(t *testing.T) {
	c := start(t, core.Options{})
	for token, want := range map[string]int{"wrong": http.StatusUnauthorized, c.newRobot(`{}`): http.StatusForbidden} {
		if _, code := c.watch(http.Header{}, asSubprotocol(token), "v1"); code != want {
			t.Errorf("got %d, want %d", code, want)
		}
	}
}
