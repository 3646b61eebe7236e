package ec2

import (
	"net/netip"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
	"github.com/slipway-k8s/slipway/internal/store"
)

// VPC is a private network.
type VPC struct {
	ID           string       `db:"id"`
	Scope        api.Scope    `db:"scope"`
	CIDR         netip.Prefix `db:"cidr"`
	Default      bool         `db:"is_default"`
	DNSSupport   bool         `db:"dns_support"`
	DNSHostnames bool         `db:"dns_hostnames"`
	UsageMetrics bool         `db:"usage_metrics"`
}

var vpcs = newResources[VPC](vpcKind)

// VPC returns a VPC of any scope, or store.ErrNotFound.
func (*Service) VPC(tx *store.Tx, id string) (VPC, error) { return vpcs.Get(tx, id) }

// addVPC stores a VPC with its default security group and ACL, and its main route table, whose id it returns.
func addVPC(c *api.Call, v VPC, tags tagSet) (string, error) {
	publish(c.Tx, v.ID)
	if err := vpcs.add(c, v.ID, v, tags); err != nil {
		return "", err
	}
	group := SecurityGroup{groupKind.newID(), c.Scope, v.ID, defaultGroupName, "default VPC security group"}
	if err := addGroup(c, group, nil, allInFrom(group.ID), allOut); err != nil {
		return "", err
	}
	if err := addDefaultACL(c.Tx, v); err != nil {
		return "", err
	}
	table := routeTable{routeTableKind.newID(), c.Scope, v.ID}
	if err := routeTables.Insert(c.Tx, table); err != nil {
		return "", err
	}
	return table.ID, associations.Insert(c.Tx, association{ID: associationKind.newID(), Scope: c.Scope, RouteTableID: table.ID})
}

type createVPCInput struct {
	creation
	CIDRBlock                   string `wire:",required"`
	InstanceTenancy             string
	AmazonProvidedIPv6CIDRBlock bool
}

type createVPCOutput struct{ VPC vpcView }

func createVPC(c *api.Call, in createVPCInput) (out createVPCOutput, err error) {
	tags, err := in.permitCreate(c, "CreateVpc", vpcKind)
	switch {
	case err != nil:
		return out, err
	case in.AmazonProvidedIPv6CIDRBlock:
		return out, api.NotBuilt("AmazonProvidedIpv6CidrBlock")
	case in.InstanceTenancy != "" && in.InstanceTenancy != "default":
		return out, api.NotBuilt("the InstanceTenancy %q", in.InstanceTenancy)
	}
	block, err := parseNetwork(in.CIDRBlock, code("InvalidVpc.Range"))
	if err != nil {
		return out, err
	}
	if err := checkRoom(c.Tx, vpcQuota, "VpcLimitExceeded", vpcs.Table, "scope", c.Scope); err != nil {
		return out, err
	}
	v := VPC{ID: vpcKind.newID(), Scope: c.Scope, CIDR: block, DNSSupport: true}
	_, err = addVPC(c, v, tags)
	return createVPCOutput{showVPC(v, tagIndex{v.ID: tags})}, err
}

type vpcInput struct {
	request
	VPCID string `wire:",required"`
}

// permitted authorizes an action on the VPC, and returns it.
func (in vpcInput) permitted(c *api.Call, action string) (VPC, error) {
	if err := in.permit(c, action, vpcKind.target(in.VPCID)); err != nil {
		return VPC{}, err
	}
	return vpcs.find(c, in.VPCID)
}

const vpcUsers = `
	SELECT id FROM ec2_subnets WHERE vpc_id = $1
	UNION SELECT description FROM ec2_interfaces WHERE vpc_id = $1 AND instance_id = '' AND description LIKE '` + balancerPrefix + `%'
	UNION SELECT id FROM ec2_internet_gateways WHERE vpc_id = $1
	UNION SELECT id FROM ec2_endpoints WHERE vpc_id = $1
	UNION SELECT id FROM ec2_acls WHERE vpc_id = $1 AND NOT is_default
	UNION SELECT id FROM ec2_security_groups WHERE vpc_id = $1 AND name <> '` + defaultGroupName + `'
	UNION SELECT t.id FROM ec2_route_tables t WHERE vpc_id = $1 AND NOT EXISTS
		(SELECT 1 FROM ec2_route_table_associations WHERE route_table_id = t.id AND subnet_id = '')
	ORDER BY 1`

func deleteVPC(c *api.Call, in vpcInput) (out api.None, err error) {
	v, err := in.permitted(c, "DeleteVpc")
	if err != nil {
		return out, err
	}
	if err := vpcKind.mustBeUnused(c.Tx, v.ID, vpcUsers); err != nil {
		return out, err
	}
	if err := removeGroups(c.Tx, "WHERE vpc_id = $1", v.ID); err != nil {
		return out, err
	}
	if err := routeTables.remove(c.Tx, "WHERE vpc_id = $1", v.ID); err != nil {
		return out, err
	}
	if err := acls.remove(c.Tx, "WHERE vpc_id = $1", v.ID); err != nil {
		return out, err
	}
	publish(c.Tx, v.ID)
	return out, vpcs.remove(c.Tx, "WHERE id = $1", v.ID)
}

type stateView struct{ State string }

type cidrAssociationView struct {
	AssociationID, CIDRBlock string
	CIDRBlockState           stateView
}

type vpcView struct {
	VPCID, OwnerID, State, CIDRBlock, DHCPOptionsID, InstanceTenancy string
	IsDefault                                                        bool
	CIDRBlockAssociationSet                                          []cidrAssociationView
	Tags                                                             []tag
}

func showVPC(v VPC, tags tagIndex) vpcView {
	return vpcView{
		VPCID: v.ID, OwnerID: v.Scope.Account, State: "available", CIDRBlock: v.CIDR.String(),
		DHCPOptionsID: "default", InstanceTenancy: "default", IsDefault: v.Default, Tags: listOf(tags[v.ID]),
		CIDRBlockAssociationSet: []cidrAssociationView{{companionID("vpc-cidr-assoc-", v.ID), v.CIDR.String(), stateView{"associated"}}},
	}
}

func (v vpcView) key() string { return v.VPCID }

func (v vpcView) attributes() filter.Attributes {
	return withTags(v.Tags, filter.Attributes{
		"vpc-id": {v.VPCID}, "owner-id": {v.OwnerID}, "state": {v.State}, "dhcp-options-id": {v.DHCPOptionsID},
		"cidr": {v.CIDRBlock}, "cidr-block": {v.CIDRBlock}, "cidrBlock": {v.CIDRBlock},
		"is-default": boolText(v.IsDefault), "isDefault": boolText(v.IsDefault),
		"cidr-block-association.cidr-block":     {v.CIDRBlock},
		"cidr-block-association.state":          {"associated"},
		"cidr-block-association.association-id": mapped(v.CIDRBlockAssociationSet, func(a cidrAssociationView) string { return a.AssociationID }),
	})
}

type describeVPCsInput struct {
	query
	VPCIDs []string
}

type describeVPCsOutput struct {
	VPCs      []vpcView
	NextToken string
}

func describeVPCs(c *api.Call, in describeVPCsInput) (out describeVPCsOutput, err error) {
	out.VPCs, out.NextToken, err = listing[vpcView]{
		action: "DescribeVpcs", ids: in.VPCIDs, missing: vpcKind.missing,
		loadPart: func(c *api.Call, p part) ([]vpcView, error) { return viewsIn(c, vpcs, p, showVPC) },
		columns:  map[string]string{"vpc-id": "id"},
	}.page(c, in.query)
	return out, err
}
