// Package issuer publishes each cluster's OpenID Connect issuer, and finds the keys and the
// thumbprint of any issuer: ours in the store, and others' over HTTPS.
package issuer

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/slipway-k8s/slipway/internal/service/eks/access/idtoken"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Prefix starts the path of every cluster's issuer.
const Prefix = "/id/"

var errOffline = errors.New("the server runs with --offline, so it contacts no outside issuer")

// Config is what a Service is made from.
type Config struct {
	DB *store.DB
	// Address is the host and port in a new cluster's issuer.
	Address string
	// Chain is the certificates that the server presents there, in DER, the leaf first.
	Chain   [][]byte
	Offline bool
	// Transport reaches other issuers. If it is nil, the system's trust store and proxy are used.
	Transport http.RoundTripper
}

// Service is an sts.IssuerKeys and an iam.Thumbprinter. It is safe for concurrent use.
type Service struct {
	config  Config
	foreign *idtoken.Keys
}

// New makes the service.
func New(config Config) *Service {
	return &Service{config, idtoken.NewKeys(&http.Client{Transport: config.Transport})}
}

// Keys returns an issuer's public keys. One of ours whose cluster is gone has none.
func (s *Service) Keys(ctx context.Context, issuer string) (keys jose.JSONWebKeySet, err error) {
	err = s.config.DB.Read(ctx, func(tx *store.Tx) error {
		cl, err := Cluster(tx, issuer)
		if err == nil {
			keys, err = KeysOf(tx, cl.ID)
		}
		return err
	})
	switch {
	case !errors.Is(err, store.ErrNotFound):
		return keys, err
	case s.ours(issuer):
		return keys, nil
	case s.config.Offline:
		return keys, errOffline
	}
	keys.Keys, err = s.foreign.Published(ctx, issuer, time.Now())
	return keys, err
}

// Thumbprint returns the SHA-1 of the top certificate that an issuer serves.
func (s *Service) Thumbprint(ctx context.Context, issuer string) (string, error) {
	top, err := s.topCertificate(ctx, issuer)
	if err != nil {
		return "", err
	}
	sum := sha1.Sum(top)
	return hex.EncodeToString(sum[:]), nil
}

func (s *Service) topCertificate(ctx context.Context, issuer string) ([]byte, error) {
	_, err := store.Load(ctx, s.config.DB, func(tx *store.Tx) (cluster.Cluster, error) { return Cluster(tx, s.withPort(issuer)) })
	switch {
	case !errors.Is(err, store.ErrNotFound):
		return s.config.Chain[len(s.config.Chain)-1], err
	case s.ours(issuer):
		return nil, errors.New("no cluster of this server has that issuer")
	case s.config.Offline:
		return nil, fmt.Errorf("%w; give the thumbprint in the request", errOffline)
	}
	return s.foreign.TopCertificate(ctx, issuer)
}

// withPort restores the port that eksctl drops from an issuer of ours.
func (s *Service) withPort(issuer string) string {
	host := s.config.Address[:strings.LastIndexByte(s.config.Address, ':')]
	if id, ok := strings.CutPrefix(issuer, "https://"+host+Prefix); ok {
		return "https://" + s.config.Address + Prefix + id
	}
	return issuer
}

func (s *Service) ours(issuer string) bool {
	u, err := url.Parse(s.withPort(issuer))
	return err == nil && strings.EqualFold(u.Host, s.config.Address)
}

// Cluster returns the cluster that has exactly this issuer, or store.ErrNotFound.
func Cluster(tx *store.Tx, issuer string) (cluster.Cluster, error) {
	cl, err := byID(tx, issuer[strings.LastIndexByte(issuer, '/')+1:])
	if err == nil && cl.Issuer != issuer {
		return cluster.Cluster{}, store.ErrNotFound
	}
	return cl, err
}

func byID(tx *store.Tx, id string) (cluster.Cluster, error) {
	if _, err := hex.DecodeString(id); err != nil {
		return cluster.Cluster{}, store.ErrNotFound // and the store is spared text that it would refuse
	}
	return cluster.Get(tx, id)
}

// KeysOf returns the keys that a cluster publishes now, each under the id that its API server gives it.
func KeysOf(tx *store.Tx, clusterID string) (jose.JSONWebKeySet, error) {
	published, err := cluster.PublishedKeys(tx, clusterID, time.Now())
	set := jose.JSONWebKeySet{Keys: []jose.JSONWebKey{}}
	for _, der := range published {
		key, err := x509.ParsePKIXPublicKey(der)
		if err != nil {
			return set, fmt.Errorf("reading a signing key of cluster %s: %w", clusterID, err)
		}
		id := sha256.Sum256(der)
		set.Keys = append(set.Keys, jose.JSONWebKey{Key: key, KeyID: base64.RawURLEncoding.EncodeToString(id[:]), Algorithm: string(jose.RS256), Use: "sig"})
	}
	return set, err
}
