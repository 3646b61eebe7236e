package node

import (
	"bytes"
	"fmt"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/node/userdata"
)

// Registration is what a node says about itself when it joins. Its labels and taints must be valid.
type Registration = userdata.Registration

// ParseTaint reads the form key[=value]:Effect.
func ParseTaint(text string) (corev1.Taint, error) { return userdata.ParseTaint(text) }

// MergeUserData returns the user data of a node group's instances: the user's own, which may be empty,
// and then what joins the cluster. Its error says what is wrong with the user's, and can be shown to them.
func MergeUserData(own ec2.UserData, amiType string, cl cluster.Cluster, r Registration) (ec2.UserData, error) {
	target := userdata.Cluster{Name: cl.Name, Endpoint: cl.Endpoint, CA: cl.CACertificate, ServiceCIDR: cl.ServiceCIDR}
	merged, err := userdata.Merge([]byte(own), strings.HasPrefix(amiType, "BOTTLEROCKET"), target, r)
	return ec2.UserData(merged), err
}

// settingsOf refuses user data that is malformed or names no cluster.
func settingsOf(i ec2.Instance) (userdata.Settings, error) {
	s, err := userdata.Parse([]byte(i.UserData))
	if err != nil {
		return s, api.InvalidParameter.Errorf("The user data cannot start a worker: %s.", err)
	}
	if s.Cluster.Name != "" {
		return s, nil
	}
	message := "The user data names no cluster, and Slipway runs only Kubernetes nodes. " +
		"Set spec.cluster.name in a NodeConfig, or settings.kubernetes.cluster-name in Bottlerocket's TOML."
	if len(s.Ignored) > 0 {
		message += " A worker cannot honour " + strings.Join(s.Ignored, "; ") + "."
	}
	return s, api.InvalidParameter.Errorf("%s", message)
}

// checkTarget refuses what would keep a node on AWS from ever reaching or trusting its cluster.
func checkTarget(given userdata.Cluster, cl cluster.Cluster) error {
	if given.Endpoint != "" && !strings.EqualFold(strings.TrimSuffix(given.Endpoint, "/"), cl.Endpoint) {
		return api.InvalidParameter.Errorf("The user data gives the endpoint %.200q, and that of the cluster %s is %s.", given.Endpoint, cl.Name, cl.Endpoint)
	}
	if len(given.CA) > 0 && !bytes.Contains(given.CA, bytes.TrimSpace(cl.CACertificate)) {
		return api.InvalidParameter.Errorf("The certificate authority in the user data is not that of the cluster %s.", cl.Name)
	}
	return nil
}

// dnsOf is where nodeadm expects the cluster's DNS: at the tenth address of the range that it was given.
func dnsOf(services netip.Prefix) netip.Addr {
	address := services.Masked().Addr()
	for range 10 {
		address = address.Next()
	}
	return address
}

// Console says what the instance's worker made of its user data.
func (Booter) Console(i ec2.Instance) string {
	s, err := settingsOf(i)
	if err != nil {
		return err.Error() + "\n"
	}
	text := fmt.Sprintf("slipway: starting Kubernetes %s as %s, to join the cluster %s\n", i.Minor, i.PrivateDNSName, s.Cluster.Name)
	for _, what := range s.Ignored {
		text += "slipway: warning: ignored in the user data: " + what + "\n"
	}
	return text
}
