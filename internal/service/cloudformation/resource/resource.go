// Package resource is the contract between resource types and their two users, stacks and Cloud Control.
//
// A type is a Declaration over the services' own operations, so it runs as the caller, in the caller's
// transaction, and IAM decides each step. It knows nothing of ownership: its user compares State.UID with a
// receipt before every change. Transactions that run handlers are opened under local.Preparing.
package resource

import (
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/local"
)

// Properties are a resource's properties as plain JSON: map[string]any, []any, string, bool and json.Number.
// Any scalar may be a string, and nil stands for a property that is not set.
type Properties = map[string]any

// Unknown stands for a value that is not known yet. Check takes it for anything, and Replaces for a change.
type Unknown struct{}

// ErrNotFound is Read's error for a resource that does not exist.
var ErrNotFound = errors.New("the resource does not exist")

// The refusals that types add to those of the services, under Cloud Control's names for them.
var (
	InvalidRequest = api.Code{Name: "InvalidRequest", Status: http.StatusBadRequest}
	AlreadyExists  = api.Code{Name: "AlreadyExists", Status: http.StatusBadRequest}
	NotUpdatable   = api.Code{Name: "NotUpdatable", Status: http.StatusBadRequest}
	NotStabilized  = api.Code{Name: "NotStabilized", Status: http.StatusBadRequest}
)

// Capability is what a stack's caller must acknowledge. It is "" for most types.
type Capability string

// The capabilities. The second covers the first.
const (
	IAM      Capability = "CAPABILITY_IAM"
	NamedIAM Capability = "CAPABILITY_NAMED_IAM"
)

// Request is one call of a handler.
type Request struct {
	Call *api.Call

	// StackName and LogicalID go into generated names. Cloud Control leaves them empty.
	StackName, LogicalID string
	// StackTags go on the resource, under its own tags. PreviousStackTags are those that an update replaces.
	StackTags, PreviousStackTags map[string]string

	// ID is the identifier that Create returned. It is empty only for the first call of Create, and for List.
	ID string
	// Properties are those wanted. For Read and Delete they are a stack's last applied, or empty
	// from Cloud Control. For List they name the parent, such as ClusterName.
	Properties Properties
	// Previous are the properties that an update starts from.
	Previous Properties
	// Progress is empty at first, and then what the last Outcome of the same change held.
	Progress string
	// NoEcho keeps the parameters and responses of the handler's calls out of the journal.
	NoEcho bool
}

// Outcome is how far a change has come. Until it is Done, the caller commits, waits a little,
// and calls the same handler again with ID and Progress.
type Outcome struct {
	State    // as it is after this call; zero after Delete
	Done     bool
	Progress string // never empty unless Done
}

// State is a resource as it is now.
type State struct {
	ID  string // Cloud Control's identifier
	Ref string // what Ref gives, and a stack's physical id
	// UID is never given to another resource, even one of the same name. An update may change it,
	// so a receipt takes it from every Outcome of Create and Update.
	UID        string
	Properties Properties
	Attributes map[string]any // for GetAtt: strings, or []any of strings
}

// Type is a resource type. A handler's *api.Error fails the change, and the caller must then undo the
// handler's writes, as api.Call.As does. Any other error is the server's fault and may be retried.
type Type interface {
	// Name is such as "AWS::EC2::VPC".
	Name() string
	// Attributes lists what GetAtt may ask for.
	Attributes() []string
	// StackOnly reports that Cloud Control does not serve the type, as on AWS.
	StackOnly() bool
	// Check refuses unknown, missing and ill-typed properties by name.
	Check(p Properties) error
	// Capability says what a template with these properties must acknowledge.
	Capability(p Properties) Capability
	// CustomName returns the name that the properties give the resource, or "" if it is generated.
	CustomName(p Properties) string
	// Replaces lists the properties that differ and that no update in place can change.
	Replaces(previous, next Properties) []string

	// Create makes the resource in its first call. It is Done when the resource is ready.
	Create(r Request) (Outcome, error)
	// Read needs permission to describe the resource, and does not write. It returns ErrNotFound.
	Read(r Request) (State, error)
	// Update changes the resource in place, its stack's tags included.
	Update(r Request) (Outcome, error)
	// Delete is Done when the resource is gone, also if it already was.
	Delete(r Request) (Outcome, error)
	// List returns the identifiers of all the type's resources. It does not write.
	List(r Request) ([]string, error)
}

// Definition is a Declaration of any property struct.
type Definition interface {
	bind(*local.Services) Type
}

// Registry holds the types.
type Registry struct {
	// Services runs any operation, for what a stack does beyond its resources' handlers.
	Services *local.Services
	types    map[string]Type
}

// NewRegistry binds types to the services that they call.
func NewRegistry(services []api.Service, definitions ...Definition) *Registry {
	r := &Registry{Services: local.New("cloudformation.amazonaws.com", services), types: map[string]Type{}}
	for _, d := range definitions {
		t := d.bind(r.Services)
		r.types[t.Name()] = t
	}
	return r
}

// Lookup finds a type by its name.
func (r *Registry) Lookup(name string) (Type, bool) {
	t, ok := r.types[name]
	return t, ok
}

// Names lists the types in order.
func (r *Registry) Names() []string { return slices.Sorted(maps.Keys(r.types)) }
