package cloudformation

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

type event struct {
	StackID     string    `db:"stack_id"`
	Number      int64     `db:"number" wire:"-"`
	ID          string    `db:"id" wire:"EventId"`
	OperationID string    `db:"operation_id"`
	LogicalID   string    `db:"logical_id" wire:"LogicalResourceId"`
	PhysicalID  string    `db:"physical_id" wire:"PhysicalResourceId,always"`
	Type        string    `db:"type" wire:"ResourceType"`
	Timestamp   time.Time `db:"happened"`
	Status      status    `db:"status" wire:"ResourceStatus"`
	Reason      string    `db:"reason" wire:"ResourceStatusReason"`
	Token       string    `db:"token" wire:"ClientRequestToken"`
	StackName   string
}

var events = store.NewTable[event]("cfn_events", "stack_id", "number")

// record adds an event. The caller must store the stack, which counts them.
func (st *stack) record(c *api.Call, e event) error {
	st.Events++
	e.StackID, e.Number, e.ID, e.OperationID, e.Timestamp, e.Token = st.ID, st.Events, uuid.NewString(), st.OperationID, c.Now, st.Token
	return events.Insert(c.Tx, e)
}

type stackPageInput struct {
	StackName string `wire:",required"`
	NextToken string
}

type eventsOutput struct {
	StackEvents []event
	NextToken   string
}

// newestFirst is a key for api.Page that sorts larger numbers first.
func newestFirst(n int64) string { return fmt.Sprintf("%019d", math.MaxInt64-n) }

func describeStackEvents(c *api.Call, in stackPageInput) (out eventsOutput, err error) {
	st, err := find(c, "DescribeStackEvents", in.StackName)
	if err != nil {
		return out, err
	}
	l := api.Listing{Name: "DescribeStackEvents/" + st.ID, Token: in.NextToken, Limit: pageSize, Invalid: invalid}
	after, err := l.After(c.Scope)
	if err != nil {
		return out, err
	}
	passed, _ := strconv.ParseUint(after, 10, 63) // the first page has no key, and starts at 0
	all, err := events.All(c.Tx, "WHERE stack_id = $1 AND number < $2 ORDER BY number DESC LIMIT $3", st.ID, math.MaxInt64-passed, pageSize+1)
	if err != nil {
		return out, err
	}
	for i := range all {
		all[i].StackName = st.Name
	}
	out.StackEvents, out.NextToken, err = api.Page(c.Scope, l, all, func(e event) string { return newestFirst(e.Number) })
	return out, err
}
