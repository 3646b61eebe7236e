package cluster

import (
	"errors"
	"net/netip"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/store"
)

// spareTaken is notified with the id of a spare that has become a cluster's.
const spareTaken store.Topic = "eks-spare-taken"

// identity is what a cluster is given at its creation and keeps for good.
type identity struct {
	secrets
	CACertificate []byte `db:"ca_certificate"`
	Issuer        string `db:"issuer"`
}

func (c Config) issuerOf(clusterID string) string { return c.IssuerBase + "/id/" + clusterID }

func (c Config) newIdentity() (identity, error) {
	id := strings.ToUpper(api.RandomHex(32))
	keys, ca, err := newSecrets(id)
	return identity{keys, ca, c.issuerOf(id)}, err
}

// Spare is the control plane of a cluster that nobody has asked for yet. Its machine has no network,
// so nothing can reach it. The row goes when the cluster that took it has made the machine its member.
type Spare struct {
	identity
	MemberID    string       `db:"member_id"`
	Version     string       `db:"version"`
	ServiceCIDR netip.Prefix `db:"service_cidr"`
	SigningKey  []byte       `db:"signing_key"`
	StartedAt   time.Time    `db:"started_at"` // in real time
	Taken       bool         `db:"taken"`
}

var spares = store.NewTable[Spare]("eks_spares", "cluster_id")

// Spares lists, oldest first, the spares that no cluster has taken.
func Spares(tx *store.Tx) ([]Spare, error) {
	return spares.All(tx, "WHERE taken = $1 ORDER BY started_at, cluster_id", false)
}

// identityFor takes the oldest running spare that fits a new cluster, and failing that makes a new identity.
func (c Config) identityFor(tx *store.Tx, cl Cluster, encrypted bool) (identity, error) {
	if encrypted || cl.Replicated() {
		return c.newIdentity()
	}
	all, err := Spares(tx)
	if err != nil {
		return identity{}, err
	}
	for _, s := range all {
		if s.Version != cl.Version || s.ServiceCIDR != cl.ServiceCIDR || s.Issuer != c.issuerOf(s.ClusterID) {
			continue
		}
		wanted, err1 := shouldRun(tx, s.MemberID)
		status, err2 := fleet.GetStatus(tx, s.MemberID)
		if err := errors.Join(err1, err2); err != nil {
			return identity{}, err
		}
		if wanted && status.Phase == fleet.Running {
			s.Taken = true
			tx.Notify(spareTaken, s.ClusterID)
			return s.identity, spares.Update(tx, s)
		}
	}
	return c.newIdentity()
}

func shouldRun(tx *store.Tx, machineID string) (bool, error) {
	m, err := fleet.GetMachine(tx, machineID)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return m.Desired == fleet.Run, err
}

// start stores a spare and asks for its machine.
func (s Spare) start(tx *store.Tx) error {
	cl := Cluster{Version: s.Version, ServiceCIDR: s.ServiceCIDR, Issuer: s.Issuer, CACertificate: s.CACertificate}
	spec, err := Member{ID: s.MemberID, Origin: controlplane.Founded}.describe(describePlane(cl, s.secrets, [][]byte{s.SigningKey})).Spec()
	if err != nil {
		return err
	}
	return errors.Join(spares.Insert(tx, s), fleet.CreateMachine(tx, fleet.Machine{ID: s.MemberID, Kind: fleet.Member, Owner: s.ClusterID}, spec))
}

// discard destroys a spare, unless a cluster has taken it meanwhile.
func (s Spare) discard(tx *store.Tx) error {
	err := tx.ExecOne("DELETE FROM eks_spares WHERE cluster_id = $1 AND taken = $2", s.ClusterID, false)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return errors.Join(err, fleet.SetDesire(tx, s.MemberID, fleet.Destroy))
}

// adopt makes a spare's running machine the only member of the cluster that took it.
func (r *reconciler) adopt(tx *store.Tx, cl Cluster, s Spare) error {
	m, err := r.newMember(tx, cl, nil)
	if err != nil {
		return err
	}
	m.ID = s.MemberID
	m = m.asFounder([]controlplane.Peer{m.peer()})
	spec, err := r.render(tx, cl, &m)
	if err != nil {
		return err
	}
	return errors.Join(members.Insert(tx, m), fleet.PlugMachine(tx, m.ID, cl.VPCID, m.Address, spec))
}
