package ec2

import (
	"net/netip"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ipam"
	"github.com/slipway-k8s/slipway/internal/store"
)

// hostnameType says that instances are named by their addresses.
const hostnameType = "ip-name"

// Subnet is a range of a VPC's addresses in one zone.
type Subnet struct {
	ID            string       `db:"id"`
	Scope         api.Scope    `db:"scope"`
	VPCID         string       `db:"vpc_id"`
	Zone          string       `db:"zone"`
	ZoneID        string       `db:"zone_id"`
	CIDR          netip.Prefix `db:"cidr"`
	Default       bool         `db:"is_default"`
	MapPublicIP   bool         `db:"map_public_ip"`
	LastAllocated netip.Addr   `db:"last_allocated"` // where the search for free addresses resumes
}

var subnets = newResources[Subnet](subnetKind)

func newSubnet(v VPC, z zone, block netip.Prefix) Subnet {
	return Subnet{ID: subnetKind.newID(), Scope: v.Scope, VPCID: v.ID, Zone: z.ZoneName, ZoneID: z.ZoneID, CIDR: block}
}

// Subnet returns a subnet of any scope, or store.ErrNotFound.
func (*Service) Subnet(tx *store.Tx, id string) (Subnet, error) { return subnets.Get(tx, id) }

// ReadSubnets authorizes the caller for ec2:DescribeSubnets and returns these subnets of its
// scope, in the order given. An unknown id is refused with SubnetNotFound.
func (*Service) ReadSubnets(c *api.Call, ids []string) ([]Subnet, error) {
	return subnets.read(c, "DescribeSubnets", ids)
}

type createSubnetInput struct {
	creation
	VPCID, CIDRBlock                     string `wire:",required"`
	AvailabilityZone, AvailabilityZoneID string
	IPv6Native                           bool
}

type createSubnetOutput struct{ Subnet subnetView }

func createSubnet(c *api.Call, in createSubnetInput) (out createSubnetOutput, err error) {
	tags, err := in.permitCreate(c, "CreateSubnet", subnetKind, vpcKind.target(in.VPCID))
	if err != nil {
		return out, err
	}
	if in.IPv6Native {
		return out, api.NotBuilt("Ipv6Native")
	}
	v, err := vpcs.find(c, in.VPCID)
	if err != nil {
		return out, err
	}
	z, err := chooseZone(c.Scope.Region, in.AvailabilityZone, in.AvailabilityZoneID)
	if err != nil {
		return out, err
	}
	siblings, err := subnets.All(c.Tx, "WHERE vpc_id = $1 ORDER BY id", v.ID)
	if err != nil {
		return out, err
	}
	block, err := subnetBlock(in.CIDRBlock, v, siblings)
	if err != nil {
		return out, err
	}
	if err := subnetQuota.Check(c.Tx, len(siblings)+1, code("SubnetLimitExceeded")); err != nil {
		return out, err
	}
	subnet := newSubnet(v, z, block)
	return createSubnetOutput{showSubnet(subnet, tags, 0)}, addSubnet(c, subnet, tags)
}

// subnetBlock reads a block that must lie in the VPC and beside its other subnets.
func subnetBlock(text string, v VPC, siblings []Subnet) (netip.Prefix, error) {
	outOfRange := code("InvalidSubnet.Range")
	block, err := parseNetwork(text, outOfRange)
	if err != nil {
		return block, err
	}
	if !within(block, v.CIDR) {
		return block, outOfRange.Errorf("The CIDR '%s' is invalid: it is not within %s, the CIDR of %s.", text, v.CIDR, v.ID)
	}
	for _, other := range siblings {
		if block.Overlaps(other.CIDR) {
			return block, code("InvalidSubnet.Conflict").Errorf("The CIDR '%s' conflicts with another subnet: %s has %s.", text, other.ID, other.CIDR)
		}
	}
	return block, nil
}

type subnetInput struct {
	request
	SubnetID string `wire:",required"`
}

// permitted authorizes an action on the subnet, and returns it.
func (in subnetInput) permitted(c *api.Call, action string) (Subnet, error) {
	if err := in.permit(c, action, subnetKind.target(in.SubnetID)); err != nil {
		return Subnet{}, err
	}
	return subnets.find(c, in.SubnetID)
}

