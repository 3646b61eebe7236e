package ec2_test

import "testing"

func TestRulesChangeInPlace(t *testing.T) {
	_, c := start(t)
	vpc := c.VPC("10.0.0.0/16")
	id, other := newGroup(c, vpc, "web"), newGroup(c, vpc, "other")
	group := "GroupId=" + id
	open := func(port string) string {
		return c.Call("AuthorizeSecurityGroupIngress", group, "IpProtocol=tcp", "FromPort="+port, "ToPort="+port, "CidrIp=10.0.0.0/8").Get("securityGroupRuleSet/securityGroupRuleId")
	}
	http, https := open("80"), open("443")
	expect := func(rule string, pairs ...string) {
		t.Helper()
		c.Call("DescribeSecurityGroupRules", "SecurityGroupRuleId.1="+rule).Expect("securityGroupRuleSet", pairs...)
	}
	modify := func(group, port, peer string) []string {
		const to = "SecurityGroupRule.1.SecurityGroupRule."
		return []string{"GroupId=" + group, "SecurityGroupRule.1.SecurityGroupRuleId=" + http,
			to + "IpProtocol=tcp", to + "FromPort=" + port, to + "ToPort=" + port, to + "Description=moved", to + peer}
	}
	c.Refused("InvalidPermission.Duplicate", "443", "ModifySecurityGroupRules", modify(id, "443", "CidrIpv4=10.0.0.0/8")...)
	c.Refused("InvalidParameterValue", "another kind of peer", "ModifySecurityGroupRules", modify(id, "80", "ReferencedGroupId="+other)...)
	c.Refused("InvalidSecurityGroupRuleId.NotFound", http, "ModifySecurityGroupRules", modify(other, "81", "CidrIpv4=10.0.0.0/8")...)
	expect(http, "fromPort=80")
	c.Call("ModifySecurityGroupRules", modify(id, "8080", "CidrIpv4=10.1.0.0/16")...)
	expect(http, "fromPort=8080", "cidrIpv4=10.1.0.0/16", "description=moved", "isEgress=false")

	byID := []string{group, "SecurityGroupRuleDescription.1.SecurityGroupRuleId=" + http}
	c.Refused("InvalidSecurityGroupRuleId.NotFound", http, "UpdateSecurityGroupRuleDescriptionsEgress", byID...)
	c.Call("UpdateSecurityGroupRuleDescriptionsIngress", byID...)
	expect(http, "description=")
	const p = "IpPermissions.1."
	byPermission := []string{group, p + "IpProtocol=6", p + "FromPort=443", p + "ToPort=443", p + "IpRanges.1.CidrIp=10.0.0.0/8", p + "IpRanges.1.Description=secure"}
	c.Refused("InvalidPermission.NotFound", "443", "UpdateSecurityGroupRuleDescriptionsEgress", byPermission...)
	c.Call("UpdateSecurityGroupRuleDescriptionsIngress", byPermission...)
	expect(https, "description=secure")
}
