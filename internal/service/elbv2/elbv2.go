// Package elbv2 is the API of Application and Network Load Balancers. None can be made, so the listing is empty.
package elbv2

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
)

var notFound = api.CodeOf(schemas.LoadBalancerNotFoundException)

// API is what the gateway serves. It signs under the classic API's name, and requests tell the two apart by version.
func API() api.Service {
	return api.Service{
		Name: "elasticloadbalancing", Schema: schemas.ElasticLoadBalancing_v10, Protocol: wire.AWSQuery,
		Operations: []api.Operation{
			api.Read(schemas.DescribeLoadBalancers, schemas.DescribeLoadBalancersInput, schemas.DescribeLoadBalancersOutput, describeLoadBalancers),
		},
	}
}

type describeInput struct {
	LoadBalancerARNs, Names []string
	Marker                  string
	PageSize                *int
}

type describeOutput struct {
	LoadBalancers []struct{} `wire:",always"`
}

func describeLoadBalancers(c *api.Call, in describeInput) (out describeOutput, err error) {
	if err := c.Authorize("elasticloadbalancing:DescribeLoadBalancers", "*"); err != nil {
		return out, err
	}
	if named := slices.Concat(in.Names, in.LoadBalancerARNs); len(named) > 0 {
		return out, notFound.Errorf("Load balancers '[%.255s]' not found", named[0])
	}
	_, err = api.Listing{Name: "elbv2/DescribeLoadBalancers", Token: in.Marker, Invalid: api.InvalidParameter}.After(c.Scope)
	return out, err
}
