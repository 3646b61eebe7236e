package ec2

import (
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// route leads out of a VPC. The local route has no row.
type route struct {
	RouteTableID string       `db:"route_table_id"`
	Destination  netip.Prefix `db:"destination"`
	GatewayID    string       `db:"gateway_id"` // an internet or NAT gateway, which may have gone
	ID           string       `db:"id"`         // not AWS's; it tells a route from a later one to the same destination
}

var routes = store.NewTable[route]("ec2_routes", "route_table_id", "destination")

type routeInput struct {
	routeTableInput
	DestinationCIDRBlock string `wire:",required"`
}

// locate authorizes the action, and returns the table and a destination that lies outside its VPC.
func (in routeInput) locate(c *api.Call, action string) (table routeTable, destination netip.Prefix, err error) {
	if table, err = in.permitted(c, action); err != nil {
		return table, destination, err
	}
	if destination, err = parseIPv4("destinationCidrBlock", in.DestinationCIDRBlock); err != nil {
		return table, destination, err
	}
	v, err := vpcs.Get(c.Tx, table.VPCID)
	if err == nil && within(destination, v.CIDR) {
		err = invalidValue.Errorf("The destination %s belongs to the local route %s of %s, which cannot be changed.", destination, v.CIDR, table.ID)
	}
	return table, destination, err
}

type putRouteInput struct {
	routeInput
	GatewayID, NATGatewayID string
}

// requested authorizes the action and returns the route that the request describes.
func (in putRouteInput) requested(c *api.Call, action string) (route, error) {
	table, destination, err := in.locate(c, action)
	if err != nil {
		return route{}, err
	}
	switch {
	case (in.GatewayID == "") == (in.NATGatewayID == ""):
		err = invalidCombination.Errorf("The request must contain exactly one of gatewayId and natGatewayId.")
	case in.GatewayID != "":
		err = table.checkGateway(c, in.GatewayID)
	default:
		err = table.checkNAT(c, in.NATGatewayID)
	}
	return route{table.ID, destination, in.GatewayID + in.NATGatewayID, api.RandomHex(idDigits)}, err
}

func (table routeTable) checkNAT(c *api.Call, id string) error {
	g, err := natGateways.lookUp(c, id)
	switch {
	case errors.Is(err, store.ErrNotFound) || err == nil && g.State != natAvailable:
		err = code("InvalidNatGatewayID.NotFound").Errorf("The NAT gateway ID '%.100s' does not exist, or is not available", id)
	case err == nil && g.VPCID != table.VPCID:
		err = invalidValue.Errorf("route table %s and NAT gateway %s belong to different networks", table.ID, g.ID)
	}
	return err
}

func (table routeTable) checkGateway(c *api.Call, id string) error {
	g, err := gateways.lookUp(c, id)
	switch {
	case errors.Is(err, store.ErrNotFound):
		err = code("InvalidGatewayID.NotFound").Errorf("The gateway ID '%.100s' does not exist", id)
	case err == nil && g.VPCID != table.VPCID:
		err = invalidValue.Errorf("route table %s and network gateway %s belong to different networks: attach the gateway to %s first", table.ID, g.ID, table.VPCID)
	}
	return err
}

type createRouteOutput struct{ Return bool }

func createRoute(c *api.Call, in putRouteInput) (out createRouteOutput, err error) {
	r, err := in.requested(c, "CreateRoute")
	if err != nil {
		return out, err
	}
	switch existing, err := routes.Get(c.Tx, r.RouteTableID, r.Destination); {
	case err == nil && existing.GatewayID == r.GatewayID:
		return createRouteOutput{true}, nil
	case err == nil:
		return out, code("RouteAlreadyExists").Errorf("The route identified by %s already exists, and leads to %s.", r.Destination, existing.GatewayID)
	case !errors.Is(err, store.ErrNotFound):
		return out, err
	}
	if err := checkRoom(c.Tx, routeQuota, "RouteLimitExceeded", routes, "route_table_id", r.RouteTableID); err != nil {
		return out, err
	}
	return createRouteOutput{true}, routes.Insert(c.Tx, r)
}

func replaceRoute(c *api.Call, in putRouteInput) (out api.None, err error) {
	r, err := in.requested(c, "ReplaceRoute")
	if err != nil {
		return out, err
	}
	err = c.Tx.ExecOne("UPDATE ec2_routes SET gateway_id = $3 WHERE route_table_id = $1 AND destination = $2", r.RouteTableID, r.Destination, r.GatewayID)
	if errors.Is(err, store.ErrNotFound) {
		return out, invalidValue.Errorf("There is no route defined for '%s' in the route table. Use CreateRoute instead.", r.Destination)
	}
	return out, err
}

func deleteRoute(c *api.Call, in routeInput) (out api.None, err error) {
	table, destination, err := in.locate(c, "DeleteRoute")
	if err != nil {
		return out, err
	}
	err = c.Tx.ExecOne("DELETE FROM ec2_routes WHERE route_table_id = $1 AND destination = $2", table.ID, destination)
	if errors.Is(err, store.ErrNotFound) {
		return out, code("InvalidRoute.NotFound").Errorf("no route with destination-cidr-block %s in route table %s", destination, table.ID)
	}
	return out, err
}

type routeView struct {
	DestinationCIDRBlock, DestinationPrefixListID, GatewayID, NATGatewayID, Origin, State string
	Incarnation                                                                           string `wire:"-"`
}

func routeViews(tx *store.Tx, t routeTable) ([]routeView, error) {
	v, err := vpcs.Get(tx, t.VPCID)
	if err != nil {
		return nil, err
	}
	live, err := store.Values[string](tx, `SELECT id FROM ec2_internet_gateways WHERE vpc_id = $1
		UNION SELECT id FROM ec2_nat_gateways WHERE vpc_id = $1 AND state = $2`, v.ID, natAvailable)
	if err != nil {
		return nil, err
	}
	stored, err := routes.All(tx, "WHERE route_table_id = $1 ORDER BY destination", t.ID)
	if err != nil {
		return nil, err
	}
	views := []routeView{{DestinationCIDRBlock: v.CIDR.String(), GatewayID: "local", Origin: "CreateRouteTable", State: "active"}}
	for _, r := range stored {
		views = append(views, showRoute(r, slices.Contains(live, r.GatewayID)))
	}
	toEndpoints, err := endpointRoutes.All(tx, "WHERE route_table_id = $1", t.ID)
	for _, r := range toEndpoints {
		views = append(views, routeView{DestinationPrefixListID: gatewayPrefixList, GatewayID: r.EndpointID, Origin: "CreateRoute", State: "active"})
	}
	return views, err
}

func showRoute(r route, live bool) routeView {
	v := routeView{DestinationCIDRBlock: r.Destination.String(), GatewayID: r.GatewayID, Origin: "CreateRoute", State: "blackhole", Incarnation: r.ID}
	if strings.HasPrefix(r.GatewayID, natKind.prefix) {
		v.GatewayID, v.NATGatewayID = "", r.GatewayID
	}
	if live {
		v.State = "active"
	}
	return v
}
