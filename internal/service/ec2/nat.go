package ec2

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
	"github.com/slipway-k8s/slipway/internal/store"
)

// The states of a NAT gateway. One that is not available lingers, and holds nothing.
const (
	natAvailable = "available"
	natFailed    = "failed"
	natDeleted   = "deleted"
)

type natGateway struct {
	ID             string     `db:"id"`
	Scope          api.Scope  `db:"scope"`
	VPCID          string     `db:"vpc_id"`
	SubnetID       string     `db:"subnet_id"`
	State          string     `db:"state"`
	FailureCode    string     `db:"failure_code"`
	FailureMessage string     `db:"failure_message"`
	AllocationID   string     `db:"allocation_id"` // empty for a private gateway
	InterfaceID    string     `db:"interface_id"`
	Address        netip.Addr `db:"address"`
	PublicAddress  netip.Addr `db:"public_address"`
	Created        time.Time  `db:"created"`
	Ended          time.Time  `db:"ended"`
}

var natGateways = newResources[natGateway](natKind)

type createNATInput struct {
	creation
	SubnetID                                                      string `wire:",required"`
	AllocationID, ConnectivityType, AvailabilityMode, ClientToken string
}

type createNATOutput struct {
	NATGateway  natView
	ClientToken string
}

func createNATGateway(c *api.Call, in createNATInput) (out createNATOutput, err error) {
	parents := append(mapped(ifSet(in.AllocationID), func(id string) target { return elasticIPKind.target(id) }), subnetKind.target(in.SubnetID))
	tags, err := in.permitCreate(c, "CreateNatGateway", natKind, parents...)
	if err := cmp.Or(err, in.check()); err != nil {
		return out, err
	}
	token := api.ClientToken{Operation: "CreateNatGateway", Token: in.ClientToken, Arguments: in}
	g, err := natGateways.once(c, token, func(id string) error { return in.add(c, id, tags) })
	return createNATOutput{showNAT(g, tagIndex{g.ID: tags}), in.ClientToken}, err
}

func (in createNATInput) check() error {
	switch connectivity := cmp.Or(in.ConnectivityType, "public"); {
	case cmp.Or(in.AvailabilityMode, "zonal") != "zonal":
		return api.NotBuilt("the AvailabilityMode %q", in.AvailabilityMode)
	case connectivity != "public" && connectivity != "private":
		return invalidValue.Errorf("Value (%s) for parameter connectivityType is invalid. It must be public or private.", connectivity)
	case connectivity == "public" && in.AllocationID == "":
		return missingParameter.Errorf("A public NAT gateway needs the parameter allocationId.")
	case connectivity == "private" && in.AllocationID != "":
		return invalidCombination.Errorf("A private NAT gateway takes no allocationId.")
	}
	return nil
}

func (in createNATInput) add(c *api.Call, id string, tags tagSet) error {
	subnet, err := subnets.find(c, in.SubnetID)
	if err != nil {
		return err
	}
	if err := natGateways.remove(c.Tx, "WHERE scope = $1 AND state <> $2 AND ended <= $3", c.Scope, natAvailable, c.Now.Add(-lingering)); err != nil {
		return err
	}
	inZone, err := interfaces.Count(c.Tx, "WHERE scope = $1 AND zone = $2 AND type = $3", c.Scope, subnet.Zone, natInterface)
	if err := cmp.Or(err, natQuota.Check(c.Tx, inZone+1, code("NatGatewayLimitExceeded"))); err != nil {
		return err
	}
	g := natGateway{ID: id, Scope: c.Scope, VPCID: subnet.VPCID, SubnetID: subnet.ID, State: natAvailable, AllocationID: in.AllocationID, Created: c.Now}
	if err := g.takeElasticIP(c); err != nil {
		return err
	}
	if g.State == natAvailable {
		nic, err := addInterface(c, Interface{SubnetID: subnet.ID, Type: natInterface, Description: "Interface for NAT Gateway " + id, PublicAddress: g.PublicAddress}, 0)
		if err != nil {
			return err
		}
		g.InterfaceID, g.Address = nic.ID, nic.Address
	}
	return natGateways.add(c, id, g, tags)
}

