package ec2

import (
	"cmp"
	"errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
	"github.com/slipway-k8s/slipway/internal/store"
)

// networkACL filters what crosses the boundaries of its subnets.
type networkACL struct {
	ID      string    `db:"id"`
	Scope   api.Scope `db:"scope"`
	VPCID   string    `db:"vpc_id"`
	Default bool      `db:"is_default"`
}

// aclAssociation gives a subnet its ACL. Every subnet has exactly one.
type aclAssociation struct {
	ID       string    `db:"id"`
	Scope    api.Scope `db:"scope"`
	ACLID    string    `db:"acl_id"`
	SubnetID string    `db:"subnet_id"`
}

var (
	acls            = newResources[networkACL](aclKind)
	aclAssociations = newResources[aclAssociation](aclAssociationKind)
)

// addDefaultACL gives a new VPC the ACL that allows everything.
func addDefaultACL(tx *store.Tx, v VPC) error {
	acl := networkACL{aclKind.newID(), v.Scope, v.ID, true}
	if err := acls.Insert(tx, acl); err != nil {
		return err
	}
	for _, egress := range []bool{false, true} {
		if err := aclEntries.Insert(tx, aclEntry{ACLID: acl.ID, Egress: egress, Number: 100, Allow: true, CIDR: everywhere, ports: allPorts}); err != nil {
			return err
		}
	}
	return nil
}

// addSubnet stores a subnet, under its VPC's default ACL.
func addSubnet(c *api.Call, subnet Subnet, tags tagSet) error {
	acl, err := acls.One(c.Tx, "WHERE vpc_id = $1 AND is_default", subnet.VPCID)
	if err != nil {
		return err
	}
	if err := subnets.add(c, subnet.ID, subnet, tags); err != nil {
		return err
	}
	publish(c.Tx, subnet.VPCID)
	return aclAssociations.Insert(c.Tx, aclAssociation{aclAssociationKind.newID(), c.Scope, acl.ID, subnet.ID})
}

type createACLInput struct {
	creation
	VPCID       string `wire:",required"`
	ClientToken string
}

type createACLOutput struct {
	NetworkACL  aclView
	ClientToken string
}

func createNetworkACL(c *api.Call, in createACLInput) (out createACLOutput, err error) {
	tags, err := in.permitCreate(c, "CreateNetworkAcl", aclKind, vpcKind.target(in.VPCID))
	if err != nil {
		return out, err
	}
	acl, err := acls.once(c, api.ClientToken{Operation: "CreateNetworkAcl", Token: in.ClientToken, Arguments: in}, func(id string) error {
		if err := vpcKind.mustExist(c, in.VPCID); err != nil {
			return err
		}
		if err := checkRoom(c.Tx, aclQuota, "NetworkAclLimitExceeded", acls.Table, "vpc_id", in.VPCID); err != nil {
			return err
		}
		return acls.add(c, id, networkACL{ID: id, Scope: c.Scope, VPCID: in.VPCID}, tags)
	})
	if err != nil {
		return out, err
	}
	out.ClientToken = in.ClientToken
	out.NetworkACL, err = showACL(c, acl)
	return out, err
}

type aclInput struct {
	request
	NetworkACLID string `wire:",required"`
}

// permitted authorizes a change of the ACL and of any other targets, and returns the ACL.
func (in aclInput) permitted(c *api.Call, action string, others ...target) (networkACL, error) {
	if err := in.permit(c, action, append(others, aclKind.target(in.NetworkACLID))...); err != nil {
		return networkACL{}, err
	}
	acl, err := acls.find(c, in.NetworkACLID)
	publish(c.Tx, acl.VPCID)
	return acl, err
}

func deleteNetworkACL(c *api.Call, in aclInput) (out api.None, err error) {
	acl, err := in.permitted(c, "DeleteNetworkAcl")
	if err != nil {
		return out, err
	}
	if acl.Default {
		return out, invalidValue.Errorf("cannot delete default network ACL %s", acl.ID)
	}
	if err := aclKind.mustBeUnused(c.Tx, acl.ID, "SELECT subnet_id FROM ec2_acl_associations WHERE acl_id = $1 ORDER BY 1"); err != nil {
		return out, err
	}
	return out, acls.remove(c.Tx, "WHERE id = $1", acl.ID)
}

