package local

import (
	"context"
	"errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

type preparationsKey struct{}

// preparations holds the outcomes of operations' Prepare steps, by operation and input.
type preparations map[string]preparation

type preparation struct {
	in  any
	err error
}

// unprepared ends a transaction in which an operation first needs to wait on the network.
type unprepared struct {
	key     string
	in      any
	prepare func(context.Context, any) error
}

func (*unprepared) Error() string { return "the operation must be invoked under local.Preparing" }

// Preparing runs transact, which must open its transaction with the context that it is given and return Invoke's
// errors other than refusals. When an operation has a step that belongs outside the transaction, such as fetching
// an issuer's thumbprint, Preparing runs that step and then transact again.
func Preparing(ctx context.Context, transact func(context.Context) error) error {
	done := preparations{}
	ctx = context.WithValue(ctx, preparationsKey{}, done)
	for {
		err := transact(ctx)
		need, ok := errors.AsType[*unprepared](err)
		if !ok {
			return err
		}
		done[need.key] = preparation{need.in, need.prepare(ctx, need.in)}
	}
}

func (op *operation) prepared(c *api.Call, key string, in any) (any, error) {
	if op.Prepare == nil {
		return in, nil
	}
	done, _ := c.Tx.Context().Value(preparationsKey{}).(preparations)
	if p, ok := done[key]; ok {
		return p.in, p.err
	}
	if op.Permit != nil {
		if err := op.Permit(c, in); err != nil {
			return nil, err
		}
	}
	return nil, &unprepared{key, in, op.Prepare}
}
