// Package servicecontroller describes the machine that runs AWS's service controller, which
// gives each Service of the type LoadBalancer its balancer, and that program's rights in a cluster.
package servicecontroller

import (
	"encoding/base64"
	"fmt"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/pki"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

const (
	// Name is the program's name among its machine's.
	Name = "service-controller"
	// CredentialsPath is where the machine asks the server for a session of the cluster role,
	// in the way of the SDK's provider for containers.
	CredentialsPath = "/machine/v1/cluster-role"

	kubeconfigPath  = "/etc/kubernetes/service-controller.conf"
	cloudConfigPath = "/etc/kubernetes/cloud.conf"

	// noSubnet stands for the controller's own subnet, which it falls back on if every other is tagged
	// for another cluster. On AWS that one is not in the customer's VPC.
	noSubnet = "subnet-00000000"
)

// Config is what the controller knows of its cluster.
type Config struct {
	Cluster, Region, VPCID string
	APIHost                string
	Authority              pki.Authority
}

// Spec issues the controller's certificate, and returns its machine.
func Spec(c Config) (fleet.Spec, error) {
	identity, err := c.Authority.Issue(pki.Request{CommonName: User, Client: true})
	return fleet.Spec{
		Hostname:   Name,
		Components: []pinned.Component{pinned.CloudProviderRelease},
		Files: []fleet.File{
			{Path: kubeconfigPath, Mode: 0o600, Content: c.kubeconfig(identity)},
			// With all of these, the provider asks the instance metadata nothing.
			{Path: cloudConfigPath, Mode: 0o644, Content: fmt.Appendf(nil,
				"[Global]\nRegion = %q\nVPC = %q\nSubnetID = %q\nKubernetesClusterID = %q\n", c.Region, c.VPCID, noSubnet, c.Cluster)},
		},
		Programs: []fleet.Program{{
			Name: Name,
			Args: []string{
				pinned.BinDir + "/aws-service-controller",
				"--kubeconfig=" + kubeconfigPath, "--cloud-config=" + cloudConfigPath, "--cluster-name=" + c.Cluster,
			},
			Env: []string{
				"AWS_REGION=" + c.Region, "AWS_ENDPOINT_URL=" + fleet.ServerURL, "SSL_CERT_FILE=" + fleet.ServerCAPath, "AWS_EC2_METADATA_DISABLED=true",
				"AWS_CONTAINER_CREDENTIALS_FULL_URI=" + fleet.ServerURL + CredentialsPath, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=" + fleet.CredentialPath,
			},
		}},
	}, err
}

func (c Config) kubeconfig(identity pki.Pair) []byte {
	encode := base64.StdEncoding.EncodeToString
	return fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: default
contexts: [{name: default, context: {cluster: default, user: default}}]
clusters: [{name: default, cluster: {server: %q, certificate-authority-data: %q}}]
users: [{name: default, user: {client-certificate-data: %q, client-key-data: %q}}]
`, "https://"+c.APIHost, encode(c.Authority.Cert), encode(identity.Cert), encode(identity.Key))
}
