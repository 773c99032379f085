//go:build wasip1

package programs

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"os"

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

type connection struct{ *os.File }

func (connection) LocalAddr() net.Addr  { return &net.TCPAddr{} }
func (connection) RemoteAddr() net.Addr { return &net.TCPAddr{} }
