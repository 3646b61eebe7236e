//go:build slow

package e2e

import (
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/test/harness"
)

func TestAClusterSpansTwoHosts(t *testing.T) {
	site := harness.StartHosts(t, 2)
	first, second := site.Hosts[0], site.Hosts[1]
	if first.Keys() != second.Keys() {
		t.Fatal("the hosts have different root keys")
	}
	first.CreateCluster("wide")
	c := second.Cluster("wide")
	c.CreateNodegroup("spread", 2)
	if workers := machinesByHost(first.Server, "worker"); len(workers) != 2 {
		t.Fatalf("the workers are not spread: %v", workers)
	}
	first.LoadApp()
	c.Apply(harness.AppManifest("web", 2))
	from, to := awaitPodsAcrossHosts(t, c, 2)
	harness.Check(t, harness.Equal(len(first.Cluster("wide").AwaitNodes(2)), 2))

	for _, h := range site.Hosts {
		// The CLI signs for its own host's endpoint, and the member's host verifies that.
		token := h.AWS("eks", "get-token", "--cluster-name", c.Name, "--query", "status.token", "--output", "text")
		c.Kubectl("get", "nodes", "--token", token)
		for _, m := range h.Machines() {
			if logs := h.Slipway("machine", "logs", m.ID); len(strings.Split(logs, "\n")) < 20 {
				t.Errorf("%s shows these logs of %s on %s:\n%s", h.HostName, m.ID, m.Host, logs)
			}
		}
	}

	// One of the two is on another host than the API server, and a large reply needs the smaller packets of that path.
	program, err := os.ReadFile(harness.Program(t, "testapp"))
	harness.Check(t, err)
	for _, pod := range []string{from.Name, to.Name} {
		if got := c.Exec("default", pod, "cat", harness.AppPath).Try(); got.Stdout != string(program) {
			t.Errorf("read %d of the program's %d bytes from %s: %s", len(got.Stdout), len(program), pod, got.Stderr)
		}
	}

	first.KillTunnel()
	awaitPodReaches(t, c, from, to)

	// Only kubelets stay open to the group, so that exec still works.
	group := *c.Describe().ResourcesVpcConfig.ClusterSecurityGroupId
	rule := func(action, protocol, from, to string) {
		params := url.Values{"GroupId": {group}, "IpPermissions.1.IpProtocol": {protocol}, "IpPermissions.1.Groups.1.GroupId": {group}}
		if from != "" {
			params.Set("IpPermissions.1.FromPort", from)
			params.Set("IpPermissions.1.ToPort", to)
		}
		first.EC2(action+"SecurityGroupIngress", params, nil)
	}
	rule("Authorize", "tcp", "443", "443")
	rule("Authorize", "tcp", "10250", "10250")
	rule("Revoke", "-1", "", "")
	harness.Eventually(t, "the security group to stop the pods", func() error {
		return harness.Equal(strings.Contains(c.Exec("default", from.Name, "get", podURL(to)).Try().Stderr, "Client.Timeout"), true)
	})
	rule("Authorize", "tcp", "8080", "8080")
	awaitPodReaches(t, c, from, to)
}
