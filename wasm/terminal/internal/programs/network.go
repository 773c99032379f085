//go:build wasip1

package programs

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"

	"k8s.io/kubectl/pkg/cmd/portforward"
	"k8s.io/kubectl/pkg/proxy"

	"github.com/kubepen/kubepen/wasm/terminal/internal/system"
)

// joinNetwork sends all of the process's HTTP to the shell's instance.
func joinNetwork() {
	http.DefaultTransport = &http.Transport{
		Proxy:               refuseOthers,
		DialContext:         dialer(system.HTTPDevice),
		DialTLSContext:      dialer(system.HTTPSDevice),
		DisableCompression:  true,
		MaxIdleConnsPerHost: 25,
	}
	proxy.Listen = listen
	portforward.Refusal = func() error {
		_, _ = ask(system.Question{Lacks: "kubectl port-forward"}) // The error below says it in any case.
		return errors.New("containers are simulated here, so no port can be forwarded: use kubectl logs or kubectl exec")
	}
}

// refuseOthers names no proxy. This is where a transport asks about a whole URL before it dials.
func refuseOthers(request *http.Request) (*url.URL, error) {
	if request.URL.Host == system.ClusterHost {
		return nil, nil
	}
	_, err := ask(system.Question{Reach: request.URL.String()})
	return nil, err
}

func dialer(device string) func(context.Context, string, string) (net.Conn, error) {
	return func(context.Context, string, string) (net.Conn, error) {
		file, err := os.OpenFile(device, os.O_RDWR, 0)
		if err != nil {
			return nil, err
		}
		return connection{file}, nil
	}
}

func listen(port int) (net.Listener, error) {
	answer, err := ask(system.Question{Listen: &port})
	return listener{answer.Port}, err
}

type listener struct{ port int }

func (l listener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: l.port} }
func (listener) Close() error     { return nil }

func (listener) Accept() (net.Conn, error) {
	accepted, err := dialer(system.AcceptDevice)(context.Background(), "", "")
	if err == nil {
		_, err = accepted.Read(make([]byte, 1))
	}
	return accepted, err
}

type connection struct{ *os.File }

func (connection) LocalAddr() net.Addr  { return &net.TCPAddr{} }
func (connection) RemoteAddr() net.Addr { return &net.TCPAddr{} }
