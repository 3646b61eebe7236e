package sts

import (
	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// ChainRequest asks for a further role's session on behalf of one that a service holds.
type ChainRequest struct {
	From       Session // its name and its transitive tags carry over
	RoleARN    string  // of any account
	ExternalID string
	Policy     string
}

// AssumeChained is AssumeRole as r.From would call it, in the call's transaction. The session lasts an hour.
func (s *Service) AssumeChained(c *api.Call, r ChainRequest) (session Session, err error) {
	terms, err := assumeRoleInput{
		policyInput: policyInput{Policy: r.Policy}, RoleSessionName: r.From.Principal.SessionName, ExternalID: r.ExternalID,
	}.terms()
	if err != nil {
		return Session{}, err
	}
	err = c.As(r.From.Principal, func(c *api.Call) (err error) {
		session, err = s.assume(c, r.RoleARN, &terms, longestChained, []api.Key{api.NewKey("sts:ExternalId", r.ExternalID)})
		return err
	})
	return session, err
}
