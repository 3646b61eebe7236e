package api

import (
	"context"
	"net/http"
	"reflect"

	"github.com/aws/smithy-go"

	"github.com/slipway-k8s/slipway/internal/aws/wire"
)

// Service is what the gateway needs to serve one AWS service.
type Service struct {
	Name     string // as signatures and IAM actions name it, such as "eks"
	Schema   *smithy.ServiceSchema
	Protocol wire.Protocol

	AlsoSpeaks []wire.Protocol // further protocols, which a request's headers choose
	TakesGzip  bool            // a request's body may be compressed
	// QueryErrors lists the errors of a service that began with awsQuery, where they have other names.
	QueryErrors []*smithy.Schema

	Operations []Operation
	// NotBuilt lists the other operations of a REST service, so that a refusal can name them.
	// The other protocols carry the name in the request.
	NotBuilt []*smithy.Schema
	Quotas   []Quota

	// Provision, if set, makes what every scope starts with. It runs in a write of its own before
	// the server's first command of this service in a scope, so it must be safe to repeat.
	Provision func(*Call) error

	// Raw, if set, takes the place of Schema, Protocol and Operations.
	Raw *Raw
}

// Operation binds an operation's schemas to its command. Package wire says how the
// command's input and output structs map to the schemas' members.
type Operation struct {
	Schema, Input, Output *smithy.Schema
	InType, OutType       reflect.Type
	ReadOnly              bool
	Unsigned              bool // it takes no signature, and its caller is Anonymous
	Invalid               Code // replaces the protocol's code for input that does not decode

	// Run takes a pointer to an InType and returns a pointer to an OutType.
	Run func(c *Call, in any) (any, error)
	// Permit, Prepare and Pending are nil unless WithPermit, WithPrepare and WithPending set them.
	Permit  func(c *Call, in any) error
	Prepare func(ctx context.Context, in any) error
	Pending func(out any) bool
	// Wait is nil unless WithWait sets it.
	Wait func(ctx context.Context, in, out any) (again bool)
}

// None is the input or output of an operation that has none. Its schema may be nil.
type None struct{}

// Write declares an operation whose command may change state.
func Write[In, Out any](op, in, out *smithy.Schema, command func(*Call, In) (Out, error)) Operation {
	return Operation{
		Schema: op, Input: in, Output: out, InType: reflect.TypeFor[In](), OutType: reflect.TypeFor[Out](),
		Run: func(c *Call, in any) (any, error) {
			out, err := command(c, *in.(*In))
			return &out, err
		},
	}
}

// Read declares an operation whose command runs on a snapshot and cannot write.
func Read[In, Out any](op, in, out *smithy.Schema, command func(*Call, In) (Out, error)) Operation {
	o := Write(op, in, out, command)
	o.ReadOnly = true
	return o
}

// WithInvalid sets the code for input that does not decode, where the operation's contract lacks the usual one.
func (o Operation) WithInvalid(code Code) Operation {
	o.Invalid = code
	return o
}

// WithPrepare adds a step that runs before the transaction, for work that may wait on the network.
// It leaves its results in fields of the input that are tagged `wire:"-"`.
func (o Operation) WithPrepare(prepare Preparer) Operation {
	o.Prepare = prepare
	return o
}

// Preparer is the step that WithPrepare adds. Prepare makes one from a typed function.
type Preparer func(ctx context.Context, in any) error

// Prepare adapts a function of the operation's input.
func Prepare[In any](prepare func(context.Context, *In) error) Preparer {
	return func(ctx context.Context, in any) error { return prepare(ctx, in.(*In)) }
}

// WithPermit adds a read-only check that must pass before the operation's Prepare runs, so that a caller
// without permission cannot make the server contact anyone. The command still authorizes for itself.
func WithPermit[In any](o Operation, permit func(*Call, In) error) Operation {
	o.Permit = func(c *Call, in any) error { return permit(c, *in.(*In)) }
	return o
}

// WithPending says which of a read's outputs show a resource that is still changing. The gateway
// holds a waiter's poll while that is so, because the waiter would otherwise sleep for 30 seconds.
func WithPending[Out any](o Operation, pending func(*Out) bool) Operation {
	o.Pending = func(out any) bool { return pending(out.(*Out)) }
	return o
}

// Name is the operation's name, such as "CreateCluster".
func (o Operation) Name() string { return o.Schema.ID().Name }

// CodeOf is the code and status of an error in an SDK's schemas.
func CodeOf(shape *smithy.Schema) Code {
	name, status := wire.ErrorShape(shape)
	return Code{name, status}
}

// JSONCodeOf is CodeOf for a service whose schemas also hold names and statuses for a query protocol that it does not speak.
func JSONCodeOf(shape *smithy.Schema) Code { return Code{shape.ID().Name, http.StatusBadRequest} }
