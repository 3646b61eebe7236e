package fargate

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podresource "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/slipway-k8s/slipway/internal/kube/worker"
)

const (
	gib = 1024 // in MiB
	// overheadMiB is what Fargate adds to a pod's memory, for the kubelet, kube-proxy and containerd.
	overheadMiB = 256
)

// sizes lists Fargate's combinations of CPU and memory, by CPU and then by memory.
var sizes = func() []worker.Size {
	all := []worker.Size{{MilliCPU: 250, MemoryMiB: gib / 2}}
	for _, tier := range []struct{ milliCPU, least, most, step int64 }{
		{250, 1, 2, 1}, {500, 1, 4, 1}, {1000, 2, 8, 1}, {2000, 4, 16, 1}, {4000, 8, 30, 1}, {8000, 16, 60, 4}, {16000, 32, 120, 8},
	} {
		for memory := tier.least; memory <= tier.most; memory += tier.step {
			all = append(all, worker.Size{MilliCPU: tier.milliCPU, MemoryMiB: memory * gib})
		}
	}
	return all
}()

// fit returns the smallest of Fargate's sizes that holds a pod, or else the reason why the pod can never run on this host.
func fit(pod *corev1.Pod, host worker.Size) (size worker.Size, refusal string) {
	requests := podresource.PodRequests(pod, podresource.PodResourcesOptions{})
	if reasons := unsupported(pod, requests); len(reasons) > 0 {
		return size, "Pod not supported on Fargate: " + strings.Join(reasons, ", ")
	}
	holds := func(s worker.Size) bool {
		return requests.Cpu().Cmp(*resource.NewMilliQuantity(s.MilliCPU, resource.DecimalSI)) <= 0 &&
			requests.Memory().CmpInt64((s.MemoryMiB-overheadMiB)<<20) <= 0
	}
	asked := fmt.Sprintf("it requests %s of CPU and %s of memory", requests.Cpu(), requests.Memory())
	i := slices.IndexFunc(sizes, holds)
	switch {
	case i < 0:
		return size, fmt.Sprintf("Pod not supported on Fargate: %s, and the largest size is %s", asked, spell(sizes[len(sizes)-1]))
	case !holds(host):
		// Its kubelet would fail it, and its controller would make another, without end.
		return size, fmt.Sprintf("The host is too small for this pod: %s, and the host has %d cores and %d MiB", asked, host.MilliCPU/1000, host.MemoryMiB)
	}
	return sizes[i], ""
}

// spell writes a size as CapacityProvisioned does.
func spell(s worker.Size) string {
	return fmt.Sprintf("%gvCPU %gGB", float64(s.MilliCPU)/1000, float64(s.MemoryMiB)/gib)
}

// unsupported names all that a pod asks for and Fargate does not give.
func unsupported(pod *corev1.Pod, requests corev1.ResourceList) (reasons []string) {
	note := func(applies bool, reason string) {
		if applies && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	note(isDaemon(pod), "DaemonSet not supported")
	note(pod.Spec.HostNetwork, "fields not supported: HostNetwork")
	note(pod.Spec.HostPID, "fields not supported: HostPID")
	note(pod.Spec.HostIPC, "fields not supported: HostIPC")
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if security := c.SecurityContext; security != nil {
			note(security.Privileged != nil && *security.Privileged, "invalid SecurityContext fields: Privileged")
			for _, added := range addedCapabilities(security) {
				note(!worker.IsDefaultCapability(added), "invalid SecurityContext fields: Capabilities added: "+string(added))
			}
		}
		for _, port := range c.Ports {
			note(port.HostPort != 0 || port.HostIP != "", "port contains HostIP or HostPort")
		}
	}
	for _, v := range pod.Spec.Volumes {
		local := v.ConfigMap != nil || v.Secret != nil || v.EmptyDir != nil || v.Projected != nil || v.DownwardAPI != nil
		note(!local, "volumes not supported: "+v.Name+" is of an unsupported volume Type")
	}
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		note(name != corev1.ResourceCPU && name != corev1.ResourceMemory && name != corev1.ResourceEphemeralStorage, "resources not supported: "+string(name))
	}
	return reasons
}

func addedCapabilities(security *corev1.SecurityContext) []corev1.Capability {
	if security.Capabilities == nil {
		return nil
	}
	return security.Capabilities.Add
}

// acceptsZone reports whether a Fargate node in a zone satisfies a pod's node selector and required affinity.
func acceptsZone(pod *corev1.Pod, region, zone string) bool {
	matches, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{
		computeTypeKey: computeType, corev1.LabelOSStable: "linux", corev1.LabelArchStable: runtime.GOARCH,
		"beta.kubernetes.io/os": "linux", "beta.kubernetes.io/arch": runtime.GOARCH,
		corev1.LabelTopologyRegion: region, corev1.LabelFailureDomainBetaRegion: region,
		corev1.LabelTopologyZone: zone, corev1.LabelFailureDomainBetaZone: zone,
	}}})
	return err == nil && matches
}
