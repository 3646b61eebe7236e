//go:build slow

package e2e

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/test/harness"
)

func TestEachMemberIsReplacedDuringWritesAndAnAddonUpdate(t *testing.T) {
	c := harness.Start(t, harness.ThreeMembers).Up("three", "--nodes", "1")
	dns := addonOf(t, c, "coredns")
	dns.create(eks.CreateAddonInput{})
	dns.settles(types.AddonStatusActive)
	founders := c.AwaitMembers(3)
	writer := c.StartWriter(200 * time.Millisecond)

	// The update cannot end while its pods are held, so it is running at each termination.
	holdWrites(t, c, heldPods)
	update := dns.update(eks.UpdateAddonInput{ConfigurationValues: new("podLabels: {round: updated}")})
	for i, id := range founders {
		harness.Check(t, harness.Equal(dns.describeUpdate(update).Status, types.UpdateStatusInProgress))
		c.Slipway("machine", "terminate", id)
		if i == len(founders)-1 {
			harness.Eventually(t, "the pods to be let go", func() error {
				return c.KubectlCommand("delete", "validatingwebhookconfiguration", "hold", "--ignore-not-found").Try().Err()
			})
		}
		c.AwaitMembers(3, id)
		writer.AwaitWrite()
	}
	dns.ends(update, types.UpdateStatusSuccessful)
	writes := writer.Stop()
	t.Logf("%d writes, %d retried, %d failed; the longest gap was %s", len(writes.Acknowledged), writes.Retried, len(writes.Failed), writes.LongestGap)

	// The node, which has outlived every member that it knew, runs the new pods.
	dns.gets("updated updated", ".items[*].metadata.labels.round", "pods", "-l", "k8s-app=kube-dns")
	c.AwaitNodes(1)
	awaitKubernetesEndpoints(t, c)
	harness.Eventually(t, "the old members' interfaces to go", func() error {
		return harness.Equal(c.AWS("ec2", "describe-network-interfaces", "--output", "text",
			"--query", "length(NetworkInterfaces[?Description=='Amazon EKS three'])"), "3")
	})
}

func TestAPausedMemberIsAvoidedAndThenRestarted(t *testing.T) {
	c := harness.Start(t, harness.ThreeMembers).CreateCluster("three")
	members := c.AwaitMembers(3)
	// Each client keeps one connection, so with this many some are sure enough to be on the paused member.
	var clients []*harness.API
	for range 12 {
		api := c.API(20 * time.Second)
		harness.Eventually(t, "a write", func() error { return api.Put("before") })
		clients = append(clients, api)
	}
	c.Slipway("machine", "pause", members[0])
	for _, api := range clients {
		var timeout interface{ Timeout() bool }
		if _, err := api.Call(http.MethodGet, "/version", ""); errors.As(err, &timeout) && timeout.Timeout() {
			t.Fatalf("a caller hangs on the paused member: %v", err)
		}
	}
	awaitKubernetesEndpoints(t, c)
	if issues := c.Describe().Health.Issues; len(issues) > 0 {
		t.Errorf("one paused member gives the issues %+v", issues)
	}
	harness.Check(t, harness.Equal(strings.Join(c.AwaitMembers(3), " "), strings.Join(members, " ")))
}

func TestThreeMembersChangeWithoutFailingARequest(t *testing.T) {
	c := harness.Start(t, harness.ThreeMembers).CreateCluster("three", harness.AtVersion("1.33"))
	c.AwaitMembers(3)
	writer := c.StartWriter(100 * time.Millisecond)
	c.BeginUpgrade("1.34").Await(types.UpdateStatusSuccessful)
	for range 10 {
		version, err := c.API(time.Minute).Call(http.MethodGet, "/version", "")
		if err != nil || !strings.Contains(string(version), "v1.34.") {
			t.Fatalf("after the upgrade a member answers %s, %v", version, err)
		}
	}

	// Whichever member signs a token, any other must accept it, at every moment of a rotation.
	keyOf := func(token string) string { return strings.Split(token, ".")[0] }
	newToken := func() string { return strings.TrimSpace(c.Kubectl("create", "token", "default")) }
	first := keyOf(newToken())
	c.Slipway("clock", "advance", "169h")
	var signedByNext int
	harness.Eventually(t, "the next key to sign", func() error {
		token := newToken()
		for range 3 {
			c.Kubectl("auth", "whoami", "--token", token)
		}
		if signedByNext++; keyOf(token) == first {
			signedByNext = 0
		}
		return harness.Equal(signedByNext, 10)
	})
	c.AwaitMembers(3)
	if writes := writer.Stop(); len(writes.Failed) > 0 {
		t.Errorf("%d of %d writes failed twice: %v", len(writes.Failed), len(writes.Acknowledged), errors.Join(writes.Failed...))
	}
}
