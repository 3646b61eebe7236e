package elb

import (
	"errors"
	"slices"
	"strconv"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/tagset"
	"github.com/slipway-k8s/slipway/internal/service/elb/balancing"
)

type createInput struct {
	named
	Listeners               []listener `wire:",required"`
	Subnets, SecurityGroups []string
	Scheme                  string
	Tags                    []tagset.Tag
}

type createOutput struct{ DNSName string }

func (s service) create(c *api.Call, in createInput) (out createOutput, _ error) {
	tags, err := balancing.PermitCreation(c, "CreateLoadBalancer", c.Scope.ARN(balancing.Name, "loadbalancer/"+in.LoadBalancerName), in.Tags)
	if err != nil {
		return out, err
	}
	b := balancer{IdleSeconds: 60, DrainSeconds: 300}
	if b.Balancer, err = balancing.New(c, in.LoadBalancerName, in.Scheme, in.SecurityGroups, tags); err != nil {
		return out, err
	}
	if err := b.addListeners(c, in.Listeners); err != nil {
		return out, err
	}
	b.healthCheck = healthCheck{Target: "TCP:" + strconv.Itoa(b.Listeners[0].InstancePort), Interval: 30, Timeout: 5, HealthyThreshold: 10, UnhealthyThreshold: 2}

	switch old, err := s.find(c, b.Name); {
	case err == nil && old.Scheme == b.Scheme && slices.Equal(old.Listeners, b.Listeners) && slices.Equal(old.SubnetIDs(), balancing.Set(in.Subnets)):
		return createOutput{old.DNSName()}, nil
	case err == nil:
		return out, duplicateName.Errorf("Load Balancer named %s already exists and it is configured with different parameters.", b.Name)
	case !notFound.Is(err):
		return out, err
	}
	n, err := balancers.Count(c.Tx, "WHERE scope = $1", c.Scope)
	if err == nil {
		err = balancerQuota.Check(c.Tx, n+1, tooManyBalancers)
	}
	if err == nil {
		err = s.Place(c, &b.Balancer, in.Subnets, conflict)
	}
	if err != nil {
		return out, err
	}
	return createOutput{b.DNSName()}, b.save(c.Tx)
}

// delete succeeds for a balancer that does not exist, as on AWS.
func (s service) delete(c *api.Call, in named) (out api.None, _ error) {
	b, err := s.open(c, "DeleteLoadBalancer", in.LoadBalancerName)
	if notFound.Is(err) {
		return out, nil
	} else if err != nil {
		return out, err
	}
	return out, errors.Join(s.Remove(c, b.Balancer), balancers.Delete(c.Tx, b.ID))
}

type subnetsInput struct {
	named
	Subnets []string `wire:",required"`
}

type subnetsOutput struct{ Subnets []string }

func (s service) attach(c *api.Call, in subnetsInput) (subnetsOutput, error) {
	b, err := s.change(c, "AttachLoadBalancerToSubnets", in.LoadBalancerName, func(b *balancer) error {
		return s.Attach(c, &b.Balancer, in.Subnets, conflict)
	})
	return subnetsOutput{b.SubnetIDs()}, err
}

func (s service) detach(c *api.Call, in subnetsInput) (subnetsOutput, error) {
	b, err := s.change(c, "DetachLoadBalancerFromSubnets", in.LoadBalancerName, func(b *balancer) error {
		if err := s.Detach(c, &b.Balancer, in.Subnets); err != nil || len(b.Nodes) > 0 {
			return err
		}
		return conflict.Errorf("The load balancer %s cannot be detached from all its subnets.", b.Name)
	})
	return subnetsOutput{b.SubnetIDs()}, err
}

type groupsInput struct {
	named
	SecurityGroups []string `wire:",required"`
}

type groupsOutput struct{ SecurityGroups []string }

func (s service) applyGroups(c *api.Call, in groupsInput) (groupsOutput, error) {
	b, err := s.change(c, "ApplySecurityGroupsToLoadBalancer", in.LoadBalancerName, func(b *balancer) error {
		return s.SetGroups(c, &b.Balancer, in.SecurityGroups)
	})
	return groupsOutput{b.GroupIDs}, err
}
