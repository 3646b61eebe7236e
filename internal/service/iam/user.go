package iam

import (
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam/param"
	"github.com/slipway-k8s/slipway/internal/store"
)

type userView struct {
	Path, UserName, UserID, ARN string
	CreateDate                  time.Time
	PermissionsBoundary         *boundaryView
	Tags                        []param.Tag
}

// viewUser describes a user as lists do, without its boundary and tags.
func viewUser(_ *store.Tx, e entity) (userView, error) {
	return userView{Path: e.Path, UserName: e.Name, UserID: e.ID, ARN: e.ARN, CreateDate: e.Created}, nil
}

type userOutput struct{ User userView }

func describeUser(tx *store.Tx, e entity) (userOutput, error) {
	v, err := viewUser(tx, e)
	if err != nil {
		return userOutput{}, err
	}
	v.Tags = param.TagList(e.Tags)
	v.PermissionsBoundary, err = viewBoundary(tx, e)
	return userOutput{v}, err
}

type createUserInput struct {
	userRef
	Path, PermissionsBoundary string
	Tags                      []param.Tag
}

func (s *Service) createUser(c *api.Call, in createUserInput) (userOutput, error) {
	e, err := newEntity(c, userKind, in.Path, in.UserName)
	if err != nil {
		return userOutput{}, err
	}
	if e, err = s.createBounded(c, e, in.Tags, in.PermissionsBoundary); err != nil {
		return userOutput{}, err
	}
	return describeUser(c.Tx, e)
}

// userOrSelf names a user, or else stands for the caller.
type userOrSelf struct{ UserName string }

// findUserOrSelf may return an account's root.
func (s *Service) findUserOrSelf(c *api.Call, action string, in userOrSelf) (entity, error) {
	if in.UserName != "" {
		return s.find(c, action, ref{userKind, in.UserName})
	}
	if c.Caller.Kind != api.User && c.Caller.Kind != api.Root {
		return entity{}, api.InvalidParameter.Errorf("Must specify userName when calling with non-User credentials")
	}
	e, err := entities.Get(c.Tx, c.Caller.EntityID)
	if err != nil {
		return entity{}, err
	}
	return e, c.Authorize("iam:"+action, e.ARN, e.tagKeys()...)
}

func (s *Service) getUser(c *api.Call, in userOrSelf) (userOutput, error) {
	e, err := s.findUserOrSelf(c, "GetUser", in)
	if err != nil {
		return userOutput{}, err
	}
	return describeUser(c.Tx, e)
}

type updateUserInput struct {
	userRef
	NewPath, NewUserName string
}

func (s *Service) updateUser(c *api.Call, in updateUserInput) (api.None, error) {
	return api.None{}, s.rename(c, in.target(), in.NewPath, in.NewUserName)
}

type listUsersOutput struct {
	pageOutput
	Users []userView
}

func listUsers(c *api.Call, in prefixInput) (out listUsersOutput, err error) {
	out.Users, out.pageOutput, err = list(c, userKind, in, viewUser)
	return out, err
}
