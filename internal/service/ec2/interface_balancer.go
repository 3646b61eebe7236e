package ec2

import "github.com/slipway-k8s/slipway/internal/aws/api"

// balancerPrefix starts the description of a load balancer's interface, as on AWS.
const balancerPrefix = "ELB "

// BalancerInterface is a load balancer's node in a subnet.
type BalancerInterface struct {
	SubnetID, Balancer string
	GroupIDs           []string // if empty, a Classic Load Balancer gets the VPC's default group
	Network            bool     // whether it is a Network Load Balancer's
	Public             bool
}

// CreateBalancerInterface takes an address of a subnet. A public one needs its VPC to have an internet gateway.
// After a refusal, the caller must not commit.
func (*Service) CreateBalancerInterface(c *api.Call, b BalancerInterface) (_ Interface, err error) {
	i := Interface{SubnetID: b.SubnetID, Description: balancerPrefix + b.Balancer, GroupIDs: b.GroupIDs}
	if b.Network {
		i.Type = balancerInterface
	}
	if b.Public {
		if i.PublicAddress, err = newPublicAddress(c.Tx); err != nil {
			return Interface{}, err
		}
	}
	if i, err = addInterface(c, i, 0); err != nil || !b.Public {
		return i, err
	}
	attached, err := gateways.Count(c.Tx, "WHERE vpc_id = $1", i.VPCID)
	if err == nil && attached == 0 {
		err = code("Gateway.NotAttached").Errorf("VPC %s has no internet gateway", i.VPCID)
	}
	return i, err
}
