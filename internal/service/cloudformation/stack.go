package cloudformation

import (
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/lazy"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/delegate"
	"github.com/slipway-k8s/slipway/internal/store"
)

// changed is notified with the id of a stack that has work.
const changed store.Topic = "cloudformation"

const (
	stackType     = "AWS::CloudFormation::Stack"
	userInitiated = "User Initiated"
)

type stack struct {
	ID        string    `db:"id"` // its ARN
	Scope     api.Scope `db:"scope"`
	Name      string    `db:"name"`
	Status    status    `db:"status"`
	Reason    string    `db:"reason"`
	Created   time.Time `db:"created"`
	Updated   time.Time `db:"updated"`
	Deleted   time.Time `db:"deleted"`
	Protected bool      `db:"protected"`
	RoleARN   string    `db:"role_arn"`

	DeploymentID string   `db:"deployment_id"` // empty under review
	StableID     string   `db:"stable_id"`     // the last deployment that succeeded, if any
	Outputs      []output `db:"outputs"`
	Events       int64    `db:"events"`

	operation
}

// operation is the stack's latest create, update, rollback or delete.
type operation struct {
	OperationID          string         `db:"operation_id"`
	Actor                delegate.Actor `db:"actor"`
	Token                string         `db:"token"`
	ChangeSetID          string         `db:"change_set_id"`
	OnFailure            onFailure      `db:"on_failure"`
	TimeoutMinutes       int            `db:"timeout_minutes"`
	Deadline             time.Time      `db:"deadline"`
	RetainExceptOnCreate bool           `db:"retain_except_on_create"`
	Skip                 []string       `db:"skip"` // resources to leave as they are
	Force                bool           `db:"force_delete"`
	Failure              string         `db:"failure"` // why it is to stop, if no resource is the cause
}

type output struct{ OutputKey, OutputValue, Description, ExportName string }

var stacks = store.NewTable[stack]("cfn_stacks", "id")

var validName = lazy.Regexp(`^[a-zA-Z][-a-zA-Z0-9]*$`)

func checkName(member, name string) error {
	if len(name) > 128 || !validName.MatchString(name) {
		return invalid.Errorf("%s %.200q must start with a letter, and have at most 128 letters, digits and hyphens.", member, name)
	}
	return nil
}

// newStack stores a stack that has no deployment yet.
func newStack(c *api.Call, name string) (*stack, error) {
	if err := checkName("StackName", name); err != nil {
		return nil, err
	}
	n, err := stacks.Count(c.Tx, "WHERE scope = $1 AND status <> 'DELETE_COMPLETE'", c.Scope)
	if err != nil {
		return nil, err
	}
	if err := stackQuota.Check(c.Tx, n+1, limitExceeded); err != nil {
		return nil, err
	}
	st := &stack{ID: c.Scope.ARN(serviceName, "stack/"+name+"/"+uuid.NewString()), Scope: c.Scope, Name: name, Created: c.Now, Status: reviewInProgress}
	return st, stacks.Insert(c.Tx, *st)
}

// lookUp authorizes an action on the stack with this name or id, and returns nil if there is none.
// A deleted stack is found only by its id.
func lookUp(c *api.Call, action, name string, keys ...api.Key) (*stack, error) {
	where, arn := "WHERE scope = $1 AND name = $2 AND status <> 'DELETE_COMPLETE'", c.Scope.ARN(serviceName, "stack/"+name+"/*")
	if strings.HasPrefix(name, "arn:") {
		where, arn = "WHERE scope = $1 AND id = $2", name
	}
	st, err := stacks.One(c.Tx, where, c.Scope, name)
	if errors.Is(err, store.ErrNotFound) {
		return nil, c.Authorize(serviceName+":"+action, arn, keys...)
	} else if err != nil {
		return nil, err
	}
	d, err := st.deployment(c.Tx)
	if err != nil {
		return nil, err
	}
	return &st, c.Authorize(serviceName+":"+action, st.ID, append(keys, api.ResourceTagKeys(d.Tags)...)...)
}

// find is lookUp for a stack that must exist.
func find(c *api.Call, action, name string, keys ...api.Key) (*stack, error) {
	st, err := lookUp(c, action, name, keys...)
	if err == nil && st == nil {
		err = invalid.Errorf("Stack with id %.300s does not exist", name)
	}
	return st, err
}

// phase names the stretch of an operation in which each resource is handled once.
func (st *stack) phase() string { return st.OperationID + "/" + string(st.Status) }

// enter moves the stack to a status, and stores it.
func (st *stack) enter(c *api.Call, next status, reason string) error {
	st.Status, st.Reason = next, reason
	if err := st.record(c, event{LogicalID: st.Name, PhysicalID: st.ID, Type: stackType, Status: next, Reason: reason}); err != nil {
		return err
	}
	if !next.working() && st.ChangeSetID != "" {
		if err := finishChangeSet(c.Tx, st); err != nil {
			return err
		}
	}
	return stacks.Update(c.Tx, *st)
}

// begin starts an operation and wakes the engine.
func (st *stack) begin(c *api.Call, op operation, first status) error {
	st.operation, st.OperationID, st.RoleARN = op, uuid.NewString(), op.Actor.RoleARN
	c.Tx.Notify(changed, st.ID)
	return st.enter(c, first, userInitiated)
}

func (st *stack) wrongStatus(verb string) error {
	return invalid.Errorf("Stack:%s is in %s state and can not be %s.", st.ID, st.Status, verb)
}
