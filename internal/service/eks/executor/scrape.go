package executor

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
)

// Metrics opens one API server's /metrics, as the observer. The connection ends with ctx or the body.
func (c *Clients) Metrics(ctx context.Context, target Target, member netip.AddrPort) (io.ReadCloser, error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(target.CA) // with no root, the handshake says so
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://kubernetes/metrics", nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+Token(target.Secret, ObserverEpoch))
	response, err := (&http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			return c.hosts.Dial(ctx, target.Network, member)
		},
		TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: WriteTimeout,
		DisableKeepAlives:   true,
		DisableCompression:  true,
	}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, fmt.Errorf("the API server answered %s", response.Status)
	}
	return response.Body, nil
}
