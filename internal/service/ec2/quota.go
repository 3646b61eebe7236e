package ec2

import (
	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

var (
	vpcQuota            = adjustable("ec2.vpcs", "VPCs per account and Region", 5)
	subnetQuota         = adjustable("ec2.subnets", "Subnets per VPC", 200)
	groupQuota          = adjustable("ec2.security-groups", "Security groups per account and Region", 2500)
	ruleQuota           = adjustable("ec2.rules", "Inbound or outbound rules per security group and IP version", 60)
	gatewayQuota        = adjustable("ec2.internet-gateways", "Internet gateways per account and Region", 5)
	routeTableQuota     = adjustable("ec2.route-tables", "Route tables per VPC", 200)
	routeQuota          = adjustable("ec2.routes", "Routes per route table", 500)
	aclQuota            = adjustable("ec2.network-acls", "Network ACLs per VPC", 200)
	aclEntryQuota       = adjustable("ec2.network-acl-entries", "Inbound or outbound entries per network ACL and IP version", 20)
	elasticIPQuota      = adjustable("ec2.elastic-ips", "Elastic IP addresses per account and Region", 5)
	natQuota            = adjustable("ec2.nat-gateways", "NAT gateways per Availability Zone", 5)
	endpointQuota       = adjustable("ec2.vpc-endpoints", "VPC endpoints per VPC", 50)
	interfaceQuota      = adjustable("ec2.network-interfaces", "Network interfaces per account and Region", 5000)
	interfaceGroupQuota = adjustable("ec2.interface-security-groups", "Security groups per network interface", 5)
	templateQuota       = api.Quota{Name: "ec2.launch-templates", Description: "Launch templates per account and Region", Default: 5000}
	tagQuota            = api.Quota{Name: "ec2.tags", Description: "Tags per resource", Default: 50}

	quotas = []api.Quota{
		vpcQuota, subnetQuota, groupQuota, ruleQuota, gatewayQuota, routeTableQuota, routeQuota,
		aclQuota, aclEntryQuota, elasticIPQuota, natQuota, endpointQuota,
		interfaceQuota, interfaceGroupQuota, templateQuota, templateVersionQuota, tagQuota, attachmentQuota,
	}
)

func adjustable(name, description string, limit int) api.Quota {
	return api.Quota{Name: name, Description: description, Default: limit, Adjustable: true}
}

// checkRoom refuses one more row among those that have this value in this column.
func checkRoom[T any](tx *store.Tx, quota api.Quota, exceeded string, table *store.Table[T], column string, value any) error {
	return api.CheckRoom(tx, quota, code(exceeded), table, "WHERE "+column+" = $1", value)
}
