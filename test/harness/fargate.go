package harness

import (
	"context"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/internal/testenv"
)

// CreateFargateProfile makes a profile for some namespaces, and waits until it is ACTIVE. The cluster must be
// in the VPC of ClusterInput, to which it adds the private subnet 10.0.200.0/24 behind a NAT gateway.
func (c *Cluster) CreateFargateProfile(name string, namespaces ...string) {
	c.t.Helper()
	input := &eks.CreateFargateProfileInput{
		ClusterName: &c.Name, FargateProfileName: &name, Subnets: []string{c.subnetBehindNAT("10.0.200.0/24")},
		PodExecutionRoleArn: new(c.Role("test-fargate", TrustPolicy("eks-fargate-pods.amazonaws.com"), "AmazonEKSFargatePodExecutionRolePolicy")),
	}
	for _, namespace := range namespaces {
		input.Selectors = append(input.Selectors, types.FargateProfileSelector{Namespace: &namespace})
	}
	_, err := c.EKS().CreateFargateProfile(context.Background(), input)
	Check(c.t, err)
	Eventually(c.t, "Fargate profile "+name+" to be ACTIVE", func() error {
		out, err := c.EKS().DescribeFargateProfile(context.Background(), &eks.DescribeFargateProfileInput{ClusterName: &c.Name, FargateProfileName: &name})
		Check(c.t, err)
		return Equal(out.FargateProfile.Status, types.FargateProfileStatusActive)
	})
}

func (c *Cluster) subnetBehindNAT(cidr string) string {
	c.t.Helper()
	var made struct {
		Address string `xml:"allocationId"`
		Gateway string `xml:"natGateway>natGatewayId"`
		Table   string `xml:"routeTable>routeTableId"`
		Subnet  string `xml:"subnet>subnetId"`
	}
	network := c.Describe().ResourcesVpcConfig
	c.EC2("AllocateAddress", nil, &made)
	c.EC2("CreateNatGateway", url.Values{"SubnetId": {network.SubnetIds[0]}, "AllocationId": {made.Address}}, &made)
	c.EC2("CreateRouteTable", url.Values{"VpcId": {*network.VpcId}}, &made)
	c.EC2("CreateRoute", url.Values{"RouteTableId": {made.Table}, "DestinationCidrBlock": {"0.0.0.0/0"}, "NatGatewayId": {made.Gateway}}, nil)
	c.EC2("CreateSubnet", url.Values{"VpcId": {*network.VpcId}, "CidrBlock": {cidr}, "AvailabilityZone": {testenv.Region + "a"}}, &made)
	c.EC2("AssociateRouteTable", url.Values{"RouteTableId": {made.Table}, "SubnetId": {made.Subnet}}, nil)
	return made.Subnet
}
