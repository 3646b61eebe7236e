package idtoken

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

const (
	maxDocument  = 1 << 20
	fetchTimeout = 5 * time.Second
	// keyLifetime is how long a withdrawn key can still be accepted while its issuer answers.
	keyLifetime = 5 * time.Minute
	// fetchInterval keeps a stream of forged tokens from becoming a stream of requests to the issuer.
	fetchInterval = 2 * time.Second
)

// Keys fetches and keeps issuers' signing keys. It is safe for concurrent use.
type Keys struct {
	client  http.Client
	issuers sync.Map // of *keySet by the issuer's URL
}

type keySet struct {
	mu      sync.Mutex
	keys    []jose.JSONWebKey
	tried   time.Time
	failure error // of the last try
}

// NewKeys fetches with the client, or with the system's trust store if it is nil. It follows no redirect.
func NewKeys(client *http.Client) *Keys {
	k := &Keys{}
	if client != nil {
		k.client = *client
	}
	k.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return k
}

func (k *Keys) verify(ctx context.Context, issuer string, token *jwt.JSONWebToken, now time.Time) error {
	entry, _ := k.issuers.LoadOrStore(issuer, &keySet{})
	set := entry.(*keySet)
	set.mu.Lock()
	defer set.mu.Unlock()
	age := now.Sub(set.tried)
	if age < keyLifetime && set.signed(token) {
		return nil
	}
	if age >= fetchInterval {
		var keys []jose.JSONWebKey
		// The last keys outlast an outage of the issuer, as they do in kube-apiserver.
		if keys, set.failure = k.fetch(ctx, issuer); set.failure == nil {
			set.keys = keys
		}
		set.tried = now
		if set.signed(token) {
			return nil
		}
	}
	if set.failure != nil {
		return fmt.Errorf("the issuer's keys could not be fetched: %w", set.failure)
	}
	return errors.New("none of the issuer's keys made the token's signature")
}

func (s *keySet) signed(token *jwt.JSONWebToken) bool {
	id := token.Headers[0].KeyID
	for _, key := range s.keys {
		if (id == "" || id == key.KeyID) && token.Claims(key) == nil {
			return true
		}
	}
	return false
}

func (k *Keys) fetch(ctx context.Context, issuer string) ([]jose.JSONWebKey, error) {
	// Other requests wait for this result, so the one that asked first does not cancel it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
	defer cancel()
	var discovery struct {
		Issuer  string `json:"issuer"`
		KeysURL string `json:"jwks_uri"`
	}
	if err := k.get(ctx, strings.TrimSuffix(issuer, "/")+"/.well-known/openid-configuration", &discovery); err != nil {
		return nil, err
	}
	if discovery.Issuer != issuer {
		return nil, fmt.Errorf("its discovery document names the issuer %.200q", discovery.Issuer)
	}
	var published struct{ Keys []json.RawMessage }
	if err := k.get(ctx, discovery.KeysURL, &published); err != nil {
		return nil, err
	}
	var keys []jose.JSONWebKey
	for _, raw := range published.Keys {
		// One key of an unknown type must not cost the others.
		if key := (jose.JSONWebKey{}); key.UnmarshalJSON(raw) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func (k *Keys) get(ctx context.Context, url string, document any) error {
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil || r.URL.Scheme != "https" {
		return fmt.Errorf("%.200q is not an https URL", url)
	}
	response, err := k.client.Do(r)
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // it was only read
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%.200q answered with status %d", url, response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxDocument+1))
	switch {
	case err != nil:
		return fmt.Errorf("reading %.200q: %w", url, err)
	case len(body) > maxDocument:
		return fmt.Errorf("%.200q is larger than %d bytes", url, maxDocument)
	case json.Unmarshal(body, document) != nil:
		return fmt.Errorf("%.200q is not the expected JSON", url)
	}
	return nil
}
