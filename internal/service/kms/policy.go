package kms

import (
	"cmp"
	"errors"
	"strconv"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

const (
	policyName    = "default" // a key has one policy
	maxPolicySize = 32 << 10
)

// defaultPolicy leaves every decision to the account's IAM policies.
func defaultPolicy(account string) string {
	return `{
  "Version" : "2012-10-17",
  "Id" : "key-default-1",
  "Statement" : [ {
    "Sid" : "Enable IAM User Permissions",
    "Effect" : "Allow",
    "Principal" : {
      "AWS" : "arn:aws:iam::` + account + `:root"
    },
    "Action" : "kms:*",
    "Resource" : "*"
  } ]
}`
}

func bypassKey(bypass bool) api.Key {
	return api.NewKey("kms:BypassPolicyLockoutSafetyCheck", strconv.FormatBool(bypass))
}

// setPolicy refuses a policy that its author could not replace, unless told to bypass that check.
func (s *Service) setPolicy(c *api.Call, k *key, document string, bypass bool) (err error) {
	if len(document) > maxPolicySize {
		return limitExceeded.Errorf("The key policy is %d bytes long; the limit is %d.", len(document), maxPolicySize)
	}
	k.Policy = document
	if k.Bindings, err = s.iam.BindResourcePolicy(c.Tx, document, malformedPolicy); err != nil || bypass {
		return err
	}
	err = s.authorize(c, *k, use{action: "PutKeyPolicy", keys: []api.Key{bypassKey(false)}})
	if denial, ok := errors.AsType[*api.Error](err); ok {
		return &api.Error{Code: malformedPolicy, Message: "The new key policy will not allow you to update the key policy in the future.", Explanation: denial.Explanation}
	}
	return err
}

// PolicyRef names a key's policy.
type PolicyRef struct {
	KeyRef
	PolicyName string
}

func (r PolicyRef) check() error {
	if cmp.Or(r.PolicyName, policyName) != policyName {
		return NotFound.Errorf("No such policy exists: the only policy of a key is named %s.", policyName)
	}
	return nil
}

// PolicyOutput is GetKeyPolicy's reply.
type PolicyOutput struct{ Policy, PolicyName string }

// GetKeyPolicy returns a key's policy.
func (s *Service) GetKeyPolicy(c *api.Call, in PolicyRef) (PolicyOutput, error) {
	k, err := s.manage(c, "GetKeyPolicy", in.KeyRef)
	if err := cmp.Or(err, in.check()); err != nil {
		return PolicyOutput{}, err
	}
	return PolicyOutput{k.Policy, policyName}, nil
}

// PutPolicyInput is PutKeyPolicy's request.
type PutPolicyInput struct {
	PolicyRef
	Policy                         string `wire:",required"`
	BypassPolicyLockoutSafetyCheck bool
}

// PutKeyPolicy replaces a key's policy.
func (s *Service) PutKeyPolicy(c *api.Call, in PutPolicyInput) (out api.None, err error) {
	k, err := s.manage(c, "PutKeyPolicy", in.KeyRef, bypassKey(in.BypassPolicyLockoutSafetyCheck))
	if err := cmp.Or(err, in.check()); err != nil {
		return out, err
	}
	if err := s.setPolicy(c, &k, in.Policy, in.BypassPolicyLockoutSafetyCheck); err != nil {
		return out, err
	}
	return out, keys.Update(c.Tx, k)
}

// KeyListing is the request for a page of what belongs to one key.
type KeyListing struct {
	KeyRef
	Paging
}

type listPoliciesOutput struct {
	PolicyNames []string
	Continuation
}

func (s *Service) listKeyPolicies(c *api.Call, in KeyListing) (out listPoliciesOutput, err error) {
	k, err := s.manage(c, "ListKeyPolicies", in.KeyRef)
	if err != nil {
		return out, err
	}
	out.PolicyNames, out.Continuation, err = page(c, "ListKeyPolicies/"+k.ID, in.Paging, 100, 1000, []string{policyName}, func(name string) string { return name })
	return out, err
}
