//go:build slow

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/kms"

	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/test/harness"
)

func onlyMember(t *testing.T, c *harness.Cluster) operator.Machine {
	t.Helper()
	machines := c.Machines()
	i := slices.IndexFunc(machines, func(m operator.Machine) bool { return m.Cluster == c.Name && m.Kind == "member" })
	if i < 0 {
		t.Fatalf("%s has no member among %v", c.Name, machines)
	}
	return machines[i]
}

func apiServerStarts(c *harness.Cluster, member string) int {
	return strings.Count(c.Slipway("machine", "logs", member, "kube-apiserver"), "Serving securely on")
}

func TestSpareBecomesAnOrdinaryCluster(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--spare", "1", "--spare-kubernetes", "1.33")
	spare := s.AwaitSpares(1)[0]
	s.Restart()
	c := s.CreateCluster("demo", harness.AtVersion("1.33"), func(in *eks.CreateClusterInput) { in.Logging = harness.AllLogs(true) })
	member, described := onlyMember(t, c), c.Describe()
	harness.Check(t, errors.Join(harness.Equal(member.ID, spare), harness.Equal(member.VPC, *described.ResourcesVpcConfig.VpcId)))
	harness.Check(t, harness.Equal(c.Kubectl("get", "endpointslice", "kubernetes", "-o", "jsonpath={.endpoints[*].addresses[*]}"), member.Address))
	requireCertificateFor(t, described, member.Address)
	if document := c.Kubectl("get", "--raw", "/.well-known/openid-configuration"); !strings.Contains(document, `"issuer":"`+*described.Identity.Oidc.Issuer+`"`) {
		t.Errorf("the API server has another issuer than %s: %s", *described.Identity.Oidc.Issuer, document)
	}
	c.Kubectl("create", "configmap", "kept")
	harness.Eventually(t, "the audit event of the ConfigMap", func() error {
		return harness.Equal(len(c.LogMessages(cloudwatchlogs.FilterLogEventsInput{FilterPattern: new(`{ $.objectRef.name = "kept" }`)})), 1)
	})

	// Only the member holds its VPC through this restart.
	s.Restart()
	c.CreateNodegroup("web", 1)
	c.AwaitPods("kube-system", "k8s-app=kube-dns", 2)
	saveSnapshot(t, c)
	harness.Check(t, harness.Equal(apiServerStarts(c, spare), 1))

	c.BeginUpgrade("1.34").Await(types.UpdateStatusSuccessful)
	c.Kubectl("get", "configmap", "kept")
}

func requireCertificateFor(t *testing.T, cluster *types.Cluster, name string) {
	t.Helper()
	ca, err := base64.StdEncoding.DecodeString(*cluster.CertificateAuthority.Data)
	harness.Check(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	conn, err := tls.Dial("tcp", strings.TrimPrefix(*cluster.Endpoint, "https://"), &tls.Config{RootCAs: roots, ServerName: name})
	harness.Check(t, err)
	harness.Check(t, conn.Close())
}

func TestSparesAreUsedOnceRefilledAndRemoved(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--spare", "1")
	first := s.AwaitSpares(1)[0]
	key, err := kms.NewFromConfig(s.Config(s.Keys())).CreateKey(t.Context(), nil)
	harness.Check(t, err)
	input := s.ClusterInput("demo")
	inOneVPC := func(in *eks.CreateClusterInput) { in.ResourcesVpcConfig = input.ResourcesVpcConfig }
	for name, edit := range map[string]func(*eks.CreateClusterInput){
		"version": harness.AtVersion("1.33"),
		"range": func(in *eks.CreateClusterInput) {
			in.KubernetesNetworkConfig = &types.KubernetesNetworkConfigRequest{ServiceIpv4Cidr: new("192.168.0.0/24")}
		},
		"encryption": func(in *eks.CreateClusterInput) {
			in.EncryptionConfig = []types.EncryptionConfig{{Resources: []string{"secrets"}, Provider: &types.Provider{KeyArn: key.KeyMetadata.Arn}}}
		},
	} {
		request := *input
		request.Name = &name
		edit(&request)
		_, err := s.EKS().CreateCluster(t.Context(), &request)
		harness.Check(t, err)
		if left := s.Status().Spares; len(left) != 1 || left[0].ID != first {
			t.Errorf("a cluster with another %s took the spare", name)
		}
		s.Cluster(name).Delete()
	}

	c := s.CreateCluster("demo", inOneVPC)
	harness.Check(t, harness.Equal(onlyMember(t, c).ID, first))
	c.Kubectl("create", "configmap", "used")
	firstCA := *c.Describe().CertificateAuthority.Data
	c.Delete()

	terminated := s.AwaitSpares(1)[0]
	s.Slipway("machine", "terminate", terminated)
	var second string
	harness.Eventually(t, "another spare", func() error {
		second = s.AwaitSpares(1)[0]
		return harness.Equal(second == terminated, false)
	})
	s.Slipway("down")
	if traces := tracesOf(t, s.DataDir, []string{second}); len(traces["process"])+len(traces["cgroup"]) > 0 {
		t.Errorf("down left %v", traces)
	}
	s.Restart()
	harness.Check(t, harness.Equal(s.AwaitSpares(1)[0], second))
	c = s.CreateCluster("demo", inOneVPC)
	harness.Check(t, harness.Equal(onlyMember(t, c).ID, second))
	c.KubectlCommand("get", "configmap", "used").MustFail("NotFound")
	if *c.Describe().CertificateAuthority.Data == firstCA {
		t.Error("two clusters have one authority")
	}
	c.Delete()

	last := s.AwaitSpares(1)[0]
	s.Stop()
	s.Serve()
	harness.Eventually(t, "a server without --spare to remove the spare", func() error { return harness.Equal(fmt.Sprint(s.Machines()), "[]") })
	if traces := tracesOf(t, s.DataDir, []string{first, terminated, second, last}); len(traces) > 0 {
		t.Errorf("the spares left %v", traces)
	}
}
