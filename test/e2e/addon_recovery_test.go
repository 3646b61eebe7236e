//go:build slow

package e2e

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/test/harness"
)

// What holdWrites must match to keep coredns at each step.
const (
	heldCheck  = `request.name == "coredns" && request.dryRun`
	heldApply  = `request.name == "coredns" && !request.dryRun && request.options.fieldManager == "eks"` // and not a new epoch's stamp
	heldPods   = `request.kind.kind == "Pod"`
	heldRevert = `request.name == "coredns" && !object.data.Corefile.contains("nonsense")`
)

func TestAddonRecovery(t *testing.T) {
	c := harness.Start(t).Up("recovery", "--nodes", "1")
	if t.Run("a kill at each step", func(t *testing.T) { addonKilledAtEachStep(t, c.With(t)) }) {
		t.Run("a failed rollback", func(t *testing.T) { addonFailedRollback(t, c.With(t)) })
	}
}

func addonKilledAtEachStep(t *testing.T, c *harness.Cluster) {
	dns, db := addonOf(t, c, "coredns"), readServerStore(t, c.Server)
	killAt := func(step string) {
		t.Helper()
		stored := func() error {
			var got string
			harness.Check(t, db.QueryRow("SELECT step FROM eks_addons WHERE name = 'coredns'").Scan(&got))
			return harness.Equal(got, step)
		}
		harness.Eventually(t, "the step "+step, stored)
		c.Kill()
		harness.Check(t, stored())
		c.Restart()
	}
	killThroughDelivery := func() {
		t.Helper()
		killAt("check")
		holdWrites(t, c, heldApply)
		killAt("apply")
		holdWrites(t, c, heldPods)
		killAt("await")
		releaseWrites(c)
	}
	const labels = ".items[*].metadata.labels.round"

	holdWrites(t, c, heldCheck)
	dns.create(eks.CreateAddonInput{ConfigurationValues: new("podLabels: {round: created}")})
	killThroughDelivery()
	dns.settles(types.AddonStatusActive)
	dns.gets("created created", labels, "pods", "-l", "k8s-app=kube-dns")

	const values = "podLabels: {round: updated}"
	holdWrites(t, c, heldCheck)
	id := dns.update(eks.UpdateAddonInput{ConfigurationValues: new(values)})
	killThroughDelivery()
	dns.ends(id, types.UpdateStatusSuccessful)
	dns.gets("updated updated", labels, "pods", "-l", "k8s-app=kube-dns")

	holdWrites(t, c, heldRevert)
	id = dns.update(eks.UpdateAddonInput{ConfigurationValues: new(brokenCorefile)})
	killAt("revert")
	holdWrites(t, c, heldPods)
	killAt("await-revert")
	releaseWrites(c)
	dns.ends(id, types.UpdateStatusFailed, "Unknown directive 'nonsense'")
	dns.is(types.AddonStatusActive)
	harness.Check(t, harness.Equal(aws.ToString(dns.describe().ConfigurationValues), values))

	// Releasing writes nothing to the cluster, so only a new executor that cannot stamp is held there.
	member := c.Overview().Members[0].ID
	c.Slipway("machine", "pause", member)
	c.Restart()
	dns.delete(true)
	killAt("release")
	c.Slipway("machine", "resume", member)
	dns.goes()
	dns.gets("updated updated", labels, "pods", "-l", "k8s-app=kube-dns")

	dns.create(eks.CreateAddonInput{ConfigurationValues: new(values)})
	dns.settles(types.AddonStatusActive)
	dns.kubectl("patch", "deployment/coredns", "-p", `{"metadata": {"finalizers": ["example.test/keep"]}}`)
	dns.delete(false)
	dns.gets("", labels, "pods", "-l", "k8s-app=kube-dns")
	killAt("remove")
	dns.kubectl("patch", "deployment/coredns", "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
	dns.goes()
	dns.has("", ".items[*].metadata.name", "deployments,services,configmaps,serviceaccounts,clusterroles", "-l", "k8s-app=kube-dns")
}

func addonFailedRollback(t *testing.T, c *harness.Cluster) {
	dns := addonOf(t, c, "coredns")
	dns.create(eks.CreateAddonInput{})
	dns.becomes(types.AddonStatusActive)
	holdWrites(t, c, heldRevert)
	id := dns.update(eks.UpdateAddonInput{ConfigurationValues: new(brokenCorefile)})
	harness.Eventually(t, "the update to give up", func() error { return harness.Equal(dns.issues() != "", true) })
	dns.is(types.AddonStatusUpdating)

	c.Slipway("clock", "advance", "6m")
	both := []string{"Unknown directive 'nonsense'", "The rollback failed too", "hold.example.test"}
	dns.ends(id, types.UpdateStatusFailed, both...)
	releaseWrites(c)

	epoch := c.Overview().Executor.Epoch
	c.Restart()
	dns.gets(fmt.Sprint(awaitExecutorEpoch(t, c, epoch+1)), epochPath, "configmap/coredns")
	dns.is(types.AddonStatusUpdateFailed, both...)
	addonSays(t, dns.field(".data.Corefile", "configmap/coredns"), "nonsense")

	dns.ends(dns.update(eks.UpdateAddonInput{}), types.UpdateStatusSuccessful)
	dns.is(types.AddonStatusActive)
}

func releaseWrites(c *harness.Cluster) { c.Kubectl("delete", "validatingwebhookconfiguration", "hold") }
