package idtoken

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
)

// publishedLifetime is how long a caller of Published can go without a key that its issuer has added.
const publishedLifetime = 30 * time.Second

// Published returns an issuer's keys, for a caller that verifies tokens by itself.
func (k *Keys) Published(ctx context.Context, issuer string, now time.Time) ([]jose.JSONWebKey, error) {
	entry, _ := k.issuers.LoadOrStore(issuer, &keySet{})
	set := entry.(*keySet)
	set.mu.Lock()
	defer set.mu.Unlock()
	if age := now.Sub(set.tried); age >= publishedLifetime || set.keys == nil && age >= fetchInterval {
		var keys []jose.JSONWebKey
		if keys, set.failure = k.fetch(ctx, issuer); set.failure == nil {
			set.keys = keys
		}
		set.tried = now
	}
	if set.keys == nil {
		return nil, set.failure
	}
	return set.keys, nil
}

// TopCertificate returns, in DER, the last certificate of the trusted chain that an issuer serves.
func (k *Keys) TopCertificate(ctx context.Context, issuer string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	r, err := http.NewRequestWithContext(ctx, http.MethodHead, strings.TrimSuffix(issuer, "/")+"/.well-known/openid-configuration", nil)
	if err != nil || r.URL.Scheme != "https" {
		return nil, fmt.Errorf("%.200q is not an https URL", issuer)
	}
	response, err := k.client.Do(r)
	if err != nil {
		return nil, err
	}
	chain := response.TLS.PeerCertificates
	return chain[len(chain)-1].Raw, response.Body.Close()
}
