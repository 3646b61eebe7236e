package cluster

import (
	"net/netip"
	"strings"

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

// Resolve returns the members' addresses of the cluster in a VPC whose InternalHost this is, if there is one.
func Resolve(tx *store.Tx, vpcID, host string) ([]netip.Addr, error) {
	id, _, _ := strings.Cut(host, ".")
	found, err := clusters.All(tx, "WHERE id = $1 AND vpc_id = $2", strings.ToUpper(id), vpcID)
	if err != nil || len(found) == 0 || found[0].InternalHost() != host {
		return nil, err
	}
	return store.Values[netip.Addr](tx, "SELECT address FROM eks_members WHERE cluster_id = $1 ORDER BY id", found[0].ID)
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
