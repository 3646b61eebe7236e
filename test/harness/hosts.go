package harness

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"sync/atomic"

	"github.com/slipway-k8s/slipway/internal/operator"
)

var sites atomic.Int32

// Site is one installation on several hosts around a real PostgreSQL. Each host, and the database, is
// a network namespace on one switch. The test is on that switch too, and so are the commands that it runs.
type Site struct {
	Hosts    []*Host
	Database *Database

	t      T
	number byte
	flags  []string
}

// Host is a server with its own network namespace and data directory. Its Server's Kill, Stop and Restart
// are about the server's process alone. Clients that it makes, kubectl among them, talk to this host.
type Host struct {
	*Server
	HostName string
	Address  netip.Addr

	site         *Site
	port         *port
	frozenTunnel int // the process that Freeze stopped, if any
}

// NewSite starts the database, and no host yet. The flags are given to each host's `slipway serve`.
func NewSite(t T, flags ...string) *Site {
	t.Helper()
	requireIsolation(t)
	s := &Site{t: t, number: byte(sites.Add(1)), flags: flags}
	s.makeSwitch()
	s.Database = startDatabase(t, s.plug(2))
	return s
}

// StartHosts starts a site with n hosts, called host1 and so on.
func StartHosts(t T, n int, flags ...string) *Site {
	t.Helper()
	s := NewSite(t, flags...)
	for range n {
		s.NewHost().Join()
	}
	return s
}

// NewHost prepares one more host, and starts nothing on it.
func (s *Site) NewHost() *Host {
	s.t.Helper()
	n := len(s.Hosts) + 1
	p := s.plug(byte(10 + n))
	h := &Host{Server: New(s.t), HostName: fmt.Sprint("host", n), Address: p.address, site: s, port: p}
	h.Listen, h.namespace = netip.AddrPortFrom(p.address, 4566).String(), p.namespace
	s.t.Cleanup(h.thaw) // a purge must be able to ask the tunnel for its process
	s.Hosts = append(s.Hosts, h)
	return h
}

// Flags are those with which the host's server joins the site.
func (h *Host) Flags() []string {
	return append([]string{"--database", h.site.Database.URL, "--advertise", h.Address.String(), "--host-name", h.HostName}, h.site.flags...)
}

// Join starts the host's server on the site's database.
func (h *Host) Join() {
	h.t.Helper()
	h.Serve(h.Flags()...)
}

// Host returns the host with this name, as `slipway status` and `slipway machine list` give it.
func (s *Site) Host(name string) *Host {
	s.t.Helper()
	i := slices.IndexFunc(s.Hosts, func(h *Host) bool { return h.HostName == name })
	if i < 0 {
		s.t.Fatalf("the site has no host %q", name)
	}
	return s.Hosts[i]
}

// Others returns every host but one.
func (s *Site) Others(h *Host) []*Host {
	return slices.DeleteFunc(slices.Clone(s.Hosts), func(other *Host) bool { return other == h })
}

// HostList is `slipway host list --json`.
func (s *Server) HostList() (hosts []operator.Host) {
	s.t.Helper()
	s.decode(s.Slipway("host", "list", "--json"), &hosts)
	return hosts
}

// AwaitHost waits until this server says that a host is "live", "silent" or "lost", and returns its entry.
func (s *Server) AwaitHost(name, state string) (found operator.Host) {
	s.t.Helper()
	Eventually(s.t, "host "+name+" to be "+state, func() error {
		for _, h := range s.HostList() {
			if h.Name == name {
				found = h
			}
		}
		return Equal(found.State, state)
	})
	return found
}

// Transport trusts the installation's CA, as a client of a host's address must.
func (h *Host) Transport() *http.Transport {
	h.t.Helper()
	bundle, err := os.ReadFile(h.Getenv("AWS_CA_BUNDLE"))
	Check(h.t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}
}
