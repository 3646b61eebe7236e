package cluster

import (
	"crypto/rand"
	"errors"

	"github.com/slipway-k8s/slipway/internal/kube/pki"
	"github.com/slipway-k8s/slipway/internal/store"
)

type secrets struct {
	ClusterID   string `db:"cluster_id"`
	TokenSecret []byte `db:"token_secret"`
	CAKey       []byte `db:"ca_key"`
	ProxyCA     []byte `db:"proxy_ca"`
	ProxyCAKey  []byte `db:"proxy_ca_key"`
	EtcdCA      []byte `db:"etcd_ca"`
	EtcdCAKey   []byte `db:"etcd_ca_key"`
}

var clusterSecrets = store.NewTable[secrets]("eks_cluster_secrets", "cluster_id")

// newSecrets makes a cluster's three authorities. It also returns the certificate that clients trust.
func newSecrets(clusterID string) (secrets, []byte, error) {
	ca, err1 := pki.NewAuthority("kubernetes")
	proxy, err2 := pki.NewAuthority("front-proxy-ca")
	etcd, err3 := pki.NewAuthority("etcd-ca")
	return secrets{
		ClusterID: clusterID, TokenSecret: []byte(rand.Text() + rand.Text()), CAKey: ca.Key,
		ProxyCA: proxy.Cert, ProxyCAKey: proxy.Key, EtcdCA: etcd.Cert, EtcdCAKey: etcd.Key,
	}, ca.Cert, errors.Join(err1, err2, err3)
}

// TokenSecret signs the tokens of Slipway's own users in a cluster.
func TokenSecret(tx *store.Tx, clusterID string) ([]byte, error) {
	return store.Value[[]byte](tx, "SELECT token_secret FROM eks_cluster_secrets WHERE cluster_id = $1", clusterID)
}

// Authority signs the certificates that a cluster's API server and kubelets trust.
func Authority(tx *store.Tx, clusterID string) (pki.Authority, error) {
	cl, err := Get(tx, clusterID)
	if err != nil {
		return pki.Authority{}, err
	}
	s, err := clusterSecrets.Get(tx, clusterID)
	return pki.Authority{Cert: cl.CACertificate, Key: s.CAKey}, err
}
