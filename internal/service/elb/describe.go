package elb

import (
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/elb/balancing"
	"github.com/slipway-k8s/slipway/internal/store"
)

type describeInput struct {
	balancing.Paging
	LoadBalancerNames []string
}

type describeOutput struct {
	LoadBalancerDescriptions []description `wire:",always"`
	NextMarker               string
}

type description struct {
	LoadBalancerName, DNSName, VPCID, Scheme   string
	CreatedTime                                time.Time
	AvailabilityZones, Subnets, SecurityGroups []string
	ListenerDescriptions                       []listenerDescription
	BackendServerDescriptions                  []backend `wire:",always"`
	Instances                                  []instance
	HealthCheck                                healthCheck
	Policies                                   policies
}

type listenerDescription struct {
	Listener    listener
	PolicyNames []string `wire:",always"`
}

type policies struct {
	OtherPolicies []string `wire:",always"`
}

func (s service) describe(c *api.Call, in describeInput) (out describeOutput, err error) {
	if err := balancing.Permit(c, "DescribeLoadBalancers", "*", nil); err != nil {
		return out, err
	}
	names := balancing.Set(in.LoadBalancerNames)
	if len(names) == 0 {
		if names, err = store.Values[string](c.Tx, "SELECT name FROM elb_balancers WHERE scope = $1", c.Scope); err != nil {
			return out, err
		}
	}
	if names, out.NextMarker, err = balancing.Page(c, "elb/DescribeLoadBalancers", in.Paging, names, func(name string) string { return name }); err != nil {
		return out, err
	}
	for _, name := range names {
		b, err := s.find(c, name)
		if err != nil {
			return out, err
		}
		out.LoadBalancerDescriptions = append(out.LoadBalancerDescriptions, b.description())
	}
	return out, nil
}

func (b balancer) description() description {
	return description{
		LoadBalancerName: b.Name, DNSName: b.DNSName(), VPCID: b.VPCID, Scheme: b.Scheme, CreatedTime: b.Created,
		AvailabilityZones: balancing.Each(b.Nodes, func(n balancing.Node) string { return n.Zone }),
		Subnets:           b.SubnetIDs(), SecurityGroups: b.GroupIDs,
		ListenerDescriptions:      balancing.Each(b.Listeners, func(l listener) listenerDescription { return listenerDescription{Listener: l} }),
		BackendServerDescriptions: b.Backends, Instances: b.instances(), HealthCheck: b.healthCheck, Policies: policies{b.ProxyPolicies},
	}
}
