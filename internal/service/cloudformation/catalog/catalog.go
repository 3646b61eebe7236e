// Package catalog declares the resource types that stacks and Cloud Control share.
//
// A property struct doubles as a part of an operation's input or output wherever the API's members have the
// properties' names. A property that Slipway's service does not take has no field, so it is refused by name.
package catalog

import (
	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

// New returns every type, bound to the services whose operations it calls.
func New(services []api.Service) *resource.Registry {
	return resource.NewRegistry(services,
		vpcType(), subnetType(), internetGatewayType(), gatewayAttachmentType(), elasticIPType(), natGatewayType(),
		routeTableType(), routeType(), routeTableAssociationType(), vpcEndpointType(),
		securityGroupType(), ingressType(), egressType(), launchTemplateType(), scalingGroupType(),
		roleType(), userType(), inlinePolicyType(), managedPolicyType(), instanceProfileType(), oidcProviderType(),
		clusterType(), nodegroupType(), addonType(), fargateProfileType(), accessEntryType(), podIdentityType(), identityProviderType(),
		keyType(), aliasType(), logGroupType(), queueType(), queuePolicyType(), eventRuleType(),
	)
}
