package guardduty

import (
	"github.com/aws/aws-sdk-go-v2/service/guardduty/schemas"
	"github.com/aws/smithy-go"
)

// operationsOnAWS lets a refusal name the operation. Those that API binds take precedence.
var operationsOnAWS = []*smithy.Schema{
	schemas.AcceptAdministratorInvitation, schemas.AcceptInvitation, schemas.ArchiveFindings, schemas.CreateCustomDetectionRuleAssociation,
	schemas.CreateCustomDetectionRuleOrgConfiguration, schemas.CreateDetector, schemas.CreateFilter, schemas.CreateIPSet,
	schemas.CreateInvestigation, schemas.CreateMalwareProtectionPlan, schemas.CreateMembers, schemas.CreatePublishingDestination,
	schemas.CreateSampleFindings, schemas.CreateThreatEntitySet, schemas.CreateThreatIntelSet, schemas.CreateTrustedEntitySet,
	schemas.DeclineInvitations, schemas.DeleteCustomDetectionRuleAssociation, schemas.DeleteCustomDetectionRuleOrgConfiguration,
	schemas.DeleteDetector, schemas.DeleteFilter, schemas.DeleteIPSet, schemas.DeleteInvitations, schemas.DeleteMalwareProtectionPlan,
	schemas.DeleteMembers, schemas.DeletePublishingDestination, schemas.DeleteThreatEntitySet, schemas.DeleteThreatIntelSet,
	schemas.DeleteTrustedEntitySet, schemas.DescribeMalwareScans, schemas.DescribeOrganizationConfiguration,
	schemas.DescribePublishingDestination, schemas.DisableOrganizationAdminAccount, schemas.DisassociateFromAdministratorAccount,
	schemas.DisassociateFromMasterAccount, schemas.DisassociateMembers, schemas.EnableOrganizationAdminAccount,
	schemas.GetAdministratorAccount, schemas.GetCoverageStatistics, schemas.GetCustomDetectionRule, schemas.GetCustomDetectionRuleAssociation,
	schemas.GetCustomDetectionRuleOrgConfiguration, schemas.GetDetector, schemas.GetFilter, schemas.GetFindings, schemas.GetFindingsStatistics,
	schemas.GetIPSet, schemas.GetInvestigation, schemas.GetInvitationsCount, schemas.GetMalwareProtectionPlan, schemas.GetMalwareScan,
	schemas.GetMalwareScanSettings, schemas.GetMasterAccount, schemas.GetMemberDetectors, schemas.GetMembers,
	schemas.GetOrganizationStatistics, schemas.GetRemainingFreeTrialDays, schemas.GetThreatEntitySet, schemas.GetThreatIntelSet,
	schemas.GetTrustedEntitySet, schemas.GetUsageStatistics, schemas.InviteMembers, schemas.ListCoverage,
	schemas.ListCustomDetectionRuleAssociations, schemas.ListCustomDetectionRuleOrgConfigurations, schemas.ListCustomDetectionRules,
	schemas.ListDetectors, schemas.ListFilters, schemas.ListFindings, schemas.ListIPSets, schemas.ListInvestigationRecords,
	schemas.ListInvestigations, schemas.ListInvitations, schemas.ListMalwareProtectionPlans, schemas.ListMalwareScans, schemas.ListMembers,
	schemas.ListOrganizationAdminAccounts, schemas.ListPublishingDestinations, schemas.ListTagsForResource, schemas.ListThreatEntitySets,
	schemas.ListThreatIntelSets, schemas.ListTrustedEntitySets, schemas.SendObjectMalwareScan, schemas.StartMalwareScan,
	schemas.StartMonitoringMembers, schemas.StopMonitoringMembers, schemas.TagResource, schemas.UnarchiveFindings, schemas.UntagResource,
	schemas.UpdateCustomDetectionRuleAssociation, schemas.UpdateCustomDetectionRuleOrgConfiguration, schemas.UpdateDetector,
	schemas.UpdateFilter, schemas.UpdateFindingsFeedback, schemas.UpdateIPSet, schemas.UpdateMalwareProtectionPlan,
	schemas.UpdateMalwareScanSettings, schemas.UpdateMemberDetectors, schemas.UpdateOrganizationConfiguration,
	schemas.UpdatePublishingDestination, schemas.UpdateThreatEntitySet, schemas.UpdateThreatIntelSet, schemas.UpdateTrustedEntitySet,
}
