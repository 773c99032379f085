package endpoint

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"sync"

	"github.com/kubepen/kubepen/core/internal/authority"
)

// identity is a server's certificate and the authority that signed it.
type identity struct {
	certificate tls.Certificate
	pem         []byte
}

var loopbackIdentity = sync.OnceValues(func() (identity, error) { return newIdentity(nil, nil) })

// identityFor covers the address as the user gave it and, for a wildcard, each address of this machine.
func identityFor(address string, bound net.IP) (identity, error) {
	host, _, _ := net.SplitHostPort(address)
	if host == "127.0.0.1" {
		return loopbackIdentity()
	}
	var names []string
	if host != "" && net.ParseIP(host) == nil {
		names = append(names, host)
	}
	if !bound.IsUnspecified() {
		return newIdentity(names, []net.IP{bound})
	}
	if name, err := os.Hostname(); err == nil {
		names = append(names, name)
	}
	var ips []net.IP
	addresses, _ := net.InterfaceAddrs() // Without them, loopback still works.
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok {
			ips = append(ips, network.IP)
		}
	}
	return newIdentity(append(names, "host.docker.internal"), ips)
}

// newIdentity makes an authority and a leaf, because rustls, and so kube-rs, refuses a server whose certificate
// is its own authority.
func newIdentity(names []string, ips []net.IP) (identity, error) {
	signer, err := authority.New("kubepen-ca")
	if err != nil {
		return identity{}, err
	}
	leaf, key, err := signer.Issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "kubepen"}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames:    append(names, "localhost"),
		IPAddresses: append(ips, net.IPv4(127, 0, 0, 1), net.IPv6loopback),
	})
	if err != nil {
		return identity{}, err
	}
	certificate, err := tls.X509KeyPair(leaf, key)
	return identity{certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signer.Certificate.Raw})}, err
}
