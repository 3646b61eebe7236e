package catalog

import (
	"cmp"
	"slices"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

func clusterSubject(r *run) in { return in{"Name": r.ID} }

// clusterUpdates is one step for each kind of update, since EKS takes one at a time.
// Those that cannot be undone come last.
func clusterUpdates() []resource.Step[cluster] {
	return []resource.Step[cluster]{
		clusterSetting("ResourcesVpcConfig", func(p cluster) clusterVPC {
			v := p.ResourcesVpcConfig
			access := clusterVPC{EndpointPublicAccess: new(or(v.EndpointPublicAccess, true)), EndpointPrivateAccess: new(or(v.EndpointPrivateAccess, false))}
			if *access.EndpointPublicAccess {
				access.PublicAccessCidrs = slices.Sorted(slices.Values(v.PublicAccessCidrs))
				if len(v.PublicAccessCidrs) == 0 {
					access.PublicAccessCidrs = []string{"0.0.0.0/0"}
				}
			}
			return access
		}),
		clusterSetting("ResourcesVpcConfig", func(p cluster) clusterVPC {
			v := p.ResourcesVpcConfig
			return clusterVPC{SubnetIDs: slices.Sorted(slices.Values(v.SubnetIDs)), SecurityGroupIDs: orEmpty(slices.Sorted(slices.Values(v.SecurityGroupIDs)))}
		}),
		eksUpdate("eks:UpdateClusterConfig", describeCluster, clusterSubject, func(r *run, live clusterView, old, p cluster) in {
			setups := switchLogs(live.Logging, p.Logging)
			if resource.Same(old.Logging, p.Logging) || setups.ClusterLogging == nil {
				return nil
			}
			return in{"Name": r.ID, "Logging": setups}
		}),
		clusterSetting("DeletionProtection", func(p cluster) bool { return or(p.DeletionProtection, false) }),
		clusterSetting("UpgradePolicy", func(p cluster) map[string]string {
			return map[string]string{"SupportType": cmp.Or(p.UpgradePolicy.SupportType, "EXTENDED")}
		}),
		clusterSetting("ControlPlaneScalingConfig", func(p cluster) map[string]string {
			return map[string]string{"Tier": cmp.Or(p.ControlPlaneScalingConfig.Tier, "standard")}
		}),
		clusterSetting("ZonalShiftConfig", func(p cluster) toggle { return p.ZonalShiftConfig.explicit() }),
		clusterSetting("RemoteNetworkConfig", func(p cluster) remoteNetworks {
			return remoteNetworks{orEmpty(p.RemoteNetworkConfig.RemoteNodeNetworks), orEmpty(p.RemoteNetworkConfig.RemotePodNetworks)}
		}),
		clusterSetting("ComputeConfig", func(p cluster) clusterCompute {
			compute := p.ComputeConfig
			compute.Enabled = new(or(compute.Enabled, false))
			if len(compute.NodePools) == 0 {
				compute.NodePools = nil // an empty list is no change
			}
			return compute
		}),
		clusterSetting("StorageConfig", func(p cluster) map[string]toggle {
			return map[string]toggle{"BlockStorage": p.StorageConfig.BlockStorage.explicit()}
		}),
		clusterSetting("KubernetesNetworkConfig", func(p cluster) clusterNetwork {
			return clusterNetwork{ElasticLoadBalancing: p.KubernetesNetworkConfig.ElasticLoadBalancing.explicit()}
		}),
		clusterSetting("AccessConfig", func(p cluster) clusterAccess {
			return clusterAccess{AuthenticationMode: cmp.Or(p.AccessConfig.AuthenticationMode, "CONFIG_MAP")}
		}),
		eksUpdate("eks:UpdateClusterVersion", describeCluster, clusterSubject, func(r *run, live clusterView, old, p cluster) in {
			if p.Version == "" || !wanted(live.Version, old.Version, p.Version) {
				return nil
			}
			return in{"Name": r.ID, "Version": p.Version, "Force": p.Force}
		}),
	}
}

// clusterSetting updates one member of the cluster's configuration, which setting gives with its defaults filled in.
func clusterSetting[T any](member string, setting func(cluster) T) resource.Step[cluster] {
	return eksUpdate("eks:UpdateClusterConfig", describeCluster, clusterSubject, func(r *run, live clusterView, old, p cluster) in {
		if !wanted(setting(live.cluster), setting(old), setting(p)) {
			return nil
		}
		return in{"Name": r.ID, member: setting(p)}
	})
}

func (t toggle) explicit() toggle { return toggle{new(or(t.Enabled, false))} }
