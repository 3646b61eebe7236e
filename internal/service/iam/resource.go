package iam

import (
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/policy"
	"github.com/slipway-k8s/slipway/internal/store"
)

// ResourceAccess is an access to a resource that may have a policy of its own.
type ResourceAccess struct {
	api.Access
	PolicyName string            // as an explanation calls it
	Policy     string            // empty if the resource has none
	Bindings   map[string]string // from BindResourcePolicy
	Owner      string            // the resource's account, if its ARN has none
	// PolicyDecides and Granted are policy.Policies' ResourceDecides and Granted.
	PolicyDecides, Granted bool

	// SignedIn, if set, is when the caller traded its credentials for a token that outlives them.
	// Its session then need only have been current at that time.
	SignedIn time.Time
}

// BindResourcePolicy checks a resource's policy, and returns the unique id of each user and
// role that it names, so that one made later under the same name gains nothing.
func (s *Service) BindResourcePolicy(tx *store.Tx, document string, invalid api.Code) (map[string]string, error) {
	p, err := s.documents.parse(document, policy.Resource)
	if err != nil {
		return nil, invalid.Errorf("Invalid policy: %s", err)
	}
	bindings := map[string]string{}
	for _, principal := range p.AWSPrincipals() {
		switch e, named, err := namedEntity(tx, principal); {
		case errors.Is(err, store.ErrNotFound):
			return nil, invalid.Errorf("Invalid principal in policy: no user or role on this server has the ARN %s, path included.", principal)
		case err != nil:
			return nil, err
		case named:
			bindings[principal] = e.ID
		}
	}
	return bindings, nil
}

// AuthorizeResource is Authorize with the resource's own policy, which may admit another account.
func (s *Service) AuthorizeResource(c *api.Call, a ResourceAccess) error {
	c.Concerns(a.Resource)
	then := *c
	if !a.SignedIn.IsZero() {
		then.Now = a.SignedIn
	}
	who, err := s.callerFor(&then, a.Access)
	if err != nil {
		return err
	}
	if a.Policy != "" {
		source, err := s.source(a.PolicyName, a.Policy, policy.Resource)
		if err != nil {
			return err
		}
		source.Bindings = a.Bindings
		who.policies.Resource = &source
	}
	who.policies.ResourceDecides, who.policies.Granted = a.PolicyDecides, a.Granted
	request := who.request(c, a.Access)
	if a.Owner != "" {
		request.ResourceAccount = a.Owner
		request.Context.Set("aws:ResourceAccount", a.Owner)
	}
	decision := policy.Evaluate(request, who.policies)
	if decision.Effect == policy.Allowed {
		return nil
	}
	return api.Denied(notAuthorized(c.Caller, a.Access)+" "+decision.Reason(a.Action), policy.Explain(request, who.policies))
}

// PrincipalID returns the unique id of the user or role that an ARN names, "" for an ARN that
// names neither, and store.ErrNotFound if there is no such user or role.
func (*Service) PrincipalID(tx *store.Tx, principalARN string) (string, error) {
	e, _, err := namedEntity(tx, principalARN)
	return e.ID, err
}
