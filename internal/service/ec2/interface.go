package ec2

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ipam"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Interface is a network interface. An address of a subnet is in use while an interface has it.
type Interface struct {
	ID            string       `db:"id"`
	Scope         api.Scope    `db:"scope"`
	VPCID         string       `db:"vpc_id"`
	SubnetID      string       `db:"subnet_id"`
	Zone          string       `db:"zone"`
	Description   string       `db:"description"`
	Address       netip.Addr   `db:"address"`
	Secondary     []netip.Addr `db:"secondary_addresses"`
	GroupIDs      []string     `db:"group_ids"`
	InstanceID    string       `db:"instance_id"`    // empty if a service manages it
	Type          string       `db:"type"`           // as the API spells it
	PublicAddress netip.Addr   `db:"public_address"` // if it has one
	Elastic       bool         `db:"elastic"`        // whether AssociateAddress gave it PublicAddress
	Displaced     bool         `db:"displaced"`      // whether that took the place of an automatic address
	NeedsNoRoute  bool         `db:"needs_no_route"`
	Created       time.Time    `db:"created"`
}

// The types of interface.
const (
	plainInterface    = "interface"
	natInterface      = "nat_gateway"
	endpointInterface = "vpc_endpoint"
	balancerInterface = "network_load_balancer"
)

var interfaces = newResources[Interface](interfaceKind)

// ManagedInterface is an interface that a service puts in a customer's subnet.
type ManagedInterface struct {
	SubnetID, Description string
	GroupIDs              []string // the VPC's default group, if empty
	Secondary             int      // how many addresses it has besides its own
	// NeedsNoRoute is for a machine that AWS does not have. It reaches its cluster and the AWS API from any subnet.
	NeedsNoRoute bool
}

// CreateManagedInterface takes addresses of a subnet. A refusal, such as SubnetNotFound,
// GroupNotFound or InsufficientFreeAddresses, writes nothing.
func (*Service) CreateManagedInterface(c *api.Call, m ManagedInterface) (Interface, error) {
	return addInterface(c, Interface{SubnetID: m.SubnetID, Description: m.Description, GroupIDs: m.GroupIDs, NeedsNoRoute: m.NeedsNoRoute}, m.Secondary)
}

