package worker

import (
	"encoding/json"
	"fmt"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/worker/cni"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

const (
	proxyConfigPath     = "/etc/kubernetes/kube-proxy/config.yaml"
	proxyKubeconfigPath = "/etc/kubernetes/kube-proxy/kubeconfig"
)

// proxyConfig's zeros keep kube-proxy from changing settings that a node shares with its host.
const proxyConfig = `apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: nftables
clientConnection: {kubeconfig: ` + proxyKubeconfigPath + `}
conntrack: {maxPerCore: 0, tcpCloseWaitTimeout: 0s, tcpEstablishedTimeout: 0s}
oomScoreAdj: 0
`

// pluginDir is where containerd finds the CNI plugins.
func (c Config) pluginDir() string {
	if c.ProxyIdentity != nil {
		return pinned.BinDir
	}
	return cni.PluginDir
}

// withOwnNetwork adds what the aws-node and kube-proxy DaemonSets give to other workers.
func withOwnNetwork(spec fleet.Spec, c Config) (fleet.Spec, error) {
	network, err := cni.Network{Node: c.Address, Pods: c.PodAddresses}.ConfigFile()
	if err != nil {
		return spec, fmt.Errorf("configuring the pod network: %w", err)
	}
	c.Identity = c.ProxyIdentity
	access, err := json.MarshalIndent(kubeconfig(c), "", "  ")
	spec.Components = append(spec.Components, pinned.CNIPluginsRelease)
	spec.Files = append(spec.Files, network,
		fleet.File{Path: proxyConfigPath, Mode: 0o644, Content: []byte(proxyConfig)},
		fleet.File{Path: proxyKubeconfigPath, Mode: 0o600, Content: access})
	spec.Programs = append(spec.Programs, fleet.Program{
		Name: "kube-proxy", Args: []string{pinned.BinDir + "/kube-proxy", "--config=" + proxyConfigPath, "--hostname-override=" + c.NodeName},
		// It backs off while its Node is missing, so it starts no sooner than the kubelet.
		WaitForPath: imagesReadyPath, Watches: []string{proxyConfigPath, proxyKubeconfigPath},
	})
	return spec, err
}
