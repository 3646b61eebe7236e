package iam

import (
	"errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam/param"
	"github.com/slipway-k8s/slipway/internal/store"
)

// boundaryOf returns the ARN of a user's or role's permissions boundary, or "".
func boundaryOf(tx *store.Tx, e entity) (string, error) {
	a, err := attachments.One(tx, "WHERE holder_id = $1 AND purpose = $2", e.ID, bounds)
	if errors.Is(err, store.ErrNotFound) {
		return "", nil
	}
	return a.PolicyARN, err
}

func boundaryKeys(policyARN string) []api.Key {
	if policyARN == "" {
		return nil
	}
	return []api.Key{api.NewKey("iam:PermissionsBoundary", policyARN)}
}

type boundaryView struct{ PermissionsBoundaryType, PermissionsBoundaryArn string }

func viewBoundary(tx *store.Tx, e entity) (*boundaryView, error) {
	policyARN, err := boundaryOf(tx, e)
	if policyARN == "" {
		return nil, err
	}
	// AWS sends "Policy", although its model lists only "PermissionsBoundaryPolicy".
	return &boundaryView{"Policy", policyARN}, nil
}

// createBounded is create for a user or a role, which may come with a boundary.
func (s *Service) createBounded(c *api.Call, e entity, tags []param.Tag, boundary string) (entity, error) {
	e, err := create(c, e, tags, boundaryKeys(boundary)...)
	if err != nil || boundary == "" {
		return e, err
	}
	return e, s.setBoundary(c, e, boundary)
}

func (s *Service) setBoundary(c *api.Call, holder entity, policyARN string) error {
	p, err := s.attachable(c, policyARN)
	if err != nil {
		return err
	}
	if err := attachments.DeleteAll(c.Tx, "WHERE holder_id = $1 AND purpose = $2", holder.ID, bounds); err != nil {
		return err
	}
	return attachments.Insert(c.Tx, attachment{holder.ID, bounds, p.ARN, holder.Account})
}

type boundaryInput struct {
	PermissionsBoundary string `wire:",required"`
}

func (in boundaryInput) args() boundaryInput { return in }

func (s *Service) putBoundary(c *api.Call, target ref, in boundaryInput) (api.None, error) {
	holder, err := s.findModifiable(c, "Put*PermissionsBoundary", target, boundaryKeys(in.PermissionsBoundary)...)
	if err != nil {
		return api.None{}, err
	}
	return api.None{}, s.setBoundary(c, holder, in.PermissionsBoundary)
}

func deleteBoundary[In interface{ target() ref }](s *Service) func(*api.Call, In) (api.None, error) {
	return func(c *api.Call, in In) (api.None, error) {
		holder, err := s.findModifiable(c, "Delete*PermissionsBoundary", in.target())
		if err != nil {
			return api.None{}, err
		}
		err = c.Tx.ExecOne("DELETE FROM iam_attachments WHERE holder_id = $1 AND purpose = $2", holder.ID, bounds)
		if errors.Is(err, store.ErrNotFound) {
			err = noSuchEntity.Errorf("The %s has no permissions boundary.", holder)
		}
		return api.None{}, err
	}
}
