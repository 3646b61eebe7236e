// Package delegate is what stacks and Cloud Control share when they work on a caller's behalf after its request
// has ended: whose permissions apply, and the check that a name still means the same resource.
package delegate

import (
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/sts"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Principal is the service that a role must trust.
const Principal = "cloudformation.amazonaws.com"

// renewal is how long before its end a role's session is replaced.
const renewal = 5 * time.Minute

// Sessions is what is needed of STS.
type Sessions interface {
	// AssumeForService is api.AccessDenied if the role is missing or does not trust the service.
	AssumeForService(c *api.Call, r sts.ServiceRequest) (sts.Session, error)
}

// Actor is whose current permissions decide each step. It holds no secret, and is stored as one TEXT column.
type Actor struct {
	Principal api.Principal
	RoleARN   string    // empty if the actor is the caller
	SourceARN string    // the stack, if there is one
	Expires   time.Time // of the role's session
}

type storedActor Actor

// MarshalText writes JSON.
func (a Actor) MarshalText() ([]byte, error) { return json.Marshal(storedActor(a)) }

// UnmarshalText reads JSON.
func (a *Actor) UnmarshalText(text []byte) error { return json.Unmarshal(text, (*storedActor)(a)) }

// PassRole refuses a caller who may not hand this role over. The role may be empty.
func PassRole(c *api.Call, roleARN string) error {
	if roleARN == "" {
		return nil
	}
	parsed, err := arn.Parse(roleARN)
	if err != nil || parsed.Service != "iam" || !strings.HasPrefix(parsed.Resource, "role/") {
		return api.InvalidParameter.Errorf("%.200q is not the ARN of a role.", roleARN)
	}
	if parsed.AccountID != c.Scope.Account {
		return api.Denied("Cross-account pass role is not allowed.", "The role belongs to another account, and no policy can allow that. Use a role of account "+c.Scope.Account+".")
	}
	return c.Authorize("iam:PassRole", roleARN, api.NewKey("iam:PassedToService", Principal))
}

// For returns the role as an actor, or the caller if the role is empty.
func For(c *api.Call, sessions Sessions, roleARN, sourceARN string) (Actor, error) {
	if roleARN == "" {
		return Actor{Principal: c.Caller}, nil
	}
	session, err := sessions.AssumeForService(c, sts.ServiceRequest{Service: Principal, RoleARN: roleARN, SessionName: "AWSCloudFormation", SourceARN: sourceARN})
	if api.AccessDenied.Is(err) {
		err = api.InvalidParameter.Errorf("Role %s is invalid or cannot be assumed. It must exist and trust %s.", roleARN, Principal)
	}
	return Actor{session.Principal, roleARN, sourceARN, session.Expires}, err
}

// Renew replaces a role's session that is about to end, and reports whether it did.
// If the role can no longer be assumed, the session runs out and the next step is denied.
func (a *Actor) Renew(c *api.Call, sessions Sessions) (bool, error) {
	if a.RoleARN == "" || c.Now.Add(renewal).Before(a.Expires) {
		return false, nil
	}
	renewed, err := For(c, sessions, a.RoleARN, a.SourceARN)
	if err == nil {
		*a = renewed
		return true, nil
	}
	_, err = Refusal(err)
	return false, err
}

// Refusal parts an error that fails a resource from one that is the server's fault, after which the transaction is tried again.
func Refusal(err error) (refusal *api.Error, fault error) {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		// It may quote a template, and is about to be stored.
		return &api.Error{Code: refusal.Code, Message: strings.ToValidUTF8(strings.ReplaceAll(refusal.Message, "\x00", ""), "?")}, nil
	}
	if errors.Is(err, store.ErrBadText) {
		return api.InvalidParameter.Errorf("A property's %s.", store.ErrBadText), nil
	}
	return nil, err
}
