package balancing

import (
	"errors"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Serves reports whether the balancer has a node in a zone.
func (b Balancer) Serves(zone string) bool {
	return slices.ContainsFunc(b.Nodes, func(n Node) bool { return n.Zone == zone })
}

// SubnetIDs lists the balancer's subnets in order.
func (b Balancer) SubnetIDs() []string {
	return Set(Each(b.Nodes, func(n Node) string { return n.SubnetID }))
}

// Place gives a new balancer its first subnets, and its account the service-linked role.
// conflict is the API's InvalidConfigurationRequest.
func (f Config) Place(c *api.Call, b *Balancer, subnetIDs []string, conflict api.Code) error {
	if len(subnetIDs) == 0 {
		return api.InvalidParameter.Errorf("At least one subnet must be specified.")
	}
	if _, err := f.IAM.EnsureServiceLinkedRole(c, Principal); err != nil {
		return err
	}
	return f.Attach(c, b, subnetIDs, conflict)
}

// Attach gives a balancer a node in each of the subnets where it has none.
func (f Config) Attach(c *api.Call, b *Balancer, subnetIDs []string, conflict api.Code) error {
	for _, id := range Set(subnetIDs) {
		subnet, err := f.EC2.Subnet(c.Tx, id)
		switch {
		case errors.Is(err, store.ErrNotFound) || err == nil && subnet.Scope != b.Scope:
			return subnetNotFound.Errorf("The subnet ID '%.64s' is not valid.", id)
		case err != nil:
			return err
		case slices.Contains(b.SubnetIDs(), id):
			continue
		case b.VPCID != "" && subnet.VPCID != b.VPCID:
			return conflict.Errorf("The subnet %s is not in %s, as the load balancer's other subnets are.", id, b.VPCID)
		case b.Serves(subnet.Zone):
			return conflict.Errorf("A load balancer cannot be attached to multiple subnets in the same Availability Zone, %s.", subnet.Zone)
		}
		eni, err := f.EC2.CreateBalancerInterface(c, ec2.BalancerInterface{
			SubnetID: id, Balancer: b.Resource(), GroupIDs: b.GroupIDs, Network: b.Network, Public: b.Scheme == InternetFacing,
		})
		if err != nil {
			return restate(err)
		}
		b.VPCID, b.GroupIDs = eni.VPCID, eni.GroupIDs
		b.Nodes = append(b.Nodes, Node{id, eni.Zone, eni.ID, eni.Address})
	}
	return nil
}

// Detach takes a balancer's nodes out of those of the subnets where it has one.
func (f Config) Detach(c *api.Call, b *Balancer, subnetIDs []string) error {
	leaving := func(n Node) bool { return slices.Contains(subnetIDs, n.SubnetID) }
	for _, n := range b.Nodes {
		if leaving(n) {
			if err := f.EC2.DeleteManagedInterface(c, n.InterfaceID); err != nil {
				return err
			}
		}
	}
	b.Nodes = Without(b.Nodes, leaving)
	return nil
}

// SetGroups replaces a balancer's security groups.
func (f Config) SetGroups(c *api.Call, b *Balancer, groupIDs []string) error {
	b.GroupIDs = Set(groupIDs)
	for _, n := range b.Nodes {
		if err := f.EC2.SetManagedInterfaceGroups(c, n.InterfaceID, b.GroupIDs); err != nil {
			return restate(err)
		}
	}
	return nil
}

// Remove ends all that a balancer has outside its own row.
func (f Config) Remove(c *api.Call, b Balancer) error {
	return errors.Join(fleet.RemoveBalancer(c.Tx, b.ID, b.VPCID), f.Detach(c, &b, b.SubnetIDs()))
}

// restate turns EC2's refusal of an interface into one that this service's contract has.
func restate(err error) error {
	refusal, ok := errors.AsType[*api.Error](err)
	switch {
	case !ok:
		return err
	case strings.Contains(refusal.Code.Name, "Group"):
		return invalidGroup.Errorf("One or more security groups are invalid: %s", refusal.Message)
	}
	return invalidSubnet.Errorf("%s", refusal.Message)
}
