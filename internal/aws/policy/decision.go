package policy

// Effect is the outcome of an evaluation.
type Effect int

// The outcomes. The zero value denies.
const (
	ImplicitDeny Effect = iota
	ExplicitDeny
	Allowed
)

// String returns the name that IAM's policy simulator uses.
func (e Effect) String() string {
	return [...]string{"implicitDeny", "explicitDeny", "allowed"}[e]
}

// Layer is the part that a policy plays in a request.
type Layer int

// The layers, in the order in which a missing allow is reported.
const (
	IdentityLayer Layer = iota
	ResourceLayer
	TrustLayer
	BoundaryLayer
	SessionLayer
	layerCount
)

// String returns the name that AWS's access denied messages use.
func (l Layer) String() string {
	return [...]string{
		"identity-based policy", "resource-based policy", "role trust policy",
		"permissions boundary", "session policy",
	}[l]
}

func (l Layer) withArticle() string {
	switch l {
	case IdentityLayer:
		return "an " + l.String()
	case TrustLayer:
		return "the " + l.String()
	default:
		return "a " + l.String()
	}
}

// StatementRef points at one statement of a policy.
type StatementRef struct {
	Source     string   // the Name of the Source
	Index      int      // from 0
	Sid        string   // may be empty
	Start, End Position // of the statement's braces
}

// Decision is the answer to a Request.
type Decision struct {
	Effect Effect
	// Layer holds the deciding statement, or lacks the allow that was needed.
	Layer Layer
	// Statement is nil for an implicit deny, and for a root user who needs no policy.
	Statement *StatementRef
}

// Reason returns the words with which AWS ends an access denied message, or ""
// if the request is allowed.
func (d Decision) Reason(action string) string {
	switch d.Effect {
	case Allowed:
		return ""
	case ExplicitDeny:
		return "with an explicit deny in " + d.Layer.withArticle()
	default:
		return "because no " + d.Layer.String() + " allows the " + action + " action"
	}
}
