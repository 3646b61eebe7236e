package node

import (
	"github.com/slipway-k8s/slipway/internal/kube/worker/imds"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
)

// metadataOf is what an instance's metadata service tells.
func metadataOf(i ec2.Instance, t ec2.InstanceType) *imds.Instance {
	options := i.Metadata()
	return &imds.Instance{
		ID: i.ID, Type: i.Type, Architecture: t.Arch, ImageID: i.ImageID, Spot: i.Spot, Launched: i.Launched,
		Account: i.Scope.Account, Region: i.Scope.Region, Zone: i.Zone, Hostname: i.PrivateDNSName, Address: i.Address,
		MAC: ec2.MAC(i.InterfaceID), InterfaceID: i.InterfaceID, SubnetID: i.SubnetID, VPCID: i.VPCID,
		ProfileARN: i.InstanceProfileARN, ProfileID: i.InstanceProfileID, UserData: []byte(i.UserData),
		Disabled: options.HTTPEndpoint == "disabled", TokensOptional: options.HTTPTokens == "optional", HopLimit: options.HTTPPutResponseHopLimit,
	}
}
