// Package api is what an AWS command sees: who calls, in which scope and transaction, and the
// helpers that make every service behave alike. A command is a function
//
//	func (s *Service) CreateThing(c *api.Call, in CreateThingInput) (CreateThingOutput, error)
//
// that first calls Authorize, then validates, then writes. It has no effect outside c.Tx.
package api

import (
	"embed"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds the tables of client tokens and quotas.
var Schema = store.Schema{Name: "api", Files: migrations}

// Call is one command's view of its request.
type Call struct {
	Tx        *store.Tx
	Scope     Scope
	Caller    Principal
	Now       time.Time // by the service clock
	RequestID string
	Origin    Origin

	authorizer Authorizer
	authorized bool
	resources  []string
}

// Origin is how a request arrived. It is zero for a call that a service makes by itself.
type Origin struct {
	Address   netip.Addr
	UserAgent string
	TLS       bool
}

// Key is a condition key and its values.
type Key struct {
	Name   string
	Values []string
}

// Access is one thing that a command needs to be allowed.
type Access struct {
	Action   string // such as "eks:CreateCluster"
	Resource string // an ARN, or "*"
	Keys     []Key  // those of the action and the resource; the authorizer adds the global ones
}

// Authorizer decides by the policies that are current in the call's transaction.
type Authorizer interface {
	// Authorize returns nil if c.Caller may have the access, and an error from Denied if not.
	Authorize(c *Call, access Access) error
}

// NewCall begins a call in a transaction, in the caller's own account.
func NewCall(tx *store.Tx, authorizer Authorizer, caller Principal, region string, now time.Time) *Call {
	return &Call{Tx: tx, Scope: NewScope(caller.Account, region), Caller: caller, Now: now, authorizer: authorizer}
}

// Authorize returns nil only if the caller may do this. The gateway refuses to commit
// a command that has called neither it nor NeedsNoPermission.
func (c *Call) Authorize(action, resource string, keys ...Key) error {
	c.authorized = true
	c.Concerns(resource)
	return c.authorizer.Authorize(c, Access{Action: action, Resource: resource, Keys: keys})
}

// Concerns names a resource in the call's record. Authorize does so by itself.
func (c *Call) Concerns(arn string) {
	const most = 20
	if strings.HasPrefix(arn, "arn:") && !strings.Contains(arn, "*") && len(c.resources) < most && !slices.Contains(c.resources, arn) {
		c.resources = append(c.resources, arn)
	}
}

// Resources returns the ARNs that the call has concerned so far.
func (c *Call) Resources() []string { return c.resources }

// NeedsNoPermission is for the few commands that any caller may run, or that decide by other policies.
func (c *Call) NeedsNoPermission() { c.authorized = true }

// Checked reports whether the command has asked for permission or said that it needs none.
func (c *Call) Checked() bool { return c.authorized }

// As runs commands as another principal, in that principal's account and the same Region.
// They join the transaction as a savepoint, so their failure undoes only their own writes.
func (c *Call) As(caller Principal, commands func(*Call) error) error {
	nested := NewCall(c.Tx, c.authorizer, caller, c.Scope.Region, c.Now)
	nested.RequestID = c.RequestID
	return c.Tx.Savepoint(func() error { return commands(nested) })
}

// Calls begins calls for work that no request is waiting for, such as a reconciler's.
type Calls struct {
	Authorizer Authorizer
	Now        func() time.Time
}

// AsService begins a call by an AWS service, such as "eks.amazonaws.com", in a customer's scope.
// A service has no permission there until it assumes a role.
func (f Calls) AsService(tx *store.Tx, service string, scope Scope) *Call {
	return NewCall(tx, f.Authorizer, ServicePrincipal(service, scope.Account), scope.Region, f.Now())
}
