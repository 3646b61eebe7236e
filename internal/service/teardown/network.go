package teardown

import "github.com/slipway-k8s/slipway/internal/aws/local"

// removeNetworks deletes the VPCs that hold only subnets and an internet gateway, as `slipway up`
// makes them. EC2 refuses the others, which stay: without machines, a VPC is only rows.
func (r region) removeNetworks() error {
	var out struct {
		Vpcs             []struct{ VpcID string }
		Subnets          []struct{ SubnetID string }
		InternetGateways []struct {
			InternetGatewayID string
			Attachments       []struct{ VpcID string }
		}
	}
	for _, operation := range []string{"ec2:DescribeVpcs", "ec2:DescribeSubnets", "ec2:DescribeInternetGateways"} {
		if err := r.read(operation, nil, &out); err != nil || len(out.Vpcs) == 0 {
			return err
		}
	}
	var requests []request
	for _, s := range out.Subnets {
		requests = append(requests, r.request("ec2:DeleteSubnet", local.Input{"SubnetId": s.SubnetID}))
	}
	for _, g := range out.InternetGateways {
		for _, a := range g.Attachments {
			requests = append(requests, r.request("ec2:DetachInternetGateway", local.Input{"InternetGatewayId": g.InternetGatewayID, "VpcId": a.VpcID}))
		}
		requests = append(requests, r.request("ec2:DeleteInternetGateway", local.Input{"InternetGatewayId": g.InternetGatewayID}))
	}
	for _, v := range out.Vpcs {
		requests = append(requests, r.request("ec2:DeleteVpc", local.Input{"VpcId": v.VpcID}))
	}
	for _, req := range requests {
		if _, err := r.attempt(req); err != nil {
			return err
		}
	}
	return nil
}
