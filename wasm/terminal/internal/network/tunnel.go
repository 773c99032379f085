//go:build wasip1

package network

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/kubepen/kubepen/wasm/terminal/internal/system"
)

// tunnelHeader asks the cluster to carry an upgraded connection in ordinary requests, which is all that Fetch can make.
const tunnelHeader = "Kubepen-Tunnel"

func (n *Network) upgrade(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set(tunnelHeader, "open")
	carrier, err := n.exchange(request)
	if err != nil || carrier.Header.Get(tunnelHeader) == "" {
		return carrier, err
	}
	incoming := bufio.NewReader(carrier.Body)
	response, err := http.ReadResponse(incoming, request)
	if err != nil {
		carrier.Body.Close()
		return nil, err
	}
	if response.StatusCode == http.StatusSwitchingProtocols {
		response.Body = tunnel{incoming, carrier.Body, n, WithOrigin(request.Context(), Origin{}), carrier.Header.Get(tunnelHeader)}
	}
	return response, nil
}

type tunnel struct {
	io.Reader
	io.Closer
	network *Network
	ctx     context.Context
	id      string
}

func (t tunnel) Write(data []byte) (int, error) {
	request, err := http.NewRequestWithContext(t.ctx, http.MethodPost, "https://"+system.ClusterHost+"/_kubepen/tunnel", bytes.NewReader(data))
	if err != nil {
		return 0, err
	}
	request.Header.Set(tunnelHeader, t.id)
	response, err := t.network.exchange(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return 0, io.ErrClosedPipe
	}
	return len(data), nil
}
