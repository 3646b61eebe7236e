package ec2

import (
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
)

// endpointZone is the hosted zone that holds endpoints' names.
const endpointZone = "Z7HUB22UULQXV"

type dnsEntryView struct{ DNSName, HostedZoneID string }

type endpointView struct {
	VPCEndpointID, VPCEndpointType, VPCID, ServiceName, ServiceRegion string
	State, OwnerID, PolicyDocument, IPAddressType                     string
	PrivateDNSEnabled, RequesterManaged                               bool
	CreationTimestamp                                                 time.Time
	DNSOptions                                                        struct{ DNSRecordIPType string }

	RouteTableIDs, SubnetIDs, NetworkInterfaceIDs []string          `wire:",always"`
	Groups                                        []groupIdentifier `wire:",always"`
	DNSEntries                                    []dnsEntryView    `wire:",always"`
	Tags                                          []tag             `wire:",always"`
}

func showEndpoint(c *api.Call, e vpcEndpoint) (endpointView, error) {
	v := endpointView{
		VPCEndpointID: e.ID, VPCEndpointType: e.Type, VPCID: e.VPCID, ServiceName: serviceName(e.Scope.Region, e.Service),
		ServiceRegion: e.Scope.Region, State: "available", OwnerID: e.Scope.Account, PolicyDocument: e.Policy, IPAddressType: "ipv4",
		PrivateDNSEnabled: e.PrivateDNS, CreationTimestamp: e.Created, NetworkInterfaceIDs: e.InterfaceIDs,
	}
	v.DNSOptions.DNSRecordIPType = "service-defined"
	if e.Type == interfaceEndpoint {
		host := serviceHost(e.Scope.Region, e.Service)
		v.DNSOptions.DNSRecordIPType, v.DNSEntries = "ipv4", []dnsEntryView{{e.ID + "." + host, endpointZone}}
		if e.PrivateDNS {
			v.DNSEntries = append(v.DNSEntries, dnsEntryView{host, endpointZone})
		}
	}
	links, err := e.links(c.Tx)
	if err != nil {
		return v, err
	}
	names, err := groupNames(c, Interface{GroupIDs: e.GroupIDs})
	if err != nil {
		return v, err
	}
	v.RouteTableIDs, v.SubnetIDs = links.RouteTableIDs, links.SubnetIDs
	v.Groups = mapped(e.GroupIDs, func(id string) groupIdentifier { return groupIdentifier{id, names[id]} })
	tags, err := tagsOf(c, e.ID)
	v.Tags = listOf(tags)
	return v, err
}

func (v endpointView) key() string { return v.VPCEndpointID }

func (v endpointView) attributes() filter.Attributes {
	return withTags(v.Tags, filter.Attributes{
		"vpc-endpoint-id": {v.VPCEndpointID}, "vpc-endpoint-type": {v.VPCEndpointType}, "vpc-endpoint-state": {v.State},
		"vpc-id": {v.VPCID}, "service-name": {v.ServiceName}, "service-region": {v.ServiceRegion}, "ip-address-type": {v.IPAddressType},
	})
}

type describeEndpointsInput struct {
	query
	VPCEndpointIDs []string
}

type describeEndpointsOutput struct {
	VPCEndpoints []endpointView `wire:",always"`
	NextToken    string
}

func describeVPCEndpoints(c *api.Call, in describeEndpointsInput) (out describeEndpointsOutput, err error) {
	out.VPCEndpoints, out.NextToken, err = listing[endpointView]{
		action: "DescribeVpcEndpoints", ids: in.VPCEndpointIDs, missing: endpointKind.missing,
		load: func(c *api.Call) ([]endpointView, error) { return deepViewsOf(c, endpoints, showEndpoint) },
	}.page(c, in.query)
	return out, err
}
