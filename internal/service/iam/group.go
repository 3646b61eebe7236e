package iam

import (
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

type groupView struct {
	Path, GroupName, GroupID, ARN string
	CreateDate                    time.Time
}

func viewGroup(_ *store.Tx, e entity) (groupView, error) {
	return groupView{Path: e.Path, GroupName: e.Name, GroupID: e.ID, ARN: e.ARN, CreateDate: e.Created}, nil
}

type createGroupInput struct {
	groupRef
	Path string
}

type groupOutput struct{ Group groupView }

func createGroup(c *api.Call, in createGroupInput) (out groupOutput, err error) {
	e, err := newEntity(c, groupKind, in.Path, in.GroupName)
	if err != nil {
		return out, err
	}
	if e, err = create(c, e, nil); err != nil {
		return out, err
	}
	out.Group, err = viewGroup(c.Tx, e)
	return out, err
}

type getGroupOutput struct {
	groupOutput
	listUsersOutput
}

func (s *Service) getGroup(c *api.Call, target ref, in pageInput) (out getGroupOutput, err error) {
	e, err := s.find(c, "GetGroup", target)
	if err != nil {
		return out, err
	}
	if out.Group, err = viewGroup(c.Tx, e); err != nil {
		return out, err
	}
	users, err := membersOf(c.Tx, e)
	if err != nil {
		return out, err
	}
	out.Users, out.pageOutput, err = viewPage(c, "members/"+e.ID, prefixInput{pageInput: in}, users, viewUser)
	return out, err
}

type updateGroupInput struct {
	groupRef
	NewPath, NewGroupName string
}

func (s *Service) updateGroup(c *api.Call, in updateGroupInput) (api.None, error) {
	return api.None{}, s.rename(c, in.target(), in.NewPath, in.NewGroupName)
}

type listGroupsOutput struct {
	pageOutput
	Groups []groupView
}

func listGroups(c *api.Call, in prefixInput) (out listGroupsOutput, err error) {
	out.Groups, out.pageOutput, err = list(c, groupKind, in, viewGroup)
	return out, err
}

func (s *Service) listGroupsForUser(c *api.Call, target ref, in pageInput) (out listGroupsOutput, err error) {
	e, err := s.find(c, "ListGroupsForUser", target)
	if err != nil {
		return out, err
	}
	groups, err := containersOf(c.Tx, e)
	if err != nil {
		return out, err
	}
	out.Groups, out.pageOutput, err = viewPage(c, "groups/"+e.ID, prefixInput{pageInput: in}, groups, viewGroup)
	return out, err
}

type groupMemberInput struct {
	groupRef
	userRef
}

func (s *Service) findGroupMember(c *api.Call, action string, in groupMemberInput) (membership, error) {
	group, err := s.find(c, action, in.groupRef.target())
	if err != nil {
		return membership{}, err
	}
	user, err := s.lookup(c, in.userRef.target())
	return membership{user.ID, group.ID}, err
}

func (s *Service) addUserToGroup(c *api.Call, in groupMemberInput) (api.None, error) {
	m, err := s.findGroupMember(c, "AddUserToGroup", in)
	if err != nil {
		return api.None{}, err
	}
	others, err := memberships.Count(c.Tx, "WHERE member_id = $1 AND container_id <> $2", m.MemberID, m.ContainerID)
	if err != nil {
		return api.None{}, err
	}
	if err := userGroupsQuota.Check(c.Tx, others+1, limitExceeded); err != nil {
		return api.None{}, err
	}
	return api.None{}, memberships.Put(c.Tx, m)
}

func (s *Service) removeUserFromGroup(c *api.Call, in groupMemberInput) (api.None, error) {
	m, err := s.findGroupMember(c, "RemoveUserFromGroup", in)
	if err != nil {
		return api.None{}, err
	}
	return api.None{}, memberships.Delete(c.Tx, m.MemberID, m.ContainerID)
}
