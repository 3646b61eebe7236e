package elbv2

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/tagset"
	"github.com/slipway-k8s/slipway/internal/service/elb/balancing"
)

type createBalancerInput struct {
	Name                        string `wire:",required"`
	Type, Scheme, IPAddressType string
	Subnets, SecurityGroups     []string
	SubnetMappings              []subnetMapping
	Tags                        []tagset.Tag
}

type subnetMapping struct {
	SubnetID string `wire:",required"`
}

type balancersOutput struct {
	LoadBalancers []balancerView
}

func (in createBalancerInput) check() error {
	switch {
	case in.Type == "" || in.Type == "application":
		return api.NotBuilt("an Application Load Balancer")
	case in.Type == "gateway":
		return api.NotBuilt("a Gateway Load Balancer")
	case in.Type != "network":
		return api.InvalidParameter.Errorf("Type must be application, network or gateway.")
	case strings.HasPrefix(in.Name, "internal-"):
		return api.InvalidParameter.Errorf("The load balancer's name cannot begin with 'internal-'.")
	case len(in.Subnets) > 0 && len(in.SubnetMappings) > 0:
		return api.InvalidParameter.Errorf("You can specify either subnets or subnet mappings, not both.")
	}
	return only("a load balancer's IpAddressType", in.IPAddressType, "ipv4")
}

func (s service) createBalancer(c *api.Call, in createBalancerInput) (out balancersOutput, _ error) {
	tags, err := balancing.PermitCreation(c, "CreateLoadBalancer", c.Scope.ARN(balancing.Name, "loadbalancer/net/"+in.Name+"/*"), in.Tags)
	if err = cmp.Or(err, in.check()); err != nil {
		return out, err
	}
	var b balancer
	if b.Balancer, err = balancing.New(c, in.Name, in.Scheme, in.SecurityGroups, tags); err != nil {
		return out, err
	}
	b.Network = true
	b.ARN = b.Balancer.ARN()
	subnets := balancing.Set(append(in.Subnets, balancing.Each(in.SubnetMappings, func(m subnetMapping) string { return m.SubnetID })...))
	switch old, err := balancers.find(c, "name", b.Name); {
	case err == nil && old.Scheme == b.Scheme && slices.Equal(old.SubnetIDs(), subnets) && slices.Equal(old.GroupIDs, b.GroupIDs):
		return balancersOutput{[]balancerView{old.view()}}, nil
	case err == nil:
		return out, duplicateBalancer.Errorf("A load balancer with the same name '%s' exists, but with different settings", b.Name)
	case !balancers.notFound.Is(err):
		return out, err
	}
	if err := balancers.checkRoom(c, balancerQuota, tooManyBalancers); err != nil {
		return out, err
	}
	if err := s.Place(c, &b.Balancer, subnets, conflict); err != nil {
		return out, err
	}
	return balancersOutput{[]balancerView{b.view()}}, errors.Join(balancers.Insert(c.Tx, b), b.publish(c.Tx))
}

type balancerInput struct {
	LoadBalancerARN string `wire:",required"`
}

// deleteBalancer takes the listeners with it, and leaves the target groups. It succeeds for a balancer that does not exist.
func (s service) deleteBalancer(c *api.Call, in balancerInput) (out api.None, _ error) {
	switch b, err := balancers.open(c, "DeleteLoadBalancer", in.LoadBalancerARN); {
	case balancers.notFound.Is(err):
		return out, nil
	case err != nil:
		return out, err
	case b.Protected:
		return out, notPermitted.Errorf("Load balancer '%s' cannot be deleted because deletion protection is enabled", b.ARN)
	default:
		return out, errors.Join(s.Remove(c, b.Balancer), balancers.Delete(c.Tx, b.ID))
	}
}

type describeBalancersInput struct {
	balancing.Paging
	LoadBalancerARNs, Names []string
}

type describeBalancersOutput struct {
	balancersOutput
	NextMarker string
}

func (service) describeBalancers(c *api.Call, in describeBalancersInput) (out describeBalancersOutput, err error) {
	if err := balancing.Permit(c, "DescribeLoadBalancers", "*", nil); err != nil {
		return out, err
	}
	var found []balancer
	switch {
	case len(in.Names) > 0 && len(in.LoadBalancerARNs) > 0:
		err = api.InvalidParameter.Errorf("Load balancer names and load balancer ARNs cannot be specified at the same time")
	case len(in.Names) > 0:
		found, err = balancers.findAll(c, "name", in.Names)
	case len(in.LoadBalancerARNs) > 0:
		found, err = balancers.findAll(c, "arn", in.LoadBalancerARNs)
	default:
		found, err = balancers.All(c.Tx, "WHERE scope = $1", c.Scope)
	}
	if err != nil {
		return out, err
	}
	found, out.NextMarker, err = balancing.Page(c, "elbv2/DescribeLoadBalancers", in.Paging, found, func(b balancer) string { return b.Name })
	out.LoadBalancers = balancing.Each(found, balancer.view)
	return out, err
}

type balancerView struct {
	LoadBalancerARN, LoadBalancerName, DNSName string
	Scheme, VPCID, Type, IPAddressType         string
	CreatedTime                                time.Time
	State                                      balancerState
	AvailabilityZones                          []zoneView
	SecurityGroups                             []string
}

type balancerState struct{ Code string }

type zoneView struct{ ZoneName, SubnetID string }

func (b balancer) view() balancerView {
	return balancerView{
		LoadBalancerARN: b.ARN, LoadBalancerName: b.Name, DNSName: b.DNSName(), Scheme: b.Scheme, VPCID: b.VPCID, Type: "network", IPAddressType: "ipv4",
		CreatedTime: b.Created, State: balancerState{"active"}, SecurityGroups: b.GroupIDs,
		AvailabilityZones: balancing.Each(b.Nodes, func(n balancing.Node) zoneView { return zoneView{n.Zone, n.SubnetID} }),
	}
}
