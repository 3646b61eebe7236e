package ec2

import (
	"errors"
	"net/netip"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// provisionDefaultVPC gives a scope its default VPC, once: one that the user deletes stays deleted.
func provisionDefaultVPC(c *api.Call) error {
	err := c.Tx.ExecOne("INSERT INTO ec2_provisioned_scopes (scope) VALUES ($1) ON CONFLICT DO NOTHING", c.Scope)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	v := VPC{
		ID: vpcKind.newID(), Scope: c.Scope, CIDR: netip.MustParsePrefix("172.31.0.0/16"),
		Default: true, DNSSupport: true, DNSHostnames: true,
	}
	tableID, err := addVPC(c, v, nil)
	if err != nil {
		return err
	}
	start := v.CIDR.Addr().As4()
	for _, z := range zonesOf(c.Scope.Region) {
		subnet := newSubnet(v, z, netip.PrefixFrom(netip.AddrFrom4(start), 20))
		subnet.Default, subnet.MapPublicIP = true, true
		if err := addSubnet(c, subnet, nil); err != nil {
			return err
		}
		start[2] += 16
	}
	gateway := internetGateway{gatewayKind.newID(), c.Scope, v.ID}
	if err := gateways.Insert(c.Tx, gateway); err != nil {
		return err
	}
	return routes.Insert(c.Tx, route{tableID, everywhere, gateway.ID, api.RandomHex(idDigits)})
}
