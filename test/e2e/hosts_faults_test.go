//go:build slow

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/test/harness"
)

func startThreeHosts(t *testing.T) *harness.Site {
	return harness.StartHosts(t, 3, "--control-plane-members", "3")
}

func TestAPausedExecutorOnAnotherHostChangesNothing(t *testing.T) {
	site := startThreeHosts(t)
	c := site.Hosts[0].CreateCluster("paused")
	c.CreateNodegroup("one", 1)
	before := c.Overview().Executor
	old := site.Host(before.Host)
	c = site.Others(old)[0].Cluster(c.Name)
	dns := addonOf(t, c, "coredns")
	dns.create(eks.CreateAddonInput{})
	dns.settles(types.AddonStatusActive)

	t.Log("the executor is paused while it retries the write of an update")
	holdWrites(t, c, heldApply)
	id := dns.update(eks.UpdateAddonInput{ConfigurationValues: new("podLabels: {round: first}")})
	harness.Eventually(t, "the executor to be held", func() error {
		return harness.Equal(site.Database.Has("eks_addons WHERE step = 'apply'"), true)
	})
	old.PauseServer()
	epoch := awaitExecutorEpoch(t, c, before.Epoch+1)
	harness.Eventually(t, "the webhook to go", func() error {
		return c.KubectlCommand("delete", "--ignore-not-found", "--request-timeout=10s", "validatingwebhookconfiguration", "hold").Try().Err()
	})
	dns.ends(id, types.UpdateStatusSuccessful)
	const values = "podLabels: {round: second}"
	dns.ends(dns.update(eks.UpdateAddonInput{ConfigurationValues: new(values)}), types.UpdateStatusSuccessful)

	t.Log("its machines answer, so its host is not lost, however long that takes")
	machines := c.Machines()
	time.Sleep(25 * time.Second)
	if h := c.AwaitHost(old.HostName, "silent"); len(h.Machines) == 0 || !slices.Equal(c.Machines(), machines) {
		t.Fatalf("the machines changed from %+v to %+v", machines, c.Machines())
	}

	state := func() string {
		addon := dns.describe()
		return fmt.Sprint(c.Overview().Executor.Epoch, addon.Status, *addon.ConfigurationValues, addon.ModifiedAt,
			dns.field(".metadata.generation}{.spec.template.metadata.labels.round}{"+epochPath, "deployment/coredns"),
			dns.field(".metadata.resourceVersion", "configmap/coredns"))
	}
	dns.has(fmt.Sprint(epoch), epochPath, "deployment/coredns")
	dns.has("second", ".spec.template.metadata.labels.round", "deployment/coredns")
	settled := state()
	old.ResumeServer()
	c.AwaitHost(old.HostName, "live")
	time.Sleep(12 * time.Second) // two of its longest pauses between retries
	harness.Check(t, harness.Equal(state(), settled))
	harness.Check(t, harness.Equal(*addonOf(t, old.Cluster(c.Name), "coredns").describe().ConfigurationValues, values))
}

func TestALostHostsMachinesComeBackElsewhere(t *testing.T) {
	site := startThreeHosts(t)
	c := site.Hosts[0].CreateCluster("lossy")
	c.CreateNodegroup("spread", 3)
	c.CreateFargateProfile("pods", "serverless")
	c.LoadApp()
	c.Apply(harness.AppManifest("web", 3))
	c.Apply(harness.AppManifest("lone", 1), "-n", c.Namespace("serverless"))
	lost := site.Host(hostOfPod(t, c, c.AwaitPods("serverless", "app=lone", 1)[0]))
	c = site.Others(lost)[0].Cluster(c.Name)
	awaitPodsAcrossHosts(t, c, 3)
	c.Kubectl("create", "configmap", "acknowledged")
	stale := slices.DeleteFunc(c.Machines(), func(m operator.Machine) bool { return m.Host != lost.HostName })
	if len(stale) != 3 {
		t.Fatalf("%s should have a member, a node and a Fargate worker, and has %+v", lost.HostName, stale)
	}

	lost.Partition()
	c.AwaitHost(lost.HostName, "lost")
	awaitEmptied(t, c, lost, 7)
	c.AwaitNodes(4)
	// A pod whose Node is gone looks Ready until Kubernetes collects it.
	harness.Eventually(t, "the lost nodes' pods to go", func() error {
		nodes := strings.Fields(c.Kubectl("get", "pods", "-A", "-o", "jsonpath={.items[*].status.hostIP}"))
		return harness.Equal(slices.ContainsFunc(stale, func(m operator.Machine) bool { return slices.Contains(nodes, m.Address) }), false)
	})
	awaitPodsAcrossHosts(t, c, 3)
	if host := hostOfPod(t, c, c.AwaitPods("serverless", "app=lone", 1)[0]); host == lost.HostName {
		t.Errorf("the Fargate pod is still on %s", host)
	}
	c.Kubectl("get", "configmap", "acknowledged")
	for _, m := range c.Machines() {
		if slices.ContainsFunc(stale, func(old operator.Machine) bool { return old.Address == m.Address }) {
			t.Errorf("%s has the address of a machine that may still run", m.ID)
		}
	}
	harness.Check(t, harness.Equal(len(c.AwaitHost(lost.HostName, "lost").Stale), 3))
	harness.Check(t, harness.Equal(len(lost.Disks()), 3))

	lost.Reconnect()
	harness.Eventually(t, "the host to remove its stale machines", func() error {
		return harness.Equal(len(c.AwaitHost(lost.HostName, "live").Stale)+len(lost.Disks()), 0)
	})
	lost.Cluster(c.Name).AwaitNodes(4)
}

// awaitEmptied waits until n machines run, none of them on the host, and the cluster has three healthy members.
func awaitEmptied(t *testing.T, c *harness.Cluster, h *harness.Host, n int) {
	t.Helper()
	harness.Eventually(t, "the machines to leave "+h.HostName, func() error {
		machines, members := c.Machines(), c.Overview().Members
		if len(machines) != n || slices.ContainsFunc(machines, func(m operator.Machine) bool { return m.Host == h.HostName || m.Phase != "running" }) {
			return fmt.Errorf("the machines are %+v", machines)
		}
		if len(members) != 3 || slices.ContainsFunc(members, func(m operator.Member) bool { return !m.Healthy }) {
			return fmt.Errorf("the members are %+v", members)
		}
		return nil
	})
}

func TestADrainedHostCanBeRetired(t *testing.T) {
	site := harness.StartHosts(t, 2, "--control-plane-members", "3")
	kept, retired := site.Hosts[0], site.Hosts[1]
	c := kept.CreateCluster("moving")
	c.CreateNodegroup("spread", 2)
	c.LoadApp()
	c.Apply(harness.AppManifest("web", 2))
	awaitPodsAcrossHosts(t, c, 2)

	kept.Command("slipway", "host", "drain", "nowhere").MustFail(`there is no host "nowhere"`)
	kept.Command("slipway", "host", "remove", retired.HostName).MustFail("is running")
	if said := kept.Slipway("host", "drain", retired.HostName); !strings.Contains(said, "has no machines") {
		t.Errorf("the drain said %q", said)
	}
	kept.Command("slipway", "host", "drain", kept.HostName).MustFail("no other host can take")
	harness.Check(t, harness.Equal(len(retired.Disks()), 0))

	retired.Slipway("down", "--purge")
	kept.Slipway("host", "remove", retired.HostName)
	harness.Check(t, harness.Equal(len(kept.HostList()), 1))
	awaitEmptied(t, c, retired, 5)
	c.AwaitNodes(2)
	c.AwaitPods("default", "app=web", 2)
}
