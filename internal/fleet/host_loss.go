package fleet

import (
	"errors"
	"net/netip"
	"time"

	"github.com/slipway-k8s/slipway/internal/store"
)

var (
	// ErrHostAnswers reports that a host cannot be given up, because its server is live.
	ErrHostAnswers = errors.New("the host's server answers")
	// ErrHostInUse reports that a host cannot be forgotten, because machines are wanted on it.
	ErrHostInUse = errors.New("the host still has machines")
)

// abandoned holds the machines that were to be destroyed while their host was lost. To services they are
// gone. They may still be running, so each keeps its addresses until its host confirms that it is not.
var abandoned = store.NewTable[Machine]("abandoned_machines", "id")

// MarkLive records that a host's server answers again.
func MarkLive(tx *store.Tx, name string) error {
	h, err := GetHost(tx, name)
	if err != nil || h.State == HostLive {
		return err
	}
	h.State, h.AssumedDead = HostLive, time.Time{}
	return saveHost(tx, h)
}

// MarkSilent records that a live host's server has stopped answering, and moves the machines that it had yet to boot.
func MarkSilent(tx *store.Tx, name string) error {
	h, err := GetHost(tx, name)
	if err != nil || h.State != HostLive {
		return err
	}
	h.State = HostSilent
	if err := errors.Join(saveHost(tx, h), withdrawProblems(tx, name)); err != nil {
		return err
	}
	unborn, err := machines.All(tx, `WHERE host = $1 AND desired = $2 AND generation = 1
		AND id NOT IN (SELECT machine_id FROM machine_credentials) ORDER BY id`, name, Run)
	for _, m := range unborn {
		err = errors.Join(err, move(tx, m))
	}
	return err
}

func move(tx *store.Tx, m Machine) error {
	to, err := Place(tx, m.Owner, m.Kind)
	if err != nil || to.State != HostLive {
		return err
	}
	m.Host = to.Name
	tx.Notify(MachineWanted, m.ID)
	tx.Notify(NetworkWanted, m.Network)
	return errors.Join(machines.Update(tx, m), statuses.Delete(tx, m.ID))
}

// MarkLost records that neither a host's server nor its machines answer. Its workers are abandoned, so
// whatever launched them replaces them. A member's disk may be all that is left of a cluster, so a
// member is only reported Lost, and its cluster decides.
func MarkLost(tx *store.Tx, name string) error {
	h, err := GetHost(tx, name)
	if err != nil {
		return err
	}
	h.State = HostLost
	held, err := MachinesOn(tx, name)
	if err = errors.Join(err, saveHost(tx, h)); err != nil {
		return err
	}
	for _, m := range held {
		if m.Kind != Member {
			m.Desired = Destroy
		}
		if err := settleLost(tx, m); err != nil {
			return err
		}
	}
	return nil
}

// settleIfLost answers for a machine's host if that is lost.
func settleIfLost(tx *store.Tx, id string) error {
	m, err := machines.One(tx, "WHERE id = $1 AND host IN (SELECT name FROM hosts WHERE state = $2)", id, HostLost)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return settleLost(tx, m)
}

func settleLost(tx *store.Tx, m Machine) error {
	if m.Desired != Destroy {
		return Report(tx, Status{MachineID: m.ID, Generation: m.Generation, Phase: Lost, Problem: "its host " + m.Host + " is lost"})
	}
	notifyReported(tx, m)
	tx.Notify(MachineWanted, m.ID)
	tx.Notify(NetworkWanted, m.Network)
	return errors.Join(abandoned.Insert(tx, m), machines.Delete(tx, m.ID))
}

// AssumeDead records the operator's word that nothing runs on a host, and declares it lost. The word
// holds until the host's server returns. It returns store.ErrNotFound or ErrHostAnswers.
func AssumeDead(tx *store.Tx, name string, now time.Time) error {
	h, err := GetHost(tx, name)
	if err != nil {
		return err
	}
	if h.State == HostLive {
		return ErrHostAnswers
	}
	h.AssumedDead = now
	if err := saveHost(tx, h); err != nil {
		return err
	}
	return MarkLost(tx, name)
}

// UnprovenHosts names the hosts that may be running one of an owner's members and cannot be told to stop it,
// apart from those that are assumed dead.
func UnprovenHosts(tx *store.Tx, owner string) ([]string, error) {
	return store.Values[string](tx, `SELECT name FROM hosts WHERE assumed_dead = 0 AND state <> $1 AND name IN (
		SELECT host FROM machines WHERE owner = $2 AND kind = $3 UNION SELECT host FROM abandoned_machines WHERE owner = $2 AND kind = $3
	) ORDER BY name`, HostLive, owner, Member)
}

// RemoveHost forgets a host that is gone for good, frees the addresses of its abandoned machines, and gives up its disks.
// It returns store.ErrNotFound, ErrHostAnswers or ErrHostInUse.
func RemoveHost(tx *store.Tx, name string) error {
	h, err := GetHost(tx, name)
	if err != nil {
		return err
	}
	switch held, err := MachinesOn(tx, name); {
	case err != nil:
		return err
	case h.State == HostLive:
		return ErrHostAnswers
	case len(held) > 0:
		return ErrHostInUse
	}
	tx.Notify(HostChanged, name)
	return errors.Join(abandoned.DeleteAll(tx, "WHERE host = $1", name), loseDisks(tx, name), hosts.Delete(tx, name))
}

// AbandonedOn lists, by id, the machines that a host must destroy when it returns.
func AbandonedOn(tx *store.Tx, host string) ([]Machine, error) {
	return abandoned.All(tx, "WHERE host = $1 ORDER BY id", host)
}

// GetAbandoned returns an abandoned machine, or store.ErrNotFound.
func GetAbandoned(tx *store.Tx, id string) (Machine, error) { return abandoned.Get(tx, id) }

// ReservedAddresses lists the addresses of a network that abandoned machines may still be using.
func ReservedAddresses(tx *store.Tx, network string) (reserved []netip.Addr, err error) {
	all, err := abandoned.All(tx, "WHERE network = $1", network)
	for _, m := range all {
		reserved = append(reserved, m.Addresses()...)
	}
	return reserved, err
}
