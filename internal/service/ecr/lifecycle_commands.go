package ecr

import (
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ecr/lifecycle"
)

type lifecycleExchange struct {
	repositoryRef
	LifecyclePolicyText string `wire:",required"`
}

func (s *Service) putLifecyclePolicy(c *api.Call, in lifecycleExchange) (out lifecycleExchange, err error) {
	r, err := s.open(c, "PutLifecyclePolicy", in.repositoryRef)
	if err != nil {
		return out, err
	}
	policy, err := lifecycle.Parse(in.LifecyclePolicyText)
	if errors.Is(err, lifecycle.ErrArchive) {
		return out, api.NotBuilt("%s", lifecycle.ErrArchive)
	} else if err != nil {
		return out, invalid("LifecyclePolicyText", "Lifecycle policy validation failure: "+err.Error())
	}
	r.Lifecycle, r.LifecycleEvaluated = policy.Text, time.Time{}
	c.Tx.Notify(housekeeping, r.ID)
	return lifecycleExchange{r.ref(), r.Lifecycle}, repositories.Update(c.Tx, r)
}

type lifecycleOutput struct {
	lifecycleExchange
	LastEvaluatedAt time.Time
}

func (r repository) lifecycleOutput() (lifecycleOutput, error) {
	if r.Lifecycle == "" {
		return lifecycleOutput{}, lifecycleNotFound.Errorf("Lifecycle policy does not exist for the repository with name '%s' in the registry with id '%s'", r.Name, r.Scope.Account)
	}
	return lifecycleOutput{lifecycleExchange{r.ref(), r.Lifecycle}, r.LifecycleEvaluated}, nil
}

func (s *Service) getLifecyclePolicy(c *api.Call, in repositoryRef) (lifecycleOutput, error) {
	r, err := s.open(c, "GetLifecyclePolicy", in)
	if err != nil {
		return lifecycleOutput{}, err
	}
	return r.lifecycleOutput()
}

func (s *Service) deleteLifecyclePolicy(c *api.Call, in repositoryRef) (out lifecycleOutput, err error) {
	r, err := s.open(c, "DeleteLifecyclePolicy", in)
	if err != nil {
		return out, err
	}
	if out, err = r.lifecycleOutput(); err != nil {
		return out, err
	}
	r.Lifecycle = ""
	return out, repositories.Update(c.Tx, r)
}