// DeleteManagedInterface frees the interface's address. It returns nil if the interface is gone.
func (*Service) DeleteManagedInterface(c *api.Call, id string) error {
	i, err := interfaces.lookUp(c, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && i.InstanceID != "" {
		return nil
	} else if err != nil {
		return err
	}
	return removeInterface(c.Tx, id)
}

// SetManagedInterfaceGroups replaces an interface's security groups.
func (*Service) SetManagedInterfaceGroups(c *api.Call, id string, groupIDs []string) error {
	i, err := interfaces.find(c, id)
	if err != nil {
		return err
	}
	return setInterfaceGroups(c, i, groupIDs)
}

func setInterfaceGroups(c *api.Call, i Interface, groupIDs []string) (err error) {
	if i.GroupIDs, err = interfaceGroups(c, i.VPCID, "subnet "+i.SubnetID, groupIDs); err != nil {
		return err
	}
	publish(c.Tx, i.VPCID)
	return interfaces.Update(c.Tx, i)
}

// removeInterface frees an interface's addresses, if it still exists.
func removeInterface(tx *store.Tx, id string) error {
	found, err := interfaces.All(tx, "WHERE id = $1", id)
	if err != nil || len(found) == 0 {
		return err
	}
	publish(tx, found[0].VPCID)
	return interfaces.remove(tx, "WHERE id = $1", id)
}

// addInterface completes and stores an interface with a primary address and so many more.
func addInterface(c *api.Call, i Interface, secondary int) (Interface, error) {
	subnet, err := subnets.find(c, i.SubnetID)
	if err != nil {
		return Interface{}, err
	}
	if i.Type = cmp.Or(i.Type, plainInterface); i.Type != natInterface && (i.Type != balancerInterface || len(i.GroupIDs) > 0) {
		if i.GroupIDs, err = interfaceGroups(c, subnet.VPCID, "subnet "+subnet.ID, i.GroupIDs); err != nil {
			return Interface{}, err
		}
	}
	if subnet.MapPublicIP && (i.InstanceID != "" || i.NeedsNoRoute) {
		if i.PublicAddress, err = newPublicAddress(c.Tx); err != nil {
			return Interface{}, err
		}
	}
	if err := checkRoom(c.Tx, interfaceQuota, "NetworkInterfaceLimitExceeded", interfaces.Table, "scope", c.Scope); err != nil {
		return Interface{}, err
	}
	addresses, err := allocate(c.Tx, subnet, 1+secondary)
	if err != nil {
		return Interface{}, err
	}
	i.ID, i.Scope, i.Created = interfaceKind.newID(), c.Scope, c.Now
	i.VPCID, i.Zone, i.Address, i.Secondary = subnet.VPCID, subnet.Zone, addresses[0], addresses[1:]
	publish(c.Tx, i.VPCID)
	return i, interfaces.Insert(c.Tx, i)
}

// interfaceGroups checks the groups that a new interface asks for, and returns those that it gets.
func interfaceGroups(c *api.Call, vpcID, place string, ids []string) ([]string, error) {
	if len(ids) == 0 {
		g, err := groupNamed(c, vpcID, defaultGroupName)
		return []string{g.ID}, err
	}
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	for _, id := range ids {
		g, err := groups.find(c, id)
		if err != nil {
			return nil, err
		}
		if g.VPCID != vpcID {
			return nil, GroupNotFound.Errorf("Security group %s and %s belong to different networks.", id, place)
		}
	}
	return ids, interfaceGroupQuota.Check(c.Tx, len(ids), code("SecurityGroupsPerInterfaceLimitExceeded"))
}

func allocate(tx *store.Tx, subnet Subnet, n int) ([]netip.Addr, error) {
	neighbours, err := interfacesIn(tx, subnet.ID)
	if err != nil {
		return nil, err
	}
	used, err := fleet.ReservedAddresses(tx, subnet.VPCID)
	if err != nil {
		return nil, err
	}
	used = slices.DeleteFunc(used, func(a netip.Addr) bool { return !subnet.CIDR.Contains(a) })
	used = append(used, slices.Concat(mapped(neighbours, Interface.addresses)...)...)
	addresses, ok := ipam.Allocate(subnet.CIDR, used, subnet.LastAllocated, n)
	if !ok {
		return nil, InsufficientFreeAddresses.Errorf("There are not enough free addresses in subnet '%s' (%s): %d are needed, and %d are free.",
			subnet.ID, subnet.CIDR, n, ipam.Capacity(subnet.CIDR)-len(used))
	}
	subnet.LastAllocated = addresses[n-1]
	return addresses, subnets.Update(tx, subnet)
}

func interfacesIn(tx *store.Tx, subnetID string) ([]Interface, error) {
	return interfaces.All(tx, "WHERE subnet_id = $1 ORDER BY id", subnetID)
}

func (i Interface) addresses() []netip.Addr { return append([]netip.Addr{i.Address}, i.Secondary...) }

// label names the interface and what it is for.
func (i Interface) label() string { return i.ID + " (" + cmp.Or(i.InstanceID, i.Description) + ")" }

// PrivateDNSName is the name that EC2 gives the interface's address.
func (i Interface) PrivateDNSName() string { return privateDNSName(i.Scope.Region, i.Address) }

func privateDNSName(region string, address netip.Addr) string {
	host := "ip-" + strings.ReplaceAll(address.String(), ".", "-")
	if region == "us-east-1" {
		return host + ".ec2.internal"
	}
	return host + "." + region + ".compute.internal"
}
