package worker

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	clientcmd "k8s.io/client-go/tools/clientcmd/api/v1"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

const (
	kubeletConfigPath = "/etc/kubernetes/kubelet/config.json"
	clusterCAPath     = "/etc/kubernetes/pki/ca.crt"
	// givenKubeconfigPath has the credential that the worker starts with.
	givenKubeconfigPath = "/etc/kubernetes/kubelet/kubeconfig"
	// earnedKubeconfigPath is written by the kubelet once the cluster has signed its certificate.
	earnedKubeconfigPath = "/var/lib/kubelet/kubeconfig"
)

// kubeletConfig is the part of KubeletConfiguration that differs from its defaults.
type kubeletConfig struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`

	Authentication struct {
		X509 struct {
			ClientCAFile string `json:"clientCAFile"`
		} `json:"x509"`
	} `json:"authentication"` // a file's defaults refuse anonymous callers and ask the API server about the rest
	ServerTLSBootstrap bool `json:"serverTLSBootstrap"`
	// RotateCertificates stays off. With it the kubelet connects before it has its first
	// certificate, and then stays anonymous for ten seconds.
	RotateCertificates bool `json:"rotateCertificates"`

	ProviderID         string         `json:"providerID,omitempty"`
	RegisterWithTaints []corev1.Taint `json:"registerWithTaints,omitempty"`
	Tuning

	RuntimeEndpoint string `json:"containerRuntimeEndpoint"`
	HairpinMode     string `json:"hairpinMode"`

	// The kernel and the disk are the host's, and a worker takes them as they are.
	CgroupDriver           string `json:"cgroupDriver"`
	FailCgroupV1           bool   `json:"failCgroupV1"`
	FailSwapOn             bool   `json:"failSwapOn"`
	OOMScoreAdj            int    `json:"oomScoreAdj"`
	ProtectKernelDefaults  bool   `json:"protectKernelDefaults"`
	MakeIPTablesUtilChains bool   `json:"makeIPTablesUtilChains"`
	ImageGCHighThreshold   int    `json:"imageGCHighThresholdPercent"`
}

func newKubeletConfig(c Config) kubeletConfig {
	config := kubeletConfig{
		APIVersion: "kubelet.config.k8s.io/v1beta1", Kind: "KubeletConfiguration",
		ServerTLSBootstrap: true,
		ProviderID:         c.ProviderID, RegisterWithTaints: c.Taints,
		Tuning:          c.tuned(),
		RuntimeEndpoint: "unix://" + containerdSocket, HairpinMode: "hairpin-veth",
		CgroupDriver: "cgroupfs", ProtectKernelDefaults: true, ImageGCHighThreshold: 100,
	}
	config.Authentication.X509.ClientCAFile = clusterCAPath
	return config
}

func kubeletFiles(c Config) ([]fleet.File, error) {
	config, err := json.MarshalIndent(newKubeletConfig(c), "", "  ")
	if err != nil {
		return nil, err
	}
	provider, err := credentialProviderFile(c)
	if err != nil {
		return nil, err
	}
	given, err := json.MarshalIndent(kubeconfig(c), "", "  ")
	return []fleet.File{
		{Path: kubeletConfigPath, Mode: 0o644, Content: config},
		{Path: clusterCAPath, Mode: 0o644, Content: c.Cluster.CA},
		{Path: givenKubeconfigPath, Mode: 0o600, Content: given},
		provider,
	}, err
}

func kubeconfig(c Config) clientcmd.Config {
	const name = "kubelet"
	return clientcmd.Config{
		APIVersion: "v1", Kind: "Config", CurrentContext: name,
		Clusters:  []clientcmd.NamedCluster{{Name: name, Cluster: clientcmd.Cluster{Server: "https://" + c.Cluster.Host, CertificateAuthority: clusterCAPath}}},
		AuthInfos: []clientcmd.NamedAuthInfo{{Name: name, AuthInfo: credential(c)}},
		Contexts:  []clientcmd.NamedContext{{Name: name, Context: clientcmd.Context{Cluster: name, AuthInfo: name}}},
	}
}

func credential(c Config) clientcmd.AuthInfo {
	if c.Identity != nil {
		return clientcmd.AuthInfo{ClientCertificateData: c.Identity.Cert, ClientKeyData: c.Identity.Key}
	}
	return clientcmd.AuthInfo{Exec: &clientcmd.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1beta1", InteractiveMode: clientcmd.NeverExecInteractiveMode,
		Command: slipwayPath, Args: []string{"internal", "node-token", c.Cluster.Region, c.Cluster.Name},
	}}
}

func kubeletProgram(c Config) fleet.Program {
	args := []string{
		pinned.BinDir + "/kubelet", "--config=" + kubeletConfigPath,
		"--hostname-override=" + c.NodeName, "--node-ip=" + c.Address.String(),
		"--image-credential-provider-config=" + credentialProviderPath, "--image-credential-provider-bin-dir=" + pinned.BinDir,
	}
	if len(c.Labels) > 0 {
		args = append(args, "--node-labels="+FormatLabels(c.Labels))
	}
	if c.Identity != nil {
		args = append(args, "--kubeconfig="+givenKubeconfigPath)
	} else {
		args = append(args, "--bootstrap-kubeconfig="+givenKubeconfigPath, "--kubeconfig="+earnedKubeconfigPath)
	}
	return fleet.Program{
		Name: Kubelet, Args: args, WaitForPath: imagesReadyPath,
		Watches: []string{kubeletConfigPath, givenKubeconfigPath, credentialProviderPath},
	}
}

// FormatLabels writes valid labels as the kubelet's --node-labels takes them.
func FormatLabels(labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return strings.Join(pairs, ",")
}
