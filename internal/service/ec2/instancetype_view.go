package ec2

import (
	"cmp"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
)

type instanceTypeView struct {
	InstanceType, Hypervisor                                                      string
	CurrentGeneration, BareMetal, InstanceStorageSupported                        bool
	BurstablePerformanceSupported                                                 bool
	SupportedUsageClasses, SupportedRootDeviceTypes, SupportedVirtualizationTypes []string

	ProcessorInfo struct {
		SupportedArchitectures []string
		Manufacturer           string
	}
	VCPUInfo    struct{ DefaultVCPUs, DefaultCores, DefaultThreadsPerCore int }
	MemoryInfo  struct{ SizeInMiB int }
	NetworkInfo struct {
		MaximumNetworkInterfaces, IPv4AddressesPerInterface int
		MaximumNetworkCards, DefaultNetworkCardIndex        int
		EFASupported                                        bool
		NetworkCards                                        []networkCardView
	}
	// Terraform takes a type that lacks either of these for one that does not exist.
	EBSInfo, PlacementGroupInfo struct{}
}

type networkCardView struct{ NetworkCardIndex, MaximumNetworkInterfaces int }

func (t InstanceType) manufacturer() string {
	switch {
	case t.Arch == arm:
		return "AWS"
	case strings.HasSuffix(t.family(), "a"):
		return "AMD"
	}
	return "Intel"
}

func (t InstanceType) isT2() bool { return strings.HasPrefix(t.Name, "t2.") }

func (t InstanceType) threadsPerCore() int {
	if t.Arch == arm || t.isT2() {
		return 1
	}
	return 2
}

func showInstanceType(t InstanceType) instanceTypeView {
	v := instanceTypeView{
		InstanceType: t.Name, Hypervisor: "nitro", CurrentGeneration: true, BurstablePerformanceSupported: t.Name[0] == 't',
		SupportedUsageClasses: []string{"on-demand", "spot"}, SupportedRootDeviceTypes: []string{"ebs"},
		SupportedVirtualizationTypes: []string{"hvm"},
	}
	if t.isT2() {
		v.Hypervisor = "xen"
	}
	if t.BareMetal() {
		v.BareMetal, v.Hypervisor = true, ""
	}
	v.ProcessorInfo.SupportedArchitectures, v.ProcessorInfo.Manufacturer = []string{t.Arch}, t.manufacturer()
	v.VCPUInfo.DefaultVCPUs, v.VCPUInfo.DefaultCores, v.VCPUInfo.DefaultThreadsPerCore = t.VCPUs, t.VCPUs/t.threadsPerCore(), t.threadsPerCore()
	v.MemoryInfo.SizeInMiB = t.MemoryMiB
	v.NetworkInfo.MaximumNetworkInterfaces, v.NetworkInfo.IPv4AddressesPerInterface = t.Interfaces, t.AddressesPerInterface
	v.NetworkInfo.MaximumNetworkCards, v.NetworkInfo.NetworkCards = 1, []networkCardView{{0, t.Interfaces}}
	return v
}

func (v instanceTypeView) key() string { return v.InstanceType }

func (v instanceTypeView) attributes() filter.Attributes {
	return filter.Attributes{
		"instance-type": {v.InstanceType}, "hypervisor": {v.Hypervisor},
		"current-generation": boolText(v.CurrentGeneration), "bare-metal": boolText(v.BareMetal),
		"burstable-performance-supported":           boolText(v.BurstablePerformanceSupported),
		"instance-storage-supported":                boolText(v.InstanceStorageSupported),
		"supported-usage-class":                     v.SupportedUsageClasses,
		"supported-root-device-type":                v.SupportedRootDeviceTypes,
		"supported-virtualization-type":             v.SupportedVirtualizationTypes,
		"processor-info.supported-architecture":     v.ProcessorInfo.SupportedArchitectures,
		"vcpu-info.default-vcpus":                   intText(v.VCPUInfo.DefaultVCPUs),
		"memory-info.size-in-mib":                   intText(v.MemoryInfo.SizeInMiB),
		"network-info.efa-supported":                boolText(v.NetworkInfo.EFASupported),
		"network-info.maximum-network-interfaces":   intText(v.NetworkInfo.MaximumNetworkInterfaces),
		"network-info.ipv4-addresses-per-interface": intText(v.NetworkInfo.IPv4AddressesPerInterface),
	}
}

func unknownInstanceType(name string) error {
	return code("InvalidInstanceType").Errorf("The instance type '%.100s' does not exist, or Slipway does not offer it. DescribeInstanceTypes lists those that it does.", name)
}

type describeInstanceTypesInput struct {
	query
	InstanceTypes []string
}

type describeInstanceTypesOutput struct {
	InstanceTypes []instanceTypeView
	NextToken     string
}

func describeInstanceTypes(c *api.Call, in describeInstanceTypesInput) (out describeInstanceTypesOutput, err error) {
	out.InstanceTypes, out.NextToken, err = listing[instanceTypeView]{
		action: "DescribeInstanceTypes", ids: in.InstanceTypes, missing: unknownInstanceType, maxPage: 100,
		load: func(*api.Call) ([]instanceTypeView, error) { return mapped(instanceTypes, showInstanceType), nil },
	}.page(c, in.query)
	return out, err
}

type offering struct{ InstanceType, LocationType, Location string }

func (o offering) key() string { return o.InstanceType + " " + o.Location + " " + o.LocationType }

func (o offering) attributes() filter.Attributes {
	return filter.Attributes{"instance-type": {o.InstanceType}, "location": {o.Location}}
}

// offerings has every type in every location.
func offerings(region, locationType string) ([]offering, error) {
	var locations []string
	switch locationType {
	case "region":
		locations = []string{region}
	case "availability-zone":
		locations = mapped(zonesOf(region), func(z zone) string { return z.ZoneName })
	case "availability-zone-id":
		locations = mapped(zonesOf(region), func(z zone) string { return z.ZoneID })
	default:
		return nil, api.NotBuilt("the LocationType %q", locationType)
	}
	var all []offering
	for _, t := range instanceTypes {
		all = append(all, mapped(locations, func(location string) offering { return offering{t.Name, locationType, location} })...)
	}
	return all, nil
}

type describeOfferingsInput struct {
	query
	LocationType string
}

type describeOfferingsOutput struct {
	InstanceTypeOfferings []offering
	NextToken             string
}

func describeInstanceTypeOfferings(c *api.Call, in describeOfferingsInput) (out describeOfferingsOutput, err error) {
	out.InstanceTypeOfferings, out.NextToken, err = listing[offering]{
		action: "DescribeInstanceTypeOfferings",
		load: func(c *api.Call) ([]offering, error) {
			return offerings(c.Scope.Region, cmp.Or(in.LocationType, "region"))
		},
	}.page(c, in.query)
	return out, err
}
