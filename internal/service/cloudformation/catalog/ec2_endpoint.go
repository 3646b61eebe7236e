package catalog

import (
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

type vpcEndpoint struct {
	VpcID, ServiceName                         string `cfn:",required,createOnly"`
	VpcEndpointType                            string `cfn:",createOnly"`
	PrivateDNSEnabled                          *bool
	RouteTableIDs, SubnetIDs, SecurityGroupIDs []string
	Tags                                       tagList `wire:"-"`
}

func vpcEndpointType() resource.Definition {
	return resource.Declaration[vpcEndpoint]{
		Name: "AWS::EC2::VPCEndpoint", Attributes: []string{"Id", "NetworkInterfaceIds"}, Missing: []string{"InvalidVpcEndpointId.NotFound"},
		Create: func(r *run, p vpcEndpoint) (string, error) {
			// EC2 turns private DNS on by default, and CloudFormation does not.
			p.PrivateDNSEnabled = new(or(p.PrivateDNSEnabled, false))
			return getText(r, "ec2:CreateVpcEndpoint", struct {
				vpcEndpoint
				TagSpecifications []tagSpecification
			}{p, ec2Tags(r, "vpc-endpoint", p.Tags)}, "VpcEndpoint", "VpcEndpointId")
		},
		Read: func(r *run, _ vpcEndpoint) (resource.Found[vpcEndpoint], error) {
			type group struct{ GroupID string }
			e, err := one[struct {
				vpcEndpoint
				Groups              []group
				NetworkInterfaceIDs []string
			}](r, "ec2:DescribeVpcEndpoints", in{"VpcEndpointIds": []string{r.ID}}, "VpcEndpoints")
			e.SecurityGroupIDs = mapped(e.Groups, func(g group) string { return g.GroupID })
			return resource.Found[vpcEndpoint]{Properties: e.vpcEndpoint, Attributes: resource.Attributes{"Id": r.ID, "NetworkInterfaceIds": e.NetworkInterfaceIDs}}, err
		},
		Update: func(r *run, old, p vpcEndpoint) error {
			change := in{
				"VpcEndpointId":    r.ID,
				"AddRouteTableIds": without(p.RouteTableIDs, old.RouteTableIDs), "RemoveRouteTableIds": without(old.RouteTableIDs, p.RouteTableIDs),
				"AddSubnetIds": without(p.SubnetIDs, old.SubnetIDs), "RemoveSubnetIds": without(old.SubnetIDs, p.SubnetIDs),
				"AddSecurityGroupIds": without(p.SecurityGroupIDs, old.SecurityGroupIDs), "RemoveSecurityGroupIds": without(old.SecurityGroupIDs, p.SecurityGroupIDs),
				"PrivateDnsEnabled": or(p.PrivateDNSEnabled, false),
			}
			b := batch{r: r, err: retagEC2(r, r.ID, old.Tags, p.Tags)}
			old.Tags = p.Tags
			b.when(!resource.Same(old, p), "ec2:ModifyVpcEndpoint", change)
			return b.err
		},
		Delete: func(r *run, _ vpcEndpoint) error {
			failures, err := get[[]struct{ Error struct{ Message string } }](r, "ec2:DeleteVpcEndpoints", in{"VpcEndpointIds": []string{r.ID}}, "Unsuccessful")
			if len(failures) > 0 {
				return resource.InvalidRequest.Errorf("%s", failures[0].Error.Message)
			}
			return err
		},
		List: listing[vpcEndpoint]("ec2:DescribeVpcEndpoints", "VpcEndpoints", "VpcEndpointId"),
	}
}
