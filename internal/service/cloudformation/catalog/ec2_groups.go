package catalog

import (
	"cmp"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

type securityGroup struct {
	GroupName            string `cfn:",name"`
	GroupDescription     string `cfn:",required,createOnly"`
	VpcID                string `cfn:",createOnly"`
	SecurityGroupIngress []ingress
	SecurityGroupEgress  []egress
	Tags                 tagList
}

func securityGroupType() resource.Definition {
	return resource.Declaration[securityGroup]{
		Name: "AWS::EC2::SecurityGroup", Attributes: []string{"GroupId", "Id", "VpcId"}, MaxName: 255,
		Missing: []string{"InvalidGroup.NotFound"}, Busy: []string{dependencyViolation},
		Create: func(r *run, p securityGroup) (string, error) {
			id, err := get[string](r, "ec2:CreateSecurityGroup", in{
				"GroupName": p.GroupName, "Description": p.GroupDescription, "VpcId": p.VpcID, "TagSpecifications": ec2Tags(r, "security-group", p.Tags),
			}, "GroupId")
			if err != nil {
				return "", err
			}
			return id, setRules(r, id, securityGroup{}, p)
		},
		Read: readSecurityGroup,
		Update: func(r *run, old, p securityGroup) error {
			return cmp.Or(setRules(r, r.ID, old, p), retagEC2(r, r.ID, old.Tags, p.Tags))
		},
		Delete: deletion[securityGroup]("ec2:DeleteSecurityGroup", "GroupId"),
		List:   listing[securityGroup]("ec2:DescribeSecurityGroups", "SecurityGroups", "GroupId"),
	}
}

// setRules changes the rules that a group's own properties list, and leaves the rest.
func setRules(r *run, id string, old, p securityGroup) error {
	const absent = "InvalidPermission.NotFound"
	b := batch{r: r}
	for _, rule := range without(old.SecurityGroupIngress, p.SecurityGroupIngress) {
		b.undo("ec2:RevokeSecurityGroupIngress", rule.request(id), absent)
	}
	for _, rule := range without(p.SecurityGroupIngress, old.SecurityGroupIngress) {
		b.do("ec2:AuthorizeSecurityGroupIngress", rule.request(id))
	}
	for _, rule := range without(old.SecurityGroupEgress, p.SecurityGroupEgress) {
		b.undo("ec2:RevokeSecurityGroupEgress", rule.request(id), absent)
	}
	if len(old.SecurityGroupEgress) == 0 && len(p.SecurityGroupEgress) > 0 && b.err == nil {
		b.err = revokeDefaultEgress(r, id)
	}
	for _, rule := range without(p.SecurityGroupEgress, old.SecurityGroupEgress) {
		b.do("ec2:AuthorizeSecurityGroupEgress", rule.request(id))
	}
	return b.err
}

func readSecurityGroup(r *run, _ securityGroup) (found resource.Found[securityGroup], err error) {
	g, err := one[struct {
		securityGroup
		Description string
	}](r, "ec2:DescribeSecurityGroups", in{"GroupIds": []string{r.ID}}, "SecurityGroups")
	if err != nil {
		return found, err
	}
	g.GroupDescription = g.Description
	rules, err := all[ruleView](r, "ec2:DescribeSecurityGroupRules", ec2Filter("group-id", r.ID), "SecurityGroupRules")
	for _, rule := range rules {
		if rule.IsEgress {
			g.SecurityGroupEgress = append(g.SecurityGroupEgress, rule.egress())
		} else {
			g.SecurityGroupIngress = append(g.SecurityGroupIngress, rule.ingress())
		}
	}
	return resource.Found[securityGroup]{Properties: g.securityGroup, Attributes: resource.Attributes{"GroupId": r.ID, "Id": r.ID, "VpcId": g.VpcID}}, err
}
