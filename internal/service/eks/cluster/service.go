package cluster

import (
	"context"
	"log/slog"
	"net/netip"

	"github.com/aws/aws-sdk-go-v2/service/eks/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/sts"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Network is what clusters need of EC2. The Read methods authorize their caller.
type Network interface {
	ReadSubnets(c *api.Call, ids []string) ([]ec2.Subnet, error)
	ReadSecurityGroups(c *api.Call, ids []string) ([]ec2.SecurityGroup, error)
	VPC(tx *store.Tx, id string) (ec2.VPC, error)
	Subnet(tx *store.Tx, id string) (ec2.Subnet, error)
	CreateManagedGroup(c *api.Call, group ec2.ManagedGroup) (id string, err error)
	DeleteManagedGroup(c *api.Call, id string) error
	CreateManagedInterface(c *api.Call, request ec2.ManagedInterface) (ec2.Interface, error)
	SetManagedInterfaceGroups(c *api.Call, id string, groupIDs []string) error
	DeleteManagedInterface(c *api.Call, id string) error
}

// Sessions is what clusters need of STS.
type Sessions interface {
	AssumeForService(c *api.Call, request sts.ServiceRequest) (sts.Session, error)
	EndSession(tx *store.Tx, accessKeyID string) error
}

// Clients connects to single members. The caller disconnects each client.
type Clients interface {
	Member(ctx context.Context, clusterID string, member netip.AddrPort) (kube *client.Client, disconnect func(), err error)
}

// Config is what the Service is made from.
type Config struct {
	DB       *store.DB
	Log      *slog.Logger
	Calls    api.Calls
	Network  Network
	Sessions Sessions
	Keys     Keys
	Hosts    fleet.Hosts
	Clients  Clients
	Hooks    []Hooks
	Notes    Notes

	// Members is how many members a new cluster's control plane gets: 1, for which 0 also stands, or 3.
	Members   int
	Snapshots Schedule
	Spares    Stock

	// PublicHost is the name or address in every cluster's endpoint.
	PublicHost string
	// IssuerBase is the HTTPS URL under which the server publishes clusters' OIDC issuers.
	IssuerBase string
	// Obtainable says why a component can be neither found nor fetched, or returns nil.
	Obtainable func(pinned.Component) error
}

// Service is the cluster operations and their reconciler.
type Service struct {
	config Config
	ahead  ahead
}

// New makes the service.
func New(config Config) *Service {
	return &Service{config: config, ahead: ahead{roles: roleStock{notes: config.Notes}}}
}

var (
	clusterQuota = api.Quota{Name: "eks.clusters", Description: "Clusters per account and Region", Default: 100, Adjustable: true}
	groupQuota   = api.Quota{Name: "eks.control-plane-security-groups", Description: "Control plane security groups per cluster", Default: 4}
)

// Quotas lists the quotas on clusters.
func (*Service) Quotas() []api.Quota { return []api.Quota{clusterQuota, groupQuota, publicCIDRQuota} }

// Operations lists the cluster operations.
func (s *Service) Operations() []api.Operation {
	describe := api.Read(schemas.DescribeCluster, schemas.DescribeClusterRequest, schemas.DescribeClusterResponse, s.DescribeCluster)
	return []api.Operation{
		api.Write(schemas.CreateCluster, schemas.CreateClusterRequest, schemas.CreateClusterResponse, s.CreateCluster),
		api.WithPending(describe, (*Output).changing).WithInvalid(eksapi.Client),
		api.Read(schemas.ListClusters, schemas.ListClustersRequest, schemas.ListClustersResponse, s.ListClusters),
		api.Write(schemas.DeleteCluster, schemas.DeleteClusterRequest, schemas.DeleteClusterResponse, s.DeleteCluster).WithInvalid(eksapi.Client),
		api.Write(schemas.UpdateClusterConfig, schemas.UpdateClusterConfigRequest, schemas.UpdateClusterConfigResponse, s.UpdateClusterConfig),
		api.Write(schemas.UpdateClusterVersion, schemas.UpdateClusterVersionRequest, schemas.UpdateClusterVersionResponse, s.UpdateClusterVersion),
		api.Write(schemas.AssociateEncryptionConfig, schemas.AssociateEncryptionConfigRequest, schemas.AssociateEncryptionConfigResponse, s.AssociateEncryptionConfig),
		api.Read(schemas.DescribeClusterVersions, schemas.DescribeClusterVersionsRequest, schemas.DescribeClusterVersionsResponse, s.DescribeClusterVersions),
		api.WithPending(api.Read(schemas.DescribeUpdate, schemas.DescribeUpdateRequest, schemas.DescribeUpdateResponse, s.DescribeUpdate),
			func(out *eksapi.UpdateOutput) bool { return out.Update.Status == eksapi.InProgress }),
		api.Read(schemas.ListUpdates, schemas.ListUpdatesRequest, schemas.ListUpdatesResponse, s.ListUpdates),
	}
}
