package elbv2

import (
	"cmp"
	"errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/tagset"
	"github.com/slipway-k8s/slipway/internal/service/elb/balancing"
	"github.com/slipway-k8s/slipway/internal/store"
)

type createGroupInput struct {
	Name                                       string `wire:",required"`
	Protocol, VPCID, TargetType, IPAddressType string
	Port                                       int
	Tags                                       []tagset.Tag
	checkSettings
}

type groupsOutput struct {
	TargetGroups []groupView `wire:",always"`
}

type groupView struct {
	TargetGroupARN, TargetGroupName            string
	Protocol, VPCID, TargetType, IPAddressType string
	Port                                       int
	LoadBalancerARNs                           []string
	checkSettings
}

func viewGroups(tx *store.Tx, all ...group) (out groupsOutput, _ error) {
	for _, g := range all {
		users, err := g.users(tx)
		if err != nil {
			return out, err
		}
		out.TargetGroups = append(out.TargetGroups, groupView{
			g.ARN, g.Name, tcp, g.VPCID, "instance", "ipv4", int(g.Port),
			balancing.Each(users, func(b balancer) string { return b.ARN }), g.settings(),
		})
	}
	return out, nil
}

func (s service) checkGroup(c *api.Call, in createGroupInput) error {
	err := cmp.Or(balancing.CheckName(in.Name), only("a target group of the TargetType", in.TargetType, "instance"),
		only("a target group with the protocol", in.Protocol, tcp), only("a target group's IpAddressType", in.IPAddressType, "ipv4"),
		balancing.Between("Port", in.Port, 1, 65535))
	if err != nil {
		return err
	}
	if in.Protocol == "" {
		return api.InvalidParameter.Errorf("A protocol must be specified")
	}
	vpc, err := s.EC2.VPC(c.Tx, in.VPCID)
	if errors.Is(err, store.ErrNotFound) || err == nil && vpc.Scope != c.Scope {
		return api.InvalidParameter.Errorf("The VPC ID '%.64s' is not found", in.VPCID)
	}
	return err
}

func (s service) createGroup(c *api.Call, in createGroupInput) (out groupsOutput, err error) {
	arn := c.Scope.ARN(balancing.Name, "targetgroup/"+in.Name+"/")
	g := group{ARN: arn + api.RandomHex(16), Scope: c.Scope, Name: in.Name, VPCID: in.VPCID, Port: uint16(in.Port), KeepsClient: true}
	if g.Tags, err = balancing.PermitCreation(c, "CreateTargetGroup", arn+"*", in.Tags); err != nil {
		return out, err
	}
	if err := s.checkGroup(c, in); err != nil {
		return out, err
	}
	if g.healthCheck, err = in.over(healthCheck{}); err != nil {
		return out, err
	}
	switch old, err := groups.find(c, "name", g.Name); {
	case err == nil && old.VPCID == g.VPCID && old.Port == g.Port && old.healthCheck == g.healthCheck:
		return viewGroups(c.Tx, old)
	case err == nil:
		return out, duplicateGroup.Errorf("A target group with the same name '%s' exists, but with different settings", g.Name)
	case !groups.notFound.Is(err):
		return out, err
	}
	if err := cmp.Or(groups.checkRoom(c, groupQuota, tooManyGroups), groups.Insert(c.Tx, g)); err != nil {
		return out, err
	}
	return viewGroups(c.Tx, g)
}

type groupInput struct {
	TargetGroupARN string `wire:",required"`
}

// changeGroup authorizes an action, lets edit change the group, and saves it.
func (s service) changeGroup(c *api.Call, action string, in groupInput, edit func(*group) error) (group, error) {
	g, err := groups.open(c, action, in.TargetGroupARN)
	if err == nil {
		g.Targets, err = s.Surviving(c.Tx, g.Targets)
	}
	if err == nil {
		err = edit(&g)
	}
	if err == nil {
		err = g.save(c.Tx)
	}
	return g, err
}

type modifyGroupInput struct {
	groupInput
	checkSettings
}

func (s service) modifyGroup(c *api.Call, in modifyGroupInput) (out groupsOutput, _ error) {
	g, err := s.changeGroup(c, "ModifyTargetGroup", in.groupInput, func(g *group) (err error) {
		g.healthCheck, err = in.over(g.healthCheck)
		return err
	})
	if err != nil {
		return out, err
	}
	return viewGroups(c.Tx, g)
}

func (service) deleteGroup(c *api.Call, in groupInput) (out api.None, _ error) {
	g, err := groups.open(c, "DeleteTargetGroup", in.TargetGroupARN)
	if groups.notFound.Is(err) {
		return out, nil
	} else if err != nil {
		return out, err
	}
	users, err := g.users(c.Tx)
	if err != nil {
		return out, err
	}
	if len(users) > 0 {
		return out, inUse.Errorf("Target group '%s' is currently in use by a listener of the load balancer %s", g.ARN, users[0].Name)
	}
	return out, groups.Delete(c.Tx, g.ARN)
}

type describeGroupsInput struct {
	balancing.Paging
	LoadBalancerARN        string
	TargetGroupARNs, Names []string
}

type describeGroupsOutput struct {
	groupsOutput
	NextMarker string
}

func (in describeGroupsInput) choose(c *api.Call) ([]group, error) {
	switch {
	case min(len(in.LoadBalancerARN), 1)+min(len(in.TargetGroupARNs), 1)+min(len(in.Names), 1) > 1:
		return nil, api.InvalidParameter.Errorf("Only one of LoadBalancerArn, TargetGroupArns and Names can be specified")
	case len(in.Names) > 0:
		return groups.findAll(c, "name", in.Names)
	case len(in.TargetGroupARNs) > 0:
		return groups.findAll(c, "arn", in.TargetGroupARNs)
	case in.LoadBalancerARN == "":
		return groups.All(c.Tx, "WHERE scope = $1", c.Scope)
	}
	if _, err := balancers.find(c, "arn", in.LoadBalancerARN); err != nil {
		return nil, err
	}
	return groups.All(c.Tx, "WHERE arn IN (SELECT group_arn FROM elbv2_listeners WHERE balancer_arn = $1)", in.LoadBalancerARN)
}

func (service) describeGroups(c *api.Call, in describeGroupsInput) (out describeGroupsOutput, _ error) {
	if err := balancing.Permit(c, "DescribeTargetGroups", "*", nil); err != nil {
		return out, err
	}
	found, err := in.choose(c)
	if err == nil {
		found, out.NextMarker, err = balancing.Page(c, "elbv2/DescribeTargetGroups/"+in.LoadBalancerARN, in.Paging, found, func(g group) string { return g.Name })
	}
	if err == nil {
		out.groupsOutput, err = viewGroups(c.Tx, found...)
	}
	return out, err
}
