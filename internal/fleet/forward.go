package fleet

import (
	"errors"
	"net/netip"
	"strings"

	"github.com/slipway-k8s/slipway/internal/fleet/topology"
	"github.com/slipway-k8s/slipway/internal/store"
)

// ForwardWanted is notified with a forward's id when it is made, changed or removed.
const ForwardWanted store.Topic = "forward-wanted"

// Forward passes TCP connections from a port of the host to one of its targets.
type Forward struct {
	ID      string           `db:"id"` // its owner's id
	Network string           `db:"network"`
	Targets []netip.AddrPort `db:"targets"`
	Port    uint16           `db:"port"`    // 0 until a host has chosen one and listens on it; then it never changes
	Problem string           `db:"problem"` // why the host does not listen, if it does not
	topology.Access
	Health
}

var forwards = store.NewTable[Forward]("forwards", "id")

// SetForward makes a forward, or changes its targets.
func SetForward(tx *store.Tx, id, network string, targets []netip.AddrPort) error {
	tx.Notify(ForwardWanted, id)
	tx.Notify(NetworkWanted, network)
	return tx.Exec(`INSERT INTO forwards (id, network, targets, port, problem) VALUES ($1, $2, $3, 0, '')
		ON CONFLICT (id) DO UPDATE SET targets = $3`, id, network, targets)
}

// SetForwardAccess limits who may use a forward, if there is one. A new forward has no limits.
func SetForwardAccess(tx *store.Tx, id, network string, a topology.Access) error {
	tx.Notify(ForwardWanted, id)
	tx.Notify(NetworkWanted, network)
	return tx.Exec("UPDATE forwards SET public_off = $2, private_off = $3, public_cidrs = $4 WHERE id = $1", id, a.PublicOff, a.PrivateOff, a.PublicCIDRs)
}

// RemoveForward removes a forward, if there is one.
func RemoveForward(tx *store.Tx, id string) error {
	tx.Notify(ForwardWanted, id)
	return forwards.Delete(tx, id)
}

// GetForward returns a forward, or store.ErrNotFound.
func GetForward(tx *store.Tx, id string) (Forward, error) { return forwards.Get(tx, id) }

// Forwards lists every forward by id.
func Forwards(tx *store.Tx) ([]Forward, error) { return forwards.All(tx, "ORDER BY id") }

// ReportForward stores a forward's port, and why the host cannot listen on it or "" if it does.
// It returns store.ErrNotFound if the forward is gone or has another port.
func ReportForward(tx *store.Tx, id string, port uint16, problem string) error {
	tx.Notify(OwnerReported, id)
	tx.Notify(ForwardWanted, id) // every other host takes the port too
	return tx.ExecOne("UPDATE forwards SET port = $2, problem = $3 WHERE id = $1 AND port IN (0, $2)", id, port, problem)
}

// ProblemOn starts the problem that one of several hosts reports for a forward.
func ProblemOn(host string) string { return "on host " + host + ": " }

// withdrawProblems speaks for a host whose server is away, as no other clears what it reported.
func withdrawProblems(tx *store.Tx, host string) error {
	all, err := Forwards(tx)
	for _, f := range all {
		if strings.HasPrefix(f.Problem, ProblemOn(host)) {
			err = errors.Join(err, ReportForward(tx, f.ID, f.Port, ""))
		}
	}
	return err
}
