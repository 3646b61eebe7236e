package ec2_test

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
)

const (
	authorize = "AuthorizeSecurityGroupIngress"
	revoke    = "RevokeSecurityGroupIngress"
)

// permission spells a request on a group with one permission.
func permission(groupID string, members ...string) []string {
	params := []string{"GroupId=" + groupID}
	for _, m := range members {
		params = append(params, "IpPermissions.1."+m)
	}
	return params
}

func TestSecurityGroupNames(t *testing.T) {
	_, c := start(t)
	vpc := c.VPC("10.0.0.0/16")
	web := newGroup(c, vpc, "web")
	create := func(name string) []string { return []string{"VpcId=" + vpc, "GroupDescription=d", "GroupName=" + name} }
	c.Refused("InvalidGroup.Duplicate", web, "CreateSecurityGroup", create("WEB")...)
	c.Refused("InvalidParameterValue", "reserved", "CreateSecurityGroup", create("default")...)
	c.Refused("InvalidParameterValue", "sg-*", "CreateSecurityGroup", create("sg-1")...)
	c.Refused("InvalidParameterValue", "security group name", "CreateSecurityGroup", create("it's")...)
	c.Refused("InvalidGroupId.Malformed", "web", "DescribeSecurityGroups", "GroupId.1=web")
	c.Refused("InvalidGroup.NotFound", "web", "DescribeSecurityGroups", "GroupName.1=web")

	inDefault := c.Call("CreateSecurityGroup", "GroupName=web", "GroupDescription=d").Get("groupId")
	c.Call("DescribeSecurityGroups", "GroupName.1=web").Expect("securityGroupInfo", "groupId="+inDefault)
	c.Call("DeleteSecurityGroup", "GroupName=web")
	c.Refused("CannotDelete", "default", "DeleteSecurityGroup", "GroupName=default")
}

func TestRules(t *testing.T) {
	_, c := start(t)
	vpc := c.VPC("10.0.0.0/16")
	web, db := newGroup(c, vpc, "web"), newGroup(c, vpc, "db")
	fromWeb := permission(db, "IpProtocol=6", "FromPort=5432", "ToPort=5432", "Groups.1.GroupId="+web, "Groups.1.Description=queries")
	made := c.Call(authorize, tagged("security-group-rule", "Name", "sql", fromWeb...)...)
	made.Expect("securityGroupRuleSet", "ipProtocol=tcp", "isEgress=false", "referencedGroupInfo/groupId="+web, "tagSet/value=sql")
	c.Call(authorize, "GroupId="+db, "IpProtocol=tcp", "FromPort=5432", "ToPort=5432", "CidrIp=10.0.0.7/24")
	c.Call("AuthorizeSecurityGroupEgress", permission(db, "IpProtocol=-1", "FromPort=0", "ToPort=0", "Ipv6Ranges.1.CidrIpv6=::/0")...)
	c.Call("DescribeSecurityGroups", where("ip-permission.group-id", web)...).Expect("securityGroupInfo", "groupId="+db,
		"ipPermissions/fromPort=5432", "ipPermissions/ipRanges/cidrIp=10.0.0.0/24", "ipPermissions/groups/description=queries",
		"ipPermissionsEgress/ipProtocol=-1", "ipPermissionsEgress/fromPort=",
		"ipPermissionsEgress/ipRanges/cidrIp=0.0.0.0/0", "ipPermissionsEgress/ipv6Ranges/cidrIpv6=::/0")

	c.Refused("InvalidPermission.Duplicate", web, authorize, fromWeb...)
	c.Refused("DependencyViolation", "a rule of "+db, "DeleteSecurityGroup", "GroupId="+web)
	byID := "SecurityGroupRuleId.1=" + made.Get("securityGroupRuleSet/securityGroupRuleId")
	c.Refused("InvalidSecurityGroupRuleId.NotFound", "sgr-", revoke, "GroupId="+web, byID)
	c.Refused("InvalidSecurityGroupRuleId.NotFound", "sgr-", "RevokeSecurityGroupEgress", "GroupId="+db, byID)
	c.Call(revoke, "GroupId="+db, byID).Expect("revokedSecurityGroupRuleSet", "referencedGroupId="+web)
	c.Refused("InvalidPermission.NotFound", web, revoke, fromWeb...)
	c.Call("RevokeSecurityGroupEgress", permission(db, "IpProtocol=-1", "IpRanges.1.CidrIp=0.0.0.0/0", "Ipv6Ranges.1.CidrIpv6=::/0")...)
	c.Call("DescribeSecurityGroupRules", where("group-id", db)...).Expect("securityGroupRuleSet", "cidrIpv4=10.0.0.0/24", "isEgress=false")
	c.Call("DescribeTags").Expect("tagSet", "key=")
	c.Call("DeleteSecurityGroup", "GroupId="+web)
}

