package ec2

import (
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/store"
)

// IsPublic reports whether a subnet's route table, its own or else its VPC's main one, has a route to an internet gateway.
func (*Service) IsPublic(tx *store.Tx, subnet Subnet) (bool, error) {
	table, err := store.Value[string](tx, `
		SELECT t.id FROM ec2_route_tables t JOIN ec2_route_table_associations a ON a.route_table_id = t.id
		WHERE t.vpc_id = $1 AND a.subnet_id IN ($2, '') ORDER BY a.subnet_id DESC LIMIT 1`, subnet.VPCID, subnet.ID)
	if err != nil {
		return false, err
	}
	all, err := routes.All(tx, "WHERE route_table_id = $1", table)
	return slices.ContainsFunc(all, func(r route) bool { return strings.HasPrefix(r.GatewayID, "igw-") }), err
}
