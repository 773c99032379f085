// Package apiserverflags reads kube-apiserver's command line, for the program that `kubepen envtest` puts in its place.
// Each flag is honoured, accepted because it changes no answer, or refused by name.
package apiserverflags

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/kubernetes/pkg/capabilities"

	"github.com/kubepen/kubepen/core"
	"github.com/kubepen/kubepen/core/internal/host"
)

// Config is what a command line asks for.
type Config struct {
	// Options lacks a journal and a mode. Its Token is random, and only the caller knows it.
	Options core.Options
	// Address is the host and port at which to serve, with Certificate.
	Address     string
	Certificate tls.Certificate
	// Etcd is the first URL of --etcd-servers.
	Etcd string
	// Warnings name the flags that change no answer, but ask for something else that is not done.
	Warnings []string
}

type commandLine struct {
	serving   serving
	access    access
	accounts  accounts
	plugins   plugins
	etcd      []string
	services  string
	nodePorts utilnet.PortRange

	allowPrivileged bool
}

// Parse reads the arguments and the files that they name. It also sets --allow-privileged, which upstream's
// validation keeps for the whole process.
func Parse(args []string) (Config, error) {
	var line commandLine
	set := pflag.NewFlagSet("kube-apiserver", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.StringSliceVar(&line.etcd, "etcd-servers", nil, "")
	set.StringVar(&line.services, "service-cluster-ip-range", "10.0.0.0/24", "")
	set.Var(&line.nodePorts, "service-node-port-range", "")
	set.BoolVar(&line.allowPrivileged, "allow-privileged", false, "")
	line.serving.addTo(set)
	line.access.addTo(set)
	line.accounts.addTo(set)
	line.plugins.addTo(set)
	others := addOthers(set, args)
	if err := set.Parse(args); err != nil {
		return Config{}, err
	}
	if set.NArg() > 0 {
		return Config{}, fmt.Errorf("unexpected argument %q", set.Arg(0))
	}
	flags := &host.Flags{NodePorts: line.nodePorts}
	config := Config{
		Options: core.Options{Token: rand.Text(), Flags: flags, CallWebhook: callWebhook},
		Address: net.JoinHostPort(line.serving.address, strconv.Itoa(line.serving.port)), Warnings: others.warnings,
	}
	faults := append(others.faults, line.access.apply(flags), line.accounts.apply(&flags.Accounts), line.plugins.apply(flags))
	if len(line.etcd) == 0 {
		faults = append(faults, errors.New("--etcd-servers must be specified"))
	}
	var err error
	flags.ServiceCIDRs, err = parseRanges(line.services)
	if err := errors.Join(append(faults, named("service-cluster-ip-range", err))...); err != nil {
		return Config{}, err
	}
	capabilities.ResetForTest()
	capabilities.Initialize(capabilities.Capabilities{AllowPrivileged: line.allowPrivileged})
	config.Etcd = line.etcd[0]
	config.Certificate, err = line.serving.certificate()
	return config, err
}

// named puts a flag's name before its error, if there is one.
func named(flag string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("--%s: %w", flag, err)
}

func parseRanges(list string) (ranges []netip.Prefix, err error) {
	for text := range strings.SplitSeq(list, ",") {
		network, err := netip.ParsePrefix(text)
		switch {
		case err != nil:
			return nil, err
		case network.Addr().Is6() && network.Bits() < 64:
			return nil, fmt.Errorf("shortest allowed prefix length for service CIDR is 64, got %d", network.Bits())
		case network.Addr().BitLen()-network.Bits() < 3:
			return nil, errors.New("the service cluster IP range must be at least 8 IP addresses")
		}
		ranges = append(ranges, network.Masked())
	}
	if len(ranges) > 2 || len(ranges) == 2 && ranges[0].Addr().Is4() == ranges[1].Addr().Is4() {
		return nil, fmt.Errorf("%s is not one range, or one of each IP family", list)
	}
	return ranges, nil
}

type serving struct {
	address, folder, certificateFile, keyFile string
	port                                      int
}

func (s *serving) addTo(set *pflag.FlagSet) {
	set.StringVar(&s.address, "bind-address", "127.0.0.1", "")
	set.IntVar(&s.port, "secure-port", 6443, "")
	set.StringVar(&s.folder, "cert-dir", "", "")
	set.StringVar(&s.certificateFile, "tls-cert-file", "", "")
	set.StringVar(&s.keyFile, "tls-private-key-file", "", "")
}

// certificate signs one itself and leaves it in --cert-dir, as the real server does when it finds none.
func (s *serving) certificate() (tls.Certificate, error) {
	if s.certificateFile != "" || s.keyFile != "" {
		certificate, err := tls.LoadX509KeyPair(s.certificateFile, s.keyFile)
		return certificate, named("tls-cert-file and --tls-private-key-file", err)
	}
	if s.folder == "" {
		return tls.Certificate{}, errors.New("--cert-dir or --tls-cert-file must be specified")
	}
	certificateFile, keyFile := filepath.Join(s.folder, "apiserver.crt"), filepath.Join(s.folder, "apiserver.key")
	isThere, err := certutil.CanReadCertAndKey(certificateFile, keyFile)
	if err == nil && !isThere {
		var certificate, key []byte
		if certificate, key, err = certutil.GenerateSelfSignedCertKey(s.address, nil, []string{"localhost"}); err == nil {
			err = errors.Join(certutil.WriteCert(certificateFile, certificate), os.WriteFile(keyFile, key, 0o600))
		}
	}
	if err != nil {
		return tls.Certificate{}, named("cert-dir", err)
	}
	certificate, err := tls.LoadX509KeyPair(certificateFile, keyFile)
	return certificate, named("cert-dir", err)
}
