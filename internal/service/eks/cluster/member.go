package cluster

import (
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane/repair"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Member is one machine of a control plane. While it joins and after it is lost, the machine has no row.
type Member struct {
	ID          string     `db:"id"` // also its machine's
	ClusterID   string     `db:"cluster_id"`
	InterfaceID string     `db:"interface_id"` // empty once a successor has taken the interface over
	Address     netip.Addr `db:"address"`
	Zone        string     `db:"zone"`

	Origin     controlplane.Origin `db:"origin"`
	Peers      []controlplane.Peer `db:"peers"`
	SpecDigest string              `db:"spec_digest"` // of the description that its machine was last given
	repair.Record
}

var members = store.NewTable[Member]("eks_members", "id")

// Members lists a cluster's members by id, without those that only wait to be cleared away.
func Members(tx *store.Tx, clusterID string) ([]Member, error) {
	return members.All(tx, "WHERE cluster_id = $1 AND role <> $2 ORDER BY id", clusterID, repair.Retired)
}

func allMembers(tx *store.Tx, clusterID string) ([]Member, error) {
	return members.All(tx, "WHERE cluster_id = $1 ORDER BY id", clusterID)
}

// API is where the member serves Kubernetes.
func (m Member) API() netip.AddrPort { return netip.AddrPortFrom(m.Address, controlplane.Port) }

// Serves reports whether the member was last seen fit for new callers.
func (m Member) Serves() bool { return m.Role == repair.Voter && m.Standing == repair.Serving }

func (m Member) peer() controlplane.Peer { return controlplane.Peer{ID: m.ID, Address: m.Address} }

func where(all []Member, keep func(Member) bool) []Member {
	return slices.DeleteFunc(slices.Clone(all), func(m Member) bool { return !keep(m) })
}

func withRole(all []Member, role repair.Role) []Member {
	return where(all, func(m Member) bool { return m.Role == role })
}

// addressesInUse are those of the members that serve. If none does, callers may as well try every voter.
func addressesInUse(all []Member) (addresses []netip.Addr) {
	chosen := where(all, Member.Serves)
	if len(chosen) == 0 {
		chosen = withRole(all, repair.Voter)
	}
	for _, m := range chosen {
		addresses = append(addresses, m.Address)
	}
	return addresses
}

// Resolve returns the members' addresses of the cluster in a VPC whose InternalHost this is, if there is one.
func Resolve(tx *store.Tx, vpcID, host string) ([]netip.Addr, error) {
	id, _, _ := strings.Cut(host, ".")
	found, err := clusters.All(tx, "WHERE id = $1 AND vpc_id = $2", strings.ToUpper(id), vpcID)
	if err != nil || len(found) == 0 || found[0].InternalHost() != host {
		return nil, err
	}
	all, err := Members(tx, found[0].ID)
	return addressesInUse(all), err
}

// FixedAddresses returns where InternalHost leads for as long as the cluster exists. Only a lone
// member keeps its address, so for three members it returns nothing, and workers have to ask DNS.
func FixedAddresses(tx *store.Tx, cl Cluster) ([]netip.Addr, error) {
	if cl.Replicated() {
		return nil, nil
	}
	return store.Values[netip.Addr](tx, "SELECT DISTINCT address FROM eks_members WHERE cluster_id = $1", cl.ID)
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
	return executor.Target{
		Network: cl.VPCID, Members: apiAddresses(all), Health: healthOf(all), CA: cl.CACertificate, Secret: secret, Serving: cl.Serving(),
	}, err
}

func apiAddresses(all []Member) (addresses []netip.AddrPort) {
	for _, m := range withRole(all, repair.Voter) {
		addresses = append(addresses, m.API())
	}
	return addresses
}

func healthOf(all []Member) (h fleet.Health) {
	for _, m := range withRole(all, repair.Voter) {
		switch m.Standing {
		case repair.Resting:
			h.Resting = append(h.Resting, m.API())
		case repair.Down:
			h.Down = append(h.Down, m.API())
		}
	}
	return h
}

// publish makes the endpoint, and Slipway's own clients on every server, follow the members' rows.
func publish(tx *store.Tx, cl Cluster) error {
	all, err := Members(tx, cl.ID)
	if err != nil {
		return err
	}
	tx.Notify(Changed, cl.ID)
	if forward, err := fleet.GetForward(tx, cl.ID); err != nil || !slices.Equal(forward.Targets, apiAddresses(all)) {
		if err := fleet.SetForward(tx, cl.ID, cl.VPCID, apiAddresses(all)); err != nil {
			return err
		}
	}
	return fleet.SetForwardHealth(tx, cl.ID, healthOf(all))
}

// Why Evict refuses.
var (
	ErrOnlyMember = errors.New("it is its cluster's only member")
	ErrNotNow     = errors.New("the cluster's other members do not all serve")
)

// Evict has a member replaced, which lands it on another host if its own is being drained.
// The member leaves etcd before its machine is destroyed. Evicting one that is on its way out does nothing.
func Evict(tx *store.Tx, memberID string) error {
	m, err := members.Get(tx, memberID)
	if err != nil || m.Role == repair.Leaving || m.Role == repair.Retired {
		return err
	}
	cl, err := Get(tx, m.ClusterID)
	if err != nil {
		return err
	}
	all, err := Members(tx, cl.ID)
	switch others := where(all, func(o Member) bool { return o.ID != m.ID && o.Serves() }); {
	case err != nil:
		return err
	case !cl.Replicated():
		return ErrOnlyMember
	case !cl.Serving() || len(others) < cl.Members-1:
		return ErrNotNow
	}
	m.Role, m.Roll, m.Standing = repair.Leaving, repair.NotRolling, repair.Down
	// The new generation drops a step that the executor chose while this member still counted.
	cl.Generation++
	return errors.Join(members.Update(tx, m), save(tx, cl), publish(tx, cl))
}
