package ec2

import (
	"github.com/aws/aws-sdk-go-v2/service/ec2/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// computeOperations makes launch templates, instances and fleets.
func (s *Service) computeOperations() []api.Operation {
	return []api.Operation{
		api.Write(schemas.CreateLaunchTemplate, schemas.CreateLaunchTemplateRequest, schemas.CreateLaunchTemplateResult, createLaunchTemplate),
		api.Write(schemas.CreateLaunchTemplateVersion, schemas.CreateLaunchTemplateVersionRequest, schemas.CreateLaunchTemplateVersionResult, createLaunchTemplateVersion),
		api.Write(schemas.ModifyLaunchTemplate, schemas.ModifyLaunchTemplateRequest, schemas.ModifyLaunchTemplateResult, modifyLaunchTemplate),
		api.Write(schemas.DeleteLaunchTemplate, schemas.DeleteLaunchTemplateRequest, schemas.DeleteLaunchTemplateResult, s.deleteLaunchTemplate),
		api.Write(schemas.DeleteLaunchTemplateVersions, schemas.DeleteLaunchTemplateVersionsRequest, schemas.DeleteLaunchTemplateVersionsResult, deleteLaunchTemplateVersions),

		api.Write(schemas.RunInstances, schemas.RunInstancesRequest, schemas.Reservation, s.runInstances),
		api.Write(schemas.TerminateInstances, schemas.TerminateInstancesRequest, schemas.TerminateInstancesResult, s.terminateInstances),
		api.Read(schemas.GetConsoleOutput, schemas.GetConsoleOutputRequest, schemas.GetConsoleOutputResult, s.getConsoleOutput),
		api.Read(schemas.GetInstanceUefiData, schemas.GetInstanceUefiDataRequest, schemas.GetInstanceUefiDataResult, getInstanceUEFIData),
		api.Read(schemas.DescribeInstanceAttribute, schemas.DescribeInstanceAttributeRequest, schemas.InstanceAttribute, describeInstanceAttribute),
		api.Write(schemas.ModifyInstanceAttribute, schemas.ModifyInstanceAttributeRequest, nil, modifyInstanceAttribute),
		api.Read(schemas.DescribeInstanceCreditSpecifications, schemas.DescribeInstanceCreditSpecificationsRequest, schemas.DescribeInstanceCreditSpecificationsResult, describeCredits),
		api.Read(schemas.DescribeInstanceStatus, schemas.DescribeInstanceStatusRequest, schemas.DescribeInstanceStatusResult, describeInstanceStatus),

		api.Write(schemas.CreateFleet, schemas.CreateFleetRequest, schemas.CreateFleetResult, s.createFleet),
		api.Write(schemas.DeleteFleets, schemas.DeleteFleetsRequest, schemas.DeleteFleetsResult, s.deleteFleets),
		api.Read(schemas.DescribeFleets, schemas.DescribeFleetsRequest, schemas.DescribeFleetsResult, describeFleets),
		api.Read(schemas.DescribeSpotInstanceRequests, schemas.DescribeSpotInstanceRequestsRequest, schemas.DescribeSpotInstanceRequestsResult, describeSpotInstanceRequests),
		api.Read(schemas.DescribeSpotPriceHistory, schemas.DescribeSpotPriceHistoryRequest, schemas.DescribeSpotPriceHistoryResult, describeSpotPriceHistory),
	}
}
