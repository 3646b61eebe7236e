package cluster

import (
	"net/netip"

	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Member is one machine of a control plane.
type Member struct {
	ID          string     `db:"id"` // also its machine's
	ClusterID   string     `db:"cluster_id"`
	InterfaceID string     `db:"interface_id"`
	Address     netip.Addr `db:"address"`
}

var members = store.NewTable[Member]("eks_members", "id")

// Members lists a cluster's members by id.
func Members(tx *store.Tx, clusterID string) ([]Member, error) {
	return members.All(tx, "WHERE cluster_id = $1 ORDER BY id", clusterID)
}

// Directory tells executors which clusters there are and how to reach them.
type Directory struct{}

// IDs lists every cluster.
func (Directory) IDs(tx *store.Tx) ([]string, error) {
	return store.Values[string](tx, "SELECT id FROM eks_clusters")
}

// Target says how to reach a cluster.
func (Directory) Target(tx *store.Tx, id string) (executor.Target, error) {
	cl, err := Get(tx, id)
	if err != nil {
		return executor.Target{}, err
	}
	all, err := Members(tx, id)
	if err != nil {
		return executor.Target{}, err
	}
	secret, err := TokenSecret(tx, id)
	return executor.Target{Network: cl.VPCID, Members: apiAddresses(all), CA: cl.CACertificate, Secret: secret, Serving: cl.Serving()}, err
}

func apiAddresses(all []Member) []netip.AddrPort {
	addresses := make([]netip.AddrPort, len(all))
	for i, m := range all {
		addresses[i] = netip.AddrPortFrom(m.Address, controlplane.Port)
	}
	return addresses
}
