package streams

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/streaming/pkg/httpstream/wsstream"
)

// serveChannels carries a session over a WebSocket. The runtime's server in k8s.io/cri-streaming lacks version 5,
// which a real kubelet translates into SPDY, and would bring SPDY into the engine.
func serveChannels(w http.ResponseWriter, r *http.Request, s session) {
	channels := []wsstream.ChannelType{
		remotecommand.StreamStdIn:  wsstream.IgnoreChannel,
		remotecommand.StreamStdOut: wsstream.WriteChannel,
		remotecommand.StreamStdErr: wsstream.WriteChannel,
		remotecommand.StreamErr:    wsstream.WriteChannel,
		remotecommand.StreamResize: wsstream.IgnoreChannel,
	}
	if s.stdin {
		channels[remotecommand.StreamStdIn] = wsstream.ReadChannel
	}
	protocols := wsstream.NewDefaultChannelProtocols(channels)
	protocols["v4."+wsstream.Base64ChannelWebSocketProtocol] = protocols[wsstream.Base64ChannelWebSocketProtocol]
	protocols[remotecommand.StreamProtocolV4Name] = protocols[""]
	// A kubelet keeps a request that offers version 5, wherever in its list, and speaks no other.
	if wsstream.IsWebSocketRequestWithStreamCloseProtocol(r) {
		protocols = map[string]wsstream.ChannelProtocolConfig{remotecommand.StreamProtocolV5Name: protocols[""]}
	}
	conn := wsstream.NewConn(protocols)
	conn.SetIdleTimeout(idleTimeout)
	protocol, streams, err := conn.Open(w, r)
	if err != nil {
		return // The handshake has been refused.
	}
	defer conn.Close()

	// An empty message on the lowest channel that it reads tells the client that the connection stands.
	first := remotecommand.StreamErr
	if s.stdout {
		first = remotecommand.StreamStdOut
	} else if s.stderr {
		first = remotecommand.StreamStdErr
	}
	if _, err := streams[first].Write(nil); err != nil {
		return
	}
	status := s.statusOf(s.join(r.Context(), streams[remotecommand.StreamStdIn], streams[remotecommand.StreamStdOut], streams[remotecommand.StreamStdErr]))
	// A client that has left cannot be told.
	if strings.HasPrefix(protocol, "v") {
		data, _ := json.Marshal(status) // A Status holds only text and numbers.
		_, _ = streams[remotecommand.StreamErr].Write(data)
	} else if status.Status != metav1.StatusSuccess {
		_, _ = io.WriteString(streams[remotecommand.StreamErr], status.Message)
	}
}

func (s session) statusOf(code int, err error) metav1.Status {
	switch {
	case err != nil:
		return apierrors.NewInternalError(fmt.Errorf("%s: %w", s.failure, err)).ErrStatus
	case code == 0:
		return metav1.Status{Status: metav1.StatusSuccess}
	}
	return metav1.Status{
		Status:  metav1.StatusFailure,
		Reason:  remotecommand.NonZeroExitCodeReason,
		Message: "command terminated with non-zero exit code: " + exitText(code),
		Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: remotecommand.ExitCodeCauseType, Message: strconv.Itoa(code)}}},
	}
}

func exitText(code int) string { return fmt.Sprintf("command terminated with exit code %d", code) }
