package ecr

import (
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

const maxPolicyLength = 10240

// openPolicy lets the owner's root past the repository's policy, so that no policy locks everybody out for good.
func (s *Service) openPolicy(c *api.Call, action string, ref repositoryRef) (repository, error) {
	r, err := find(c, ref)
	if err != nil {
		return r, err
	}
	access := r.access(action)
	if c.Caller.Kind == api.Root && c.Caller.Account == r.Scope.Account {
		access.Policy = ""
	}
	return r, s.permit(c, r, access)
}

type setPolicyInput struct {
	repositoryRef
	PolicyText string `wire:",required"`
	Force      bool
}

type policyOutput struct {
	repositoryRef
	PolicyText string
}

func (s *Service) setRepositoryPolicy(c *api.Call, in setPolicyInput) (out policyOutput, err error) {
	const action = "SetRepositoryPolicy"
	r, err := s.openPolicy(c, action, in.repositoryRef)
	if err != nil {
		return out, err
	}
	if len(in.PolicyText) > maxPolicyLength {
		return out, invalid("policyText", "must have at most 10240 characters")
	}
	r.Policy = strings.TrimPrefix(in.PolicyText, "\uFEFF")
	if r.PolicyBindings, err = s.config.IAM.BindResourcePolicy(c.Tx, r.Policy, invalidParameter); err != nil {
		return out, err
	}
	if !in.Force {
		if err := s.permit(c, r, r.access(action)); api.AccessDenied.Is(err) {
			return out, invalid("policyText", "would keep you from setting another policy; set force if that is intended")
		} else if err != nil {
			return out, err
		}
	}
	return policyOutput{r.ref(), r.Policy}, repositories.Update(c.Tx, r)
}

func (r repository) policyOutput() (policyOutput, error) {
	if r.Policy == "" {
		return policyOutput{}, policyNotFound.Errorf("Repository policy does not exist for the repository with name '%s' in the registry with id '%s'", r.Name, r.Scope.Account)
	}
	return policyOutput{r.ref(), r.Policy}, nil
}

func (s *Service) getRepositoryPolicy(c *api.Call, in repositoryRef) (policyOutput, error) {
	r, err := s.openPolicy(c, "GetRepositoryPolicy", in)
	if err != nil {
		return policyOutput{}, err
	}
	return r.policyOutput()
}

func (s *Service) deleteRepositoryPolicy(c *api.Call, in repositoryRef) (out policyOutput, err error) {
	r, err := s.openPolicy(c, "DeleteRepositoryPolicy", in)
	if err != nil {
		return out, err
	}
	if out, err = r.policyOutput(); err != nil {
		return out, err
	}
	r.Policy, r.PolicyBindings = "", nil
	return out, repositories.Update(c.Tx, r)
}
