package ec2

import (
	"cmp"
	"errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// association gives a subnet its route table. The one with no subnet marks a VPC's main table.
type association struct {
	ID           string    `db:"id"`
	Scope        api.Scope `db:"scope"`
	RouteTableID string    `db:"route_table_id"`
	SubnetID     string    `db:"subnet_id"`
}

var (
	associations = newResources[association](associationKind)
	associated   = stateView{"associated"}
)

type associationView struct {
	RouteTableAssociationID, RouteTableID, SubnetID string
	Main                                            bool
	AssociationState                                stateView
}

func showAssociation(a association) associationView {
	return associationView{a.ID, a.RouteTableID, a.SubnetID, a.SubnetID == "", associated}
}

type associateInput struct {
	routeTableInput
	SubnetID string `wire:",required"`
}

type associateOutput struct {
	AssociationID    string
	AssociationState stateView
}

func associateRouteTable(c *api.Call, in associateInput) (out associateOutput, err error) {
	table, err := in.permitted(c, "AssociateRouteTable", subnetKind.target(in.SubnetID))
	if err != nil {
		return out, err
	}
	subnet, err := subnets.find(c, in.SubnetID)
	if err != nil {
		return out, err
	}
	if subnet.VPCID != table.VPCID {
		return out, invalidValue.Errorf("route table %s and subnet %s belong to different networks", table.ID, subnet.ID)
	}
	a, err := associations.One(c.Tx, "WHERE subnet_id = $1", subnet.ID)
	switch {
	case errors.Is(err, store.ErrNotFound):
		a = association{associationKind.newID(), c.Scope, table.ID, subnet.ID}
		err = associations.Insert(c.Tx, a)
	case err == nil && a.RouteTableID != table.ID:
		err = alreadyAssociated.Errorf("the specified association for route table %s conflicts with an existing association: %s uses %s", table.ID, subnet.ID, a.RouteTableID)
	}
	return associateOutput{a.ID, associated}, err
}

// subnetTargets is the subnet that a change of the association touches, if any.
func (a association) subnetTargets() []target {
	return mapped(ifSet(a.SubnetID), func(id string) target { return subnetKind.target(id) })
}

type disassociateInput struct {
	request
	AssociationID string `wire:",required"`
}

func disassociateRouteTable(c *api.Call, in disassociateInput) (out api.None, err error) {
	a, unresolved := associations.find(c, in.AssociationID)
	targets := append(a.subnetTargets(), routeTableKind.target(cmp.Or(a.RouteTableID, "*")))
	if err := cmp.Or(in.permit(c, "DisassociateRouteTable", targets...), unresolved); err != nil {
		return out, err
	}
	if a.SubnetID == "" {
		return out, invalidValue.Errorf("cannot disassociate the main route table association %s", a.ID)
	}
	table, err := routeTables.Get(c.Tx, a.RouteTableID)
	if err != nil {
		return out, err
	}
	publish(c.Tx, table.VPCID)
	return out, associations.Delete(c.Tx, a.ID)
}

type replaceAssociationInput struct {
	routeTableInput
	AssociationID string `wire:",required"`
}

type replaceAssociationOutput struct {
	NewAssociationID string
	AssociationState stateView
}

func replaceRouteTableAssociation(c *api.Call, in replaceAssociationInput) (out replaceAssociationOutput, err error) {
	old, unresolved := associations.find(c, in.AssociationID)
	table, err := in.permitted(c, "ReplaceRouteTableAssociation", old.subnetTargets()...)
	if err := cmp.Or(err, unresolved); err != nil {
		return out, err
	}
	oldTable, err := routeTables.Get(c.Tx, old.RouteTableID)
	if err != nil {
		return out, err
	}
	if oldTable.VPCID != table.VPCID {
		return out, invalidValue.Errorf("route table association %s and route table %s belong to different networks", old.ID, table.ID)
	}
	if err := associations.Delete(c.Tx, old.ID); err != nil {
		return out, err
	}
	a := association{associationKind.newID(), c.Scope, table.ID, old.SubnetID}
	return replaceAssociationOutput{a.ID, associated}, associations.Insert(c.Tx, a)
}
