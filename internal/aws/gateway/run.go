package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/journal"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	// maxHold stays under the 60 seconds that the AWS CLI waits for a reply.
	maxHold      = 25 * time.Second
	holdInterval = 100 * time.Millisecond
)

// run is the request's one transaction: authenticate, run the command, journal.
func (x *exchange) run(in any) (out any, err error) {
	transact := x.config.DB.Write
	if x.operation.ReadOnly {
		transact = x.config.DB.Recall
	}
	err = transact(x.http.Context(), func(tx *store.Tx) error {
		c, err := x.begin(tx)
		if err != nil {
			return err
		}
		out, err = x.operation.Run(c, in)
		x.record.Resources = c.Resources()
		if !c.Checked() {
			return x.unchecked(c, err)
		}
		if err != nil || x.operation.ReadOnly || journal.IsData(x.record.Service, x.record.Operation) {
			return err
		}
		done := x.record // a commit that fails must leave no response in the refusal's record
		done.Response = x.request.Operation.AuditOutput(out)
		return journal.Append(tx, done)
	})
	return out, err
}

// unchecked judges a command that ended without asking for permission. It may not succeed,
// and a caller who has no right to the operation must not learn from its refusal what exists.
func (x *exchange) unchecked(c *api.Call, err error) error {
	if err == nil {
		return fmt.Errorf("%s did not authorize its caller", x.operation.Name())
	}
	if _, refusal := errors.AsType[*api.Error](err); refusal && !x.operation.Unsigned {
		if denial := c.Authorize(x.service.Name+":"+x.operation.Name(), "*"); denial != nil {
			return denial
		}
	}
	return err
}

func (x *exchange) runUntilSettled(in any) (any, error) {
	holding := x.operation.Pending != nil && fromWaiter(x.record.UserAgent)
	deadline := time.Now().Add(maxHold)
	for {
		out, err := x.run(in)
		if err == nil && x.operation.Wait != nil && x.operation.Wait(x.http.Context(), in, out) {
			continue
		}
		if err != nil || !holding || !x.operation.Pending(out) || time.Now().After(deadline) {
			return out, err
		}
		select {
		case <-x.http.Context().Done():
			return out, nil
		case <-time.After(holdInterval):
		}
	}
}

// fromWaiter looks for the feature id that the AWS CLI and SDKs put on a waiter's requests.
// The AWS CLI also names the waiter, and one such as stack-exists is content with a resource that still changes.
func fromWaiter(userAgent string) bool {
	if _, command, _ := strings.Cut(userAgent, " md/command#"); strings.Contains(command+" ", "-exists ") {
		return false
	}
	for part := range strings.FieldsSeq(userAgent) {
		if features, ok := strings.CutPrefix(part, "m/"); ok {
			return slices.Contains(strings.Split(features, ","), "B")
		}
	}
	return false
}

func (x *exchange) provision() error {
	if x.service.Provision == nil {
		return nil
	}
	ctx := x.http.Context()
	c, err := store.Recalled(ctx, x.config.DB, x.begin)
	if err != nil {
		return err
	}
	if _, done := x.service.provisioned.Load(c.Scope); done {
		return nil
	}
	return x.provisionScope(ctx, c.Scope)
}

func (x *exchange) provisionScope(ctx context.Context, scope api.Scope) error {
	calls := api.Calls{Authorizer: x.config.Identities, Now: x.config.Now}
	err := x.config.DB.Write(ctx, func(tx *store.Tx) error {
		return x.service.Provision(calls.AsService(tx, x.service.Name+".amazonaws.com", scope))
	})
	if err == nil {
		x.service.provisioned.Store(scope, true)
	}
	return err
}
