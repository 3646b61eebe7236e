package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane/repair"
	"github.com/slipway-k8s/slipway/internal/kube/pki"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

// found gives a new cluster its signing key, its members and its endpoint, in one transaction.
func (r *reconciler) found(ctx context.Context, cl Cluster) error {
	spare, err := store.Load(ctx, r.executor.DB, func(tx *store.Tx) (Spare, error) { return spares.Get(tx, cl.ID) })
	source := func() ([]byte, error) { return spare.SigningKey, nil }
	if errors.Is(err, store.ErrNotFound) {
		source = r.ahead.keys.take
	} else if err != nil {
		return err
	}
	key, err := newSigningKey(source, cl.ID, 1, r.Calls.Now())
	if err != nil {
		return err
	}
	return r.report(ctx, cl, func(tx *store.Tx, cl *Cluster) error {
		running, err := shouldRun(tx, spare.MemberID)
		if err := errors.Join(err, signingKeys.Insert(tx, key), spares.Delete(tx, cl.ID)); err != nil {
			return err
		}
		r.founded = !running
		err = tx.Savepoint(func() (err error) {
			if running {
				err = r.adopt(tx, *cl, spare)
			} else {
				err = r.launchFounders(tx, *cl)
			}
			if err != nil {
				return err
			}
			return errors.Join(publish(tx, *cl), limitEndpoint(tx, *cl))
		})
		if why, refused := obstacleOf(err); refused {
			return giveUp(tx, cl, why)
		}
		return err
	})
}

func (r *reconciler) launchFounders(tx *store.Tx, cl Cluster) error {
	var founders []Member
	var peers []controlplane.Peer
	for range cl.Members {
		m, err := r.newMember(tx, cl, founders)
		if err != nil {
			return err
		}
		founders, peers = append(founders, m), append(peers, m.peer())
	}
	for _, m := range founders {
		if err := r.launch(tx, cl, m.asFounder(peers)); err != nil {
			return err
		}
	}
	return nil
}

func (m Member) asFounder(peers []controlplane.Peer) Member {
	m.Origin, m.Peers, m.Record = controlplane.Founded, peers, repair.Settled(time.Now())
	return m
}

// obstacleOf turns another service's refusal to provide for a member into a health issue.
func obstacleOf(err error) (why issue, refused bool) {
	refusal, refused := errors.AsType[*api.Error](err)
	switch {
	case !refused:
		return issue{}, false
	case keyIssues[refusal.Code] != "":
		return issue{keyIssues[refusal.Code], "No member can be started or changed: " + refusal.Message}, true
	case refusal.Code == ec2.InsufficientFreeAddresses:
		why.code = issueAddresses
	default:
		why.code = issueNotFound
	}
	why.message = "The control plane cannot be given an address: " + refusal.Message
	return why, true
}

func newMemberID() string { return "cp-" + api.RandomHex(17) }

// newMember takes an address in the zone that has the fewest of the others, or failing that wherever there is one.
func (r *reconciler) newMember(tx *store.Tx, cl Cluster, others []Member) (_ Member, err error) {
	zones := map[string]string{}
	for _, id := range cl.SubnetIDs {
		subnet, err := r.Network.Subnet(tx, id)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return Member{}, err
		}
		zones[id] = subnet.Zone
	}
	crowd := func(subnet string) int {
		return len(where(others, func(m Member) bool { return m.Zone == zones[subnet] }))
	}
	c := r.Calls.AsService(tx, eksapi.ServicePrincipal, cl.Scope)
	for _, subnet := range slices.SortedStableFunc(slices.Values(cl.SubnetIDs), func(a, b string) int { return cmp.Compare(crowd(a), crowd(b)) }) {
		var eni ec2.Interface
		err = tx.Savepoint(func() (err error) {
			eni, err = r.Network.CreateManagedInterface(c, ec2.ManagedInterface{
				SubnetID: subnet, Description: "Amazon EKS " + cl.Name, GroupIDs: cl.memberGroups(),
			})
			return err
		})
		if _, refused := errors.AsType[*api.Error](err); !refused {
			return Member{ID: newMemberID(), ClusterID: cl.ID, InterfaceID: eni.ID, Address: eni.Address, Zone: zones[subnet]}, err
		}
	}
	return Member{}, err
}

// launch stores a member and asks for its machine.
func (r *reconciler) launch(tx *store.Tx, cl Cluster, m Member) error {
	spec, err := r.render(tx, cl, &m)
	if err != nil {
		return err
	}
	if err := members.Put(tx, m); err != nil {
		return err
	}
	return fleet.CreateMachine(tx, fleet.Machine{ID: m.ID, Kind: fleet.Member, Owner: cl.ID, Network: cl.VPCID, Address: m.Address}, spec)
}

// render makes the wanted spec of a member, and notes in m that it has it.
func (r *reconciler) render(tx *store.Tx, cl Cluster, m *Member) (fleet.Spec, error) {
	common, err := r.wanted(tx, cl)
	if err != nil {
		return fleet.Spec{}, err
	}
	description := m.describe(common)
	if m.SpecDigest, err = description.Digest(); err != nil {
		return fleet.Spec{}, err
	}
	return description.Spec()
}

func (m Member) describe(common controlplane.Member) controlplane.Member {
	common.ID, common.Address, common.Origin, common.Peers = m.ID, m.Address, m.Origin, m.Peers
	return common
}

// wanted describes what every member should run. Whatever changes it is rolled out, one member at a time.
func (r *reconciler) wanted(tx *store.Tx, cl Cluster) (_ controlplane.Member, err error) {
	if cl.Version, err = wantedVersion(tx, cl); err != nil {
		return controlplane.Member{}, err
	}
	s, err := clusterSecrets.Get(tx, cl.ID)
	if err != nil {
		return controlplane.Member{}, err
	}
	keys, err := keysInUse(tx, cl.ID)
	if err != nil {
		return controlplane.Member{}, err
	}
	common := describePlane(cl, s, keys)
	common.Hosts = []string{r.PublicHost, cl.InternalHost()}
	common.Encryption, err = r.memberEncryption(tx, cl)
	return common, err
}

// describePlane is the part of a member's description that a spare has too.
func describePlane(cl Cluster, s secrets, keys [][]byte) controlplane.Member {
	return controlplane.Member{
		Replicated: cl.Replicated(), Kubernetes: cl.Kubernetes(), ServiceCIDR: cl.ServiceCIDR, Issuer: cl.Issuer, SigningKeys: keys,
		CA:      pki.Authority{Cert: cl.CACertificate, Key: s.CAKey},
		ProxyCA: pki.Authority{Cert: s.ProxyCA, Key: s.ProxyCAKey},
		EtcdCA:  pki.Authority{Cert: s.EtcdCA, Key: s.EtcdCAKey},
	}
}

// release removes a member whose machine is gone, and frees its address.
func (r *reconciler) release(tx *store.Tx, cl Cluster, m Member) error {
	if m.InterfaceID != "" {
		if err := r.Network.DeleteManagedInterface(r.Calls.AsService(tx, eksapi.ServicePrincipal, cl.Scope), m.InterfaceID); err != nil {
			return err
		}
	}
	return members.Delete(tx, m.ID)
}
