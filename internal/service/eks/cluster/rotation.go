package cluster

import (
	"context"
	"crypto/x509"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/kube/pki"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	// keyTerm is how long a key signs, by the service clock.
	keyTerm = 7 * 24 * time.Hour
	// keyAfterlife is how long a replaced key stays published, in real time, which is what tokens
	// expire by. The extra hour is for an API server that signs on until it has been restarted.
	keyAfterlife = controlplane.MaxTokenLifetime + time.Hour
)

// signingKey signs a cluster's service account tokens.
type signingKey struct {
	ClusterID  string    `db:"cluster_id"`
	Serial     int64     `db:"serial"`
	PrivateKey []byte    `db:"private_key"` // PEM
	PublicKey  []byte    `db:"public_key"`  // PKIX, in DER
	CreatedAt  time.Time `db:"created_at"`  // by the service clock
	ReplacedAt time.Time `db:"replaced_at"` // in real time; zero while it signs
}

var signingKeys = store.NewTable[signingKey]("eks_signing_keys", "cluster_id", "serial")

func newSigningKey(clusterID string, serial int64, now time.Time) (signingKey, error) {
	private, err := pki.NewSigningKey()
	if err != nil {
		return signingKey{}, err
	}
	public, err := pki.PublicKey(private)
	if err != nil {
		return signingKey{}, err
	}
	der, err := x509.MarshalPKIXPublicKey(public)
	return signingKey{ClusterID: clusterID, Serial: serial, PrivateKey: private, PublicKey: der, CreatedAt: now}, err
}

// PublishedKeys returns, newest first and in PKIX form, the public keys that may have signed
// a token which is still valid at this real time.
func PublishedKeys(tx *store.Tx, clusterID string, now time.Time) ([][]byte, error) {
	return store.Values[[]byte](tx, `SELECT public_key FROM eks_signing_keys
		WHERE cluster_id = $1 AND (replaced_at = 0 OR replaced_at > $2) ORDER BY serial DESC`, clusterID, now.Add(-keyAfterlife))
}

// rotateKey replaces a signing key whose term is over. The member's new spec restarts its API server.
func (r *reconciler) rotateKey(ctx context.Context, cl Cluster, m Member) error {
	old, err := store.Load(ctx, r.executor.DB, func(tx *store.Tx) (signingKey, error) {
		return signingKeys.One(tx, "WHERE cluster_id = $1 AND replaced_at = 0", cl.ID)
	})
	now := r.Calls.Now()
	if err != nil || now.Before(old.CreatedAt.Add(keyTerm)) {
		return err
	}
	next, err := newSigningKey(cl.ID, old.Serial+1, now)
	if err != nil {
		return err
	}
	old.ReplacedAt = time.Now()
	return r.write(ctx, cl, func(tx *store.Tx, cl Cluster) error {
		if err := signingKeys.Update(tx, old); err != nil {
			return err
		}
		if err := signingKeys.Insert(tx, next); err != nil {
			return err
		}
		spec, err := r.memberSpec(tx, cl, m)
		if err != nil {
			return err
		}
		return fleet.SetSpec(tx, m.ID, spec)
	})
}
