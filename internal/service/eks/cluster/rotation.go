package cluster

import (
	"context"
	"crypto/x509"
	"errors"
	"time"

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

func newSigningKey(source func() ([]byte, error), clusterID string, serial int64, now time.Time) (signingKey, error) {
	private, err := source()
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

// keysInUse returns the private keys, with the one that signs first: the oldest that is not replaced.
func keysInUse(tx *store.Tx, clusterID string) ([][]byte, error) {
	return store.Values[[]byte](tx, "SELECT private_key FROM eks_signing_keys WHERE cluster_id = $1 ORDER BY replaced_at, serial", clusterID)
}

// rotateKey replaces a signing key whose term is over. It is called only while every member has the wanted spec.
// With several members it takes two rolls, as none may sign with a key that another cannot yet verify.
func (r *reconciler) rotateKey(ctx context.Context, cl Cluster) error {
	keys, err := store.Load(ctx, r.executor.DB, func(tx *store.Tx) ([]signingKey, error) {
		return signingKeys.All(tx, "WHERE cluster_id = $1 AND replaced_at = 0 ORDER BY serial", cl.ID)
	})
	now := r.Calls.Now()
	if err != nil || len(keys) == 0 || now.Before(keys[0].CreatedAt.Add(keyTerm)) {
		return err
	}
	old := keys[0]
	if len(keys) > 1 || !cl.Replicated() {
		old.ReplacedAt = time.Now()
	}
	next := keys[len(keys)-1]
	if len(keys) == 1 {
		if next, err = newSigningKey(pki.NewSigningKey, cl.ID, old.Serial+1, now); err != nil {
			return err
		}
	}
	return r.report(ctx, cl, func(tx *store.Tx, _ *Cluster) error {
		return errors.Join(signingKeys.Update(tx, old), signingKeys.Put(tx, next))
	})
}
