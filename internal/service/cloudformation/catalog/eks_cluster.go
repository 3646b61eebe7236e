package catalog

import (
	"cmp"
	"time"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

type cluster struct {
	Name    string `cfn:",name"`
	RoleArn string `cfn:",required,createOnly"`
	Version string

	ResourcesVpcConfig         clusterVPC `cfn:",required"`
	KubernetesNetworkConfig    clusterNetwork
	AccessConfig               clusterAccess
	BootstrapSelfManagedAddons *bool              `cfn:",createOnly"`
	EncryptionConfig           []encryptionConfig `cfn:",createOnly"`
	UpgradePolicy              struct{ SupportType string }
	ControlPlaneScalingConfig  struct{ Tier string }
	ZonalShiftConfig           toggle
	DeletionProtection         *bool
	RemoteNetworkConfig        remoteNetworks
	ComputeConfig              clusterCompute
	StorageConfig              struct{ BlockStorage toggle }

	Logging clusterLogging `wire:"-" json:"-"`
	Force   *bool          `wire:"-"`
	Tags    tagList        `wire:"-" json:"-"`
}

type clusterCompute struct {
	Enabled     *bool
	NodePools   []string
	NodeRoleArn string
}

type clusterVPC struct {
	SubnetIDs                                   []string `cfn:",required"`
	SecurityGroupIDs, PublicAccessCidrs         []string
	EndpointPublicAccess, EndpointPrivateAccess *bool
}

type clusterNetwork struct {
	IPFamily, ServiceIpv4Cidr string
	ElasticLoadBalancing      toggle
}

type clusterAccess struct {
	AuthenticationMode                      string
	BootstrapClusterCreatorAdminPermissions *bool
}

type encryptionConfig struct {
	Provider  struct{ KeyArn string }
	Resources []string
}

type remoteNetworks struct {
	RemoteNodeNetworks, RemotePodNetworks []struct {
		Cidrs []string `cfn:",required"`
	}
}

type clusterLogging struct {
	ClusterLogging struct{ EnabledTypes []logType }
}

type logType struct{ Type string }

type logSetups struct{ ClusterLogging []logSetup }

type logSetup struct {
	Types   []string
	Enabled bool `wire:",always"`
}

// switchLogs is the API's way to go from one set of log types to another.
func switchLogs(from, to clusterLogging) (setups logSetups) {
	was, is := from.ClusterLogging.EnabledTypes, to.ClusterLogging.EnabledTypes
	name := func(t logType) string { return t.Type }
	for _, s := range []logSetup{{mapped(without(is, was), name), true}, {mapped(without(was, is), name), false}} {
		if s.Types != nil {
			setups.ClusterLogging = append(setups.ClusterLogging, s)
		}
	}
	return setups
}

type clusterView struct {
	cluster
	eksState
	Arn, Endpoint, Incarnation string
	CertificateAuthority       struct{ Data string }
	Identity                   struct{ OIDC struct{ Issuer string } }
	Logs                       logSetups `json:"logging"`
	VPC                        struct {
		clusterVPC
		ClusterSecurityGroupID string
	} `json:"resourcesVpcConfig"`
}

func describeCluster(r *run) (clusterView, error) {
	v, err := get[clusterView](r, "eks:DescribeCluster", in{"Name": r.ID}, "Cluster")
	v.ResourcesVpcConfig, v.cluster.Tags = v.VPC.clusterVPC, listTags(v.eksState.Tags)
	for _, s := range v.Logs.ClusterLogging {
		if s.Enabled {
			v.Logging.ClusterLogging.EnabledTypes = mapped(s.Types, func(name string) logType { return logType{name} })
		}
	}
	return v, err
}

func clusterType() resource.Definition {
	return resource.Declaration[cluster]{
		Name: "AWS::EKS::Cluster", MaxName: 100, Missing: []string{eksNotFound}, Busy: []string{eksInUse},
		Attributes: []string{"Arn", "Endpoint", "CertificateAuthorityData", "ClusterSecurityGroupId", "OpenIdConnectIssuerUrl", "EncryptionConfigKeyArn"},
		Replaces: func(old, p cluster) []string {
			was, is := old.KubernetesNetworkConfig, p.KubernetesNetworkConfig
			return changed(map[string]bool{
				"KubernetesNetworkConfig": was.ServiceIpv4Cidr != is.ServiceIpv4Cidr || cmp.Or(was.IPFamily, "ipv4") != cmp.Or(is.IPFamily, "ipv4"),
				"AccessConfig":            or(old.AccessConfig.BootstrapClusterCreatorAdminPermissions, true) != or(p.AccessConfig.BootstrapClusterCreatorAdminPermissions, true),
			})
		},
		Create: func(r *run, p cluster) (string, error) {
			return p.Name, r.Do("eks:CreateCluster", struct {
				cluster
				Logging logSetups
				Tags    map[string]string
			}{p, switchLogs(clusterLogging{}, p.Logging), r.Tags(p.Tags.byKey())})
		},
		AfterCreate: []resource.Step[cluster]{awaitActive[cluster](describeCluster, 2*time.Hour)},
		Read: func(r *run, _ cluster) (resource.Found[cluster], error) {
			v, err := describeCluster(r)
			keyArn := ""
			for _, e := range v.EncryptionConfig {
				keyArn = e.Provider.KeyArn
			}
			return resource.Found[cluster]{Properties: v.cluster, UID: v.Incarnation, Attributes: resource.Attributes{
				"Arn": v.Arn, "Endpoint": v.Endpoint, "CertificateAuthorityData": v.CertificateAuthority.Data, "EncryptionConfigKeyArn": keyArn,
				"ClusterSecurityGroupId": v.VPC.ClusterSecurityGroupID, "OpenIdConnectIssuerUrl": v.Identity.OIDC.Issuer,
			}}, err
		},
		Update: func(r *run, old, p cluster) error {
			return retagEKS(r, r.Call.Scope.ARN("eks", "cluster/"+r.ID), old.Tags.byKey(), p.Tags.byKey())
		},
		AfterUpdate: clusterUpdates(),
		Delete:      deletion[cluster]("eks:DeleteCluster", "Name"),
		List:        func(r *run, _ cluster) ([]string, error) { return all[string](r, "eks:ListClusters", nil, "Clusters") },
	}
}
