package server

import (
	"cmp"
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/pki"
	"github.com/slipway-k8s/slipway/internal/lazy"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/store"
)

// firstAccount is the account that a new installation has. Its key is random.
const firstAccount = "111122223333"

const (
	caSetting         store.Setting = "server_ca"
	caKeySetting      store.Setting = "server_ca_key"
	tokenSetting      store.Setting = "operator_token"
	publicHostSetting store.Setting = "public_host"
)

// installation is what stays the same from one start to the next, and where this start listens.
type installation struct {
	id         string
	hostName   string // host.Name
	host       fleet.Host
	hostKey    *ecdh.PrivateKey
	peers      func() []fleet.Host
	publicHost string
	listening  netip.AddrPort
	ca         pki.Authority
	tls        *tls.Config
	profile    operator.Profile
}

// publicAddress is the server's host and port in issuers.
func (i installation) publicAddress() string {
	return net.JoinHostPort(i.publicHost, strconv.Itoa(int(i.listening.Port())))
}

// localAddress is where a client on this host reaches the server.
func (i installation) localAddress() netip.AddrPort {
	if i.listening.Addr().IsUnspecified() {
		return netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), i.listening.Port())
	}
	return i.listening
}

// hosts lists the names and addresses under which the server is reached.
func (i installation) hosts() []string {
	hosts := []string{i.publicHost, i.localAddress().Addr().String(), "localhost", "127.0.0.1", "::1", fleet.Gateway.String()}
	if i.host.Advertised.IsValid() {
		hosts = append(hosts, i.host.Advertised.Addr().String())
	}
	return hosts
}

// ownHost reports whether the host of a URL, with its port if it has one, is this server or another of the installation.
func (i installation) ownHost(hostPort string) bool {
	if hostPort == fleet.Gateway.String() {
		return true
	}
	hosts := i.hosts()
	for _, peer := range i.peers() {
		hosts = append(hosts, peer.Listening.Addr().String(), peer.Advertised.Addr().String())
	}
	for _, host := range hosts {
		if strings.EqualFold(hostPort, net.JoinHostPort(host, strconv.Itoa(int(i.listening.Port())))) {
			return true
		}
	}
	return false
}

// prepare loads the installation, making it on the first start, and then the services.
func (s *server) prepare(ctx context.Context, listening netip.AddrPort) (err error) {
	i := &s.installation
	i.listening = netip.AddrPortFrom(listening.Addr().Unmap(), listening.Port())
	if err := s.pair(ctx); err != nil {
		return err
	}
	if s.clock, err = clock.Open(ctx, s.db, s.Timing); err != nil {
		return err
	}
	if err := s.join(ctx); err != nil {
		return err
	}
	if i.tls, err = i.issueCertificate(); err != nil {
		return err
	}
	if err := s.wire(ctx); err != nil {
		return err
	}
	return s.wirePeers(ctx)
}

func (s *server) loadInstallation(tx *store.Tx) error {
	if token, err := tokenSetting.Get(tx); err != nil {
		return err
	} else if token == "" {
		if err := s.install(tx); err != nil {
			return err
		}
	}
	i := &s.installation
	var ca, caKey, token string
	for setting, value := range map[store.Setting]*string{
		caSetting: &ca, caKeySetting: &caKey, tokenSetting: &token, publicHostSetting: &i.publicHost,
	} {
		var err error
		if *value, err = setting.Get(tx); err != nil {
			return err
		}
	}
	root, err := iam.New(iam.Config{}).RootKey(tx, firstAccount)
	if err != nil {
		return err
	}
	i.ca = pki.Authority{Cert: []byte(ca), Key: []byte(caKey)}
	i.profile = operator.Profile{
		Endpoint: "http://" + i.localAddress().String(), TLSEndpoint: "https://" + i.localAddress().String(),
		CACertificate: ca, Token: token, Account: firstAccount, AccessKeyID: root.AccessKeyID, SecretAccessKey: root.Secret,
	}
	if err := s.settlePublicHost(tx); err != nil {
		return err
	}
	existing, err := cluster.All(tx)
	return cmp.Or(err, i.checkIssuers(existing))
}

// checkIssuers refuses to serve on another port than the one where clusters' tokens are verified.
func (i installation) checkIssuers(existing []cluster.Cluster) error {
	for _, cl := range existing {
		if address, _, _ := strings.Cut(strings.TrimPrefix(cl.Issuer, "https://"), "/"); address != i.publicAddress() {
			return fmt.Errorf("the port of --listen cannot change to %d while clusters exist, because the issuer of %s is at %s", i.listening.Port(), cl.Name, address)
		}
	}
	return nil
}

func (s *server) install(tx *store.Tx) error {
	ca, err := pki.NewAuthority("Slipway " + s.installation.id)
	if err != nil {
		return err
	}
	for setting, value := range map[store.Setting]string{
		caSetting: string(ca.Cert), caKeySetting: string(ca.Key), tokenSetting: rand.Text() + rand.Text(),
	} {
		if err := setting.Set(tx, value); err != nil {
			return err
		}
	}
	_, err = iam.New(iam.Config{}).CreateAccount(tx, firstAccount, s.clock.Now())
	return err
}

var hostPattern = lazy.Regexp(`^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$`)

// settlePublicHost keeps the name that is in clusters' endpoints and certificates for as long as there are clusters.
func (s *server) settlePublicHost(tx *store.Tx) error {
	i := &s.installation
	wanted := cmp.Or(strings.ToLower(s.PublicHost), i.publicHost, i.localAddress().Addr().String())
	if wanted == i.publicHost {
		return nil
	}
	if _, err := netip.ParseAddr(wanted); err != nil && !hostPattern.MatchString(wanted) {
		return fmt.Errorf("--public-host takes a host name or an address, with no scheme or port, not %q", s.PublicHost)
	}
	existing, err := cluster.All(tx)
	if err != nil {
		return err
	}
	if len(existing) > 0 {
		return fmt.Errorf("--public-host cannot change from %s while clusters exist, because their endpoints and issuers hold that name", i.publicHost)
	}
	if err := s.checkAlone(tx, "--public-host"); err != nil {
		return err
	}
	i.publicHost = wanted
	return publicHostSetting.Set(tx, wanted)
}

func (i installation) issueCertificate() (*tls.Config, error) {
	request := pki.Request{CommonName: "slipway", Server: true, DNSNames: slices.Clone(stsHosts)}
	for _, host := range i.hosts() {
		request.AddHost(host)
	}
	pair, err := i.ca.Issue(request)
	if err != nil {
		return nil, err
	}
	// With the CA in the chain, a thumbprint taken from it stays the same across starts.
	certificate, err := tls.X509KeyPair(append(pair.Cert, i.ca.Cert...), pair.Key)
	return &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}, MinVersion: tls.VersionTLS12}, err
}
