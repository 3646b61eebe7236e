package ec2

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// associationOf differs for each address, so that a late call about one cannot remove its successor.
func associationOf(interfaceID string, address netip.Addr) string {
	return derivedID("eipassoc-", interfaceID, address.String())
}

type associateAddressInput struct {
	request
	AllocationID                                     string `wire:",required"`
	InstanceID, NetworkInterfaceID, PrivateIPAddress string
	AllowReassociation                               *bool
}

type associateAddressOutput struct{ AssociationID string }

// destination returns the interface that the request names, by itself or through its instance.
func (in associateAddressInput) destination(c *api.Call) (Interface, error) {
	id := in.NetworkInterfaceID
	if (id == "") == (in.InstanceID == "") {
		return Interface{}, invalidCombination.Errorf("Specify exactly one of instanceId and networkInterfaceId.")
	}
	if id == "" {
		i, err := instances.find(c, in.InstanceID)
		if err != nil {
			return Interface{}, err
		}
		if i.State != Running {
			return Interface{}, code("InvalidInstanceID").Errorf("The %s instance '%s' is not in a valid state for this operation.", i.State, i.ID)
		}
		id = i.InterfaceID
	}
	nic, err := interfaces.find(c, id)
	if err != nil {
		return nic, err
	}
	switch attached, err := gateways.Count(c.Tx, "WHERE vpc_id = $1", nic.VPCID); {
	case err != nil:
		return nic, err
	case nic.InstanceID == "":
		return nic, managedElsewhere(nic)
	case cmp.Or(in.PrivateIPAddress, nic.Address.String()) != nic.Address.String():
		return nic, api.NotBuilt("an Elastic IP on another address than the interface's primary one, %s", nic.Address)
	case attached == 0:
		return nic, code("Gateway.NotAttached").Errorf("Network %s is not attached to any internet gateway", nic.VPCID)
	}
	return nic, nil
}

func managedElsewhere(i Interface) error {
	return code("AuthFailure").Errorf("You do not have permission to access the specified resource: %s belongs to a NAT gateway or another service, "+
		"and keeps its addresses until that is deleted.", i.label())
}

func associateAddress(c *api.Call, in associateAddressInput) (out associateAddressOutput, err error) {
	destination := interfaceKind.target(in.NetworkInterfaceID)
	if in.InstanceID != "" {
		destination = instanceKind.target(in.InstanceID)
	}
	if err := in.permit(c, "AssociateAddress", elasticIPKind.target(in.AllocationID), destination); err != nil {
		return out, err
	}
	e, missing := elasticIPs.find(c, in.AllocationID)
	nic, err := in.destination(c)
	if err := cmp.Or(missing, err); err != nil {
		return out, err
	}
	holder, err := e.holder(c.Tx)
	switch {
	case err != nil, holder.ID == "", holder.ID == nic.ID:
	case in.AllowReassociation != nil && !*in.AllowReassociation:
		err = alreadyAssociated.Errorf("resource %s is already associated with %s", e.ID, holder.label())
	default:
		err = dropElasticIP(c.Tx, holder)
	}
	if err != nil {
		return out, err
	}
	if !nic.Elastic {
		nic.Displaced = nic.PublicAddress.IsValid()
	}
	nic.PublicAddress, nic.Elastic = e.Address, true
	publish(c.Tx, nic.VPCID)
	return associateAddressOutput{associationOf(nic.ID, e.Address)}, interfaces.Update(c.Tx, nic)
}

// dropElasticIP gives an interface that was launched with a public address a new one, as AWS does.
func dropElasticIP(tx *store.Tx, i Interface) (err error) {
	if i.InstanceID == "" {
		return managedElsewhere(i)
	}
	if i.PublicAddress = (netip.Addr{}); i.Displaced {
		if i.PublicAddress, err = newPublicAddress(tx); err != nil {
			return err
		}
	}
	i.Elastic, i.Displaced = false, false
	publish(tx, i.VPCID)
	return interfaces.Update(tx, i)
}

func disassociateAddress(c *api.Call, in disassociateInput) (out api.None, err error) {
	views, err := deepViewsOf(c, elasticIPs, showElasticIP)
	if err != nil {
		return out, err
	}
	v := firstOrZero(slices.DeleteFunc(views, func(v elasticIPView) bool { return v.AssociationID != in.AssociationID }))
	if err := in.permit(c, "DisassociateAddress", elasticIPKind.target(cmp.Or(v.AllocationID, "*"))); err != nil {
		return out, err
	}
	if v.AllocationID == "" {
		return out, associationKind.absent(in.AssociationID)
	}
	holder, err := interfaces.Get(c.Tx, v.NetworkInterfaceID)
	if err != nil {
		return out, err
	}
	return out, dropElasticIP(c.Tx, holder)
}
