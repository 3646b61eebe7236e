package ec2

import "github.com/slipway-k8s/slipway/internal/aws/api"

type boolAttribute struct {
	Value bool `wire:",required"`
}

// mustSetOne refuses a Modify call that does not change exactly one attribute.
func mustSetOne(isSet ...bool) error {
	n := 0
	for _, set := range isSet {
		if set {
			n++
		}
	}
	if n != 1 {
		return invalidCombination.Errorf("A request modifies exactly one attribute, and this one has %d.", n)
	}
	return nil
}

func (a *boolAttribute) applyTo(field *bool) {
	if a != nil {
		*field = a.Value
	}
}

func (a *boolAttribute) isTrue() bool { return a != nil && a.Value }

type vpcAttributes struct {
	VPCID                                                                  string `wire:",required"`
	EnableDNSSupport, EnableDNSHostnames, EnableNetworkAddressUsageMetrics *boolAttribute
}

type describeVPCAttributeInput struct {
	vpcInput
	Attribute string `wire:",required"`
}

func describeVPCAttribute(c *api.Call, in describeVPCAttributeInput) (out vpcAttributes, err error) {
	v, err := in.permitted(c, "DescribeVpcAttribute")
	if err != nil {
		return out, err
	}
	out.VPCID = v.ID
	switch in.Attribute {
	case "enableDnsSupport":
		out.EnableDNSSupport = &boolAttribute{v.DNSSupport}
	case "enableDnsHostnames":
		out.EnableDNSHostnames = &boolAttribute{v.DNSHostnames}
	case "enableNetworkAddressUsageMetrics":
		out.EnableNetworkAddressUsageMetrics = &boolAttribute{v.UsageMetrics}
	default:
		return out, invalidValue.Errorf("Value (%s) for parameter attribute is invalid. Unknown attribute.", in.Attribute)
	}
	return out, nil
}

func modifyVPCAttribute(c *api.Call, in vpcAttributes) (out api.None, err error) {
	v, err := vpcInput{VPCID: in.VPCID}.permitted(c, "ModifyVpcAttribute")
	if err != nil {
		return out, err
	}
	if err := mustSetOne(in.EnableDNSSupport != nil, in.EnableDNSHostnames != nil, in.EnableNetworkAddressUsageMetrics != nil); err != nil {
		return out, err
	}
	in.EnableDNSSupport.applyTo(&v.DNSSupport)
	in.EnableDNSHostnames.applyTo(&v.DNSHostnames)
	in.EnableNetworkAddressUsageMetrics.applyTo(&v.UsageMetrics)
	return out, vpcs.Update(c.Tx, v)
}

// modifySubnetAttributeInput takes the attributes after the first only at their defaults.
type modifySubnetAttributeInput struct {
	SubnetID            string `wire:",required"`
	MapPublicIPOnLaunch *boolAttribute

	AssignIPv6AddressOnCreation, EnableDNS64                                      *boolAttribute
	EnableResourceNameDNSARecordOnLaunch, EnableResourceNameDNSAAAARecordOnLaunch *boolAttribute
	PrivateDNSHostnameTypeOnLaunch                                                string
}

func modifySubnetAttribute(c *api.Call, in modifySubnetAttributeInput) (out api.None, err error) {
	subnet, err := subnetInput{SubnetID: in.SubnetID}.permitted(c, "ModifySubnetAttribute")
	if err != nil {
		return out, err
	}
	if err := in.check(); err != nil {
		return out, err
	}
	in.MapPublicIPOnLaunch.applyTo(&subnet.MapPublicIP)
	return out, subnets.Update(c.Tx, subnet)
}

func (in modifySubnetAttributeInput) check() error {
	switch {
	case in.AssignIPv6AddressOnCreation.isTrue():
		return api.NotBuilt("AssignIpv6AddressOnCreation")
	case in.EnableDNS64.isTrue():
		return api.NotBuilt("EnableDns64")
	case in.EnableResourceNameDNSARecordOnLaunch.isTrue():
		return api.NotBuilt("EnableResourceNameDnsARecordOnLaunch")
	case in.EnableResourceNameDNSAAAARecordOnLaunch.isTrue():
		return api.NotBuilt("EnableResourceNameDnsAAAARecordOnLaunch")
	case in.PrivateDNSHostnameTypeOnLaunch != "" && in.PrivateDNSHostnameTypeOnLaunch != hostnameType:
		return api.NotBuilt("the PrivateDnsHostnameTypeOnLaunch %q", in.PrivateDNSHostnameTypeOnLaunch)
	}
	return mustSetOne(in.MapPublicIPOnLaunch != nil, in.AssignIPv6AddressOnCreation != nil, in.EnableDNS64 != nil,
		in.EnableResourceNameDNSARecordOnLaunch != nil, in.EnableResourceNameDNSAAAARecordOnLaunch != nil,
		in.PrivateDNSHostnameTypeOnLaunch != "")
}
