package endpoint

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"k8s.io/utils/lru"

	"github.com/kubepen/kubepen/core"
	"github.com/kubepen/kubepen/core/internal/host"
)

// A suite that installs its webhooks anew for each test brings a new caBundle each time.
const keptTransports = 64

// Webhooks calls a cluster's webhooks over the network. The zero value is ready for use.
type Webhooks struct {
	mu         sync.Mutex
	transports *lru.Cache
}

// trust is what a webhook's certificate is checked against.
type trust struct{ caBundle, host, serviceHost string }

// Call does the work of [core.Options.CallWebhook]. A webhook with a url is called there. One with a service
// is called below serviceURL, and is not registered if that is nil.
func (w *Webhooks) Call(call core.WebhookCall, serviceURL *url.URL) (*http.Response, error) {
	request := call.Request
	trusted := trust{caBundle: string(call.CABundle)}
	if call.Service != "" {
		if serviceURL == nil {
			return nil, core.ErrNoWebhook
		}
		namespace, name, _ := strings.Cut(call.Service, "/")
		trusted.host, trusted.serviceHost = serviceURL.Hostname(), name+"."+namespace+".svc"
		request = request.Clone(request.Context())
		request.Host, request.URL.Scheme, request.URL.Host = "", serviceURL.Scheme, serviceURL.Host
		request.URL.Path = strings.TrimSuffix(serviceURL.Path, "/") + request.URL.Path
	}
	if request.URL.Scheme == "http" {
		trusted = trust{} // A manifest's caBundle may be a placeholder that a certificate manager fills in.
	}
	carrier, err := w.transportFor(trusted)
	if err != nil {
		return nil, err
	}
	return carrier.RoundTrip(request)
}

// Close closes the connections that are kept for later calls.
func (w *Webhooks) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.transports != nil {
		w.transports.Clear()
	}
}

func (w *Webhooks) transportFor(trusted trust) (*http.Transport, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.transports == nil {
		w.transports = lru.NewWithEvictionFunc(keptTransports, func(_ lru.Key, kept any) {
			kept.(*http.Transport).CloseIdleConnections()
		})
	}
	if kept, isKept := w.transports.Get(trusted); isKept {
		return kept.(*http.Transport), nil
	}
	config := &tls.Config{ServerName: trusted.serviceHost}
	if trusted.caBundle != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(trusted.caBundle)) {
			return nil, fmt.Errorf("%w: unable to parse bytes as PEM block", host.ErrCABundle)
		}
	}
	if trusted.serviceHost != "" {
		acceptEitherName(config, trusted)
	}
	made := &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, MaxIdleConnsPerHost: 25, IdleConnTimeout: 90 * time.Second,
	}
	w.transports.Add(trusted, made)
	return made, nil
}

// acceptEitherName takes a certificate that was made for the Service, as in a cluster, or for the host that stands
// in for it. crypto/tls checks one name only, so its whole check is replaced.
func acceptEitherName(config *tls.Config, trusted trust) {
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		leaf := state.PeerCertificates[0]
		options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool(), DNSName: trusted.serviceHost}
		for _, intermediate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(intermediate)
		}
		if leaf.VerifyHostname(trusted.host) == nil {
			options.DNSName = trusted.host
		}
		if _, err := leaf.Verify(options); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
}
