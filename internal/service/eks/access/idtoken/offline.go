package idtoken

import (
	"errors"
	"net/http"
	"net/netip"
)

var errOffline = errors.New("the server runs with --offline, so it contacts only an issuer at localhost or a loopback address")

// LoopbackOnly is the transport of a server that is offline. It looks up no name but localhost.
type LoopbackOnly struct{ Next http.RoundTripper }

// RoundTrip refuses a request that would leave the host.
func (l LoopbackOnly) RoundTrip(r *http.Request) (*http.Response, error) {
	host := r.URL.Hostname()
	if address, _ := netip.ParseAddr(host); !address.IsLoopback() && host != "localhost" {
		return nil, errOffline
	}
	return l.Next.RoundTrip(r)
}
