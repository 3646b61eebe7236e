package api

import "time"

// PrincipalKind is a kind of caller, under CloudTrail's name for it.
type PrincipalKind string

// The kinds of caller.
const (
	Root          PrincipalKind = "Root"
	User          PrincipalKind = "IAMUser"
	AssumedRole   PrincipalKind = "AssumedRole"
	FederatedUser PrincipalKind = "FederatedUser"
	AWSService    PrincipalKind = "AWSService"
	Anonymous     PrincipalKind = "Unknown" // of the operations that take no signature
)

// Principal is an authenticated caller.
type Principal struct {
	Kind    PrincipalKind
	Account string
	ARN     string // as GetCallerIdentity gives it; a service's is its name, such as "eks.amazonaws.com"
	UserID  string // as GetCallerIdentity gives it

	// EntityID and EntityARN name the user or role itself, not its session. The id is never
	// reused, and the ARN has the path. A root's id is its account. A federated user has its own
	// UserID and ARN here, not those of the IAM user behind it.
	EntityID  string
	EntityARN string

	SessionName string
	AccessKeyID string

	// SessionIssued is zero for a long-term key.
	SessionIssued  time.Time
	SourceIdentity string
}

// ServicePrincipal is an AWS service at work in an account.
func ServicePrincipal(service, account string) Principal {
	return Principal{Kind: AWSService, Account: account, ARN: service, UserID: service}
}

// Credential is the secret behind an access key id, and whose it is.
type Credential struct {
	Secret    string
	Principal Principal
}
