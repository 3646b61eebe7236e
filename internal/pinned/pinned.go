// Package pinned names the upstream programs that Slipway runs and their versions.
// It is data only: package component knows how to obtain them.
package pinned

import (
	"fmt"
	"strings"
)

// Names of the components. Each installs its programs in BinDir.
const (
	KubernetesServer = "kubernetes-server"  // kube-apiserver, kube-controller-manager, kube-scheduler
	KubernetesNode   = "kubernetes-node"    // kubelet, kube-proxy
	KubernetesClient = "kubernetes-client"  // kubectl
	Etcd             = "etcd"               // etcd, etcdutl
	Containerd       = "containerd"         // containerd, containerd-shim-runc-v2, ctr
	Runc             = "runc"               // runc
	CNIPlugins       = "cni-plugins"        // ptp, host-local, loopback, portmap
	CoreDNS          = "coredns"            // coredns
	MetricsServer    = "metrics-server"     // metrics-server
	CloudProvider    = "cloud-provider-aws" // aws-service-controller
	Karpenter        = "karpenter"          // karpenter
)

// BinDir holds every component's programs, and slipway itself, in machines and system images.
const BinDir = "/usr/local/bin"

// Component is one version of a set of programs that are installed together.
type Component struct {
	Name    string
	Version string // upstream's, without a leading "v"
}

func (c Component) String() string { return c.Name + "@" + c.Version }

// MarshalText writes the form name@version.
func (c Component) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads the form name@version.
func (c *Component) UnmarshalText(text []byte) error {
	name, version, ok := strings.Cut(string(text), "@")
	if !ok {
		return fmt.Errorf("component %q is not of the form name@version", text)
	}
	*c = Component{name, version}
	return nil
}

// The components that do not follow the Kubernetes version.
var (
	EtcdRelease          = Component{Etcd, "3.6.17"}
	ContainerdRelease    = Component{Containerd, "2.3.7"}
	RuncRelease          = Component{Runc, "1.4.1"}
	CNIPluginsRelease    = Component{CNIPlugins, "1.9.0"}
	CoreDNSRelease       = Component{CoreDNS, "1.12.4"}
	CoreDNSLatestRelease = Component{CoreDNS, "1.14.7"}
	CloudProviderRelease = Component{CloudProvider, "1.33.4"}
	KarpenterRelease     = Component{Karpenter, "1.14.1"}
	MetricsServerRelease = Component{MetricsServer, "0.8.1"}
)
