// Package elb is the API of Classic Load Balancers. Their listeners pass TCP.
package elb

import (
	"embed"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/service/elb/balancing"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds the balancers.
var Schema = store.Schema{Name: "elb", Files: migrations}

var (
	notFound          = api.CodeOf(schemas.AccessPointNotFoundException)
	duplicateName     = api.CodeOf(schemas.DuplicateAccessPointNameException)
	duplicateListener = api.CodeOf(schemas.DuplicateListenerException)
	policyNotFound    = api.CodeOf(schemas.PolicyNotFoundException)
	conflict          = api.CodeOf(schemas.InvalidConfigurationRequestException)
	invalidInstance   = api.CodeOf(schemas.InvalidEndPointException)
	unknownProtocol   = api.CodeOf(schemas.UnsupportedProtocolException)
	tooManyBalancers  = api.CodeOf(schemas.TooManyAccessPointsException)
	tooManyPolicies   = api.CodeOf(schemas.TooManyPoliciesException)
)

var (
	balancerQuota = api.Quota{Name: "elb.classic-load-balancers", Description: "Classic Load Balancers per account and Region", Default: 20, Adjustable: true}
	listenerQuota = api.Quota{Name: "elb.classic-listeners", Description: "Listeners per Classic Load Balancer", Default: 100, Adjustable: true}
)

type service struct{ balancing.Config }

// API is what the gateway serves.
func API(config balancing.Config) api.Service {
	s := service{config}
	return api.Service{
		Name: balancing.Name, Schema: schemas.ElasticLoadBalancing_v7, Protocol: wire.AWSQuery, Quotas: []api.Quota{balancerQuota, listenerQuota},
		Operations: []api.Operation{
			api.Write(schemas.CreateLoadBalancer, schemas.CreateAccessPointInput, schemas.CreateAccessPointOutput, s.create),
			api.Write(schemas.DeleteLoadBalancer, schemas.DeleteAccessPointInput, schemas.DeleteAccessPointOutput, s.delete),
			api.Read(schemas.DescribeLoadBalancers, schemas.DescribeAccessPointsInput, schemas.DescribeAccessPointsOutput, s.describe),
			api.Write(schemas.AttachLoadBalancerToSubnets, schemas.AttachLoadBalancerToSubnetsInput, schemas.AttachLoadBalancerToSubnetsOutput, s.attach),
			api.Write(schemas.DetachLoadBalancerFromSubnets, schemas.DetachLoadBalancerFromSubnetsInput, schemas.DetachLoadBalancerFromSubnetsOutput, s.detach),
			api.Write(schemas.ApplySecurityGroupsToLoadBalancer, schemas.ApplySecurityGroupsToLoadBalancerInput, schemas.ApplySecurityGroupsToLoadBalancerOutput, s.applyGroups),

			api.Write(schemas.CreateLoadBalancerListeners, schemas.CreateLoadBalancerListenerInput, schemas.CreateLoadBalancerListenerOutput, s.createListeners),
			api.Write(schemas.DeleteLoadBalancerListeners, schemas.DeleteLoadBalancerListenerInput, schemas.DeleteLoadBalancerListenerOutput, s.deleteListeners),
			api.Write(schemas.CreateLoadBalancerPolicy, schemas.CreateLoadBalancerPolicyInput, schemas.CreateLoadBalancerPolicyOutput, s.createPolicy),
			api.Write(schemas.SetLoadBalancerPoliciesForBackendServer, schemas.SetLoadBalancerPoliciesForBackendServerInput, schemas.SetLoadBalancerPoliciesForBackendServerOutput, s.setBackendPolicies),

			api.Write(schemas.RegisterInstancesWithLoadBalancer, schemas.RegisterEndPointsInput, schemas.RegisterEndPointsOutput, s.register),
			api.Write(schemas.DeregisterInstancesFromLoadBalancer, schemas.DeregisterEndPointsInput, schemas.DeregisterEndPointsOutput, s.deregister),
			api.Write(schemas.ConfigureHealthCheck, schemas.ConfigureHealthCheckInput, schemas.ConfigureHealthCheckOutput, s.configureHealthCheck),
			api.Read(schemas.DescribeInstanceHealth, schemas.DescribeEndPointStateInput, schemas.DescribeEndPointStateOutput, s.describeHealth),

			api.Read(schemas.DescribeLoadBalancerAttributes, schemas.DescribeLoadBalancerAttributesInput, schemas.DescribeLoadBalancerAttributesOutput, s.describeAttributes),
			api.Write(schemas.ModifyLoadBalancerAttributes, schemas.ModifyLoadBalancerAttributesInput, schemas.ModifyLoadBalancerAttributesOutput, s.modifyAttributes),
			api.Write(schemas.AddTags, schemas.AddTagsInput, schemas.AddTagsOutput, s.addTags),
			api.Write(schemas.RemoveTags, schemas.RemoveTagsInput, schemas.RemoveTagsOutput, s.removeTags),
			api.Read(schemas.DescribeTags, schemas.DescribeTagsInput, schemas.DescribeTagsOutput, s.describeTags),
		},
	}
}
