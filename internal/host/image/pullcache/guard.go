package pullcache

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"
	"time"
)

// metadataV6 is where EC2 serves instance metadata over IPv6, which is outside the link-local range.
var metadataV6 = netip.MustParsePrefix("fd00:ec2::/32")

// checkAddress refuses what only the host itself should reach.
func checkAddress(addr netip.Addr) error {
	addr = addr.Unmap().WithZone("")
	if !addr.IsGlobalUnicast() || metadataV6.Contains(addr) {
		return fmt.Errorf("%s is a loopback, link-local or other special address of the server's host, "+
			"which it dials only for a registry that the operator has given a --registry-mirror", addr)
	}
	return nil
}

type proxyFunc func(*http.Request) (*url.URL, error)

func newTransport(proxy proxyFunc, control func(network, address string, c syscall.RawConn) error) *http.Transport {
	return &http.Transport{
		Proxy:               proxy,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second, Control: control}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true, // a digest is of the bytes as they are stored
	}
}

// guard carries the requests for a registry that a pod has named: to the registry itself,
// to its token server, and to wherever those redirect.
type guard struct{ direct, proxied *http.Transport }

func newGuard(proxy proxyFunc) guard {
	// Checking at the socket sees the address that is really dialled, whatever the name resolved to before.
	control := func(_, address string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return checkAddress(target.Addr())
	}
	return guard{direct: newTransport(nil, control), proxied: newTransport(proxy, nil)}
}

func (g guard) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme != "https" {
		return nil, fmt.Errorf("%s is reached over HTTPS only, unless the operator gives it an http:// --registry-mirror", r.URL.Host)
	}
	proxy, err := g.proxied.Proxy(r)
	if err != nil {
		return nil, err
	}
	if proxy == nil {
		return g.direct.RoundTrip(r)
	}
	// The proxy may run on this host. A name that does not resolve here is for it to judge.
	addresses, _ := net.DefaultResolver.LookupNetIP(r.Context(), "ip", r.URL.Hostname())
	for _, addr := range addresses {
		if err := checkAddress(addr); err != nil {
			return nil, err
		}
	}
	return g.proxied.RoundTrip(r)
}
