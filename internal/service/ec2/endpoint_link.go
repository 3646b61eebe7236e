package ec2

import (
	"cmp"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// endpointRoute is the route that a gateway endpoint has in a table.
type endpointRoute struct {
	RouteTableID string `db:"route_table_id"`
	EndpointID   string `db:"endpoint_id"`
}

var endpointRoutes = store.NewTable[endpointRoute]("ec2_endpoint_routes", "route_table_id")

func (e vpcEndpoint) interfaces(tx *store.Tx) ([]Interface, error) {
	all, err := interfaces.All(tx, "WHERE vpc_id = $1 AND type = $2 ORDER BY subnet_id", e.VPCID, endpointInterface)
	return slices.DeleteFunc(all, func(i Interface) bool { return !slices.Contains(e.InterfaceIDs, i.ID) }), err
}

func (e vpcEndpoint) links(tx *store.Tx) (endpointLinks, error) {
	nics, err := e.interfaces(tx)
	if err != nil {
		return endpointLinks{}, err
	}
	tables, err := store.Values[string](tx, "SELECT route_table_id FROM ec2_endpoint_routes WHERE endpoint_id = $1 ORDER BY 1", e.ID)
	return endpointLinks{mapped(nics, func(i Interface) string { return i.SubnetID }), e.GroupIDs, tables}, err
}

// link stores the endpoint with exactly these links.
func (e vpcEndpoint) link(c *api.Call, l endpointLinks) (err error) {
	invalid := code("InvalidParameter")
	switch {
	case e.Type == gatewayEndpoint && (len(l.SubnetIDs)+len(l.SecurityGroupIDs) > 0 || e.PrivateDNS):
		return invalid.Errorf("A gateway endpoint takes route tables, and no subnets, security groups or private DNS.")
	case e.Type == gatewayEndpoint:
		err = e.linkTables(c, distinct(l.RouteTableIDs))
	case len(l.RouteTableIDs) > 0:
		return invalid.Errorf("An interface endpoint takes subnets, and no route tables.")
	default:
		err = cmp.Or(e.checkPrivateDNS(c.Tx), e.linkSubnets(c, distinct(l.SubnetIDs), l.SecurityGroupIDs))
	}
	if err != nil {
		return err
	}
	publish(c.Tx, e.VPCID)
	return endpoints.Update(c.Tx, e)
}

func distinct(ids []string) []string { return slices.Compact(slices.Sorted(slices.Values(ids))) }

func (e vpcEndpoint) checkPrivateDNS(tx *store.Tx) error {
	if !e.PrivateDNS {
		return nil
	}
	v, err := vpcs.Get(tx, e.VPCID)
	if err != nil {
		return err
	}
	if !v.DNSSupport || !v.DNSHostnames {
		return code("InvalidParameter").Errorf("Enabling private DNS requires both enableDnsSupport and enableDnsHostnames VPC attributes set to true for %s", v.ID)
	}
	rivals, err := endpoints.All(tx, "WHERE vpc_id = $1 AND service = $2 AND private_dns AND id <> $3", v.ID, e.Service, e.ID)
	if len(rivals) > 0 {
		return code("InvalidParameter").Errorf("private-dns-enabled cannot be set because %s already has the DNS domain %s in %s",
			rivals[0].ID, serviceHost(e.Scope.Region, e.Service), v.ID)
	}
	return err
}

func (e vpcEndpoint) linkTables(c *api.Call, ids []string) error {
	if err := endpointRoutes.DeleteAll(c.Tx, "WHERE endpoint_id = $1", e.ID); err != nil {
		return err
	}
	for _, id := range ids {
		table, err := routeTables.find(c, id)
		if err != nil {
			return err
		}
		if table.VPCID != e.VPCID {
			return invalidValue.Errorf("route table %s and the endpoint belong to different networks", id)
		}
		rivals, err := endpointRoutes.All(c.Tx, "WHERE route_table_id = $1", id)
		if len(rivals) > 0 {
			err = code("RouteAlreadyExists").Errorf("route table %s already has a route with destination-prefix-list-id %s, to %s", id, gatewayPrefixList, rivals[0].EndpointID)
		}
		if err != nil {
			return err
		}
		if err := endpointRoutes.Insert(c.Tx, endpointRoute{id, e.ID}); err != nil {
			return err
		}
	}
	return nil
}

// linkSubnets keeps the interfaces, and so the addresses, of the subnets that stay.
func (e *vpcEndpoint) linkSubnets(c *api.Call, subnetIDs, groupIDs []string) (err error) {
	if e.GroupIDs, err = interfaceGroups(c, e.VPCID, "endpoint "+e.ID, groupIDs); err != nil {
		return err
	}
	if err := e.checkSubnets(c, subnetIDs); err != nil {
		return err
	}
	had, err := e.interfaces(c.Tx)
	if err != nil {
		return err
	}
	e.InterfaceIDs = nil
	for _, nic := range had {
		if at := slices.Index(subnetIDs, nic.SubnetID); at >= 0 {
			subnetIDs, e.InterfaceIDs = slices.Delete(subnetIDs, at, at+1), append(e.InterfaceIDs, nic.ID)
			err = setInterfaceGroups(c, nic, e.GroupIDs)
		} else {
			err = removeInterface(c.Tx, nic.ID)
		}
		if err != nil {
			return err
		}
	}
	for _, id := range subnetIDs {
		nic, err := addInterface(c, Interface{SubnetID: id, Type: endpointInterface, Description: "VPC Endpoint Interface " + e.ID, GroupIDs: e.GroupIDs}, 0)
		if err != nil {
			return err
		}
		e.InterfaceIDs = append(e.InterfaceIDs, nic.ID)
	}
	return nil
}

func (e vpcEndpoint) checkSubnets(c *api.Call, ids []string) error {
	zones := map[string]string{}
	for _, id := range ids {
		switch subnet, err := subnets.find(c, id); {
		case err != nil:
			return err
		case subnet.VPCID != e.VPCID:
			return invalidValue.Errorf("subnet %s and the endpoint belong to different networks", id)
		case zones[subnet.Zone] != "":
			return code("DuplicateSubnetsInSameZone").Errorf("Found another VPC endpoint subnet in the availability zone of %s: %s", id, zones[subnet.Zone])
		default:
			zones[subnet.Zone] = id
		}
	}
	return nil
}
