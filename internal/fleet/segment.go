package fleet

import (
	"cmp"
	"strconv"

	"github.com/slipway-k8s/slipway/internal/store"
)

// maxSegment is the largest identifier that VXLAN carries.
const maxSegment = 1<<24 - 1

// lastSegment keeps a number from being given again while a cut-off host may still use it for a deleted VPC.
const lastSegment store.Setting = "last_segment"

// Segment returns the number that keeps a VPC's packets apart from others' between hosts, or store.ErrNotFound.
func Segment(tx *store.Tx, network string) (int, error) {
	return store.Value[int](tx, "SELECT number FROM network_segments WHERE network = $1", network)
}

func ensureSegment(tx *store.Tx, network string) error {
	if have, err := store.Values[int](tx, "SELECT number FROM network_segments WHERE network = $1", network); err != nil || len(have) > 0 {
		return err
	}
	text, err := lastSegment.Get(tx)
	if err != nil {
		return err
	}
	number, err := strconv.Atoi(cmp.Or(text, "0"))
	if err != nil {
		return err
	}
	number = number%maxSegment + 1
	if err := lastSegment.Set(tx, strconv.Itoa(number)); err != nil {
		return err
	}
	return tx.Exec("INSERT INTO network_segments (network, number) VALUES ($1, $2)", network, number)
}

// MachinesIn lists a VPC's machines by id.
func MachinesIn(tx *store.Tx, network string) ([]Machine, error) {
	return machines.All(tx, "WHERE network = $1 ORDER BY id", network)
}
