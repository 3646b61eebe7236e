package catalog

import (
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

type internetGateway struct{ Tags tagList }

func internetGatewayType() resource.Definition {
	return resource.Declaration[internetGateway]{
		Name: "AWS::EC2::InternetGateway", Attributes: []string{"InternetGatewayId"},
		Missing: []string{"InvalidInternetGatewayID.NotFound"}, Busy: []string{dependencyViolation},
		Create: func(r *run, p internetGateway) (string, error) {
			return getText(r, "ec2:CreateInternetGateway", in{"TagSpecifications": ec2Tags(r, "internet-gateway", p.Tags)}, "InternetGateway", "InternetGatewayId")
		},
		Read: func(r *run, _ internetGateway) (resource.Found[internetGateway], error) {
			g, err := one[internetGateway](r, "ec2:DescribeInternetGateways", in{"InternetGatewayIds": []string{r.ID}}, "InternetGateways")
			return resource.Found[internetGateway]{Properties: g, Attributes: resource.Attributes{"InternetGatewayId": r.ID}}, err
		},
		Update: func(r *run, old, p internetGateway) error { return retagEC2(r, r.ID, old.Tags, p.Tags) },
		Delete: deletion[internetGateway]("ec2:DeleteInternetGateway", "InternetGatewayId"),
		List:   listing[internetGateway]("ec2:DescribeInternetGateways", "InternetGateways", "InternetGatewayId"),
	}
}

type gatewayAttachment struct {
	VpcID             string `cfn:",required,createOnly"`
	InternetGatewayID string `cfn:",required"`
}

func gatewayAttachmentType() resource.Definition {
	return resource.Declaration[gatewayAttachment]{
		Name: "AWS::EC2::VPCGatewayAttachment", Attributes: []string{"AttachmentType"}, Busy: []string{dependencyViolation},
		Create: func(r *run, p gatewayAttachment) (string, error) {
			return join("IGW", p.VpcID), r.Do("ec2:AttachInternetGateway", p)
		},
		Read: func(r *run, _ gatewayAttachment) (resource.Found[gatewayAttachment], error) {
			_, vpcID := halves(r.ID)
			a, err := one[gatewayAttachment](r, "ec2:DescribeInternetGateways", ec2Filter("attachment.vpc-id", vpcID), "InternetGateways")
			a.VpcID = vpcID
			return resource.Found[gatewayAttachment]{Properties: a, UID: join(a.InternetGatewayID, vpcID), Attributes: resource.Attributes{"AttachmentType": "IGW"}}, err
		},
		Update: func(r *run, old, p gatewayAttachment) error {
			b := batch{r: r}
			b.when(old != p, "ec2:DetachInternetGateway", old)
			b.when(old != p, "ec2:AttachInternetGateway", p)
			return b.err
		},
		Delete: func(r *run, p gatewayAttachment) error { return r.Do("ec2:DetachInternetGateway", p) },
		List: func(r *run, _ gatewayAttachment) (ids []string, err error) {
			gateways, err := all[struct{ Attachments []gatewayAttachment }](r, "ec2:DescribeInternetGateways", nil, "InternetGateways")
			for _, g := range gateways {
				ids = append(ids, mapped(g.Attachments, func(a gatewayAttachment) string { return join("IGW", a.VpcID) })...)
			}
			return ids, err
		},
	}
}

type elasticIP struct {
	Domain, NetworkBorderGroup string `cfn:",createOnly"`
	Tags                       tagList
}

type address struct {
	elasticIP
	PublicIP, AllocationID string
}

func (a address) identifier() string { return join(a.PublicIP, a.AllocationID) }

func elasticIPType() resource.Definition {
	allocation := func(r *run) string {
		_, id := halves(r.ID)
		return id
	}
	return resource.Declaration[elasticIP]{
		Name: "AWS::EC2::EIP", Attributes: []string{"AllocationId", "PublicIp"},
		Missing: []string{"InvalidAllocationID.NotFound"}, Busy: []string{"InvalidIPAddress.InUse"},
		Create: func(r *run, p elasticIP) (string, error) {
			var a address
			err := r.Get("ec2:AllocateAddress", in{"Domain": p.Domain, "NetworkBorderGroup": p.NetworkBorderGroup, "TagSpecifications": ec2Tags(r, "elastic-ip", p.Tags)}, &a)
			return a.identifier(), err
		},
		Read: func(r *run, _ elasticIP) (resource.Found[elasticIP], error) {
			a, err := find(r, "ec2:DescribeAddresses", in{"AllocationIds": []string{allocation(r)}}, "Addresses", func(a address) bool { return a.identifier() == r.ID })
			return resource.Found[elasticIP]{Properties: a.elasticIP, Ref: a.PublicIP, Attributes: resource.Attributes{"AllocationId": a.AllocationID, "PublicIp": a.PublicIP}}, err
		},
		Update: func(r *run, old, p elasticIP) error { return retagEC2(r, allocation(r), old.Tags, p.Tags) },
		Delete: func(r *run, _ elasticIP) error { return r.Do("ec2:ReleaseAddress", in{"AllocationId": allocation(r)}) },
		List: func(r *run, _ elasticIP) ([]string, error) {
			addresses, err := all[address](r, "ec2:DescribeAddresses", nil, "Addresses")
			return mapped(addresses, address.identifier), err
		},
	}
}

type natGateway struct {
	SubnetID                       string `cfn:",required,createOnly"`
	AllocationID, ConnectivityType string `cfn:",createOnly"`
	Tags                           tagList
}

type natView struct {
	natGateway
	NatGatewayID, VpcID, State, FailureCode, FailureMessage string
	NatGatewayAddresses                                     []address
}

// exists is false for a deleted gateway, which EC2 goes on listing for a while.
func (g natView) exists() bool { return g.State != "deleted" }

func describeNAT(r *run) (natView, error) {
	return find(r, "ec2:DescribeNatGateways", in{"NatGatewayIds": []string{r.ID}}, "NatGateways", natView.exists)
}

func natGatewayType() resource.Definition {
	return resource.Declaration[natGateway]{
		Name: "AWS::EC2::NatGateway", Attributes: []string{"NatGatewayId"}, Missing: []string{"NatGatewayNotFound"},
		Create:      createNAT,
		AfterCreate: []resource.Step[natGateway]{awaitNAT},
		Read: func(r *run, _ natGateway) (resource.Found[natGateway], error) {
			g, err := describeNAT(r)
			if len(g.NatGatewayAddresses) > 0 {
				g.AllocationID = g.NatGatewayAddresses[0].AllocationID
			}
			return resource.Found[natGateway]{Properties: g.natGateway, Attributes: resource.Attributes{"NatGatewayId": r.ID}}, err
		},
		Update: func(r *run, old, p natGateway) error { return retagEC2(r, r.ID, old.Tags, p.Tags) },
		Delete: deletion[natGateway]("ec2:DeleteNatGateway", "NatGatewayId"),
		List: func(r *run, _ natGateway) ([]string, error) {
			gateways, err := all[natView](r, "ec2:DescribeNatGateways", nil, "NatGateways")
			return mapped(slices.DeleteFunc(gateways, func(g natView) bool { return !g.exists() }), func(g natView) string { return g.NatGatewayID }), err
		},
	}
}

func createNAT(r *run, p natGateway) (string, error) {
	return getText(r, "ec2:CreateNatGateway", in{
		"SubnetId": p.SubnetID, "AllocationId": p.AllocationID, "ConnectivityType": p.ConnectivityType, "TagSpecifications": ec2Tags(r, "natgateway", p.Tags),
	}, "NatGateway", "NatGatewayId")
}

// awaitNAT makes a gateway again if it failed only because its VPC's internet gateway was still to be attached.
// Templates such as eksctl's do not order the two, since on AWS the attachment always wins the race.
func awaitNAT(r *run, _, p natGateway) (bool, error) {
	const patience = 10 * time.Second
	g, err := describeNAT(r)
	if err != nil || g.State != "failed" {
		return g.State == "available", err
	}
	if g.FailureCode == "Gateway.NotAttached" {
		attached, err := texts(r, "ec2:DescribeInternetGateways", ec2Filter("attachment.vpc-id", g.VpcID), "InternetGateways", "InternetGatewayId")
		if len(attached) > 0 {
			r.ID, err = createNAT(r, p)
		}
		if err != nil || len(attached) > 0 || !overdue(r, patience) {
			return false, err
		}
	}
	return false, resource.NotStabilized.Errorf("The NAT gateway %s failed: %s", r.ID, g.FailureMessage)
}
