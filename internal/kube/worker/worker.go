// Package worker says what runs on a Kubernetes worker: containerd, the image sync and the kubelet.
package worker

import (
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/worker/cni"
	"github.com/slipway-k8s/slipway/internal/kube/worker/imds"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

// The names of a worker's programs.
const (
	Containerd = "containerd"
	ImageSync  = "sync-images"
	Kubelet    = "kubelet"
	Metadata   = "imds"
)

const (
	slipwayPath = pinned.BinDir + "/slipway"
	// imagesReadyPath is written by the image sync once the node has the loaded images.
	imagesReadyPath = "/run/slipway/images-ready"
)

// Config describes one worker.
type Config struct {
	Kubernetes pinned.Kubernetes
	Cluster    Cluster

	NodeName     string
	ProviderID   string // empty for a worker that is no EC2 instance
	Address      netip.Addr
	PodAddresses []netip.Addr
	Labels       map[string]string
	Taints       []corev1.Taint

	MaxPods int
	Size    Size   // of the instance type
	Host    Size   // what the kubelet will measure
	Tuning  Tuning // the user's

	// Expected are further system images that its first pods will probably want.
	Expected []string
	// RegistryHosts are the server's own addresses, each with its port, under which images are in ECR too.
	RegistryHosts []string

	// Trust is the PEM bundle that each container's AWS SDK is given.
	Trust []byte
	// Instance is nil for a worker that is no EC2 instance, which has no metadata service.
	Instance *imds.Instance

	// Identity is the kubelet's client certificate. Without one, the kubelet
	// asks the cluster for it with a token of the instance's role.
	Identity *Identity
	// ProxyIdentity is kube-proxy's client certificate. A worker that has one needs no
	// DaemonSet: it runs kube-proxy as a program, and brings its own pod network.
	ProxyIdentity *Identity
}

// Cluster is what a worker knows about the cluster that it joins.
type Cluster struct {
	Name    string
	Region  string
	Host    string       // the API server's name
	Members []netip.Addr // where that name leads, unless that can change
	CA      []byte       // PEM
	DNS     netip.Addr
}

// Identity is a certificate and its key, in PEM.
type Identity struct{ Cert, Key []byte }

// Spec returns what the worker's machine runs.
func Spec(c Config) (fleet.Spec, error) {
	kubelet, err := kubeletFiles(c)
	if err != nil {
		return fleet.Spec{}, fmt.Errorf("configuring the kubelet: %w", err)
	}
	network, err := cni.Network{Node: c.Address, Pods: c.PodAddresses}.File()
	if err != nil {
		return fleet.Spec{}, fmt.Errorf("configuring the pod network: %w", err)
	}
	spec := fleet.Spec{
		Hostname:   c.NodeName,
		Components: c.Kubernetes.WorkerComponents(),
		Files:      append(append(containerdFiles(c.pluginDir()), kubelet...), network, hostsFile(c)),
		Programs: []fleet.Program{
			containerdProgram(),
			// The kubelet exits if containerd does not listen yet, and it waits for this program.
			{Name: ImageSync, Args: append([]string{slipwayPath, "internal", "sync-images"}, c.firstImages()...), WaitForPath: containerdSocket},
			kubeletProgram(c),
		},
	}
	spec.Files = append(spec.Files, containerFiles(c)...)
	if c.ProxyIdentity != nil {
		if spec, err = withOwnNetwork(spec, c); err != nil {
			return fleet.Spec{}, err
		}
	}
	return withMetadata(spec, c.Instance)
}

// firstImages are those that EKS's node images come with, and then the expected ones.
func (c Config) firstImages() []string {
	if c.ProxyIdentity != nil {
		return []string{pinned.PauseImage().Reference()}
	}
	return append([]string{pinned.PauseImage().Reference(), pinned.CNIImage().Reference(), c.Kubernetes.KubeProxyImage().Reference()}, c.Expected...)
}

func withMetadata(spec fleet.Spec, instance *imds.Instance) (fleet.Spec, error) {
	if instance == nil {
		return spec, nil
	}
	file, err := instance.File()
	spec.Files = append(spec.Files, file)
	spec.Programs = append(spec.Programs, fleet.Program{Name: Metadata, Args: []string{slipwayPath, "internal", "imds"}, Watches: []string{file.Path}})
	return spec, err
}

// hostsFile is also what pods on the node's network get, so kube-proxy finds the API server by it.
func hostsFile(c Config) fleet.File {
	content := fmt.Appendf(nil, "127.0.0.1\tlocalhost\n%s\t%s\n", c.Address, c.NodeName)
	for _, member := range c.Cluster.Members {
		content = fmt.Appendf(content, "%s\t%s\n", member, c.Cluster.Host)
	}
	return fleet.File{Path: "/etc/hosts", Mode: 0o644, Content: content}
}
