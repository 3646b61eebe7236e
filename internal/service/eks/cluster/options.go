package cluster

import (
	"errors"
	"net/netip"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
)

type (
	// Switch is a feature that is on or off. Clients send some switched off on every call,
	// so those have fields although only "off" is accepted.
	Switch struct{ Enabled *bool }

	// ComputeConfig is Auto Mode's compute.
	ComputeConfig struct {
		Enabled     *bool
		NodePools   []string
		NodeRoleARN string
	}
	// StorageConfig is Auto Mode's storage.
	StorageConfig struct{ BlockStorage *Switch }
	// KubernetesNetworkConfig is the network of Services.
	KubernetesNetworkConfig struct {
		ServiceIPv4CIDR      string
		IPFamily             string
		ElasticLoadBalancing *Switch
	}
	// VPCConfig is a cluster's subnets, groups and endpoint access.
	VPCConfig struct {
		SubnetIDs              []string
		SecurityGroupIDs       []string
		EndpointPublicAccess   *bool
		EndpointPrivateAccess  *bool
		PublicAccessCIDRs      []string
		ControlPlaneEgressMode string
	}
	// UpgradePolicy chooses standard or extended support.
	UpgradePolicy struct{ SupportType string }
	// ScalingConfig is the control plane's tier.
	ScalingConfig struct{ Tier string }
	// RemoteNetwork is a network outside AWS.
	RemoteNetwork struct{ CIDRs []string }

	// RemoteNetworkConfig lists the networks of hybrid nodes and their pods.
	RemoteNetworkConfig struct {
		RemoteNodeNetworks []RemoteNetwork
		RemotePodNetworks  []RemoteNetwork
	}
)

// Options is what both CreateCluster and UpdateClusterConfig take.
type Options struct {
	ResourcesVPCConfig        *VPCConfig
	KubernetesNetworkConfig   *KubernetesNetworkConfig
	Logging                   *Logging
	ComputeConfig             *ComputeConfig
	StorageConfig             *StorageConfig
	UpgradePolicy             *UpgradePolicy
	ZonalShiftConfig          *Switch
	RemoteNetworkConfig       *RemoteNetworkConfig
	ControlPlaneScalingConfig *ScalingConfig
	DeletionProtection        *bool
}

const managedEgress = "AWS_MANAGED"

func orZero[T any](p *T) T {
	if p == nil {
		var zero T
		return zero
	}
	return *p
}

func (s *Switch) on() bool { return s != nil && orZero(s.Enabled) }

// refuseUnbuilt names the first option that asks for something which Slipway does not do.
func (o Options) refuseUnbuilt() error {
	vpc, network, compute := orZero(o.ResourcesVPCConfig), orZero(o.KubernetesNetworkConfig), orZero(o.ComputeConfig)
	switch {
	case vpc.ControlPlaneEgressMode != "" && vpc.ControlPlaneEgressMode != managedEgress:
		return api.NotBuilt("resourcesVpcConfig.controlPlaneEgressMode %s", vpc.ControlPlaneEgressMode)
	case network.IPFamily == "ipv6":
		return api.NotBuilt("IPv6 clusters (kubernetesNetworkConfig.ipFamily)")
	case network.ElasticLoadBalancing.on():
		return api.NotBuilt("EKS Auto Mode (kubernetesNetworkConfig.elasticLoadBalancing)")
	case orZero(compute.Enabled) || len(compute.NodePools) > 0 || compute.NodeRoleARN != "":
		return api.NotBuilt("EKS Auto Mode (computeConfig)")
	case orZero(o.StorageConfig).BlockStorage.on():
		return api.NotBuilt("EKS Auto Mode (storageConfig.blockStorage)")
	}
	return nil
}

// applyStored copies to the cluster those of the given options that are only stored.
func (o Options) applyStored(cl *Cluster) (err error) {
	if o.DeletionProtection != nil {
		cl.DeletionProtection = *o.DeletionProtection
	}
	if support := orZero(o.UpgradePolicy).SupportType; support != "" {
		cl.SupportType = support
	}
	if tier := orZero(o.ControlPlaneScalingConfig).Tier; tier != "" {
		cl.ScalingTier = tier
	}
	if o.ZonalShiftConfig != nil {
		cl.ZonalShift = new(o.ZonalShiftConfig.on())
	}
	remote := orZero(o.RemoteNetworkConfig)
	if remote.RemoteNodeNetworks != nil {
		if cl.RemoteNodeNetworks, err = remoteRanges("remoteNodeNetworks", remote.RemoteNodeNetworks); err != nil {
			return err
		}
	}
	if remote.RemotePodNetworks != nil {
		cl.RemotePodNetworks, err = remoteRanges("remotePodNetworks", remote.RemotePodNetworks)
	}
	return err
}

func remoteRanges(field string, networks []RemoteNetwork) ([]string, error) {
	if len(networks) > 1 {
		return nil, eksapi.InvalidParameter.Errorf("remoteNetworkConfig.%s takes one network, with all of its CIDRs.", field)
	}
	var ranges []string
	for _, network := range networks {
		for _, cidr := range network.CIDRs {
			if _, err := privateRange("remoteNetworkConfig."+field, cidr); err != nil {
				return nil, err
			}
			ranges = append(ranges, cidr)
		}
	}
	return ranges, nil
}

var privateRanges = []netip.Prefix{
	netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("172.16.0.0/12"),
	netip.MustParsePrefix("192.168.0.0/16"), netip.MustParsePrefix("100.64.0.0/10"),
}

func privateRange(field, cidr string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(cidr)
	if err != nil || prefix != prefix.Masked() {
		return prefix, eksapi.InvalidParameter.Errorf("%s %.64q is not a valid CIDR block.", field, cidr)
	}
	if !slices.ContainsFunc(privateRanges, func(p netip.Prefix) bool { return p.Contains(prefix.Addr()) && p.Bits() <= prefix.Bits() }) {
		return prefix, eksapi.InvalidParameter.Errorf("%s %s must lie within one of %s.", field, cidr, privateRanges)
	}
	return prefix, nil
}

// serviceRange checks the range that was asked for, or picks AWS's default for the VPC.
func serviceRange(asked string, vpc netip.Prefix) (netip.Prefix, error) {
	const field = "kubernetesNetworkConfig.serviceIpv4Cidr"
	if asked == "" {
		if vpc.Overlaps(privateRanges[0]) {
			return netip.MustParsePrefix("172.20.0.0/16"), nil
		}
		return netip.MustParsePrefix("10.100.0.0/16"), nil
	}
	prefix, err := privateRange(field, asked)
	switch {
	case err != nil:
		return prefix, err
	case prefix.Bits() < 12 || prefix.Bits() > 24:
		return prefix, eksapi.InvalidParameter.Errorf("%s %s must be between /24 and /12.", field, asked)
	case prefix.Overlaps(vpc):
		return prefix, eksapi.InvalidParameter.Errorf("%s %s overlaps the VPC's CIDR block %s.", field, asked, vpc)
	}
	return prefix, nil
}

// ParseServiceRange reads a service range that CreateCluster could be given.
func ParseServiceRange(text string) (netip.Prefix, error) {
	if text == "" {
		return netip.Prefix{}, errors.New("it is empty")
	}
	return serviceRange(text, netip.Prefix{})
}
