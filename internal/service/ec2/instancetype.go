package ec2

import (
	"cmp"
	"slices"
	"strings"
)

// The architectures, as EC2 spells them.
const (
	x86 = "x86_64"
	arm = "arm64"
)

// InstanceType is the size of an instance, with AWS's figures.
type InstanceType struct {
	Name                              string
	VCPUs, MemoryMiB                  int
	Interfaces, AddressesPerInterface int
	Arch                              string // "x86_64" or "arm64"
}

// LookupInstanceType finds a type, such as "t3.medium", among those that Slipway offers.
func LookupInstanceType(name string) (InstanceType, bool) {
	at := slices.IndexFunc(instanceTypes, func(t InstanceType) bool { return t.Name == name })
	if at < 0 {
		return InstanceType{}, false
	}
	return instanceTypes[at], true
}

// InstanceTypes lists the types that Slipway offers.
func InstanceTypes() []InstanceType { return slices.Clone(instanceTypes) }

// BareMetal reports whether the type is a whole server on AWS.
func (t InstanceType) BareMetal() bool { return strings.HasSuffix(t.Name, ".metal") }

// hostNetworkPods is the pods in AWS's formula that need no address: the CNI's and kube-proxy's.
const hostNetworkPods = 2

// MaxPods is the pod limit of a managed node of this type.
func (t InstanceType) MaxPods() int {
	ceiling := 110
	if t.VCPUs > 30 {
		ceiling = 250
	}
	return min(t.Interfaces*(t.AddressesPerInterface-1)+hostNetworkPods, ceiling)
}

// size is one step within a family.
type size struct {
	name                         string
	vcpus, interfaces, addresses int
	memoryMiB                    int // 0 where it follows from the vCPUs
}

var (
	t2Sizes = []size{
		{"nano", 1, 2, 2, 512}, {"micro", 1, 2, 2, 1024}, {"small", 1, 3, 4, 2048}, {"medium", 2, 3, 6, 4096},
		{"large", 2, 3, 12, 8192}, {"xlarge", 4, 3, 15, 16384}, {"2xlarge", 8, 3, 15, 32768},
	}
	t3Sizes = []size{
		{"nano", 2, 2, 2, 512}, {"micro", 2, 2, 2, 1024}, {"medium", 2, 3, 6, 4096},
		{"large", 2, 3, 12, 8192}, {"xlarge", 4, 4, 15, 16384}, {"2xlarge", 8, 4, 15, 32768},
	}
	commonSizes = []size{
		{"large", 2, 3, 10, 0}, {"xlarge", 4, 4, 15, 0}, {"2xlarge", 8, 4, 15, 0}, {"4xlarge", 16, 8, 30, 0}, {"12xlarge", 48, 8, 30, 0},
	}
	medium = size{"medium", 1, 2, 4, 0}
	x8     = size{"8xlarge", 32, 8, 30, 0}
	x16    = size{"16xlarge", 64, 15, 50, 0}
	x24    = size{"24xlarge", 96, 15, 50, 0}

	instanceTypes = slices.Concat(
		families("t2", x86, t2Sizes),
		families("t3", x86, t3Sizes, size{"small", 2, 3, 4, 2048}),
		families("t3a", x86, t3Sizes, size{"small", 2, 2, 4, 2048}),
		families("t4g", arm, t3Sizes, size{"small", 2, 3, 4, 2048}),
		families("c5", x86, commonSizes, size{"9xlarge", 36, 8, 30, 0}, size{"18xlarge", 72, 15, 50, 0}, x24),
		families("c5a c6a c6i c7i m5 m5a m5n m6a m6i m7i r5 r5a r6a r6i r7i", x86, commonSizes, x8, x16, x24),
		families("c5 m5 r5", x86, nil, size{"metal", 96, 15, 50, 0}),
		families("m5zn", x86, commonSizes[:3]),
		families("c6g c7g m6g m7g r6g r7g", arm, commonSizes, medium, x8, x16),
	)

	// memoryPerVCPU goes by a family's first letter.
	memoryPerVCPU = map[byte]int{'c': 2048, 'm': 4096, 'r': 8192}
)

func families(names, arch string, sizes []size, more ...size) []InstanceType {
	var types []InstanceType
	for family := range strings.FieldsSeq(names) {
		for _, s := range slices.Concat(sizes, more) {
			memory := cmp.Or(s.memoryMiB, s.vcpus*memoryPerVCPU[family[0]])
			types = append(types, InstanceType{family + "." + s.name, s.vcpus, memory, s.interfaces, s.addresses, arch})
		}
	}
	return types
}
