package policy

import (
	"maps"
	"strings"
)

// PrincipalKind says what sort of caller makes a request.
type PrincipalKind int

// The kinds of caller. They start at 1 so that a zero Principal is not the root user.
const (
	Root PrincipalKind = iota + 1
	User
	RoleSession
	FederatedUser
	Service
	WebIdentity
)

// Principal is the caller.
type Principal struct {
	Kind    PrincipalKind
	Account string
	// ARN is the caller's or the session's ARN, the name of a Service, or the
	// ARN of the provider of a WebIdentity.
	ARN string
	// EntityARN and EntityID identify the user or role whose policies apply.
	EntityARN, EntityID string
}

// inAccount is false for the callers that have no identity policies.
func (p *Principal) inAccount() bool { return p.Kind != Service && p.Kind != WebIdentity }

// Context holds a request's condition keys, whose names ignore letter case.
// The zero value is empty and ready to use. Copies share their keys; see Clone.
type Context struct{ keys map[string][]string }

// Set replaces the values of a key. With no values, the key is absent.
func (c *Context) Set(name string, values ...string) {
	if len(values) == 0 {
		delete(c.keys, strings.ToLower(name))
		return
	}
	if c.keys == nil {
		c.keys = map[string][]string{}
	}
	c.keys[strings.ToLower(name)] = values
}

// Get returns the values of a key, or nil if it is absent.
func (c Context) Get(name string) []string { return c.keys[strings.ToLower(name)] }

// Clone returns a Context that can be changed without changing c.
func (c Context) Clone() Context { return Context{maps.Clone(c.keys)} }

// Request is one action on one resource.
type Request struct {
	Principal Principal
	Action    string
	// Resource is an ARN, or "*" for an action that takes none.
	Resource string
	// ResourceAccount owns the resource. Empty means the caller's account, and
	// so does "aws", the owner of AWS's managed policies.
	ResourceAccount string
	Context         Context
}

func (r *Request) crossAccount() bool {
	return r.ResourceAccount != "" && r.ResourceAccount != "aws" && r.ResourceAccount != r.Principal.Account
}

// Source is a policy and where it came from.
type Source struct {
	// Name tells a person which policy this is: "inline policy x of role y", or an ARN.
	Name   string
	Policy *Policy
	// Bindings maps a principal's ARN in the policy to the unique id it had when
	// the policy was saved. A bound ARN matches only a caller with that id, so a
	// user or role made again under the same name inherits nothing.
	Bindings map[string]string
}

// Policies are all the policies that bear on a request.
type Policies struct {
	Identity []Source
	Boundary *Source
	// Session is nil if the session was given no policy. If it is empty but not
	// nil, the session is allowed nothing.
	Session []Source
	// Resource is the resource-based policy or the role's trust policy.
	Resource *Source
	// ResourceDecides makes the resource's policy necessary inside its own account too, as a KMS key's is.
	ResourceDecides bool
	// Granted says that the resource admits the caller's user or role by other means, such as a KMS grant.
	Granted bool
}
