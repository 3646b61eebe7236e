package e2e

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/test/harness"
)

func TestATerminatedMemberIsReplaced(t *testing.T) {
	c := harness.Start(t, harness.ThreeMembers).CreateCluster("three")
	first := c.AwaitMembers(3)[0]
	subnets := map[netip.Prefix]bool{}
	for _, m := range c.Machines() {
		subnets[netip.PrefixFrom(netip.MustParseAddr(m.Address), 24).Masked()] = true
	}
	if len(subnets) < 2 {
		t.Errorf("the members share the subnet %v, and so a zone", subnets)
	}
	writer := c.StartWriter(200 * time.Millisecond)
	writer.AwaitWrite()
	c.Slipway("machine", "terminate", first)
	c.AwaitMembers(3, first)
	awaitKubernetesEndpoints(t, c)
	writer.Stop()
}

// awaitKubernetesEndpoints waits until the kubernetes Service leads to exactly the healthy members.
func awaitKubernetesEndpoints(t *testing.T, c *harness.Cluster) {
	t.Helper()
	harness.Eventually(t, "the kubernetes Service to follow the members", func() error {
		addresses := map[string]string{}
		for _, m := range c.Machines() {
			addresses[m.ID] = m.Address
		}
		var want []string
		for _, m := range c.Overview().Members {
			if m.Healthy {
				want = append(want, addresses[m.ID])
			}
		}
		got := c.KubectlCommand("get", "endpointslice", "kubernetes", "-o", "jsonpath={.endpoints[*].addresses[0]}").Try()
		if err := got.Err(); err != nil {
			return err
		}
		return harness.Equal(got.Stdout, strings.Join(want, " "))
	})
}
