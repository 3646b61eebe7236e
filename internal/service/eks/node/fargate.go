package node

import (
	"github.com/slipway-k8s/slipway/internal/kube/pki"
	"github.com/slipway-k8s/slipway/internal/kube/worker"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/sts"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Fargate knows the workers that each run one pod. Both methods return store.ErrNotFound for any other machine.
type Fargate interface {
	NodeName(tx *store.Tx, machineID string) (string, error)
	// AssumeExecutionRole refuses with an *api.Error.
	AssumeExecutionRole(tx *store.Tx, machineID string) (sts.Session, error)
}

// noFargate stands in where the Config has none.
type noFargate struct{}

func (noFargate) NodeName(*store.Tx, string) (string, error) { return "", store.ErrNotFound }

func (noFargate) AssumeExecutionRole(*store.Tx, string) (sts.Session, error) {
	return sts.Session{}, store.ErrNotFound
}

func (s *Service) fargate() Fargate {
	if s.config.Fargate == nil {
		return noFargate{}
	}
	return s.config.Fargate
}

// SelfContained describes a worker of the cluster's version that is no instance and needs no DaemonSet.
// The caller gives it a size and a number of pods.
func (b Booter) SelfContained(tx *store.Tx, cl cluster.Cluster, nodeName string, eni ec2.Interface) (worker.Config, error) {
	w, err := b.worker(tx, cl, placement{nodeName, eni.Zone, eni.Address, eni.Secondary})
	if err != nil {
		return w, err
	}
	if w.Identity, err = issueIdentity(tx, cl.ID, nodeName); err != nil {
		return w, err
	}
	authority, err := cluster.Authority(tx, cl.ID)
	if err != nil {
		return w, err
	}
	// Kubernetes binds this user to the proxy's role by itself.
	proxy, err := authority.Issue(pki.Request{CommonName: "system:kube-proxy", Client: true})
	w.Kubernetes, w.ProxyIdentity = cl.Kubernetes(), &worker.Identity{Cert: proxy.Cert, Key: proxy.Key}
	return w, err
}
