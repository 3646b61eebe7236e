package ec2

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
	"github.com/slipway-k8s/slipway/internal/store"
)

// defaultVPCID stands in where a request names no VPC.
func defaultVPCID(c *api.Call) (string, error) {
	v, err := vpcs.One(c.Tx, "WHERE scope = $1 AND is_default", c.Scope)
	if errors.Is(err, store.ErrNotFound) {
		return "", code("VPCIdNotSpecified").Errorf("No default VPC for this user")
	}
	return v.ID, err
}

type createGroupInput struct {
	creation
	GroupName, Description string `wire:",required"`
	VPCID                  string
}

type createGroupOutput struct {
	GroupID, SecurityGroupARN string
	Tags                      []tag
}

func createSecurityGroup(c *api.Call, in createGroupInput) (out createGroupOutput, err error) {
	var noVPC error
	if in.VPCID == "" {
		in.VPCID, noVPC = defaultVPCID(c)
	}
	tags, err := in.permitCreate(c, "CreateSecurityGroup", groupKind, vpcKind.target(in.VPCID))
	if err := cmp.Or(err, noVPC, in.check()); err != nil {
		return out, err
	}
	g := SecurityGroup{groupKind.newID(), c.Scope, in.VPCID, in.GroupName, in.Description}
	if err := checkNewGroup(c, g); err != nil {
		return out, err
	}
	return createGroupOutput{g.ID, groupKind.arn(c.Scope, g.ID), listOf(tags)}, addGroup(c, g, tags, allOut)
}

func (in createGroupInput) check() error {
	switch {
	case strings.EqualFold(in.GroupName, defaultGroupName):
		return invalidValue.Errorf("Cannot use reserved security group name: %s", in.GroupName)
	case strings.HasPrefix(in.GroupName, groupKind.prefix):
		return invalidValue.Errorf("Value (%.255s) for parameter GroupName is invalid. Group names may not be in the format sg-*.", in.GroupName)
	}
	return cmp.Or(checkGroupText("security group name", in.GroupName), checkGroupText("security group description", in.Description))
}

// groupRef names a group by its id, or in the default VPC by its name.
type groupRef struct{ GroupID, GroupName string }

// resolve finds the group. Its target is good even with an error, which must wait until
// the caller is authorized.
func (ref groupRef) resolve(c *api.Call) (SecurityGroup, target, error) {
	switch {
	case ref.GroupID != "" && ref.GroupName != "":
		return SecurityGroup{}, groupKind.target(ref.GroupID), invalidCombination.Errorf("Specify either GroupId or GroupName, not both.")
	case ref.GroupID != "":
		g, err := groups.find(c, ref.GroupID)
		return g, groupKind.target(ref.GroupID), err
	case ref.GroupName == "":
		return SecurityGroup{}, groupKind.target("*"), missingParameter.Errorf("The request must contain the parameter groupName or groupId")
	}
	vpcID, err := defaultVPCID(c)
	if err != nil {
		return SecurityGroup{}, groupKind.target("*"), err
	}
	g, err := groupNamed(c, vpcID, ref.GroupName)
	return g, groupKind.target(cmp.Or(g.ID, "*")), err
}

type deleteGroupInput struct {
	request
	groupRef
}

type deleteGroupOutput struct {
	Return  bool
	GroupID string
}

func deleteSecurityGroup(c *api.Call, in deleteGroupInput) (out deleteGroupOutput, err error) {
	g, t, unresolved := in.resolve(c)
	if err := cmp.Or(in.permit(c, "DeleteSecurityGroup", t), unresolved); err != nil {
		return out, err
	}
	if g.Name == defaultGroupName {
		return out, code("CannotDelete").Errorf("the specified group: %q name: %q cannot be deleted by a user", g.ID, g.Name)
	}
	return deleteGroupOutput{true, g.ID}, removeUnusedGroup(c.Tx, g)
}

type groupView struct {
	GroupID, GroupName, Description, VPCID, OwnerID, SecurityGroupARN string
	IPPermissions, IPPermissionsEgress                                []permission `wire:",always"`
	Tags                                                              []tag
}

func groupViews(c *api.Call, p part) ([]groupView, error) {
	own, err := rules.All(c.Tx, p.referring("group_id", groupKind)+" ORDER BY id", p.args...)
	if err != nil {
		return nil, err
	}
	return viewsIn(c, groups, p, showGroups(own))
}

func showGroups(all []rule) func(SecurityGroup, tagIndex) groupView {
	byGroup := map[string][]rule{}
	for _, r := range all {
		byGroup[r.GroupID] = append(byGroup[r.GroupID], r)
	}
	return func(g SecurityGroup, tags tagIndex) groupView {
		return groupView{
			GroupID: g.ID, GroupName: g.Name, Description: g.Description, VPCID: g.VPCID,
			OwnerID: g.Scope.Account, SecurityGroupARN: groupKind.arn(g.Scope, g.ID), Tags: listOf(tags[g.ID]),
			IPPermissions: permissionsOf(byGroup[g.ID], false), IPPermissionsEgress: permissionsOf(byGroup[g.ID], true),
		}
	}
}

func (v groupView) key() string { return v.GroupID }

func (v groupView) attributes() filter.Attributes {
	a := filter.Attributes{
		"group-id": {v.GroupID}, "group-name": {v.GroupName}, "description": {v.Description},
		"vpc-id": {v.VPCID}, "owner-id": {v.OwnerID},
	}
	addPermissionAttributes(a, "ip-permission.", v.IPPermissions)
	addPermissionAttributes(a, "egress.ip-permission.", v.IPPermissionsEgress)
	return withTags(v.Tags, a)
}

type describeGroupsInput struct {
	query
	GroupIDs, GroupNames []string
}

type describeGroupsOutput struct {
	SecurityGroups []groupView
	NextToken      string
}

func describeSecurityGroups(c *api.Call, in describeGroupsInput) (out describeGroupsOutput, err error) {
	l := listing[groupView]{
		action: "DescribeSecurityGroups", ids: slices.Clone(in.GroupIDs), missing: groupKind.missing,
		loadPart: groupViews, columns: map[string]string{"group-id": "id", "vpc-id": "vpc_id"},
	}
	for _, name := range in.GroupNames {
		g, _, err := groupRef{GroupName: name}.resolve(c)
		if err != nil {
			return out, cmp.Or(in.permitListing(c, l.action), err)
		}
		l.ids = append(l.ids, g.ID)
	}
	out.SecurityGroups, out.NextToken, err = l.page(c, in.query)
	return out, err
}
