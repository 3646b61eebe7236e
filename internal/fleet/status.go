package fleet

import (
	"errors"

	"github.com/slipway-k8s/slipway/internal/store"
)

// Phase is how far a host has come with a machine.
type Phase string

// The phases of a machine.
const (
	Pending    Phase = "pending"    // no host has reported yet
	Installing Phase = "installing" // its components are being fetched or built
	Running    Phase = "running"    // its PID 1 runs, with the spec of Status.Generation
	Stopped    Phase = "stopped"
	Failed     Phase = "failed" // the host cannot do what is wanted, says why, and keeps trying
	Lost       Phase = "lost"   // its host is lost; if that returns, it reports again
)

// NoCapacity begins the Problem of a machine that a limit of its host keeps from booting.
const NoCapacity = "the host has no room for another machine"

// Status is a host's latest report on a machine.
type Status struct {
	MachineID  string `db:"machine_id"`
	Generation int64  `db:"generation"` // of the Machine that the host acted on
	Phase      Phase  `db:"phase"`
	Problem    string `db:"problem"` // set when Failed or Lost
}

var statuses = store.NewTable[Status]("machine_statuses", "machine_id")

// GetStatus returns the latest report on a machine.
func GetStatus(tx *store.Tx, id string) (Status, error) {
	status, err := statuses.Get(tx, id)
	if errors.Is(err, store.ErrNotFound) {
		return Status{MachineID: id, Phase: Pending}, nil
	}
	return status, err
}

// Report stores a host's report. One that repeats the last writes nothing and wakes nobody.
func Report(tx *store.Tx, status Status) error {
	m, err := machines.Get(tx, status.MachineID)
	if err != nil {
		return err
	}
	if last, err := GetStatus(tx, m.ID); err != nil || last == status {
		return err
	}
	notifyReported(tx, m)
	return statuses.Put(tx, status)
}

// ReportDestroyed removes the rows of a machine of which nothing is left on its host.
func ReportDestroyed(tx *store.Tx, m Machine) error {
	notifyReported(tx, m)
	notifyNetwork(tx, m)
	return errors.Join(machines.DeleteAll(tx, "WHERE id = $1 AND desired = $2", m.ID, Destroy), abandoned.Delete(tx, m.ID))
}

func notifyReported(tx *store.Tx, m Machine) {
	tx.Notify(MachineReported, m.ID)
	tx.Notify(OwnerReported, m.Owner)
}
