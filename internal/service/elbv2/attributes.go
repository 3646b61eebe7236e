package elbv2

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

type attribute struct {
	Key   string `wire:",required"`
	Value string `wire:",always"`
}

type attributeList struct {
	Attributes []attribute `wire:",required"`
}

// attributes is a resource's switches, and the attributes of which only AWS's default is built.
type attributes struct {
	switches map[string]*bool
	fixed    map[string]string
}

func (b *balancer) attributes() attributes {
	return attributes{
		map[string]*bool{"load_balancing.cross_zone.enabled": &b.CrossZone, "deletion_protection.enabled": &b.Protected},
		map[string]string{
			"access_logs.s3.enabled": "false", "access_logs.s3.bucket": "", "access_logs.s3.prefix": "",
			"dns_record.client_routing_policy": "any_availability_zone", "zonal_shift.config.enabled": "false",
		},
	}
}

func (g *group) attributes() attributes {
	return attributes{
		map[string]*bool{"preserve_client_ip.enabled": &g.KeepsClient, "proxy_protocol_v2.enabled": &g.ProxyProtocol},
		map[string]string{
			"deregistration_delay.timeout_seconds": "300", "deregistration_delay.connection_termination.enabled": "false",
			"stickiness.enabled": "false", "stickiness.type": "source_ip", "load_balancing.cross_zone.enabled": "use_load_balancer_configuration",
		},
	}
}

func (a attributes) list() (out attributeList) {
	values := maps.Clone(a.fixed)
	for key, on := range a.switches {
		values[key] = strconv.FormatBool(*on)
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		out.Attributes = append(out.Attributes, attribute{key, values[key]})
	}
	return out
}

func (a attributes) set(asked []attribute) error {
	for _, attr := range asked {
		standard, isFixed := a.fixed[attr.Key]
		switch on := a.switches[attr.Key]; {
		case on != nil && (attr.Value == "true" || attr.Value == "false"):
			*on = attr.Value == "true"
		case on != nil:
			return api.InvalidParameter.Errorf("The value of '%s' must be 'true' or 'false', but was '%.64s'", attr.Key, attr.Value)
		case !isFixed || attr.Value != standard:
			return api.NotBuilt("the attribute %.128s=%.64s", attr.Key, attr.Value)
		}
	}
	return nil
}

func (service) describeBalancerAttributes(c *api.Call, in balancerInput) (attributeList, error) {
	b, err := balancers.look(c, "DescribeLoadBalancerAttributes", in.LoadBalancerARN)
	return b.attributes().list(), err
}

type balancerAttributesInput struct {
	balancerInput
	attributeList
}

func (service) modifyBalancerAttributes(c *api.Call, in balancerAttributesInput) (out attributeList, _ error) {
	b, err := balancers.open(c, "ModifyLoadBalancerAttributes", in.LoadBalancerARN)
	if err == nil {
		err = b.attributes().set(in.Attributes)
	}
	if err != nil {
		return out, err
	}
	return b.attributes().list(), errors.Join(balancers.Update(c.Tx, b), b.publish(c.Tx))
}

func (service) describeGroupAttributes(c *api.Call, in groupInput) (attributeList, error) {
	g, err := groups.look(c, "DescribeTargetGroupAttributes", in.TargetGroupARN)
	return g.attributes().list(), err
}

type groupAttributesInput struct {
	groupInput
	attributeList
}

func (s service) modifyGroupAttributes(c *api.Call, in groupAttributesInput) (attributeList, error) {
	g, err := s.changeGroup(c, "ModifyTargetGroupAttributes", in.groupInput, func(g *group) error { return g.attributes().set(in.Attributes) })
	return g.attributes().list(), err
}
