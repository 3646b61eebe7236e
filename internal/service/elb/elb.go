// Package elb is the API of Classic Load Balancers. None can be made, so the listing is empty.
package elb

import (
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
)

var notFound = api.CodeOf(schemas.AccessPointNotFoundException)

// API is what the gateway serves.
func API() api.Service {
	return api.Service{
		Name: "elasticloadbalancing", Schema: schemas.ElasticLoadBalancing_v7, Protocol: wire.AWSQuery,
		Operations: []api.Operation{
			api.Read(schemas.DescribeLoadBalancers, schemas.DescribeAccessPointsInput, schemas.DescribeAccessPointsOutput, describeLoadBalancers),
		},
	}
}

type describeInput struct {
	LoadBalancerNames []string
	Marker            string
	PageSize          *int
}

type describeOutput struct {
	LoadBalancerDescriptions []struct{} `wire:",always"`
}

func describeLoadBalancers(c *api.Call, in describeInput) (out describeOutput, err error) {
	if err := c.Authorize("elasticloadbalancing:DescribeLoadBalancers", "*"); err != nil {
		return out, err
	}
	if len(in.LoadBalancerNames) > 0 {
		return out, notFound.Errorf("There is no ACTIVE Load Balancer named '%.255s'", in.LoadBalancerNames[0])
	}
	_, err = api.Listing{Name: "elb/DescribeLoadBalancers", Token: in.Marker, Invalid: api.InvalidParameter}.After(c.Scope)
	return out, err
}
