package iam

import (
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam/param"
	"github.com/slipway-k8s/slipway/internal/store"
)

// InstanceProfile hands a role to EC2 instances.
type InstanceProfile struct {
	ID      string
	ARN     string
	Name    string
	RoleARN string // empty if it has no role
}

// InstanceProfile returns an account's instance profile, or store.ErrNotFound.
func (*Service) InstanceProfile(tx *store.Tx, account, nameOrARN string) (InstanceProfile, error) {
	name := nameOrARN
	if arn.IsARN(name) {
		name = lastSegment(name)
	}
	e, err := entityByName(tx, account, profileKind, name)
	if err != nil {
		return InstanceProfile{}, err
	}
	if name != nameOrARN && e.ARN != nameOrARN {
		return InstanceProfile{}, store.ErrNotFound
	}
	profile := InstanceProfile{ID: e.ID, ARN: e.ARN, Name: e.Name}
	members, err := membersOf(tx, e)
	if len(members) > 0 {
		profile.RoleARN = members[0].ARN
	}
	return profile, err
}

// PutServiceInstanceProfile makes sure that the call's account has a profile of this name
// that holds this role. It asks for no permission.
func (*Service) PutServiceInstanceProfile(c *api.Call, name, roleARN string) (InstanceProfile, error) {
	member, err := entityByARN(c.Tx, roleARN, roleKind)
	if errors.Is(err, store.ErrNotFound) || err == nil && member.Account != c.Scope.Account {
		err = ref{roleKind, roleARN}.missing()
	}
	if err != nil {
		return InstanceProfile{}, err
	}
	e, err := entityByName(c.Tx, c.Scope.Account, profileKind, name)
	if errors.Is(err, store.ErrNotFound) {
		if e, err = newEntity(c, profileKind, "/", name); err == nil {
			err = insert(c.Tx, e)
		}
	}
	if err != nil {
		return InstanceProfile{}, err
	}
	if err := emptyProfile(c.Tx, e); err != nil {
		return InstanceProfile{}, err
	}
	return InstanceProfile{e.ID, e.ARN, e.Name, member.ARN}, memberships.Insert(c.Tx, membership{member.ID, e.ID})
}

// DeleteServiceInstanceProfile deletes a profile of the call's account, if it exists. It asks for no permission.
func (*Service) DeleteServiceInstanceProfile(c *api.Call, name string) error {
	e, err := entityByName(c.Tx, c.Scope.Account, profileKind, name)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := emptyProfile(c.Tx, e); err != nil {
		return err
	}
	return remove(c, e)
}

func emptyProfile(tx *store.Tx, e entity) error {
	return memberships.DeleteAll(tx, "WHERE container_id = $1", e.ID)
}

type profileView struct {
	Path, InstanceProfileName, InstanceProfileID, ARN string
	CreateDate                                        time.Time
	Roles                                             []briefRole `wire:",always"`
	Tags                                              []param.Tag
}

// viewProfile describes a profile as lists do, without its tags.
func viewProfile(tx *store.Tx, e entity) (profileView, error) {
	v := profileView{Path: e.Path, InstanceProfileName: e.Name, InstanceProfileID: e.ID, ARN: e.ARN, CreateDate: e.Created}
	members, err := membersOf(tx, e)
	if err != nil || len(members) == 0 {
		return v, err
	}
	member, err := viewRole(tx, members[0])
	v.Roles = []briefRole{member.briefRole}
	return v, err
}

type profileOutput struct{ InstanceProfile profileView }

func describeProfile(tx *store.Tx, e entity) (profileOutput, error) {
	v, err := viewProfile(tx, e)
	v.Tags = param.TagList(e.Tags)
	return profileOutput{v}, err
}

type createProfileInput struct {
	profileRef
	Path string
	Tags []param.Tag
}

func createInstanceProfile(c *api.Call, in createProfileInput) (profileOutput, error) {
	e, err := newEntity(c, profileKind, in.Path, in.InstanceProfileName)
	if err != nil {
		return profileOutput{}, err
	}
	if e, err = create(c, e, in.Tags); err != nil {
		return profileOutput{}, err
	}
	return describeProfile(c.Tx, e)
}

func (s *Service) getInstanceProfile(c *api.Call, in profileRef) (profileOutput, error) {
	e, err := s.find(c, "Get*", in.target())
	if err != nil {
		return profileOutput{}, err
	}
	return describeProfile(c.Tx, e)
}

type listProfilesOutput struct {
	pageOutput
	InstanceProfiles []profileView
}

func listInstanceProfiles(c *api.Call, in prefixInput) (out listProfilesOutput, err error) {
	out.InstanceProfiles, out.pageOutput, err = list(c, profileKind, in, viewProfile)
	return out, err
}

func (s *Service) listInstanceProfilesForRole(c *api.Call, target ref, in pageInput) (out listProfilesOutput, err error) {
	e, err := s.find(c, "ListInstanceProfilesForRole", target)
	if err != nil {
		return out, err
	}
	profiles, err := containersOf(c.Tx, e)
	if err != nil {
		return out, err
	}
	out.InstanceProfiles, out.pageOutput, err = viewPage(c, "profiles/"+e.ID, prefixInput{pageInput: in}, profiles, viewProfile)
	return out, err
}

type profileRoleInput struct {
	profileRef
	roleRef
}

func (s *Service) findProfileRole(c *api.Call, action string, in profileRoleInput) (profile, member entity, err error) {
	if profile, err = s.find(c, action, in.profileRef.target()); err == nil {
		member, err = s.lookup(c, in.roleRef.target())
	}
	return profile, member, err
}

func (s *Service) addRoleToInstanceProfile(c *api.Call, in profileRoleInput) (api.None, error) {
	profile, member, err := s.findProfileRole(c, "AddRoleTo*", in)
	if err != nil {
		return api.None{}, err
	}
	if err := c.Authorize("iam:PassRole", member.ARN, api.NewKey("iam:PassedToService", "ec2.amazonaws.com")); err != nil {
		return api.None{}, err
	}
	if err := member.modifiable(); err != nil {
		return api.None{}, err
	}
	held, err := membersOf(c.Tx, profile)
	if err != nil {
		return api.None{}, err
	}
	if len(held) > 0 {
		return api.None{}, limitExceeded.Errorf("Cannot exceed quota for InstanceSessionsPerInstanceProfile: 1. The %s already has the %s.", profile, held[0])
	}
	return api.None{}, memberships.Insert(c.Tx, membership{member.ID, profile.ID})
}

func (s *Service) removeRoleFromInstanceProfile(c *api.Call, in profileRoleInput) (api.None, error) {
	profile, member, err := s.findProfileRole(c, "RemoveRoleFrom*", in)
	if err != nil {
		return api.None{}, err
	}
	err = c.Tx.ExecOne("DELETE FROM iam_memberships WHERE member_id = $1 AND container_id = $2", member.ID, profile.ID)
	if errors.Is(err, store.ErrNotFound) {
		err = noSuchEntity.Errorf("The %s is not in the %s.", member, profile)
	}
	return api.None{}, err
}