// takeElasticIP fails the gateway rather than the request in the two cases in which AWS does.
func (g *natGateway) takeElasticIP(c *api.Call) error {
	if g.AllocationID == "" {
		return nil
	}
	e, err := elasticIPs.find(c, g.AllocationID)
	if err != nil {
		return err
	}
	holder, err := e.holder(c.Tx)
	if err != nil {
		return err
	}
	attached, err := gateways.Count(c.Tx, "WHERE vpc_id = $1", g.VPCID)
	switch {
	case holder.ID != "":
		g.FailureCode, g.FailureMessage = alreadyAssociated.Name, "Elastic IP address ["+e.ID+"] is already associated"
	case attached == 0:
		g.FailureCode, g.FailureMessage = "Gateway.NotAttached", "Network "+g.VPCID+" has no Internet gateway attached"
	default:
		g.PublicAddress = e.Address
		return err
	}
	g.State, g.Ended = natFailed, c.Now
	return err
}

type deleteNATInput struct {
	request
	NATGatewayID string `wire:",required"`
}

type deleteNATOutput struct{ NATGatewayID string }

func deleteNATGateway(c *api.Call, in deleteNATInput) (out deleteNATOutput, err error) {
	if err := in.permit(c, "DeleteNatGateway", natKind.target(in.NATGatewayID)); err != nil {
		return out, err
	}
	g, err := natGateways.find(c, in.NATGatewayID)
	if err != nil || g.State == natDeleted {
		return deleteNATOutput{g.ID}, err
	}
	if err := removeInterface(c.Tx, g.InterfaceID); err != nil {
		return out, err
	}
	g.State, g.Ended = natDeleted, c.Now
	return deleteNATOutput{g.ID}, natGateways.Update(c.Tx, g)
}

func availableNATs(tx *store.Tx, vpcID string) ([]natGateway, error) {
	return natGateways.All(tx, "WHERE vpc_id = $1 AND state = $2 ORDER BY id", vpcID, natAvailable)
}

type natAddressView struct {
	AllocationID, AssociationID, NetworkInterfaceID, PrivateIP, PublicIP, Status string
	IsPrimary                                                                    bool
}

type natView struct {
	NATGatewayID, VPCID, SubnetID, State, ConnectivityType, AvailabilityMode string
	FailureCode, FailureMessage                                              string
	CreateTime, DeleteTime                                                   time.Time
	NATGatewayAddresses                                                      []natAddressView
	Tags                                                                     []tag `wire:",always"`
}

func showNAT(g natGateway, tags tagIndex) natView {
	address := natAddressView{AllocationID: g.AllocationID, NetworkInterfaceID: g.InterfaceID, IsPrimary: true, Status: "failed"}
	if g.Address.IsValid() {
		address.PrivateIP, address.Status = g.Address.String(), "succeeded"
	}
	if g.PublicAddress.IsValid() {
		address.PublicIP, address.AssociationID = g.PublicAddress.String(), associationOf(g.InterfaceID, g.PublicAddress)
	}
	v := natView{
		NATGatewayID: g.ID, VPCID: g.VPCID, SubnetID: g.SubnetID, State: g.State, ConnectivityType: "public", AvailabilityMode: "zonal",
		FailureCode: g.FailureCode, FailureMessage: g.FailureMessage, CreateTime: g.Created, DeleteTime: g.Ended,
		NATGatewayAddresses: []natAddressView{address}, Tags: listOf(tags[g.ID]),
	}
	if g.AllocationID == "" {
		v.ConnectivityType = "private"
	}
	return v
}

func (v natView) key() string { return v.NATGatewayID }

func (v natView) attributes() filter.Attributes {
	return withTags(v.Tags, filter.Attributes{"nat-gateway-id": {v.NATGatewayID}, "vpc-id": {v.VPCID}, "subnet-id": {v.SubnetID}, "state": {v.State}})
}

func natViews(c *api.Call) ([]natView, error) {
	views, err := viewsOf(c, natGateways, showNAT)
	return slices.DeleteFunc(views, func(v natView) bool { return v.State != natAvailable && c.Now.Sub(v.DeleteTime) >= lingering }), err
}

type describeNATsInput struct {
	request
	Filter        []filter.Filter
	NATGatewayIDs []string
	MaxResults    *int
	NextToken     string
}

type describeNATsOutput struct {
	NATGateways []natView `wire:",always"`
	NextToken   string
}

func describeNATGateways(c *api.Call, in describeNATsInput) (out describeNATsOutput, err error) {
	l := listing[natView]{action: "DescribeNatGateways", ids: in.NATGatewayIDs, missing: natKind.missing, load: natViews}
	out.NATGateways, out.NextToken, err = l.page(c, query{selection{in.request, in.Filter}, in.MaxResults, in.NextToken})
	return out, err
}
