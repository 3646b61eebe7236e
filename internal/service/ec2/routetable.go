package ec2

import (
	"slices"
	"strconv"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
)

type routeTable struct {
	ID    string    `db:"id"`
	Scope api.Scope `db:"scope"`
	VPCID string    `db:"vpc_id"`
}

var routeTables = newResources[routeTable](routeTableKind)

type createRouteTableInput struct {
	creation
	VPCID       string `wire:",required"`
	ClientToken string
}

type createRouteTableOutput struct {
	RouteTable  routeTableView
	ClientToken string
}

func createRouteTable(c *api.Call, in createRouteTableInput) (out createRouteTableOutput, err error) {
	tags, err := in.permitCreate(c, "CreateRouteTable", routeTableKind, vpcKind.target(in.VPCID))
	if err != nil {
		return out, err
	}
	table, err := in.replayOrAdd(c, tags)
	if err != nil {
		return out, err
	}
	out.ClientToken = in.ClientToken
	out.RouteTable, err = showRouteTable(c, table)
	return out, err
}

func (in createRouteTableInput) replayOrAdd(c *api.Call, tags tagSet) (routeTable, error) {
	return routeTables.once(c, api.ClientToken{Operation: "CreateRouteTable", Token: in.ClientToken, Arguments: in}, func(id string) error {
		if err := vpcKind.mustExist(c, in.VPCID); err != nil {
			return err
		}
		if err := checkRoom(c.Tx, routeTableQuota, "RouteTableLimitExceeded", routeTables.Table, "vpc_id", in.VPCID); err != nil {
			return err
		}
		return routeTables.add(c, id, routeTable{id, c.Scope, in.VPCID}, tags)
	})
}

type routeTableInput struct {
	request
	RouteTableID string `wire:",required"`
}

// permitted authorizes a change of the table and of any other targets, and returns the table.
func (in routeTableInput) permitted(c *api.Call, action string, others ...target) (routeTable, error) {
	if err := in.permit(c, action, append(others, routeTableKind.target(in.RouteTableID))...); err != nil {
		return routeTable{}, err
	}
	table, err := routeTables.find(c, in.RouteTableID)
	publish(c.Tx, table.VPCID)
	return table, err
}

const routeTableUsers = `
	SELECT CASE subnet_id WHEN '' THEN 'it is the main route table of its VPC' ELSE subnet_id END
	FROM ec2_route_table_associations WHERE route_table_id = $1 ORDER BY subnet_id`

func deleteRouteTable(c *api.Call, in routeTableInput) (out api.None, err error) {
	table, err := in.permitted(c, "DeleteRouteTable")
	if err != nil {
		return out, err
	}
	if err := routeTableKind.mustBeUnused(c.Tx, table.ID, routeTableUsers); err != nil {
		return out, err
	}
	return out, routeTables.remove(c.Tx, "WHERE id = $1", table.ID)
}

type routeTableView struct {
	RouteTableID, VPCID, OwnerID string
	Routes                       []routeView
	Associations                 []associationView `wire:",always"`
	PropagatingVGWs              []struct{}        `wire:",always"`
	Tags                         []tag             `wire:",always"`
}

func showRouteTable(c *api.Call, t routeTable) (v routeTableView, err error) {
	v = routeTableView{RouteTableID: t.ID, VPCID: t.VPCID, OwnerID: t.Scope.Account}
	if v.Routes, err = routeViews(c.Tx, t); err != nil {
		return v, err
	}
	linked, err := associations.All(c.Tx, "WHERE route_table_id = $1 ORDER BY id", t.ID)
	if err != nil {
		return v, err
	}
	tags, err := tagsOf(c, t.ID)
	v.Associations, v.Tags = mapped(linked, showAssociation), listOf(tags)
	return v, err
}

func (v routeTableView) key() string { return v.RouteTableID }

func (v routeTableView) attributes() filter.Attributes {
	return withTags(v.Tags, filter.Attributes{
		"route-table-id": {v.RouteTableID}, "vpc-id": {v.VPCID}, "owner-id": {v.OwnerID},
		"association.route-table-association-id": mapped(v.Associations, func(a associationView) string { return a.RouteTableAssociationID }),
		"association.route-table-id":             mapped(v.Associations, func(a associationView) string { return a.RouteTableID }),
		"association.main":                       mapped(v.Associations, func(a associationView) string { return strconv.FormatBool(a.Main) }),
		"association.subnet-id":                  slices.Concat(mapped(v.Associations, func(a associationView) []string { return ifSet(a.SubnetID) })...),
		"route.destination-cidr-block":           mapped(v.Routes, func(r routeView) string { return r.DestinationCIDRBlock }),
		"route.gateway-id":                       mapped(v.Routes, func(r routeView) string { return r.GatewayID }),
		"route.nat-gateway-id":                   slices.Concat(mapped(v.Routes, func(r routeView) []string { return ifSet(r.NATGatewayID) })...),
		"route.destination-prefix-list-id":       slices.Concat(mapped(v.Routes, func(r routeView) []string { return ifSet(r.DestinationPrefixListID) })...),
		"route.origin":                           mapped(v.Routes, func(r routeView) string { return r.Origin }),
		"route.state":                            mapped(v.Routes, func(r routeView) string { return r.State }),
	})
}

func routeTableViews(c *api.Call, p part) ([]routeTableView, error) {
	return deepViewsIn(c, routeTables, p, showRouteTable)
}

type describeRouteTablesInput struct {
	query
	RouteTableIDs []string
}

type describeRouteTablesOutput struct {
	RouteTables []routeTableView
	NextToken   string
}

func describeRouteTables(c *api.Call, in describeRouteTablesInput) (out describeRouteTablesOutput, err error) {
	l := listing[routeTableView]{
		action: "DescribeRouteTables", ids: in.RouteTableIDs, missing: routeTableKind.missing, maxPage: 100,
		loadPart: routeTableViews, columns: map[string]string{"vpc-id": "vpc_id"},
	}
	out.RouteTables, out.NextToken, err = l.page(c, in.query)
	return out, err
}
