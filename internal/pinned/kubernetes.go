package pinned

import (
	"slices"
	"time"
)

// DefaultMinor is the Kubernetes version of a cluster that asks for none.
const DefaultMinor = "1.34"

// Kubernetes is one minor version that Slipway provides, with its dates on Amazon EKS.
type Kubernetes struct {
	Minor           string
	Patch           string // the full version that runs
	Released        time.Time
	StandardSupport time.Time // the last day of each
	ExtendedSupport time.Time
}

// Minors lists the provided versions, newest first.
func Minors() []Kubernetes {
	return []Kubernetes{
		{"1.37", "1.37.3", day(2026, 10, 1), day(2027, 12, 1), day(2028, 12, 1)},
		{"1.36", "1.36.8", day(2026, 6, 2), day(2027, 8, 2), day(2028, 8, 2)},
		{"1.35", "1.35.12", day(2026, 1, 28), day(2027, 3, 27), day(2028, 3, 27)},
		{"1.34", "1.34.3", day(2025, 10, 6), day(2026, 12, 2), day(2027, 12, 2)},
		{"1.33", "1.33.4", day(2025, 5, 29), day(2026, 7, 29), day(2027, 7, 29)},
		{"1.32", "1.32.3", day(2025, 1, 23), day(2026, 3, 23), day(2027, 3, 23)},
	}
}

// Default is the version that DefaultMinor names.
func Default() Kubernetes {
	k, _ := Minor(DefaultMinor)
	return k
}

// UpToDefault lists the default version and the older ones. The newer ones are installed only when
// they are named, since a host that cannot download them builds each for minutes.
func UpToDefault() []Kubernetes {
	return slices.DeleteFunc(Minors(), func(k Kubernetes) bool { return k.Minor > DefaultMinor })
}

// MinorNames lists the provided versions by name, newest first.
func MinorNames() []string {
	var names []string
	for _, k := range Minors() {
		names = append(names, k.Minor)
	}
	return names
}

// Minor looks up a version such as "1.33".
func Minor(minor string) (Kubernetes, bool) {
	for _, k := range Minors() {
		if k.Minor == minor {
			return k, true
		}
	}
	return Kubernetes{}, false
}

// Server is the API server, controller manager and scheduler of this version.
func (k Kubernetes) Server() Component { return Component{KubernetesServer, k.Patch} }

// Node is the kubelet and kube-proxy of this version.
func (k Kubernetes) Node() Component { return Component{KubernetesNode, k.Patch} }

// Client is the kubectl of this version.
func (k Kubernetes) Client() Component { return Component{KubernetesClient, k.Patch} }

// CoreDNS is the release that a new cluster of this version runs.
func (k Kubernetes) CoreDNS() Component {
	if k.Minor <= "1.34" {
		return CoreDNSRelease
	}
	return CoreDNSLatestRelease
}

// MemberComponents is what a control-plane member runs.
func (k Kubernetes) MemberComponents() []Component { return []Component{EtcdRelease, k.Server()} }

// WorkerComponents is what a worker runs outside its pods.
func (k Kubernetes) WorkerComponents() []Component {
	return []Component{ContainerdRelease, RuncRelease, k.Node()}
}

func day(year int, month time.Month, d int) time.Time {
	return time.Date(year, month, d, 0, 0, 0, 0, time.UTC)
}