type replaceACLAssociationInput struct {
	aclInput
	AssociationID string `wire:",required"`
}

type replaceACLAssociationOutput struct{ NewAssociationID string }

func replaceNetworkACLAssociation(c *api.Call, in replaceACLAssociationInput) (out replaceACLAssociationOutput, err error) {
	old, unresolved := aclAssociations.find(c, in.AssociationID)
	acl, err := in.permitted(c, "ReplaceNetworkAclAssociation", subnetKind.target(cmp.Or(old.SubnetID, "*")))
	if err := cmp.Or(err, unresolved); err != nil {
		return out, err
	}
	_, err = subnets.One(c.Tx, "WHERE id = $1 AND vpc_id = $2", old.SubnetID, acl.VPCID)
	if errors.Is(err, store.ErrNotFound) {
		err = invalidValue.Errorf("network ACL %s and subnet %s belong to different networks", acl.ID, old.SubnetID)
	}
	if err != nil {
		return out, err
	}
	out.NewAssociationID = aclAssociationKind.newID()
	return out, c.Tx.ExecOne("UPDATE ec2_acl_associations SET id = $2, acl_id = $3 WHERE id = $1", old.ID, out.NewAssociationID, acl.ID)
}

type aclAssociationView struct{ NetworkACLAssociationID, NetworkACLID, SubnetID string }

type aclView struct {
	NetworkACLID, VPCID, OwnerID string
	IsDefault                    bool
	Entries                      []aclEntryView
	Associations                 []aclAssociationView `wire:",always"`
	Tags                         []tag                `wire:",always"`
}

func showACL(c *api.Call, acl networkACL) (v aclView, err error) {
	v = aclView{NetworkACLID: acl.ID, VPCID: acl.VPCID, OwnerID: acl.Scope.Account, IsDefault: acl.Default}
	if v.Entries, err = aclEntryViews(c.Tx, acl.ID); err != nil {
		return v, err
	}
	linked, err := aclAssociations.All(c.Tx, "WHERE acl_id = $1 ORDER BY id", acl.ID)
	if err != nil {
		return v, err
	}
	v.Associations = mapped(linked, func(a aclAssociation) aclAssociationView { return aclAssociationView{a.ID, a.ACLID, a.SubnetID} })
	tags, err := tagsOf(c, acl.ID)
	v.Tags = listOf(tags)
	return v, err
}

func (v aclView) key() string { return v.NetworkACLID }

func (v aclView) attributes() filter.Attributes {
	a := withTags(v.Tags, filter.Attributes{
		"network-acl-id": {v.NetworkACLID}, "vpc-id": {v.VPCID}, "owner-id": {v.OwnerID}, "default": boolText(v.IsDefault),
		"association.association-id": mapped(v.Associations, func(a aclAssociationView) string { return a.NetworkACLAssociationID }),
		"association.network-acl-id": mapped(v.Associations, func(a aclAssociationView) string { return a.NetworkACLID }),
		"association.subnet-id":      mapped(v.Associations, func(a aclAssociationView) string { return a.SubnetID }),
	})
	for _, e := range append(v.Entries, aclEntryView{}) {
		for name, values := range e.attributes() {
			a[name] = append(a[name], values...)
		}
	}
	return a
}

type describeACLsInput struct {
	query
	NetworkACLIDs []string
}

type describeACLsOutput struct {
	NetworkACLs []aclView
	NextToken   string
}

func describeNetworkACLs(c *api.Call, in describeACLsInput) (out describeACLsOutput, err error) {
	out.NetworkACLs, out.NextToken, err = listing[aclView]{
		action: "DescribeNetworkAcls", ids: in.NetworkACLIDs, missing: aclKind.missing,
		loadPart: func(c *api.Call, p part) ([]aclView, error) { return deepViewsIn(c, acls, p, showACL) },
		columns:  map[string]string{"vpc-id": "vpc_id"},
	}.page(c, in.query)
	return out, err
}
