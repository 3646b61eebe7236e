package iam

import (
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/policy"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Role is a role as STS needs it.
type Role struct {
	Entity
	MaxSession time.Duration

	keys        []api.Key
	trustPolicy string
	trustedIDs  map[string]string
}

// Role returns the role with exactly this ARN, in any account, or store.ErrNotFound.
func (*Service) Role(tx *store.Tx, arn string) (Role, error) {
	e, err := entityByARN(tx, arn, roleKind)
	if err != nil {
		return Role{}, err
	}
	r, err := roles.Get(tx, e.ID)
	return Role{e.public(), r.MaxSession, e.tagKeys(), r.TrustPolicy, r.TrustedIDs}, err
}

// AuthorizeAssume decides each action by the role's trust policy and the caller's own policies.
func (s *Service) AuthorizeAssume(c *api.Call, r Role, actions []string, keys []api.Key) error {
	c.Concerns(r.ARN)
	access := api.Access{Action: actions[0], Resource: r.ARN, Keys: append(keys, r.keys...)}
	who, err := s.callerFor(c, access)
	if err != nil {
		return err
	}
	if who.policies.Resource, err = s.trustSource(r, who.principal); err != nil {
		return err
	}
	for _, access.Action = range actions {
		request := who.request(c, access)
		if policy.Evaluate(request, who.policies).Effect != policy.Allowed {
			// The message gives no reason, since one would tell another account that the role exists.
			return api.Denied(notAuthorized(c.Caller, access), policy.Explain(request, who.policies))
		}
	}
	return nil
}

// AuthorizeWebIdentity decides each action by the role's trust policy, for the holder of a token that the provider signed.
func (s *Service) AuthorizeWebIdentity(c *api.Call, r Role, p Provider, actions []string, keys []api.Key) error {
	c.Concerns(r.ARN)
	trust, err := s.trustSource(r, policy.Principal{})
	if err != nil {
		return err
	}
	policies := policy.Policies{Resource: trust}
	for _, action := range actions {
		who := subject{principal: policy.Principal{Kind: policy.WebIdentity, Account: r.Account, ARN: p.ARN}}
		request := who.request(c, api.Access{Action: action, Resource: r.ARN, Keys: append(keys, r.keys...)})
		if request, effect := evaluateSpellings(request, policies, p.Names); effect != policy.Allowed {
			return api.Denied("Not authorized to perform "+action, policy.Explain(request, policies))
		}
	}
	return nil
}

// evaluateSpellings treats a provider's names as one: a deny for any wins, and then an allow for any.
// It returns the request that decided.
func evaluateSpellings(r policy.Request, policies policy.Policies, names []string) (policy.Request, policy.Effect) {
	deciding, effect := r, policy.ImplicitDeny
	for _, name := range names {
		r.Principal.ARN = providerKind.arn(r.Principal.Account, "/", name)
		switch policy.Evaluate(r, policies).Effect {
		case policy.ExplicitDeny:
			return r, policy.ExplicitDeny
		case policy.Allowed:
			deciding, effect = r, policy.Allowed
		case policy.ImplicitDeny:
		}
	}
	return deciding, effect
}
