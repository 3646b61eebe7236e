package worker

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Tuning is the part of KubeletConfiguration that a user may set: what concerns the worker alone,
// and not the kernel, disk and init system that it shares with the host.
type Tuning struct {
	MaxPods       uint16       `json:"maxPods,omitempty"`
	PodsPerCore   uint16       `json:"podsPerCore,omitempty"`
	PodPidsLimit  int64        `json:"podPidsLimit,omitempty"`
	ClusterDNS    []netip.Addr `json:"clusterDNS,omitempty"`
	ClusterDomain string       `json:"clusterDomain,omitempty"`

	KubeReserved   map[string]resource.Quantity `json:"kubeReserved,omitempty"`
	SystemReserved map[string]resource.Quantity `json:"systemReserved,omitempty"`

	EvictionHard                     map[string]string `json:"evictionHard,omitempty"`
	EvictionSoft                     map[string]string `json:"evictionSoft,omitempty"`
	EvictionSoftGracePeriod          map[string]string `json:"evictionSoftGracePeriod,omitempty"`
	EvictionMaxPodGracePeriod        int32             `json:"evictionMaxPodGracePeriod,omitempty"`
	EvictionPressureTransitionPeriod *metav1.Duration  `json:"evictionPressureTransitionPeriod,omitempty"`

	FeatureGates         map[string]bool `json:"featureGates,omitempty"`
	AllowedUnsafeSysctls []string        `json:"allowedUnsafeSysctls,omitempty"`
	SeccompDefault       *bool           `json:"seccompDefault,omitempty"`
	CPUCFSQuota          *bool           `json:"cpuCFSQuota,omitempty"`
	TLSMinVersion        string          `json:"tlsMinVersion,omitempty"`
	TLSCipherSuites      []string        `json:"tlsCipherSuites,omitempty"`
	ContainerLogMaxSize  string          `json:"containerLogMaxSize,omitempty"`
	ContainerLogMaxFiles *int32          `json:"containerLogMaxFiles,omitempty"`

	// The zero values of these two are a worker's defaults, and not the kubelet's.
	SerializeImagePulls   bool   `json:"serializeImagePulls"`
	RegistryPullQPS       int32  `json:"registryPullQPS"`
	RegistryBurst         int32  `json:"registryBurst,omitempty"`
	MaxParallelImagePulls *int32 `json:"maxParallelImagePulls,omitempty"`
	EventRecordQPS        *int32 `json:"eventRecordQPS,omitempty"`
	EventBurst            int32  `json:"eventBurst,omitempty"`
	KubeAPIQPS            *int32 `json:"kubeAPIQPS,omitempty"`
	KubeAPIBurst          int32  `json:"kubeAPIBurst,omitempty"`

	NodeStatusUpdateFrequency      *metav1.Duration `json:"nodeStatusUpdateFrequency,omitempty"`
	NodeStatusReportFrequency      *metav1.Duration `json:"nodeStatusReportFrequency,omitempty"`
	SyncFrequency                  *metav1.Duration `json:"syncFrequency,omitempty"`
	RuntimeRequestTimeout          *metav1.Duration `json:"runtimeRequestTimeout,omitempty"`
	StreamingConnectionIdleTimeout *metav1.Duration `json:"streamingConnectionIdleTimeout,omitempty"`
}

// Set gives a KubeletConfiguration field a JSON value, which adds to a map and replaces anything else.
// It reports false, and does nothing, if a user may not set that field.
func (t *Tuning) Set(field string, value []byte) (bool, error) {
	for _, f := range reflect.VisibleFields(reflect.TypeFor[Tuning]()) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != field {
			continue
		}
		if err := json.Unmarshal(value, reflect.ValueOf(t).Elem().FieldByIndex(f.Index).Addr().Interface()); err != nil {
			return true, fmt.Errorf("the kubelet's %s cannot be %.100s: %w", field, value, err)
		}
		return true, nil
	}
	return false, nil
}

// DropDiskSignals removes the eviction thresholds that would measure the host's disk, and names them.
func (t *Tuning) DropDiskSignals() (dropped []string) {
	for _, thresholds := range []map[string]string{t.EvictionHard, t.EvictionSoft, t.EvictionSoftGracePeriod} {
		for signal := range thresholds {
			if strings.Contains(signal, "fs.") {
				delete(thresholds, signal)
				dropped = append(dropped, signal)
			}
		}
	}
	slices.Sort(dropped)
	return slices.Compact(dropped)
}

// tuned is the user's tuning over the worker's own.
func (c Config) tuned() Tuning {
	t := c.Tuning
	if t.MaxPods == 0 {
		t.MaxPods = uint16(c.MaxPods)
	}
	if len(t.ClusterDNS) == 0 {
		t.ClusterDNS = []netip.Addr{c.Cluster.DNS}
	}
	if t.ClusterDomain == "" {
		t.ClusterDomain = "cluster.local"
	}
	if t.NodeStatusUpdateFrequency == nil && c.ProviderID != "" {
		// A kubelet mounts an EBS volume only after its next look at its status, by default up to ten seconds later.
		// It still writes only a change. Left unset, the period of the unchanged reports would follow this one.
		t.NodeStatusUpdateFrequency = &metav1.Duration{Duration: time.Second}
		t.NodeStatusReportFrequency = cmp.Or(t.NodeStatusReportFrequency, &metav1.Duration{Duration: 5 * time.Minute})
	}
	t.EvictionHard = map[string]string{"memory.available": evictionThreshold}
	maps.Copy(t.EvictionHard, c.Tuning.EvictionHard)

	kube, restOfHost := reservations(c.Size, c.Host, min(int(t.MaxPods), c.MaxPods))
	t.KubeReserved, t.SystemReserved = kube.quantities(), restOfHost.quantities()
	maps.Copy(t.KubeReserved, c.Tuning.KubeReserved)
	for name, amount := range c.Tuning.SystemReserved {
		total := t.SystemReserved[name]
		total.Add(amount)
		t.SystemReserved[name] = total
	}
	return t
}