func TestBadRulesAreRefusedAndLeaveNothing(t *testing.T) {
	s, c := start(t)
	g, foreign := newGroup(c, c.VPC("10.0.0.0/16"), "a"), newGroup(c, c.VPC("10.0.0.0/16"), "b")
	const invalid, all, anywhere = "InvalidParameterValue", "IpProtocol=-1", "IpRanges.1.CidrIp=0.0.0.0/0"
	c.Refused(invalid, "Unknown protocol", authorize, permission(g, "IpProtocol=256", anywhere)...)
	c.Refused(invalid, "port range", authorize, permission(g, "IpProtocol=tcp", anywhere)...)
	c.Refused(invalid, "port range", authorize, permission(g, "IpProtocol=udp", "FromPort=2", "ToPort=1", anywhere)...)
	c.Refused(invalid, "ICMP", authorize, permission(g, "IpProtocol=icmp", "FromPort=256", anywhere)...)
	c.Refused(invalid, "CidrIp", authorize, permission(g, all, anywhere, "IpRanges.2.CidrIp=::/0")...)
	c.Refused(invalid, "multiple times", authorize, permission(g, all, anywhere, "IpRanges.2.CidrIp=1.1.1.1/0")...)
	c.Refused(invalid, "rule description", authorize, permission(g, all, anywhere, "IpRanges.1.Description=\n")...)
	c.Refused("MissingParameter", "peer", authorize, permission(g, all)...)
	c.Refused("InvalidGroup.NotFound", "different networks", authorize, permission(g, all, "Groups.1.GroupId="+foreign)...)
	c.Refused("NotImplemented", "PrefixListId", authorize, permission(g, all, anywhere, "PrefixListIds.1.PrefixListId=pl-1")...)
	setQuota(t, s, "ec2.rules", 1)
	c.Refused("RulesPerSecurityGroupLimitExceeded", "ec2.rules", authorize, permission(g, all, anywhere, "Groups.1.GroupId="+g)...)
	c.Call("DescribeSecurityGroups", "GroupId.1="+g).Expect("securityGroupInfo", "ipPermissions/ipProtocol=")
	c.Call(authorize, permission(g, all, anywhere, "Ipv6Ranges.1.CidrIpv6=::/0")...)
}

func TestManagedInterfaceHoldsItsGroupAndSubnet(t *testing.T) {
	s, c := start(t)
	vpc := c.VPC("10.0.0.0/16")
	subnet := c.Subnet(vpc, "10.0.0.0/28", "a")
	var group string
	var nic ec2.Interface
	s.Do(t, func(c *api.Call) (err error) {
		if group, err = s.EC2.CreateManagedGroup(c, ec2.ManagedGroup{VPCID: vpc, Name: "cluster"}); err != nil {
			return err
		}
		nic, err = s.EC2.CreateManagedInterface(c, ec2.ManagedInterface{SubnetID: subnet, Description: "Amazon EKS demo", GroupIDs: []string{group}})
		return err
	})
	c.Call("DescribeSecurityGroups", "GroupId.1="+group).Expect("securityGroupInfo",
		"ipPermissions/groups/groupId="+group, "ipPermissionsEgress/ipRanges/cidrIp=0.0.0.0/0")
	c.Call("DescribeNetworkInterfaces", where("group-id", group)...).Expect("networkInterfaceSet",
		"networkInterfaceId="+nic.ID, "privateIpAddress=10.0.0.4", "requesterManaged=true", "groupSet/groupName=cluster")
	c.Refused("DependencyViolation", "Amazon EKS demo", "DeleteSubnet", "SubnetId="+subnet)
	deleteGroup := func(c *api.Call) error { return s.EC2.DeleteManagedGroup(c, group) }
	expectRefusal(t, s.Try(t, deleteGroup), ec2.DependencyViolation, nic.ID)

	for range 2 {
		s.Do(t, func(c *api.Call) error { return s.EC2.DeleteManagedInterface(c, nic.ID) })
		s.Do(t, deleteGroup)
	}
	s.Do(t, func(c *api.Call) error { return s.EC2.DeleteManagedGroup(c, "") })
	c.Call("DeleteSubnet", "SubnetId="+subnet)
	c.Call("DeleteVpc", "VpcId="+vpc)
}
