package host

import (
	"crypto"
	"crypto/x509"
	"net/netip"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/authentication/authenticator"
)

// Flags is the values of the kube-apiserver flags that change answers. A zero value is Kubepen's default.
type Flags struct {
	// ServiceCIDRs is read through ServiceRanges.
	ServiceCIDRs []netip.Prefix
	// NodePorts is empty for 30000-32767.
	NodePorts utilnet.PortRange

	// Plugins turns admission plugins on or off, by upstream's names. One that is absent keeps its default.
	Plugins map[string]bool

	// ClientCAs signs users' certificates, besides the cluster's own authority.
	ClientCAs *x509.CertPool
	// StaticTokens knows the tokens of --token-auth-file.
	StaticTokens authenticator.Token
	Anonymous    Anonymous
	// AuthorizationModes has upstream's names, in the order in which they are asked. The default is RBAC alone.
	AuthorizationModes []string

	Accounts Accounts
}

// Anonymous says what becomes of a request that has no credentials.
type Anonymous int

const (
	// AnonymousIfAllowed answers 401 unless system:anonymous may make the request, which tells a user
	// who has left out the token what is wrong.
	AnonymousIfAllowed Anonymous = iota
	// AnonymousAlways makes it a request of system:anonymous, as a default kube-apiserver does.
	AnonymousAlways
	// AnonymousNever answers 401.
	AnonymousNever
)

// Accounts says how service accounts' tokens are made and checked.
type Accounts struct {
	// Issuers are all accepted, and the first is written into new tokens.
	Issuers []string
	// Audiences is the API's own. The default is Issuers.
	Audiences []string
	// KeysURL is what discovery gives as jwks_uri.
	KeysURL string

	// SigningKey and PublicKeys are RSA or ECDSA keys, and take the place of the key that the cluster keeps.
	SigningKey crypto.Signer
	PublicKeys []crypto.PublicKey

	LongestLifetime time.Duration
	// NoExtension keeps a Pod's automatic token to the lifetime that it asks for.
	NoExtension bool
}

// DefaultServiceRange is the one range of a cluster whose host names none.
var DefaultServiceRange = netip.MustParsePrefix("10.96.0.0/16")

// ServiceRanges returns the ranges of Services' addresses: one, or one of each family with the primary first.
func (f *Flags) ServiceRanges() []netip.Prefix {
	if len(f.ServiceCIDRs) == 0 {
		return []netip.Prefix{DefaultServiceRange}
	}
	return f.ServiceCIDRs
}
