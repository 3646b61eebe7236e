package nodegroup

import (
	"errors"

	"github.com/slipway-k8s/slipway/internal/service/eks/nodegroup/rollout"
	"github.com/slipway-k8s/slipway/internal/store"
)

// rolloutRow is a group's version update. The group's own row keeps the old release until it has
// succeeded. If it fails, this row stays until the extra workers are given back.
type rolloutRow struct {
	NodegroupID string `db:"nodegroup_id"`
	release
	InstanceTypes []string `db:"instance_types"`
	// PreviousTemplateVersion is what the Auto Scaling group launches again after a failure.
	PreviousTemplateVersion int `db:"previous_template_version"`
	rollout.State
}

type slotRow struct {
	NodegroupID string `db:"nodegroup_id"`
	rollout.Slot
}

var (
	rollouts = store.NewTable[rolloutRow]("eks_nodegroup_rollouts", "nodegroup_id")
	slotRows = store.NewTable[slotRow]("eks_nodegroup_slots", "instance_id")
)

// rolloutOf returns nil if the group has none.
func rolloutOf(tx *store.Tx, id string) (*rolloutRow, error) {
	r, err := rollouts.Get(tx, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	slots, err := slotRows.All(tx, "WHERE nodegroup_id = $1 ORDER BY deadline, instance_id", id)
	for _, row := range slots {
		r.Slots = append(r.Slots, row.Slot)
	}
	return &r, err
}

func (r rolloutRow) save(tx *store.Tx) error {
	if err := errors.Join(rollouts.Put(tx, r), slotRows.DeleteAll(tx, "WHERE nodegroup_id = $1", r.NodegroupID)); err != nil {
		return err
	}
	for _, slot := range r.Slots {
		if err := slotRows.Insert(tx, slotRow{r.NodegroupID, slot}); err != nil {
			return err
		}
	}
	return nil
}

// running reports whether there is a rollout whose update is still in progress.
func (r *rolloutRow) running() bool { return r != nil && r.Phase != rollout.Unwinding }
