package worker

import (
	"encoding/json"

	"github.com/slipway-k8s/slipway/internal/aws/ecrname"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/worker/ecrlogin"
)

const credentialProviderPath = "/etc/kubernetes/kubelet/credential-provider.json"

type credentialProvider struct {
	Name                 string   `json:"name"` // of a program in the directory that the kubelet is given
	APIVersion           string   `json:"apiVersion"`
	Args                 []string `json:"args"`
	MatchImages          []string `json:"matchImages"`
	DefaultCacheDuration string   `json:"defaultCacheDuration"`
}

// credentialProviderFile makes the kubelet pull from ECR with the instance's role.
func credentialProviderFile(c Config) (fleet.File, error) {
	content, err := json.MarshalIndent(struct {
		APIVersion string               `json:"apiVersion"`
		Kind       string               `json:"kind"`
		Providers  []credentialProvider `json:"providers"`
	}{"kubelet.config.k8s.io/v1", "CredentialProviderConfig", []credentialProvider{{
		Name: "slipway", APIVersion: ecrlogin.APIVersion, Args: []string{"internal", "ecr-login", c.Cluster.Region},
		MatchImages: append([]string{ecrname.HostPattern}, c.RegistryHosts...),
		// A password expires by the service clock, which the kubelet does not follow.
		DefaultCacheDuration: "0s",
	}}}, "", "  ")
	return fleet.File{Path: credentialProviderPath, Mode: 0o644, Content: content}, err
}