func deleteSubnet(c *api.Call, in subnetInput) (out api.None, err error) {
	subnet, err := in.permitted(c, "DeleteSubnet")
	if err != nil {
		return out, err
	}
	users, err := interfacesIn(c.Tx, subnet.ID)
	if err != nil {
		return out, err
	}
	if err := subnetKind.inUse(subnet.ID, mapped(users, Interface.label)); err != nil {
		return out, err
	}
	if err := associations.DeleteAll(c.Tx, "WHERE subnet_id = $1", subnet.ID); err != nil {
		return out, err
	}
	publish(c.Tx, subnet.VPCID)
	return out, subnets.remove(c.Tx, "WHERE id = $1", subnet.ID)
}

type dnsNameOptionsView struct {
	HostnameType                                                  string
	EnableResourceNameDNSARecord, EnableResourceNameDNSAAAARecord bool
}

type subnetView struct {
	SubnetID, SubnetARN, VPCID, OwnerID, State                                       string
	CIDRBlock, AvailabilityZone, AvailabilityZoneID                                  string
	AvailableIPAddressCount                                                          int
	DefaultForAZ, MapPublicIPOnLaunch                                                bool
	AssignIPv6AddressOnCreation, EnableDNS64, IPv6Native, MapCustomerOwnedIPOnLaunch bool
	IPv6CIDRBlockAssociationSet                                                      []struct{} `wire:",always"`
	PrivateDNSNameOptionsOnLaunch                                                    dnsNameOptionsView
	Tags                                                                             []tag
}

func showSubnet(s Subnet, tags tagSet, usedAddresses int) subnetView {
	return subnetView{
		SubnetID: s.ID, SubnetARN: subnetKind.arn(s.Scope, s.ID), VPCID: s.VPCID, OwnerID: s.Scope.Account, State: "available",
		CIDRBlock: s.CIDR.String(), AvailabilityZone: s.Zone, AvailabilityZoneID: s.ZoneID,
		AvailableIPAddressCount: ipam.Capacity(s.CIDR) - usedAddresses,
		DefaultForAZ:            s.Default, MapPublicIPOnLaunch: s.MapPublicIP,
		PrivateDNSNameOptionsOnLaunch: dnsNameOptionsView{HostnameType: hostnameType}, Tags: listOf(tags),
	}
}

func subnetViews(c *api.Call, p part) ([]subnetView, error) {
	all, err := interfaces.All(c.Tx, p.referring("subnet_id", subnetKind), p.args...)
	if err != nil {
		return nil, err
	}
	used := map[string]int{}
	for _, i := range all {
		used[i.SubnetID] += len(i.addresses())
	}
	return viewsIn(c, subnets, p, func(s Subnet, tags tagIndex) subnetView { return showSubnet(s, tags[s.ID], used[s.ID]) })
}

func (v subnetView) key() string { return v.SubnetID }

func (v subnetView) attributes() filter.Attributes {
	return withTags(v.Tags, filter.Attributes{
		"subnet-id": {v.SubnetID}, "subnet-arn": {v.SubnetARN}, "vpc-id": {v.VPCID}, "owner-id": {v.OwnerID}, "state": {v.State},
		"cidr": {v.CIDRBlock}, "cidr-block": {v.CIDRBlock}, "cidrBlock": {v.CIDRBlock},
		"availability-zone": {v.AvailabilityZone}, "availabilityZone": {v.AvailabilityZone},
		"availability-zone-id": {v.AvailabilityZoneID}, "availabilityZoneId": {v.AvailabilityZoneID},
		"default-for-az": boolText(v.DefaultForAZ), "defaultForAz": boolText(v.DefaultForAZ),
		"available-ip-address-count": intText(v.AvailableIPAddressCount),
		"map-public-ip-on-launch":    boolText(v.MapPublicIPOnLaunch),
		"ipv6-native":                boolText(v.IPv6Native),
	})
}

type describeSubnetsInput struct {
	query
	SubnetIDs []string
}

type describeSubnetsOutput struct {
	Subnets   []subnetView
	NextToken string
}

func describeSubnets(c *api.Call, in describeSubnetsInput) (out describeSubnetsOutput, err error) {
	l := listing[subnetView]{
		action: "DescribeSubnets", ids: in.SubnetIDs, missing: subnetKind.missing,
		loadPart: subnetViews, columns: map[string]string{"subnet-id": "id", "vpc-id": "vpc_id"},
	}
	out.Subnets, out.NextToken, err = l.page(c, in.query)
	return out, err
}
