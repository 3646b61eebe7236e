package ec2

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"net/netip"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
	"github.com/slipway-k8s/slipway/internal/store"
)

const amazonPool = "amazon"

// elasticIP is associated for as long as an interface has its address as its public one.
type elasticIP struct {
	ID      string     `db:"id"`
	Scope   api.Scope  `db:"scope"`
	Address netip.Addr `db:"address"`
}

var elasticIPs = newResources[elasticIP](elasticIPKind)

// newPublicAddress takes an address from 198.18.0.0/15, which no host on the internet has.
func newPublicAddress(tx *store.Tx) (netip.Addr, error) {
	for range 1000 {
		n := rand.Uint32()
		address := netip.AddrFrom4([4]byte{198, 18 + byte(n>>16&1), byte(n >> 8 & 0xff), 1 + byte(n&0xff)%254})
		_, err := store.Value[string](tx,
			"SELECT id FROM ec2_elastic_ips WHERE address = $1 UNION ALL SELECT id FROM ec2_interfaces WHERE public_address = $1", address)
		if errors.Is(err, store.ErrNotFound) {
			return address, nil
		} else if err != nil {
			return netip.Addr{}, err
		}
	}
	return netip.Addr{}, code("InsufficientAddressCapacity").Errorf("There is no free public address.")
}

// holder returns the interface that the address is associated with, or the zero one.
func (e elasticIP) holder(tx *store.Tx) (Interface, error) {
	all, err := interfaces.All(tx, "WHERE public_address = $1", e.Address)
	return firstOrZero(all), err
}

type allocateInput struct {
	creation
	Domain, NetworkBorderGroup, PublicIPv4Pool string
}

type allocation struct{ AllocationID, PublicIP, Domain, NetworkBorderGroup, PublicIPv4Pool string }

func (e elasticIP) allocation() allocation {
	return allocation{e.ID, e.Address.String(), "vpc", e.Scope.Region, amazonPool}
}

func checkBorderGroup(c *api.Call, group string) error {
	if group != "" && group != c.Scope.Region {
		return invalidValue.Errorf("Value (%.100s) for parameter networkBorderGroup is invalid. The only one here is %s.", group, c.Scope.Region)
	}
	return nil
}

func allocateAddress(c *api.Call, in allocateInput) (out allocation, err error) {
	tags, err := in.permitCreate(c, "AllocateAddress", elasticIPKind)
	if err := cmp.Or(err, checkBorderGroup(c, in.NetworkBorderGroup)); err != nil {
		return out, err
	}
	if cmp.Or(in.PublicIPv4Pool, amazonPool) != amazonPool {
		return out, api.NotBuilt("a PublicIpv4Pool other than %s", amazonPool)
	}
	if err := checkRoom(c.Tx, elasticIPQuota, "AddressLimitExceeded", elasticIPs.Table, "scope", c.Scope); err != nil {
		return out, err
	}
	e := elasticIP{ID: elasticIPKind.newID(), Scope: c.Scope}
	if e.Address, err = newPublicAddress(c.Tx); err != nil {
		return out, err
	}
	return e.allocation(), elasticIPs.add(c, e.ID, e, tags)
}

type releaseInput struct {
	request
	AllocationID       string `wire:",required"`
	NetworkBorderGroup string
}

func releaseAddress(c *api.Call, in releaseInput) (out api.None, err error) {
	if err := cmp.Or(in.permit(c, "ReleaseAddress", elasticIPKind.target(in.AllocationID)), checkBorderGroup(c, in.NetworkBorderGroup)); err != nil {
		return out, err
	}
	e, err := elasticIPs.find(c, in.AllocationID)
	if err != nil {
		return out, err
	}
	holder, err := e.holder(c.Tx)
	if err != nil {
		return out, err
	}
	if holder.ID != "" {
		return out, code("InvalidIPAddress.InUse").Errorf("Address %s is in use by %s.", e.Address, holder.label())
	}
	return out, elasticIPs.remove(c.Tx, "WHERE id = $1", e.ID)
}

type elasticIPView struct {
	allocation
	AssociationID, NetworkInterfaceID, NetworkInterfaceOwnerID, PrivateIPAddress, InstanceID string
	Tags                                                                                     []tag
}

func showElasticIP(c *api.Call, e elasticIP) (elasticIPView, error) {
	v := elasticIPView{allocation: e.allocation()}
	holder, err := e.holder(c.Tx)
	if err != nil {
		return v, err
	}
	if holder.ID != "" {
		v.AssociationID, v.NetworkInterfaceID, v.InstanceID = associationOf(holder.ID, e.Address), holder.ID, holder.InstanceID
		v.NetworkInterfaceOwnerID, v.PrivateIPAddress = e.Scope.Account, holder.Address.String()
	}
	tags, err := tagsOf(c, e.ID)
	v.Tags = listOf(tags)
	return v, err
}

func (v elasticIPView) key() string { return v.AllocationID }

func (v elasticIPView) attributes() filter.Attributes {
	return withTags(v.Tags, filter.Attributes{
		"allocation-id": {v.AllocationID}, "public-ip": {v.PublicIP}, "domain": {v.Domain}, "network-border-group": {v.NetworkBorderGroup},
		"association-id": ifSet(v.AssociationID), "private-ip-address": ifSet(v.PrivateIPAddress), "instance-id": ifSet(v.InstanceID),
		"network-interface-id": ifSet(v.NetworkInterfaceID), "network-interface-owner-id": ifSet(v.NetworkInterfaceOwnerID),
	})
}

func elasticIPListing(action string, ids []string) listing[elasticIPView] {
	return listing[elasticIPView]{
		action: action, ids: ids, missing: elasticIPKind.missing, minPage: 1,
		load: func(c *api.Call) ([]elasticIPView, error) { return deepViewsOf(c, elasticIPs, showElasticIP) },
	}
}

type describeAddressesInput struct {
	selection
	AllocationIDs, PublicIPs []string
}

type describeAddressesOutput struct {
	Addresses []elasticIPView `wire:",always"`
}

func describeAddresses(c *api.Call, in describeAddressesInput) (out describeAddressesOutput, err error) {
	views, err := elasticIPListing("DescribeAddresses", in.AllocationIDs).selected(c, in.selection)
	if err != nil || len(in.PublicIPs) == 0 {
		return describeAddressesOutput{views}, err
	}
	for _, address := range in.PublicIPs {
		i := slices.IndexFunc(views, func(v elasticIPView) bool { return v.PublicIP == address })
		if i < 0 {
			return out, code("InvalidAddress.NotFound").Errorf("Address '%.100s' not found.", address)
		}
		out.Addresses = append(out.Addresses, views[i])
	}
	return out, nil
}

type describeAddressAttributeInput struct {
	request
	AllocationIDs        []string
	Attribute, NextToken string
	MaxResults           *int
}

type describeAddressAttributeOutput struct {
	Addresses []struct{} `wire:",always"`
}

// describeAddressesAttribute lists the addresses that have a reverse DNS name, and none here can be given one.
func describeAddressesAttribute(c *api.Call, in describeAddressAttributeInput) (out describeAddressAttributeOutput, err error) {
	_, _, err = elasticIPListing("DescribeAddressesAttribute", in.AllocationIDs).page(c, query{selection{request: in.request}, in.MaxResults, in.NextToken})
	return out, err
}
