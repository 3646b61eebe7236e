package sts

import (
	"cmp"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/service/iam/param"
)

const (
	usualToken   = 12 * time.Hour
	longestToken = 36 * time.Hour
	longestRoot  = time.Hour
)

var federatedNameRule = param.NewText(2, 32, `[\w+=,.@-]*`)

// tokenLifetime admits only long-term keys. A root that asks for more than an hour gets an hour.
func tokenLifetime(c *api.Call, operation string, seconds *int) (time.Duration, error) {
	c.NeedsNoPermission()
	if iam.IsTemporary(c.Caller.AccessKeyID) {
		return 0, api.Denied("Cannot call "+operation+" with session credentials",
			operation+" takes only the long-term key of a user or a root, and "+c.Caller.ARN+" signed with temporary credentials.")
	}
	d, err := lifetime(seconds, usualToken, longestToken)
	if c.Caller.Kind == api.Root {
		d = min(d, longestRoot)
	}
	return d, err
}

type sessionTokenInput struct{ DurationSeconds *int }

type sessionTokenOutput struct{ Credentials credentials }

func (s *Service) getSessionToken(c *api.Call, in sessionTokenInput) (sessionTokenOutput, error) {
	d, err := tokenLifetime(c, "GetSessionToken", in.DurationSeconds)
	if err != nil {
		return sessionTokenOutput{}, err
	}
	session, err := s.start(c, iam.Terms{Kind: c.Caller.Kind, OwnerID: c.Caller.EntityID}, d)
	return sessionTokenOutput{credentialsOf(session)}, err
}

type federationTokenInput struct {
	policyInput
	Name            string `wire:",required"`
	DurationSeconds *int
	Tags            []param.Tag
}

type federationTokenOutput struct {
	Credentials   credentials
	FederatedUser struct{ FederatedUserID, ARN string }
}

func (s *Service) getFederationToken(c *api.Call, in federationTokenInput) (out federationTokenOutput, err error) {
	terms := iam.Terms{Kind: api.FederatedUser, OwnerID: c.Caller.EntityID, Name: in.Name}
	d, err := tokenLifetime(c, "GetFederationToken", in.DurationSeconds)
	if err := cmp.Or(err, federatedNameRule.Check("name", in.Name), in.apply(&terms), applyTags(&terms, in.Tags, nil)); err != nil {
		return out, err
	}
	actions, _ := needs("sts:GetFederationToken", terms)
	for _, action := range actions {
		if err := c.Authorize(action, c.Scope.Global().ARN("sts", "federated-user/"+in.Name), api.RequestTagKeys(terms.Tags)...); err != nil {
			return out, err
		}
	}
	session, err := s.start(c, terms, d)
	out.Credentials = credentialsOf(session)
	out.FederatedUser.FederatedUserID, out.FederatedUser.ARN = session.Principal.UserID, session.Principal.ARN
	return out, err
}
