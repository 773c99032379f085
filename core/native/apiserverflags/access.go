package apiserverflags

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/rsa"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apiserver/pkg/authentication/token/tokenfile"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/kubepen/kubepen/core/internal/host"
)

// access is the flags that say who a client is and what it may do.
type access struct {
	clientCAFile, tokenFile string
	isAnonymousOn           bool
	modes                   []string
}

func (a *access) addTo(set *pflag.FlagSet) {
	set.StringVar(&a.clientCAFile, "client-ca-file", "", "")
	set.StringVar(&a.tokenFile, "token-auth-file", "", "")
	set.BoolVar(&a.isAnonymousOn, "anonymous-auth", true, "")
	set.StringSliceVar(&a.modes, "authorization-mode", []string{"AlwaysAllow"}, "")
}

func (a *access) apply(flags *host.Flags) (err error) {
	known := []string{"RBAC", "Node", "AlwaysAllow", "AlwaysDeny"}
	for _, mode := range a.modes {
		if !slices.Contains(known, mode) {
			return fmt.Errorf("--authorization-mode: Kubepen cannot honour %q, and has %s", mode, strings.Join(known, ", "))
		}
	}
	flags.AuthorizationModes, flags.Anonymous = a.modes, host.AnonymousAlways
	// The real server too turns anonymous requests off where they would be allowed everything.
	if !a.isAnonymousOn || slices.Contains(a.modes, "AlwaysAllow") {
		flags.Anonymous = host.AnonymousNever
	}
	if a.clientCAFile != "" {
		if flags.ClientCAs, err = certutil.NewPool(a.clientCAFile); err != nil {
			return named("client-ca-file", err)
		}
	}
	if a.tokenFile != "" {
		flags.StaticTokens, err = tokenfile.NewCSV(a.tokenFile)
	}
	return named("token-auth-file", err)
}

// accounts is the flags for service accounts' tokens.
type accounts struct {
	host.Accounts
	signingKeyFile string
	keyFiles       []string
	isExtended     bool
}

func (a *accounts) addTo(set *pflag.FlagSet) {
	set.StringArrayVar(&a.Issuers, "service-account-issuer", nil, "")
	set.StringSliceVar(&a.Audiences, "api-audiences", nil, "")
	set.StringVar(&a.KeysURL, "service-account-jwks-uri", "", "")
	set.StringVar(&a.signingKeyFile, "service-account-signing-key-file", "", "")
	set.StringArrayVar(&a.keyFiles, "service-account-key-file", nil, "")
	set.DurationVar(&a.LongestLifetime, "service-account-max-token-expiration", 0, "")
	set.BoolVar(&a.isExtended, "service-account-extend-token-expiration", true, "")
}

func (a *accounts) apply(into *host.Accounts) error {
	if (a.signingKeyFile == "") != (len(a.keyFiles) == 0) {
		return errors.New("--service-account-signing-key-file and --service-account-key-file must be specified together")
	}
	if a.LongestLifetime != 0 && a.LongestLifetime < time.Hour {
		return errors.New("--service-account-max-token-expiration must be at least 1 hour")
	}
	*into = a.Accounts
	into.NoExtension = !a.isExtended
	for _, file := range a.keyFiles {
		keys, err := keyutil.PublicKeysFromFile(file)
		if err != nil {
			return named("service-account-key-file", err)
		}
		for _, key := range keys {
			into.PublicKeys = append(into.PublicKeys, key)
		}
	}
	if a.signingKeyFile == "" {
		return nil
	}
	key, err := keyutil.PrivateKeyFromFile(a.signingKeyFile)
	switch key := key.(type) {
	case *rsa.PrivateKey, *ecdsa.PrivateKey:
		into.SigningKey = key.(crypto.Signer)
	default:
		err = cmp.Or(err, fmt.Errorf("unknown private key type %T, must be RSA or ECDSA", key))
	}
	return named("service-account-signing-key-file", err)
}
