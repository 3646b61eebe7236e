package cloudformation

import (
	"time"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/plan"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/rolling"
	"github.com/slipway-k8s/slipway/internal/store"
)

// standing is a resource's place in its stack.
type standing string

const (
	current  = standing("current")  // it is what its logical id means
	replaced = standing("replaced") // a newer one has its logical id
	dropped  = standing("dropped")  // the template no longer has it, or the update that made it is undone
	ended    = standing("ended")    // the stack is done with it
)

// action is the handler that has yet to finish.
type action string

const (
	creating = action("create")
	updating = action("update")
	deleting = action("delete")
)

// receipt is a stack's only claim to a resource. It is written in the transaction that creates the resource, and
// kept as long as the stack's own row, so by its key one operation can never make two resources for a logical id.
type receipt struct {
	StackID     string `db:"stack_id"`
	LogicalID   string `db:"logical_id"`
	OperationID string `db:"operation_id"`

	ID         string         `db:"identifier"` // empty if the creation was refused
	UID        string         `db:"uid"`
	Ref        string         `db:"ref"`
	Attributes map[string]any `db:"attributes"`

	Standing standing   `db:"standing"`
	Fresh    bool       `db:"fresh"`       // it was made since the last deployment that succeeded
	Spec     plan.Spec  `db:"spec"`        // applied, or being applied
	From     *plan.Spec `db:"from_spec"`   // where an update that has not succeeded started
	Stable   *plan.Spec `db:"stable_spec"` // what a rollback returns to, if that is not Spec

	Status   status        `db:"status"`
	Reason   string        `db:"reason"`
	Updated  time.Time     `db:"updated"`
	Phase    string        `db:"phase"` // the last that took it up
	Action   action        `db:"action"`
	Progress string        `db:"progress"`
	Roll     *rolling.Roll `db:"roll"`
}

var receipts = store.NewTable[receipt]("cfn_receipts", "stack_id", "logical_id", "operation_id")

func currentReceipts(tx *store.Tx, stackID string) ([]receipt, error) {
	return receipts.All(tx, "WHERE stack_id = $1 AND standing = $2 ORDER BY logical_id", stackID, current)
}

func (r *receipt) gone() bool { return r.Status == deleteComplete || r.Status == deleteSkipped }

// whole reports whether the resource's creation succeeded and its deletion has not begun.
func (r *receipt) whole() bool { return r.Action != creating && r.Action != deleting && !r.gone() }

func (r *receipt) note(o resource.Outcome) {
	r.ID, r.UID, r.Ref, r.Attributes, r.Progress = o.ID, o.UID, o.Ref, o.Attributes, o.Progress
}

// existing is what a stack has, for a preview. A resource whose update failed counts as not updated.
func existing(tx *store.Tx, stackID string) (map[string]plan.Existing, error) {
	all, err := currentReceipts(tx, stackID)
	found := map[string]plan.Existing{}
	for _, r := range all {
		if r.From != nil {
			r.Spec = *r.From
		}
		if r.whole() {
			found[r.LogicalID] = plan.Existing{Spec: r.Spec, Ref: r.Ref, Attributes: r.Attributes}
		}
	}
	return found, err
}
