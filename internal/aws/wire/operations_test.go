package wire

import (
	autoscaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/schemas"
	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/schemas"
	eks "github.com/aws/aws-sdk-go-v2/service/eks/schemas"
	iam "github.com/aws/aws-sdk-go-v2/service/iam/schemas"
	sts "github.com/aws/aws-sdk-go-v2/service/sts/schemas"
)

// snapshotServices lists the operations that are checked against the SDK's snapshots.
var snapshotServices = []snapshotService{
	{"eks", eks.AWSWesleyFrontend, RestJSON1, []shapes{
		{eks.AssociateAccessPolicy, eks.AssociateAccessPolicyRequest, eks.AssociateAccessPolicyResponse},
		{eks.CreateAccessEntry, eks.CreateAccessEntryRequest, eks.CreateAccessEntryResponse},
		{eks.CreateAddon, eks.CreateAddonRequest, eks.CreateAddonResponse},
		{eks.CreateCluster, eks.CreateClusterRequest, eks.CreateClusterResponse},
		{eks.CreateFargateProfile, eks.CreateFargateProfileRequest, eks.CreateFargateProfileResponse},
		{eks.CreateNodegroup, eks.CreateNodegroupRequest, eks.CreateNodegroupResponse},
		{eks.CreatePodIdentityAssociation, eks.CreatePodIdentityAssociationRequest, eks.CreatePodIdentityAssociationResponse},
		{eks.DeleteAddon, eks.DeleteAddonRequest, eks.DeleteAddonResponse},
		{eks.DeleteCluster, eks.DeleteClusterRequest, eks.DeleteClusterResponse},
		{eks.DescribeAddonVersions, eks.DescribeAddonVersionsRequest, eks.DescribeAddonVersionsResponse},
		{eks.DescribeCluster, eks.DescribeClusterRequest, eks.DescribeClusterResponse},
		{eks.DescribeInsight, eks.DescribeInsightRequest, eks.DescribeInsightResponse},
		{eks.DescribeUpdate, eks.DescribeUpdateRequest, eks.DescribeUpdateResponse},
		{eks.DisassociateAccessPolicy, eks.DisassociateAccessPolicyRequest, eks.DisassociateAccessPolicyResponse},
		{eks.ListClusters, eks.ListClustersRequest, eks.ListClustersResponse},
		{eks.TagResource, eks.TagResourceRequest, eks.TagResourceResponse},
		{eks.UntagResource, eks.UntagResourceRequest, eks.UntagResourceResponse},
		{eks.UpdateClusterConfig, eks.UpdateClusterConfigRequest, eks.UpdateClusterConfigResponse},
		{eks.UpdateNodegroupConfig, eks.UpdateNodegroupConfigRequest, eks.UpdateNodegroupConfigResponse},
	}},
	{"iam", iam.AWSIdentityManagementV20100508, AWSQuery, []shapes{
		{iam.AttachRolePolicy, iam.AttachRolePolicyRequest, nil},
		{iam.CreateAccessKey, iam.CreateAccessKeyRequest, iam.CreateAccessKeyResponse},
		{iam.CreateOpenIDConnectProvider, iam.CreateOpenIDConnectProviderRequest, iam.CreateOpenIDConnectProviderResponse},
		{iam.CreatePolicy, iam.CreatePolicyRequest, iam.CreatePolicyResponse},
		{iam.CreateRole, iam.CreateRoleRequest, iam.CreateRoleResponse},
		{iam.CreateVirtualMFADevice, iam.CreateVirtualMFADeviceRequest, iam.CreateVirtualMFADeviceResponse},
		{iam.DeleteRole, iam.DeleteRoleRequest, nil},
		{iam.GetAccountSummary, nil, iam.GetAccountSummaryResponse},
		{iam.GetInstanceProfile, iam.GetInstanceProfileRequest, iam.GetInstanceProfileResponse},
		{iam.GetRole, iam.GetRoleRequest, iam.GetRoleResponse},
		{iam.ListRoles, iam.ListRolesRequest, iam.ListRolesResponse},
		{iam.SimulatePrincipalPolicy, iam.SimulatePrincipalPolicyRequest, iam.SimulatePolicyResponse},
	}},
	{"sts", sts.AWSSecurityTokenServiceV20110615, AWSQuery, []shapes{
		{sts.AssumeRole, sts.AssumeRoleRequest, sts.AssumeRoleResponse},
		{sts.AssumeRoleWithWebIdentity, sts.AssumeRoleWithWebIdentityRequest, sts.AssumeRoleWithWebIdentityResponse},
		{sts.GetCallerIdentity, sts.GetCallerIdentityRequest, sts.GetCallerIdentityResponse},
		{sts.GetFederationToken, sts.GetFederationTokenRequest, sts.GetFederationTokenResponse},
		{sts.GetSessionToken, sts.GetSessionTokenRequest, sts.GetSessionTokenResponse},
	}},
	{"autoscaling", autoscaling.AutoScaling_2011_01_01, AWSQuery, []shapes{
		{autoscaling.CreateAutoScalingGroup, autoscaling.CreateAutoScalingGroupType, nil},
		{autoscaling.DescribeAutoScalingGroups, autoscaling.AutoScalingGroupNamesType, autoscaling.AutoScalingGroupsType},
		{autoscaling.DescribeScalingActivities, autoscaling.DescribeScalingActivitiesType, autoscaling.ActivitiesType},
		{autoscaling.SetDesiredCapacity, autoscaling.SetDesiredCapacityType, nil},
	}},
	{"ec2", ec2.AmazonEC2, EC2Query, []shapes{
		{ec2.AuthorizeSecurityGroupIngress, ec2.AuthorizeSecurityGroupIngressRequest, ec2.AuthorizeSecurityGroupIngressResult},
		{ec2.CreateFleet, ec2.CreateFleetRequest, ec2.CreateFleetResult},
		{ec2.CreateLaunchTemplate, ec2.CreateLaunchTemplateRequest, ec2.CreateLaunchTemplateResult},
		{ec2.CreateSubnet, ec2.CreateSubnetRequest, ec2.CreateSubnetResult},
		{ec2.CreateTags, ec2.CreateTagsRequest, nil},
		{ec2.CreateVpc, ec2.CreateVpcRequest, ec2.CreateVpcResult},
		{ec2.DeleteVpc, ec2.DeleteVpcRequest, nil},
		{ec2.DescribeInstanceTypes, ec2.DescribeInstanceTypesRequest, ec2.DescribeInstanceTypesResult},
		{ec2.DescribeInstances, ec2.DescribeInstancesRequest, ec2.DescribeInstancesResult},
		{ec2.DescribeLaunchTemplateVersions, ec2.DescribeLaunchTemplateVersionsRequest, ec2.DescribeLaunchTemplateVersionsResult},
		{ec2.DescribeRouteTables, ec2.DescribeRouteTablesRequest, ec2.DescribeRouteTablesResult},
		{ec2.DescribeSecurityGroups, ec2.DescribeSecurityGroupsRequest, ec2.DescribeSecurityGroupsResult},
		{ec2.DescribeVpcs, ec2.DescribeVpcsRequest, ec2.DescribeVpcsResult},
		{ec2.RunInstances, ec2.RunInstancesRequest, ec2.Reservation},
	}},
}
