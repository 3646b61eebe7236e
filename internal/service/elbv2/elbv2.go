// Package elbv2 is the API of Network Load Balancers. Their listeners pass TCP to instances.
// Application and Gateway Load Balancers are refused by name.
package elbv2

import (
	"embed"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/service/elb/balancing"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds balancers, listeners and target groups.
var Schema = store.Schema{Name: "elbv2", Files: migrations}

var (
	duplicateBalancer = api.CodeOf(schemas.DuplicateLoadBalancerNameException)
	duplicateGroup    = api.CodeOf(schemas.DuplicateTargetGroupNameException)
	duplicateListener = api.CodeOf(schemas.DuplicateListenerException)
	conflict          = api.CodeOf(schemas.InvalidConfigurationRequestException)
	inUse             = api.CodeOf(schemas.ResourceInUseException)
	groupTaken        = api.CodeOf(schemas.TargetGroupAssociationLimitException)
	invalidTarget     = api.CodeOf(schemas.InvalidTargetException)
	notPermitted      = api.CodeOf(schemas.OperationNotPermittedException)
	tooManyBalancers  = api.CodeOf(schemas.TooManyLoadBalancersException)
	tooManyListeners  = api.CodeOf(schemas.TooManyListenersException)
	tooManyGroups     = api.CodeOf(schemas.TooManyTargetGroupsException)
	tooManyTargets    = api.CodeOf(schemas.TooManyTargetsException)
)

var (
	balancerQuota = api.Quota{Name: "elb.network-load-balancers", Description: "Network Load Balancers per account and Region", Default: 50, Adjustable: true}
	listenerQuota = api.Quota{Name: "elb.network-listeners", Description: "Listeners per Network Load Balancer", Default: 50}
	groupQuota    = api.Quota{Name: "elb.target-groups", Description: "Target groups per account and Region", Default: 3000, Adjustable: true}
	targetQuota   = api.Quota{Name: "elb.targets", Description: "Targets per target group", Default: 1000, Adjustable: true}
)

type service struct{ balancing.Config }

// API is what the gateway serves. It signs under the classic API's name, and requests tell the two apart by version.
func API(config balancing.Config) api.Service {
	s := service{config}
	return api.Service{
		Name: balancing.Name, Schema: schemas.ElasticLoadBalancing_v10, Protocol: wire.AWSQuery,
		Quotas: []api.Quota{balancerQuota, listenerQuota, groupQuota, targetQuota},
		Operations: []api.Operation{
			api.Write(schemas.CreateLoadBalancer, schemas.CreateLoadBalancerInput, schemas.CreateLoadBalancerOutput, s.createBalancer),
			api.Write(schemas.DeleteLoadBalancer, schemas.DeleteLoadBalancerInput, schemas.DeleteLoadBalancerOutput, s.deleteBalancer),
			api.Read(schemas.DescribeLoadBalancers, schemas.DescribeLoadBalancersInput, schemas.DescribeLoadBalancersOutput, s.describeBalancers),
			api.Read(schemas.DescribeLoadBalancerAttributes, schemas.DescribeLoadBalancerAttributesInput, schemas.DescribeLoadBalancerAttributesOutput, s.describeBalancerAttributes),
			api.Write(schemas.ModifyLoadBalancerAttributes, schemas.ModifyLoadBalancerAttributesInput, schemas.ModifyLoadBalancerAttributesOutput, s.modifyBalancerAttributes),

			api.Write(schemas.CreateListener, schemas.CreateListenerInput, schemas.CreateListenerOutput, s.createListener),
			api.Write(schemas.ModifyListener, schemas.ModifyListenerInput, schemas.ModifyListenerOutput, s.modifyListener),
			api.Write(schemas.DeleteListener, schemas.DeleteListenerInput, schemas.DeleteListenerOutput, s.deleteListener),
			api.Read(schemas.DescribeListeners, schemas.DescribeListenersInput, schemas.DescribeListenersOutput, s.describeListeners),

			api.Write(schemas.CreateTargetGroup, schemas.CreateTargetGroupInput, schemas.CreateTargetGroupOutput, s.createGroup),
			api.Write(schemas.ModifyTargetGroup, schemas.ModifyTargetGroupInput, schemas.ModifyTargetGroupOutput, s.modifyGroup),
			api.Write(schemas.DeleteTargetGroup, schemas.DeleteTargetGroupInput, schemas.DeleteTargetGroupOutput, s.deleteGroup),
			api.Read(schemas.DescribeTargetGroups, schemas.DescribeTargetGroupsInput, schemas.DescribeTargetGroupsOutput, s.describeGroups),
			api.Read(schemas.DescribeTargetGroupAttributes, schemas.DescribeTargetGroupAttributesInput, schemas.DescribeTargetGroupAttributesOutput, s.describeGroupAttributes),
			api.Write(schemas.ModifyTargetGroupAttributes, schemas.ModifyTargetGroupAttributesInput, schemas.ModifyTargetGroupAttributesOutput, s.modifyGroupAttributes),
			api.Write(schemas.RegisterTargets, schemas.RegisterTargetsInput, schemas.RegisterTargetsOutput, s.registerTargets),
			api.Write(schemas.DeregisterTargets, schemas.DeregisterTargetsInput, schemas.DeregisterTargetsOutput, s.deregisterTargets),
			api.Read(schemas.DescribeTargetHealth, schemas.DescribeTargetHealthInput, schemas.DescribeTargetHealthOutput, s.describeTargetHealth),

			api.Write(schemas.AddTags, schemas.AddTagsInput, schemas.AddTagsOutput, s.addTags),
			api.Write(schemas.RemoveTags, schemas.RemoveTagsInput, schemas.RemoveTagsOutput, s.removeTags),
			api.Read(schemas.DescribeTags, schemas.DescribeTagsInput, schemas.DescribeTagsOutput, s.describeTags),
		},
	}
}
