package ec2

import (
	"github.com/aws/aws-sdk-go-v2/service/ec2/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

func operations() []api.Operation {
	return []api.Operation{
		api.Read(schemas.DescribeRegions, schemas.DescribeRegionsRequest, schemas.DescribeRegionsResult, describeRegions),
		api.Read(schemas.DescribeAvailabilityZones, schemas.DescribeAvailabilityZonesRequest, schemas.DescribeAvailabilityZonesResult, describeAvailabilityZones),

		api.Write(schemas.CreateVpc, schemas.CreateVpcRequest, schemas.CreateVpcResult, createVPC),
		api.Write(schemas.DeleteVpc, schemas.DeleteVpcRequest, nil, deleteVPC),
		api.Read(schemas.DescribeVpcs, schemas.DescribeVpcsRequest, schemas.DescribeVpcsResult, describeVPCs),
		api.Read(schemas.DescribeVpcAttribute, schemas.DescribeVpcAttributeRequest, schemas.DescribeVpcAttributeResult, describeVPCAttribute),
		api.Write(schemas.ModifyVpcAttribute, schemas.ModifyVpcAttributeRequest, nil, modifyVPCAttribute),

		api.Write(schemas.CreateSubnet, schemas.CreateSubnetRequest, schemas.CreateSubnetResult, createSubnet),
		api.Write(schemas.DeleteSubnet, schemas.DeleteSubnetRequest, nil, deleteSubnet),
		api.Read(schemas.DescribeSubnets, schemas.DescribeSubnetsRequest, schemas.DescribeSubnetsResult, describeSubnets),
		api.Write(schemas.ModifySubnetAttribute, schemas.ModifySubnetAttributeRequest, nil, modifySubnetAttribute),

		api.Write(schemas.CreateSecurityGroup, schemas.CreateSecurityGroupRequest, schemas.CreateSecurityGroupResult, createSecurityGroup),
		api.Write(schemas.DeleteSecurityGroup, schemas.DeleteSecurityGroupRequest, schemas.DeleteSecurityGroupResult, deleteSecurityGroup),
		api.Read(schemas.DescribeSecurityGroups, schemas.DescribeSecurityGroupsRequest, schemas.DescribeSecurityGroupsResult, describeSecurityGroups),
		api.Read(schemas.DescribeSecurityGroupRules, schemas.DescribeSecurityGroupRulesRequest, schemas.DescribeSecurityGroupRulesResult, describeSecurityGroupRules),
		api.Write(schemas.AuthorizeSecurityGroupIngress, schemas.AuthorizeSecurityGroupIngressRequest, schemas.AuthorizeSecurityGroupIngressResult, authorizeSecurityGroupIngress),
		api.Write(schemas.AuthorizeSecurityGroupEgress, schemas.AuthorizeSecurityGroupEgressRequest, schemas.AuthorizeSecurityGroupEgressResult, authorizeSecurityGroupEgress),
		api.Write(schemas.RevokeSecurityGroupIngress, schemas.RevokeSecurityGroupIngressRequest, schemas.RevokeSecurityGroupIngressResult, revokeSecurityGroupIngress),
		api.Write(schemas.RevokeSecurityGroupEgress, schemas.RevokeSecurityGroupEgressRequest, schemas.RevokeSecurityGroupEgressResult, revokeSecurityGroupEgress),
		api.Write(schemas.ModifySecurityGroupRules, schemas.ModifySecurityGroupRulesRequest, schemas.ModifySecurityGroupRulesResult, modifySecurityGroupRules),
		api.Write(schemas.UpdateSecurityGroupRuleDescriptionsIngress, schemas.UpdateSecurityGroupRuleDescriptionsIngressRequest, schemas.UpdateSecurityGroupRuleDescriptionsIngressResult, updateIngressDescriptions),
		api.Write(schemas.UpdateSecurityGroupRuleDescriptionsEgress, schemas.UpdateSecurityGroupRuleDescriptionsEgressRequest, schemas.UpdateSecurityGroupRuleDescriptionsEgressResult, updateEgressDescriptions),

		api.Write(schemas.CreateInternetGateway, schemas.CreateInternetGatewayRequest, schemas.CreateInternetGatewayResult, createInternetGateway),
		api.Write(schemas.DeleteInternetGateway, schemas.DeleteInternetGatewayRequest, nil, deleteInternetGateway),
		api.Read(schemas.DescribeInternetGateways, schemas.DescribeInternetGatewaysRequest, schemas.DescribeInternetGatewaysResult, describeInternetGateways),
		api.Write(schemas.AttachInternetGateway, schemas.AttachInternetGatewayRequest, nil, attachInternetGateway),
		api.Write(schemas.DetachInternetGateway, schemas.DetachInternetGatewayRequest, nil, detachInternetGateway),

		api.Write(schemas.CreateRouteTable, schemas.CreateRouteTableRequest, schemas.CreateRouteTableResult, createRouteTable),
		api.Write(schemas.DeleteRouteTable, schemas.DeleteRouteTableRequest, nil, deleteRouteTable),
		api.Read(schemas.DescribeRouteTables, schemas.DescribeRouteTablesRequest, schemas.DescribeRouteTablesResult, describeRouteTables),
		api.Write(schemas.CreateRoute, schemas.CreateRouteRequest, schemas.CreateRouteResult, createRoute),
		api.Write(schemas.ReplaceRoute, schemas.ReplaceRouteRequest, nil, replaceRoute),
		api.Write(schemas.DeleteRoute, schemas.DeleteRouteRequest, nil, deleteRoute),
		api.Write(schemas.AssociateRouteTable, schemas.AssociateRouteTableRequest, schemas.AssociateRouteTableResult, associateRouteTable),
		api.Write(schemas.DisassociateRouteTable, schemas.DisassociateRouteTableRequest, nil, disassociateRouteTable),
		api.Write(schemas.ReplaceRouteTableAssociation, schemas.ReplaceRouteTableAssociationRequest, schemas.ReplaceRouteTableAssociationResult, replaceRouteTableAssociation),

		api.Write(schemas.CreateNetworkAcl, schemas.CreateNetworkAclRequest, schemas.CreateNetworkAclResult, createNetworkACL),
		api.Write(schemas.DeleteNetworkAcl, schemas.DeleteNetworkAclRequest, nil, deleteNetworkACL),
		api.Read(schemas.DescribeNetworkAcls, schemas.DescribeNetworkAclsRequest, schemas.DescribeNetworkAclsResult, describeNetworkACLs),
		api.Write(schemas.CreateNetworkAclEntry, schemas.CreateNetworkAclEntryRequest, nil, createNetworkACLEntry),
		api.Write(schemas.ReplaceNetworkAclEntry, schemas.ReplaceNetworkAclEntryRequest, nil, replaceNetworkACLEntry),
		api.Write(schemas.DeleteNetworkAclEntry, schemas.DeleteNetworkAclEntryRequest, nil, deleteNetworkACLEntry),
		api.Write(schemas.ReplaceNetworkAclAssociation, schemas.ReplaceNetworkAclAssociationRequest, schemas.ReplaceNetworkAclAssociationResult, replaceNetworkACLAssociation),

		api.Write(schemas.AllocateAddress, schemas.AllocateAddressRequest, schemas.AllocateAddressResult, allocateAddress),
		api.Write(schemas.ReleaseAddress, schemas.ReleaseAddressRequest, nil, releaseAddress),
		api.Write(schemas.AssociateAddress, schemas.AssociateAddressRequest, schemas.AssociateAddressResult, associateAddress),
		api.Write(schemas.DisassociateAddress, schemas.DisassociateAddressRequest, nil, disassociateAddress),
		api.Read(schemas.DescribeAddresses, schemas.DescribeAddressesRequest, schemas.DescribeAddressesResult, describeAddresses),
		api.Read(schemas.DescribeAddressesAttribute, schemas.DescribeAddressesAttributeRequest, schemas.DescribeAddressesAttributeResult, describeAddressesAttribute),
		api.Write(schemas.CreateNatGateway, schemas.CreateNatGatewayRequest, schemas.CreateNatGatewayResult, createNATGateway),
		api.Write(schemas.DeleteNatGateway, schemas.DeleteNatGatewayRequest, schemas.DeleteNatGatewayResult, deleteNATGateway),
		api.Read(schemas.DescribeNatGateways, schemas.DescribeNatGatewaysRequest, schemas.DescribeNatGatewaysResult, describeNATGateways),

		api.Write(schemas.CreateVpcEndpoint, schemas.CreateVpcEndpointRequest, schemas.CreateVpcEndpointResult, createVPCEndpoint),
		api.Write(schemas.ModifyVpcEndpoint, schemas.ModifyVpcEndpointRequest, schemas.ModifyVpcEndpointResult, modifyVPCEndpoint),
		api.Write(schemas.DeleteVpcEndpoints, schemas.DeleteVpcEndpointsRequest, schemas.DeleteVpcEndpointsResult, deleteVPCEndpoints),
		api.Read(schemas.DescribeVpcEndpoints, schemas.DescribeVpcEndpointsRequest, schemas.DescribeVpcEndpointsResult, describeVPCEndpoints),
		api.Read(schemas.DescribeVpcEndpointServices, schemas.DescribeVpcEndpointServicesRequest, schemas.DescribeVpcEndpointServicesResult, describeVPCEndpointServices),
		api.Read(schemas.DescribePrefixLists, schemas.DescribePrefixListsRequest, schemas.DescribePrefixListsResult, describePrefixLists),

		api.Write(schemas.CreateTags, schemas.CreateTagsRequest, nil, createTags),
		api.Write(schemas.DeleteTags, schemas.DeleteTagsRequest, nil, deleteTags),
		api.Read(schemas.DescribeTags, schemas.DescribeTagsRequest, schemas.DescribeTagsResult, describeTags),

		api.Read(schemas.DescribeNetworkInterfaces, schemas.DescribeNetworkInterfacesRequest, schemas.DescribeNetworkInterfacesResult, describeNetworkInterfaces),
		api.WithPending(api.Read(schemas.DescribeInstances, schemas.DescribeInstancesRequest, schemas.DescribeInstancesResult, describeInstances),
			(*describeInstancesOutput).changing),
		api.Read(schemas.DescribeInstanceTypes, schemas.DescribeInstanceTypesRequest, schemas.DescribeInstanceTypesResult, describeInstanceTypes),
		api.Read(schemas.DescribeInstanceTypeOfferings, schemas.DescribeInstanceTypeOfferingsRequest, schemas.DescribeInstanceTypeOfferingsResult, describeInstanceTypeOfferings),
		api.Read(schemas.DescribeKeyPairs, schemas.DescribeKeyPairsRequest, schemas.DescribeKeyPairsResult, describeKeyPairs),
		api.Read(schemas.DescribeImages, schemas.DescribeImagesRequest, schemas.DescribeImagesResult, describeImages),
		api.Read(schemas.DescribeLaunchTemplates, schemas.DescribeLaunchTemplatesRequest, schemas.DescribeLaunchTemplatesResult, describeLaunchTemplates),
		api.Read(schemas.DescribeLaunchTemplateVersions, schemas.DescribeLaunchTemplateVersionsRequest, schemas.DescribeLaunchTemplateVersionsResult, describeLaunchTemplateVersions),
	}
}
