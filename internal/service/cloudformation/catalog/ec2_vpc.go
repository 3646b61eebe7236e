package catalog

import (
	"cmp"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

const dependencyViolation = "DependencyViolation"

type tagSpecification struct {
	ResourceType string
	Tags         tagList
}

func ec2Tags(r *run, resourceType string, own tagList) []tagSpecification {
	if tags := allTags(r, own); tags != nil {
		return []tagSpecification{{resourceType, tags}}
	}
	return nil
}

func retagEC2(r *run, id string, old, own tagList) error {
	set, removed := r.TagChanges(old.byKey(), own.byKey())
	b := batch{r: r}
	b.when(removed != nil, "ec2:DeleteTags", in{"Resources": []string{id}, "Tags": mapped(removed, func(key string) in { return in{"Key": key} })})
	b.when(set != nil, "ec2:CreateTags", in{"Resources": []string{id}, "Tags": listTags(set)})
	return b.err
}

func ec2Filter(name, value string) in {
	return in{"Filters": []in{{"Name": name, "Values": []string{value}}}}
}

type vpc struct {
	CidrBlock                            string `cfn:",required,createOnly"`
	InstanceTenancy                      string `cfn:",createOnly"`
	EnableDNSSupport, EnableDNSHostnames *bool
	Tags                                 tagList
}

func vpcType() resource.Definition {
	return resource.Declaration[vpc]{
		Name:       "AWS::EC2::VPC",
		Attributes: []string{"VpcId", "CidrBlock", "CidrBlockAssociations", "DefaultNetworkAcl", "DefaultSecurityGroup", "Ipv6CidrBlocks"},
		Missing:    []string{"InvalidVpcID.NotFound"}, Busy: []string{dependencyViolation},
		Create: func(r *run, p vpc) (string, error) {
			id, err := getText(r, "ec2:CreateVpc",
				in{"CidrBlock": p.CidrBlock, "InstanceTenancy": p.InstanceTenancy, "TagSpecifications": ec2Tags(r, "vpc", p.Tags)}, "Vpc", "VpcId")
			if err != nil {
				return "", err
			}
			return id, setVPCAttributes(r, id, vpc{}, p)
		},
		Read: readVPC,
		Update: func(r *run, old, p vpc) error {
			return cmp.Or(setVPCAttributes(r, r.ID, old, p), retagEC2(r, r.ID, old.Tags, p.Tags))
		},
		Delete: deletion[vpc]("ec2:DeleteVpc", "VpcId"),
		List:   listing[vpc]("ec2:DescribeVpcs", "Vpcs", "VpcId"),
	}
}

func setVPCAttributes(r *run, id string, old, p vpc) error {
	support, hostnames := or(p.EnableDNSSupport, true), or(p.EnableDNSHostnames, false)
	b := batch{r: r}
	b.when(support != or(old.EnableDNSSupport, true), "ec2:ModifyVpcAttribute", in{"VpcId": id, "EnableDnsSupport": in{"Value": support}})
	b.when(hostnames != or(old.EnableDNSHostnames, false), "ec2:ModifyVpcAttribute", in{"VpcId": id, "EnableDnsHostnames": in{"Value": hostnames}})
	return b.err
}

func readVPC(r *run, _ vpc) (found resource.Found[vpc], err error) {
	type association struct{ AssociationID string }
	v, err := one[struct {
		vpc
		CidrBlockAssociationSet []association
	}](r, "ec2:DescribeVpcs", in{"VpcIds": []string{r.ID}}, "Vpcs")
	if err != nil {
		return found, err
	}
	for attribute, into := range map[string]**bool{"enableDnsSupport": &v.EnableDNSSupport, "enableDnsHostnames": &v.EnableDNSHostnames} {
		value, err := get[struct{ Value bool }](r, "ec2:DescribeVpcAttribute", in{"VpcId": r.ID, "Attribute": attribute}, attribute)
		if err != nil {
			return found, err
		}
		*into = &value.Value
	}
	type part struct {
		GroupID, GroupName, NetworkACLID string
		IsDefault                        bool
	}
	group, groupErr := find(r, "ec2:DescribeSecurityGroups", ec2Filter("vpc-id", r.ID), "SecurityGroups", func(g part) bool { return g.GroupName == "default" })
	acl, aclErr := find(r, "ec2:DescribeNetworkAcls", ec2Filter("vpc-id", r.ID), "NetworkAcls", func(a part) bool { return a.IsDefault })
	return resource.Found[vpc]{Properties: v.vpc, Attributes: resource.Attributes{
		"VpcId": r.ID, "CidrBlock": v.CidrBlock, "DefaultNetworkAcl": acl.NetworkACLID, "DefaultSecurityGroup": group.GroupID, "Ipv6CidrBlocks": []string{},
		"CidrBlockAssociations": mapped(v.CidrBlockAssociationSet, func(a association) string { return a.AssociationID }),
	}}, cmp.Or(groupErr, aclErr)
}

type subnet struct {
	VpcID, CidrBlock                     string `cfn:",required,createOnly"`
	AvailabilityZone, AvailabilityZoneID string `cfn:",createOnly"`
	MapPublicIPOnLaunch                  *bool
	Tags                                 tagList
}

func subnetType() resource.Definition {
	setPublic := func(r *run, id string, old, p subnet) error {
		public, b := or(p.MapPublicIPOnLaunch, false), batch{r: r}
		b.when(public != or(old.MapPublicIPOnLaunch, false), "ec2:ModifySubnetAttribute", in{"SubnetId": id, "MapPublicIpOnLaunch": in{"Value": public}})
		return b.err
	}
	return resource.Declaration[subnet]{
		Name:       "AWS::EC2::Subnet",
		Attributes: []string{"SubnetId", "VpcId", "CidrBlock", "AvailabilityZone", "AvailabilityZoneId", "Ipv6CidrBlocks"},
		Missing:    []string{"InvalidSubnetID.NotFound"}, Busy: []string{dependencyViolation},
		Create: func(r *run, p subnet) (string, error) {
			id, err := getText(r, "ec2:CreateSubnet", in{
				"VpcId": p.VpcID, "CidrBlock": p.CidrBlock, "AvailabilityZone": p.AvailabilityZone, "AvailabilityZoneId": p.AvailabilityZoneID,
				"TagSpecifications": ec2Tags(r, "subnet", p.Tags),
			}, "Subnet", "SubnetId")
			if err != nil {
				return "", err
			}
			return id, setPublic(r, id, subnet{}, p)
		},
		Read: func(r *run, _ subnet) (resource.Found[subnet], error) {
			s, err := one[subnet](r, "ec2:DescribeSubnets", in{"SubnetIds": []string{r.ID}}, "Subnets")
			return resource.Found[subnet]{Properties: s, Attributes: resource.Attributes{
				"SubnetId": r.ID, "VpcId": s.VpcID, "CidrBlock": s.CidrBlock, "Ipv6CidrBlocks": []string{},
				"AvailabilityZone": s.AvailabilityZone, "AvailabilityZoneId": s.AvailabilityZoneID,
			}}, err
		},
		Update: func(r *run, old, p subnet) error {
			return cmp.Or(setPublic(r, r.ID, old, p), retagEC2(r, r.ID, old.Tags, p.Tags))
		},
		Delete: deletion[subnet]("ec2:DeleteSubnet", "SubnetId"),
		List:   listing[subnet]("ec2:DescribeSubnets", "Subnets", "SubnetId"),
	}
}
