package cluster

import (
	"encoding/base64"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

// PlatformVersion is every cluster's: Slipway has one platform for each Kubernetes version.
const PlatformVersion = "eks.1"

// Output is the reply of CreateCluster, DescribeCluster and DeleteCluster.
type Output struct{ Cluster Description }

// Description is a cluster on the wire.
type Description struct {
	Name                      string
	ARN                       string
	CreatedAt                 time.Time
	Version                   string
	PlatformVersion           string
	Status                    Status
	Endpoint                  string
	RoleARN                   string
	ResourcesVPCConfig        VPCDescription
	KubernetesNetworkConfig   KubernetesNetworkConfig
	Logging                   Logging
	EncryptionConfig          []EncryptionConfig
	Identity                  *Identity
	CertificateAuthority      struct{ Data string }
	Tags                      map[string]string
	Health                    Health
	AccessConfig              AccessConfig
	UpgradePolicy             UpgradePolicy
	ZonalShiftConfig          *Switch
	RemoteNetworkConfig       *RemoteNetworkConfig
	DeletionProtection        bool
	ControlPlaneScalingConfig ScalingConfig
	Incarnation               string `wire:"-"`
}

type (
	// VPCDescription is a cluster's place in its VPC.
	VPCDescription struct {
		VPCConfig
		VPCID                  string
		ClusterSecurityGroupID string
	}
	// Identity names a cluster's OIDC issuer.
	Identity struct{ OIDC struct{ Issuer string } }
	// Health lists what is wrong with a cluster.
	Health struct {
		Issues []Issue `wire:",always"`
	}
	// Issue is one thing that is wrong.
	Issue struct {
		Code, Message string
		ResourceIDs   []string `wire:",always"`
	}
)

func (o *Output) changing() bool {
	return o.Cluster.Status != Active && o.Cluster.Status != Failed
}

// NameInput is the request of DescribeCluster and DeleteCluster.
type NameInput struct {
	Name string `wire:",required"`
}

// DescribeCluster returns one cluster.
func (s *Service) DescribeCluster(c *api.Call, in NameInput) (Output, error) {
	cl, err := Open(c, "eks:DescribeCluster", in.Name)
	if err != nil {
		return Output{}, err
	}
	out, err := describe(c.Tx, cl)
	if err != nil || out.Cluster.EncryptionConfig == nil {
		return out, err
	}
	problem, err := s.config.keyIssue(c.Tx, cl)
	if problem != (issue{}) {
		out.Cluster.Health.Issues = append(out.Cluster.Health.Issues, Issue{problem.code, problem.message, []string{out.Cluster.EncryptionConfig[0].Provider.KeyARN}})
	}
	return out, err
}

func describe(tx *store.Tx, cl Cluster) (Output, error) {
	encryption, err := encryptionOf(tx, cl.ID)
	if err != nil {
		return Output{}, err
	}
	tags, err := eksapi.Tags(tx, cl.ARN())
	d := Description{
		Name: cl.Name, ARN: cl.ARN(), CreatedAt: cl.CreatedAt, Status: cl.Status, RoleARN: cl.RoleARN, Tags: tags,
		Version: cl.Version, PlatformVersion: PlatformVersion, Endpoint: cl.Endpoint, Incarnation: cl.ID,
		ResourcesVPCConfig: VPCDescription{VPCID: cl.VPCID, VPCConfig: VPCConfig{
			SubnetIDs: cl.SubnetIDs, SecurityGroupIDs: append([]string{}, cl.SecurityGroupIDs...),
			EndpointPublicAccess: &cl.PublicEndpoint, EndpointPrivateAccess: &cl.PrivateEndpoint,
			PublicAccessCIDRs: cl.publicCIDRs(), ControlPlaneEgressMode: managedEgress,
		}},
		KubernetesNetworkConfig:   KubernetesNetworkConfig{cl.ServiceCIDR.String(), "ipv4", &Switch{new(false)}},
		Logging:                   cl.Logs.describe(),
		AccessConfig:              AccessConfig{AuthenticationMode: cl.AuthenticationMode},
		UpgradePolicy:             UpgradePolicy{cl.SupportType},
		DeletionProtection:        cl.DeletionProtection,
		ControlPlaneScalingConfig: ScalingConfig{cl.ScalingTier},
		RemoteNetworkConfig:       describeRemote(cl),
		EncryptionConfig:          encryption.describe(),
	}
	if cl.Endpoint != "" {
		d.Identity = &Identity{}
		d.Identity.OIDC.Issuer = cl.Issuer
		d.CertificateAuthority.Data = base64.StdEncoding.EncodeToString(cl.CACertificate)
		d.ResourcesVPCConfig.ClusterSecurityGroupID = cl.ClusterGroupID
	}
	if cl.ZonalShift != nil {
		d.ZonalShiftConfig = &Switch{cl.ZonalShift}
	}
	if cl.IssueCode != "" {
		d.Health.Issues = []Issue{{cl.IssueCode, cl.IssueMessage, []string{cl.ARN()}}}
	}
	return Output{d}, err
}

func describeRemote(cl Cluster) *RemoteNetworkConfig {
	networks := func(cidrs []string) []RemoteNetwork {
		if len(cidrs) == 0 {
			return nil
		}
		return []RemoteNetwork{{cidrs}}
	}
	if len(cl.RemoteNodeNetworks)+len(cl.RemotePodNetworks) == 0 {
		return nil
	}
	return &RemoteNetworkConfig{networks(cl.RemoteNodeNetworks), networks(cl.RemotePodNetworks)}
}

type (
	// ListInput is ListClusters's request.
	ListInput struct {
		eksapi.Paging
		Include []string
	}
	// ListOutput is ListClusters's reply.
	ListOutput struct {
		Clusters  []string
		NextToken string
	}
)

// ListClusters returns the names of the scope's clusters.
func (*Service) ListClusters(c *api.Call, in ListInput) (ListOutput, error) {
	if err := c.Authorize("eks:ListClusters", ARN(c.Scope, "*")); err != nil {
		return ListOutput{}, err
	}
	// "all" adds registered clusters, of which there are none.
	for _, include := range in.Include {
		if include != "all" {
			return ListOutput{}, eksapi.InvalidParameter.Errorf("include is %.64q; its only value is \"all\".", include)
		}
	}
	names, err := store.Values[string](c.Tx, "SELECT name FROM eks_clusters WHERE scope = $1", c.Scope)
	if err != nil {
		return ListOutput{}, err
	}
	names, next, err := eksapi.PageOfNames(c, "ListClusters", in.Paging, names)
	return ListOutput{names, next}, err
}
