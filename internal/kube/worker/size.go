package worker

import (
	"fmt"
	"os"
	"regexp"
	"strconv"

	"k8s.io/apimachinery/pkg/api/resource"
)

// evictionThreshold is the free memory below which the kubelet evicts, as on EKS.
const evictionThreshold = "100Mi"

// Size is an amount of CPU and memory.
type Size struct {
	MilliCPU  int64
	MemoryMiB int64
}

func (s Size) quantities() map[string]resource.Quantity {
	return map[string]resource.Quantity{
		"cpu":    *resource.NewMilliQuantity(s.MilliCPU, resource.DecimalSI),
		"memory": *resource.NewQuantity(s.MemoryMiB<<20, resource.BinarySI),
	}
}

// reservations returns what EKS sets aside for Kubernetes on an instance of this size, and the part of
// the host that is not the instance's. A kubelet reports the whole host, and pods get what these two leave.
func reservations(instance, host Size, maxPods int) (kube, system Size) {
	own := Size{min(instance.MilliCPU, host.MilliCPU), min(instance.MemoryMiB, host.MemoryMiB)}
	kube = Size{reservedCPU(own.MilliCPU), 255 + 11*int64(maxPods)}
	if own.MemoryMiB < instance.MemoryMiB {
		// A large instance's share could be all that a small host has.
		kube.MemoryMiB = min(kube.MemoryMiB, own.MemoryMiB/4)
	}
	return kube, Size{host.MilliCPU - own.MilliCPU, host.MemoryMiB - own.MemoryMiB}
}

// reservedCPU is 6% of the first core, 1% of the second, 0.5% of the next two and 0.25% of the rest.
func reservedCPU(milli int64) int64 {
	between := func(low, high int64) int64 { return max(min(milli, high)-low, 0) }
	return (600*between(0, 1000) + 100*between(1000, 2000) + 50*between(2000, 4000) + 25*between(4000, milli)) / 10000
}

var (
	processorLine = regexp.MustCompile(`(?m)^cpu\d+ `)
	memoryLine    = regexp.MustCompile(`(?m)^MemTotal:\s*(\d+) kB`)
)

// MeasureHost returns the capacity that a kubelet on this host reports. That is
// every online processor, whatever this process's own affinity and limits are.
func MeasureHost() (Size, error) {
	stat, err := os.ReadFile("/proc/stat")
	if err != nil {
		return Size{}, err
	}
	info, err := os.ReadFile("/proc/meminfo")
	if err != nil {
		return Size{}, err
	}
	processors, memory := len(processorLine.FindAll(stat, -1)), memoryLine.FindSubmatch(info)
	if processors == 0 || memory == nil {
		return Size{}, fmt.Errorf("/proc/stat lists %d processors, and /proc/meminfo has the total %q", processors, memory)
	}
	kib, err := strconv.ParseInt(string(memory[1]), 10, 64)
	return Size{int64(processors) * 1000, kib >> 10}, err
}
