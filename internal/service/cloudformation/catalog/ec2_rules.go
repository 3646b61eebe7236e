package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

// traffic is what the rules of both directions have.
type traffic struct {
	IPProtocol       string `cfn:",required,createOnly"`
	FromPort, ToPort *int   `cfn:",createOnly"`
	CidrIP, CidrIpv6 string `cfn:",createOnly"`
	Description      string
}

type ingress struct {
	traffic
	SourceSecurityGroupID, SourceSecurityGroupName, SourceSecurityGroupOwnerID string `cfn:",createOnly"`
}

type egress struct {
	traffic
	DestinationSecurityGroupID string `cfn:",createOnly"`
}

type groupPair struct{ GroupID, GroupName, UserID, Description string }

func (t traffic) requestWith(groupID string, peer groupPair) in {
	permission := in{"IpProtocol": t.IPProtocol, "FromPort": t.FromPort, "ToPort": t.ToPort}
	if t.CidrIP != "" {
		permission["IpRanges"] = []in{{"CidrIp": t.CidrIP, "Description": t.Description}}
	}
	if t.CidrIpv6 != "" {
		permission["Ipv6Ranges"] = []in{{"CidrIpv6": t.CidrIpv6, "Description": t.Description}}
	}
	if peer.GroupID+peer.GroupName != "" {
		peer.Description = t.Description
		permission["UserIdGroupPairs"] = []groupPair{peer}
	}
	return in{"GroupId": groupID, "IpPermissions": []in{permission}}
}

func (i ingress) request(groupID string) in {
	return i.requestWith(groupID, groupPair{GroupID: i.SourceSecurityGroupID, GroupName: i.SourceSecurityGroupName, UserID: i.SourceSecurityGroupOwnerID})
}

func (e egress) request(groupID string) in {
	return e.requestWith(groupID, groupPair{GroupID: e.DestinationSecurityGroupID})
}

type ruleView struct {
	traffic
	SecurityGroupRuleID, GroupID, CidrIpv4 string
	IsEgress                               bool
	ReferencedGroupInfo                    groupPair
}

func (v ruleView) ingress() ingress {
	v.CidrIP = v.CidrIpv4
	return ingress{traffic: v.traffic, SourceSecurityGroupID: v.ReferencedGroupInfo.GroupID}
}

func (v ruleView) egress() egress { return egress{v.ingress().traffic, v.ReferencedGroupInfo.GroupID} }

// revokeDefaultEgress removes the rule that lets everything out of a new group, as CloudFormation does
// once a template gives the group an egress rule. That rule's id ends as its group's does.
func revokeDefaultEgress(r *run, groupID string) error {
	b := batch{r: r}
	b.undo("ec2:RevokeSecurityGroupEgress", in{"GroupId": groupID, "SecurityGroupRuleIds": []string{"sgr-" + strings.TrimPrefix(groupID, "sg-")}}, ruleNotFound)
	return b.err
}

const ruleNotFound = "InvalidSecurityGroupRuleId.NotFound"

type ingressRule struct {
	GroupID string `cfn:",required,createOnly"`
	ingress
}

type egressRule struct {
	GroupID string `cfn:",required,createOnly"`
	egress
}

func ingressType() resource.Definition {
	return ruleType("Ingress",
		func(_ *run, p ingressRule) (in, error) { return p.request(p.GroupID), nil },
		func(v ruleView) ingressRule { return ingressRule{v.GroupID, v.ingress()} },
		func(p ingressRule) (string, string) { return p.GroupID, p.Description })
}

func egressType() resource.Definition {
	return ruleType("Egress",
		func(r *run, p egressRule) (in, error) { return p.request(p.GroupID), revokeDefaultEgress(r, p.GroupID) },
		func(v ruleView) egressRule { return egressRule{v.GroupID, v.egress()} },
		func(p egressRule) (string, string) { return p.GroupID, p.Description })
}

func ruleType[P any](direction string, prepare func(*run, P) (in, error), properties func(ruleView) P, parts func(P) (groupID, description string)) resource.Definition {
	matches := func(v ruleView) bool { return v.IsEgress == (direction == "Egress") }
	return resource.Declaration[P]{
		Name: "AWS::EC2::SecurityGroup" + direction, Attributes: []string{"Id"}, Missing: []string{ruleNotFound},
		Create: func(r *run, p P) (string, error) {
			request, err := prepare(r, p)
			if err != nil {
				return "", err
			}
			made, err := get[[]ruleView](r, "ec2:AuthorizeSecurityGroup"+direction, request, "SecurityGroupRules")
			if len(made) != 1 {
				return "", cmp.Or[error](err, resource.InvalidRequest.Errorf("A rule takes exactly one CIDR block or security group."))
			}
			return made[0].SecurityGroupRuleID, nil
		},
		Read: func(r *run, _ P) (resource.Found[P], error) {
			v, err := find(r, "ec2:DescribeSecurityGroupRules", in{"SecurityGroupRuleIds": []string{r.ID}}, "SecurityGroupRules", matches)
			return resource.Found[P]{Properties: properties(v), Attributes: resource.Attributes{"Id": r.ID}}, err
		},
		Update: func(r *run, old, p P) error {
			groupID, description := parts(p)
			b := batch{r: r}
			b.when(!resource.Same(old, p), "ec2:UpdateSecurityGroupRuleDescriptions"+direction,
				in{"GroupId": groupID, "SecurityGroupRuleDescriptions": []in{{"SecurityGroupRuleId": r.ID, "Description": description}}})
			return b.err
		},
		Delete: func(r *run, p P) error {
			groupID, _ := parts(p)
			return r.Do("ec2:RevokeSecurityGroup"+direction, in{"GroupId": groupID, "SecurityGroupRuleIds": []string{r.ID}})
		},
		List: func(r *run, _ P) ([]string, error) {
			rules, err := all[ruleView](r, "ec2:DescribeSecurityGroupRules", nil, "SecurityGroupRules")
			return mapped(slices.DeleteFunc(rules, func(v ruleView) bool { return !matches(v) }), func(v ruleView) string { return v.SecurityGroupRuleID }), err
		},
	}
}
