// Package eks gathers the operations of EKS's resources, each of which has a package below this one.
package eks

import (
	"github.com/aws/aws-sdk-go-v2/service/eks/schemas"
	"github.com/aws/smithy-go"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
)

// Resource is one of EKS's kinds of resource. One that has quotas also has a method Quotas.
type Resource interface{ Operations() []api.Operation }

// API is the EKS service made of these resources. Any other operation is refused by name.
func API(resources ...Resource) api.Service {
	service := api.Service{Name: "eks", Schema: schemas.AWSWesleyFrontend, Protocol: wire.RestJSON1, Operations: eksapi.TagOperations(), NotBuilt: operations}
	for _, r := range resources {
		service.Operations = append(service.Operations, r.Operations()...)
		if limited, ok := r.(interface{ Quotas() []api.Quota }); ok {
			service.Quotas = append(service.Quotas, limited.Quotas()...)
		}
	}
	return service
}

// operations is all that AWS has. Those that a resource binds take precedence.
var operations = []*smithy.Schema{
	schemas.ActivateCertificateAuthority, schemas.AssociateAccessPolicy, schemas.AssociateEncryptionConfig,
	schemas.AssociateIdentityProviderConfig, schemas.CancelUpdate, schemas.CreateAccessEntry,
	schemas.CreateAddon, schemas.CreateCapability, schemas.CreateCertificateAuthority,
	schemas.CreateCluster, schemas.CreateEksAnywhereSubscription, schemas.CreateFargateProfile,
	schemas.CreateNodegroup, schemas.CreatePodIdentityAssociation, schemas.DeleteAccessEntry,
	schemas.DeleteAddon, schemas.DeleteCapability, schemas.DeleteCertificateAuthority,
	schemas.DeleteCluster, schemas.DeleteEksAnywhereSubscription, schemas.DeleteFargateProfile,
	schemas.DeleteNodegroup, schemas.DeletePodIdentityAssociation, schemas.DeregisterCluster,
	schemas.DescribeAccessEntry, schemas.DescribeAddon, schemas.DescribeAddonConfiguration,
	schemas.DescribeAddonVersions, schemas.DescribeCapability, schemas.DescribeCertificateAuthority,
	schemas.DescribeCluster, schemas.DescribeClusterVersions, schemas.DescribeEksAnywhereSubscription,
	schemas.DescribeFargateProfile, schemas.DescribeIdentityProviderConfig, schemas.DescribeInsight,
	schemas.DescribeInsightsRefresh, schemas.DescribeNodegroup, schemas.DescribePodIdentityAssociation,
	schemas.DescribeUpdate, schemas.DisassociateAccessPolicy, schemas.DisassociateIdentityProviderConfig,
	schemas.ListAccessEntries, schemas.ListAccessPolicies, schemas.ListAddons,
	schemas.ListAssociatedAccessPolicies, schemas.ListCapabilities, schemas.ListCertificateAuthorities,
	schemas.ListClusters, schemas.ListEksAnywhereSubscriptions, schemas.ListFargateProfiles,
	schemas.ListIdentityProviderConfigs, schemas.ListInsights, schemas.ListNodegroups,
	schemas.ListPodIdentityAssociations, schemas.ListTagsForResource, schemas.ListUpdates,
	schemas.RegisterCluster, schemas.StartInsightsRefresh, schemas.TagResource,
	schemas.UntagResource, schemas.UpdateAccessEntry, schemas.UpdateAddon,
	schemas.UpdateCapability, schemas.UpdateClusterConfig, schemas.UpdateClusterVersion,
	schemas.UpdateEksAnywhereSubscription, schemas.UpdateNodegroupConfig, schemas.UpdateNodegroupVersion,
	schemas.UpdatePodIdentityAssociation,
}
