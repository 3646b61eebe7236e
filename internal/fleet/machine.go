package fleet

import (
	"embed"
	"errors"
	"net/netip"

	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds the fleet's tables.
var Schema = store.Schema{Name: "fleet", Files: migrations}

const (
	// MachineWanted is notified with a machine's id when a service changes what it wants of it.
	MachineWanted store.Topic = "machine-wanted"
	// MachineReported is notified with a machine's id when its host reports on it or has destroyed it.
	MachineReported store.Topic = "machine-reported"
	// OwnerReported is notified with the owner of such a machine, and with the id of a forward that was reported on.
	OwnerReported store.Topic = "owner-reported"
)

// Desire is the state that a service wants a machine in.
type Desire string

// What a service may want. Only a machine that should run has a valid credential.
const (
	Run     Desire = "run"
	Stop    Desire = "stop"    // keeps the disk
	Destroy Desire = "destroy" // final; the row goes once nothing of the machine is left
)

// Machine is a service's wish for one control-plane member or worker.
type Machine struct {
	ID           string       `db:"id"`   // random and never reused
	Host         string       `db:"host"` // the name of the host that it was placed on
	Kind         Kind         `db:"kind"`
	Owner        string       `db:"owner"`   // the incarnation of the cluster that it serves
	Network      string       `db:"network"` // the VPC's id; empty, like Address, until a machine made without one is plugged in
	Address      netip.Addr   `db:"address"`
	PodAddresses []netip.Addr `db:"pod_addresses"` // also routed to the machine
	Desired      Desire       `db:"desired"`
	Generation   int64        `db:"generation"` // grows with each change of the spec or the desire
}

// Addresses lists the machine's own address and then its pods'.
func (m Machine) Addresses() []netip.Addr { return append([]netip.Addr{m.Address}, m.PodAddresses...) }

type (
	specRow struct {
		ID         string             `db:"id"`
		Hostname   string             `db:"hostname"`
		Components []pinned.Component `db:"components"`
	}
	newMachineRow struct {
		Machine
		Hostname   string             `db:"hostname"`
		Components []pinned.Component `db:"components"`
	}
	fileRow struct {
		MachineID string `db:"machine_id"`
		Position  int    `db:"position"`
		File
	}
	programRow struct {
		MachineID string `db:"machine_id"`
		Position  int    `db:"position"`
		Program
	}
)

var (
	machines    = store.NewTable[Machine]("machines", "id")
	newMachines = store.NewTable[newMachineRow]("machines", "id")
	specs       = store.NewTable[specRow]("machines", "id")
	files       = store.NewTable[fileRow]("machine_files", "machine_id", "position")
	programs    = store.NewTable[programRow]("machine_programs", "machine_id", "position")
)

// CreateMachine asks for a new machine to run. It sets Host, Desired and Generation itself.
func CreateMachine(tx *store.Tx, m Machine, spec Spec) error {
	host, err := Place(tx, m.Owner, m.Kind)
	if err != nil {
		return err
	}
	m.Host, m.Desired, m.Generation = host.Name, Run, 0
	notifyNetwork(tx, m)
	if err := newMachines.Insert(tx, newMachineRow{Machine: m}); err != nil {
		return err
	}
	return SetSpec(tx, m.ID, spec)
}

func notifyNetwork(tx *store.Tx, m Machine) {
	if m.Network != "" {
		tx.Notify(NetworkWanted, m.Network)
	}
}

// PlugMachine gives a machine that was made without a network its place in one, and the spec that goes with it.
// The machine keeps its boot. It returns store.ErrNotFound unless there is such a machine and it should run.
func PlugMachine(tx *store.Tx, id, network string, address netip.Addr, spec Spec) error {
	err := tx.ExecOne("UPDATE machines SET network = $2, address = $3 WHERE id = $1 AND network = '' AND desired = $4", id, network, address, Run)
	if err != nil {
		return err
	}
	tx.Notify(NetworkWanted, network)
	return SetSpec(tx, id, spec)
}

// SetSpec replaces what runs inside a machine.
func SetSpec(tx *store.Tx, id string, spec Spec) error {
	if err := specs.Update(tx, specRow{id, spec.Hostname, spec.Components}); err != nil {
		return err
	}
	if err := errors.Join(files.DeleteAll(tx, "WHERE machine_id = $1", id), programs.DeleteAll(tx, "WHERE machine_id = $1", id)); err != nil {
		return err
	}
	for i, f := range spec.Files {
		if err := files.Insert(tx, fileRow{id, i, f}); err != nil {
			return err
		}
	}
	for i, p := range spec.Programs {
		if err := programs.Insert(tx, programRow{id, i, p}); err != nil {
			return err
		}
	}
	tx.Notify(MachineWanted, id)
	return tx.Exec("UPDATE machines SET generation = generation + 1 WHERE id = $1", id)
}

// SetDesire changes what is wanted of a machine. It does nothing to one that is gone or being
// destroyed. Any desire but Run revokes the machine's credential in the same transaction.
func SetDesire(tx *store.Tx, id string, desire Desire) error {
	err := tx.ExecOne(`UPDATE machines SET desired = $2, generation = generation + 1
		WHERE id = $1 AND desired <> $2 AND desired <> $3`, id, desire, Destroy)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	tx.Notify(MachineWanted, id)
	if err := credentials.Delete(tx, id); err != nil {
		return err
	}
	return settleIfLost(tx, id)
}

// GetMachine returns a machine, or store.ErrNotFound.
func GetMachine(tx *store.Tx, id string) (Machine, error) { return machines.Get(tx, id) }

// Machines lists every machine by id.
func Machines(tx *store.Tx) ([]Machine, error) { return machines.All(tx, "ORDER BY id") }

// MachinesOf lists an owner's machines by id.
func MachinesOf(tx *store.Tx, owner string) ([]Machine, error) {
	return machines.All(tx, "WHERE owner = $1 ORDER BY id", owner)
}

// GetSpec returns what runs inside a machine.
func GetSpec(tx *store.Tx, id string) (Spec, error) {
	row, err := specs.Get(tx, id)
	if err != nil {
		return Spec{}, err
	}
	spec := Spec{Hostname: row.Hostname, Components: row.Components}
	fileRows, err := files.All(tx, "WHERE machine_id = $1 ORDER BY position", id)
	if err != nil {
		return Spec{}, err
	}
	for _, f := range fileRows {
		spec.Files = append(spec.Files, f.File)
	}
	programRows, err := programs.All(tx, "WHERE machine_id = $1 ORDER BY position", id)
	for _, p := range programRows {
		spec.Programs = append(spec.Programs, p.Program)
	}
	return spec, err
}

// AddressesOf returns the addresses of a network's machines that have this host name.
func AddressesOf(tx *store.Tx, network, hostname string) ([]netip.Addr, error) {
	return store.Values[netip.Addr](tx, "SELECT address FROM machines WHERE network = $1 AND hostname = $2", network, hostname)
}
