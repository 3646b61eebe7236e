package catalog

import (
	"cmp"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

const routeTableNotFound = "InvalidRouteTableID.NotFound"

type routeTable struct {
	VpcID string `cfn:",required,createOnly"`
	Tags  tagList
}

type routeTableView struct {
	routeTable
	RouteTableID string
	Routes       []struct {
		route
		Incarnation string // empty for the routes that EC2 makes by itself
	}
	Associations []struct {
		routeTableAssociation
		RouteTableAssociationID string
	}
}

func describeRouteTable(r *run, id string) (routeTableView, error) {
	return one[routeTableView](r, "ec2:DescribeRouteTables", in{"RouteTableIds": []string{id}}, "RouteTables")
}

func routeTableType() resource.Definition {
	return resource.Declaration[routeTable]{
		Name: "AWS::EC2::RouteTable", Attributes: []string{"RouteTableId"},
		Missing: []string{routeTableNotFound}, Busy: []string{dependencyViolation},
		Create: func(r *run, p routeTable) (string, error) {
			return getText(r, "ec2:CreateRouteTable", in{"VpcId": p.VpcID, "TagSpecifications": ec2Tags(r, "route-table", p.Tags)}, "RouteTable", "RouteTableId")
		},
		Read: func(r *run, _ routeTable) (resource.Found[routeTable], error) {
			t, err := describeRouteTable(r, r.ID)
			return resource.Found[routeTable]{Properties: t.routeTable, Attributes: resource.Attributes{"RouteTableId": r.ID}}, err
		},
		Update: func(r *run, old, p routeTable) error { return retagEC2(r, r.ID, old.Tags, p.Tags) },
		Delete: deletion[routeTable]("ec2:DeleteRouteTable", "RouteTableId"),
		List:   listing[routeTable]("ec2:DescribeRouteTables", "RouteTables", "RouteTableId"),
	}
}

type route struct {
	RouteTableID, DestinationCidrBlock string `cfn:",required,createOnly"`
	GatewayID, NatGatewayID            string
}

func routeType() resource.Definition {
	return resource.Declaration[route]{
		Name: "AWS::EC2::Route", Attributes: []string{"CidrBlock"}, Missing: []string{routeTableNotFound},
		Create: func(r *run, p route) (string, error) {
			id := join(p.RouteTableID, p.DestinationCidrBlock)
			_, err := findRoute(r, id)
			if err := mustBeNew(err, "The route "+id); err != nil {
				return "", err
			}
			return id, r.Do("ec2:CreateRoute", p)
		},
		Read: func(r *run, _ route) (resource.Found[route], error) { return findRoute(r, r.ID) },
		Update: func(r *run, old, p route) error {
			b := batch{r: r}
			b.when(old != p, "ec2:ReplaceRoute", p)
			return b.err
		},
		Delete: func(r *run, p route) error {
			return r.Do("ec2:DeleteRoute", route{RouteTableID: p.RouteTableID, DestinationCidrBlock: p.DestinationCidrBlock})
		},
		List: func(r *run, parent route) (ids []string, err error) {
			if parent.RouteTableID == "" {
				return nil, resource.InvalidRequest.Errorf("A listing of routes needs a resource model with RouteTableId.")
			}
			t, err := describeRouteTable(r, parent.RouteTableID)
			for _, entry := range t.Routes {
				if entry.Incarnation != "" {
					ids = append(ids, join(t.RouteTableID, entry.DestinationCidrBlock))
				}
			}
			return ids, err
		},
	}
}

func findRoute(r *run, id string) (resource.Found[route], error) {
	tableID, destination := halves(id)
	t, err := describeRouteTable(r, tableID)
	for _, entry := range t.Routes {
		if entry.DestinationCidrBlock == destination && entry.Incarnation != "" {
			entry.RouteTableID = tableID
			return resource.Found[route]{Properties: entry.route, UID: entry.Incarnation, Attributes: resource.Attributes{"CidrBlock": destination}}, nil
		}
	}
	return resource.Found[route]{}, cmp.Or(err, resource.ErrNotFound)
}

type routeTableAssociation struct {
	SubnetID     string `cfn:",required,createOnly"`
	RouteTableID string `cfn:",required"`
}

// moveAssociation swaps one association for another in one step, since a subnet cannot have
// both for as long as an ordinary replacement takes. Cloud Control's identifiers must last.
func moveAssociation(r *run, old, p routeTableAssociation) (err error) {
	if old == p {
		return nil
	}
	if r.StackName == "" {
		return resource.NotUpdatable.Errorf("RouteTableId of an association can be changed only by a stack.")
	}
	r.ID, err = get[string](r, "ec2:ReplaceRouteTableAssociation", in{"AssociationId": r.ID, "RouteTableId": p.RouteTableID}, "NewAssociationId")
	return err
}

func routeTableAssociationType() resource.Definition {
	return resource.Declaration[routeTableAssociation]{
		Name: "AWS::EC2::SubnetRouteTableAssociation", Attributes: []string{"Id"},
		Create: func(r *run, p routeTableAssociation) (string, error) {
			t, err := describeRouteTable(r, p.RouteTableID)
			for _, a := range t.Associations {
				if a.SubnetID == p.SubnetID {
					err = mustBeNew(nil, "The association "+a.RouteTableAssociationID)
				}
			}
			if err != nil {
				return "", err
			}
			return get[string](r, "ec2:AssociateRouteTable", p, "AssociationId")
		},
		Read: func(r *run, _ routeTableAssociation) (found resource.Found[routeTableAssociation], err error) {
			t, err := one[routeTableView](r, "ec2:DescribeRouteTables", ec2Filter("association.route-table-association-id", r.ID), "RouteTables")
			for _, a := range t.Associations {
				if a.RouteTableAssociationID == r.ID {
					found.Properties, found.Attributes = a.routeTableAssociation, resource.Attributes{"Id": r.ID}
					return found, nil
				}
			}
			return found, cmp.Or(err, resource.ErrNotFound)
		},
		Update: moveAssociation,
		Delete: deletion[routeTableAssociation]("ec2:DisassociateRouteTable", "AssociationId"),
		List: func(r *run, _ routeTableAssociation) (ids []string, err error) {
			tables, err := all[routeTableView](r, "ec2:DescribeRouteTables", nil, "RouteTables")
			for _, t := range tables {
				for _, a := range t.Associations {
					if a.SubnetID != "" {
						ids = append(ids, a.RouteTableAssociationID)
					}
				}
			}
			return ids, err
		},
	}
}
