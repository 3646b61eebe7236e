package ec2

import (
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
)

const (
	gatewayEndpoint   = "Gateway"
	interfaceEndpoint = "Interface"

	// gatewayService is the one service with gateway endpoints, whose routes lead to its prefix list.
	gatewayService    = "s3"
	gatewayPrefixList = "pl-63a5400a"
	gatewayPrefix     = "203.0.113.128/25" // a block that is reserved for documentation
)

// endpointServices holds the last part of the names of the services that a VPC endpoint can lead to.
var endpointServices = []string{
	"autoscaling", "cloudformation", "cloudtrail", "ec2", "ecr.api", "ecr.dkr", "eks", "eks-auth", "elasticloadbalancing",
	"events", "iam", "kms", "logs", "monitoring", gatewayService, "secretsmanager", "sns", "sqs", "ssm", "sts",
}

func serviceName(region, service string) string { return "com.amazonaws." + region + "." + service }

func findEndpointService(region, name string) (string, error) {
	service, ok := strings.CutPrefix(name, serviceName(region, ""))
	if !ok || !slices.Contains(endpointServices, service) {
		return "", unknownService(name)
	}
	return service, nil
}

func unknownService(name string) error {
	return code("InvalidServiceName").Errorf("The Vpc Endpoint Service '%.200s' does not exist. DescribeVpcEndpointServices lists those that do.", name)
}

// serviceHost is a service's public name, such as api.ecr.us-east-1.amazonaws.com.
func serviceHost(region, service string) string {
	parts := strings.Split(service, ".")
	slices.Reverse(parts)
	return strings.Join(parts, ".") + "." + region + ".amazonaws.com"
}

type serviceTypeView struct{ ServiceType string }

type serviceView struct {
	ServiceName, ServiceID, ServiceRegion, Owner, PrivateDNSName        string
	ServiceType                                                         []serviceTypeView
	AvailabilityZones, BaseEndpointDNSNames, SupportedIPAddressTypes    []string
	VPCEndpointPolicySupported, AcceptanceRequired, ManagesVPCEndpoints bool
	Tags                                                                []tag `wire:",always"`
}

func serviceViews(c *api.Call) ([]serviceView, error) {
	region := c.Scope.Region
	show := func(service, endpointType string) serviceView {
		return serviceView{
			ServiceName: serviceName(region, service), ServiceID: derivedID("vpce-svc-", region, service, endpointType), ServiceRegion: region,
			Owner: "amazon", ServiceType: []serviceTypeView{{endpointType}}, SupportedIPAddressTypes: []string{"ipv4"},
			AvailabilityZones: mapped(zonesOf(region), zone.key), BaseEndpointDNSNames: []string{serviceHost(region, service)},
		}
	}
	views := []serviceView{show(gatewayService, gatewayEndpoint)}
	for _, service := range endpointServices {
		v := show(service, interfaceEndpoint)
		v.PrivateDNSName = serviceHost(region, service)
		views = append(views, v)
	}
	slices.SortFunc(views, func(a, b serviceView) int { return strings.Compare(a.key(), b.key()) })
	return views, nil
}

func (v serviceView) key() string { return v.ServiceName + " " + v.ServiceID }

func (v serviceView) attributes() filter.Attributes {
	return withTags(v.Tags, filter.Attributes{
		"service-name": {v.ServiceName}, "service-region": {v.ServiceRegion}, "owner": {v.Owner},
		"service-type": {firstOrZero(v.ServiceType).ServiceType}, "supported-ip-address-types": v.SupportedIPAddressTypes,
	})
}

type describeServicesInput struct {
	query
	ServiceNames []string
}

type describeServicesOutput struct {
	ServiceNames   []string      `wire:",always"`
	ServiceDetails []serviceView `wire:",always"`
	NextToken      string
}

func describeVPCEndpointServices(c *api.Call, in describeServicesInput) (out describeServicesOutput, err error) {
	if len(in.ServiceNames) > 0 {
		in.Filters = append(slices.Clip(in.Filters), filter.Filter{Name: "service-name", Values: in.ServiceNames})
	}
	l := listing[serviceView]{action: "DescribeVpcEndpointServices", minPage: 1, load: serviceViews}
	if out.ServiceDetails, out.NextToken, err = l.page(c, in.query); err != nil {
		return out, err
	}
	for _, name := range in.ServiceNames {
		if _, err := findEndpointService(c.Scope.Region, name); err != nil {
			return out, err
		}
	}
	out.ServiceNames = slices.Compact(mapped(out.ServiceDetails, func(v serviceView) string { return v.ServiceName }))
	return out, nil
}

type prefixListView struct {
	PrefixListID, PrefixListName string
	CIDRs                        []string
}

func (v prefixListView) key() string { return v.PrefixListID }

func (v prefixListView) attributes() filter.Attributes {
	return filter.Attributes{"prefix-list-id": {v.PrefixListID}, "prefix-list-name": {v.PrefixListName}}
}

type describePrefixListsInput struct {
	query
	PrefixListIDs []string
}

type describePrefixListsOutput struct {
	PrefixLists []prefixListView `wire:",always"`
	NextToken   string
}

func describePrefixLists(c *api.Call, in describePrefixListsInput) (out describePrefixListsOutput, err error) {
	out.PrefixLists, out.NextToken, err = listing[prefixListView]{
		action: "DescribePrefixLists", ids: in.PrefixListIDs, missing: prefixListKind.missing,
		load: func(c *api.Call) ([]prefixListView, error) {
			return []prefixListView{{gatewayPrefixList, serviceName(c.Scope.Region, gatewayService), []string{gatewayPrefix}}}, nil
		},
	}.page(c, in.query)
	return out, err
}
