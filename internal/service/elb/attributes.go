package elb

import (
	"cmp"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/elb/balancing"
)

type attributes struct {
	CrossZoneLoadBalancing *crossZone
	AccessLog              *accessLog
	ConnectionDraining     *draining
	ConnectionSettings     *connectionSettings
}

type (
	crossZone          struct{ Enabled bool }
	connectionSettings struct{ IdleTimeout int }
	draining           struct {
		Enabled bool
		Timeout *int
	}
	// accessLog's other members mean nothing while it is off.
	accessLog struct {
		Enabled                      bool
		EmitInterval                 *int
		S3BucketName, S3BucketPrefix string
	}
)

type attributesOutput struct{ LoadBalancerAttributes attributes }

func (s service) describeAttributes(c *api.Call, in named) (attributesOutput, error) {
	b, err := s.look(c, "DescribeLoadBalancerAttributes", in.LoadBalancerName)
	return attributesOutput{attributes{&crossZone{b.CrossZone}, &accessLog{}, &draining{b.Draining, &b.DrainSeconds}, &connectionSettings{b.IdleSeconds}}}, err
}

type attributesChange struct {
	named
	LoadBalancerAttributes attributes
}

func (s service) modifyAttributes(c *api.Call, in attributesChange) (attributesChange, error) {
	_, err := s.change(c, "ModifyLoadBalancerAttributes", in.LoadBalancerName, in.LoadBalancerAttributes.apply)
	return in, err
}

func (a attributes) apply(b *balancer) error {
	if a.AccessLog != nil && a.AccessLog.Enabled {
		return api.NotBuilt("a load balancer's AccessLog")
	}
	if a.CrossZoneLoadBalancing != nil {
		b.CrossZone = a.CrossZoneLoadBalancing.Enabled
	}
	if d := a.ConnectionDraining; d != nil {
		b.Draining, b.DrainSeconds = d.Enabled, *cmp.Or(d.Timeout, &b.DrainSeconds)
	}
	if a.ConnectionSettings != nil {
		b.IdleSeconds = a.ConnectionSettings.IdleTimeout
	}
	return cmp.Or(balancing.Between("ConnectionDraining.Timeout", b.DrainSeconds, 1, 3600), balancing.Between("IdleTimeout", b.IdleSeconds, 1, 4000))
}
