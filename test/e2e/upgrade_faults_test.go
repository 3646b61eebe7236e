//go:build slow

package e2e

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/aws/awsclient"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/test/harness"
)

// The steps share a cluster, and some go on with the nodes that the last one left, since those are costly.
func TestUpgradesUnderFaults(t *testing.T) {
	s := harness.Start(t)
	s.LoadApp()
	c := s.CreateCluster("rehearsal", harness.AtVersion("1.33"), func(in *eks.CreateClusterInput) {
		in.AccessConfig.AuthenticationMode = types.AuthenticationModeApi
	})
	harness.Eventually(t, "CoreDNS, which nothing here needs", func() error {
		return c.KubectlCommand("delete", "deployment", "-n", "kube-system", "coredns").Try().Err()
	})
	for _, step := range []struct {
		name string
		run  func(*testing.T, *harness.Cluster)
	}{
		{"a failed upgrade leaves the old version", upgradeMissesItsDeadline},
		{"an upgrade outlives the server", upgradeOutlivesTheServer},
		{"DEFAULT surges, and keeps its budget through a kill", rolloutSurges},
		{"MINIMAL keeps to its size", rolloutKeepsToItsSize},
		{"a budget fails it, force finishes, and a raise is kept", rolloutMeetsABudget},
		{"lost workers come back", lostWorkersComeBack},
		{"a node without an entry cannot join", rolloutWithoutAnEntry},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.run(t, c.With(t)) }) {
			return
		}
	}
}

func requireUpdateError(t *testing.T, u harness.Update, code types.ErrorCode, words string) {
	t.Helper()
	if e := u.Await(types.UpdateStatusFailed).Errors[0]; e.ErrorCode != code || !strings.Contains(*e.ErrorMessage, words) {
		t.Fatalf("it failed with %s: %s; want %s and %q", e.ErrorCode, *e.ErrorMessage, code, words)
	}
}

// hurry advances the clock until whatever deadline the update has next has ended it.
func hurry(t *testing.T, c *harness.Cluster, u harness.Update) {
	t.Helper()
	harness.Eventually(t, "a deadline to end the update", func() error {
		c.Slipway("clock", "advance", "16m")
		return harness.Equal(u.Running(), false)
	})
}

func upgradeMissesItsDeadline(t *testing.T, c *harness.Cluster) {
	u := c.BeginUpgrade("1.34")
	hurry(t, c, u)
	requireUpdateError(t, u, types.ErrorCodeUnknown, "stays on 1.33. The control plane was not ready within")
	harness.Eventually(t, "the old version", func() error { return c.KubectlCommand("get", "--raw", "/readyz").Try().Err() })
	requireMinor(t, c, "1.33")
}

func upgradeOutlivesTheServer(t *testing.T, c *harness.Cluster) {
	u := c.BeginUpgrade("1.34")
	c.Restart()
	u.Await(types.UpdateStatusSuccessful)
	requireMinor(t, c, "1.34")
}

// fromOwnTemplate makes a launch template of the group's name, so that each new version of it starts a rollout.
func fromOwnTemplate(c *harness.Cluster) func(*eks.CreateNodegroupInput) {
	return func(in *eks.CreateNodegroupInput) {
		c.EC2("CreateLaunchTemplate", url.Values{"LaunchTemplateName": {*in.NodegroupName}, "LaunchTemplateData.InstanceType": {"t3.small"}}, nil)
		in.LaunchTemplate = &types.LaunchTemplateSpecification{Name: in.NodegroupName}
	}
}

func nextTemplateVersion(c *harness.Cluster, name string) eks.UpdateNodegroupVersionInput {
	c.EC2("CreateLaunchTemplateVersion", url.Values{"LaunchTemplateName": {name}, "LaunchTemplateData.InstanceType": {"t3.small"}}, nil)
	return eks.UpdateNodegroupVersionInput{LaunchTemplate: &types.LaunchTemplateSpecification{Name: &name, Version: new("$Latest")}}
}

func groupSizes(c *harness.Cluster, name string) string {
	s := c.Nodegroup(name).ScalingConfig
	return fmt.Sprintf("%d/%d", *s.DesiredSize, *s.MaxSize)
}

// rolloutSample is one look at a cluster whose only node group is being rolled.
type rolloutSample struct {
	ready, freshReady, cordoned int
	emptied                     int // nodes of the first template version that have been made to give up their pods
}

func sampleRollout(t *testing.T, c *harness.Cluster, hadPods []corev1.Pod) (s rolloutSample) {
	var pods corev1.PodList
	var nodes corev1.NodeList
	harness.Check(t, c.Get(&pods, "pods"))
	harness.Check(t, c.Get(&nodes, "nodes"))
	running := slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool { return p.DeletionTimestamp != nil })
	for _, n := range nodes.Items {
		here := func(p corev1.Pod) bool { return p.Spec.NodeName == n.Name }
		old := n.Labels["eks.amazonaws.com/sourceLaunchTemplateVersion"] == "1"
		ready := slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
		for count, holds := range map[*int]bool{
			&s.ready: ready, &s.freshReady: ready && !old, &s.cordoned: n.Spec.Unschedulable,
			&s.emptied: old && slices.ContainsFunc(hadPods, here) && !slices.ContainsFunc(running, here),
		} {
			if holds {
				*count++
			}
		}
	}
	return s
}

// followRollout calls look until the update has ended, which must be in success.
func followRollout(t *testing.T, u harness.Update, look func()) {
	t.Helper()
	for deadline := time.Now().Add(3 * harness.Patience); u.Running() && time.Now().Before(deadline); time.Sleep(500 * time.Millisecond) {
		look()
	}
	u.Await(types.UpdateStatusSuccessful)
}

func rolloutSurges(t *testing.T, c *harness.Cluster) {
	c.CreateNodegroup("blue", 3, fromOwnTemplate(c))
	c.DeployGuarded("blue", 3, 3) // so that only the node group's budget holds the rollout back
	pods, sizes, killed := c.AwaitPods("default", "app=blue", 3), []string{groupSizes(c, "blue")}, false
	followRollout(t, c.BeginRollout("blue", nextTemplateVersion(c, "blue")), func() {
		sizes = append(sizes, groupSizes(c, "blue"))
		s := sampleRollout(t, c, pods)
		if s.ready < 3 || s.emptied > 1 || s.cordoned > 1 && s.freshReady < 4 {
			t.Fatalf("after %s the nodes are %+v", slices.Compact(sizes), s)
		}
		if s.emptied == 1 && !killed {
			killed = true
			c.Restart()
		}
	})
	sizes = slices.Compact(append(sizes, groupSizes(c, "blue")))
	if got, want := strings.Join(slices.DeleteFunc(sizes, func(s string) bool { return s == "6/8" || s == "5/7" || s == "4/6" }), " "), "3/5 7/9 3/5"; got != want || !killed {
		t.Errorf("the sizes went %s, want %s; the server was killed: %t", got, want, killed)
	}
	if s := sampleRollout(t, c, nil); s != (rolloutSample{ready: 3, freshReady: 3}) {
		t.Errorf("the nodes end as %+v", s)
	}
	c.Kubectl("delete", "deployment", "blue")
}

func rolloutKeepsToItsSize(t *testing.T, c *harness.Cluster) {
	c.BeginReconfiguring("blue", eks.UpdateNodegroupConfigInput{
		ScalingConfig: &types.NodegroupScalingConfig{DesiredSize: new(int32(2))},
		UpdateConfig:  &types.NodegroupUpdateConfig{UpdateStrategy: types.NodegroupUpdateStrategiesMinimal},
	}).Await(types.UpdateStatusSuccessful)
	followRollout(t, c.BeginRollout("blue", nextTemplateVersion(c, "blue")), func() {
		if sizes, s := groupSizes(c, "blue"), sampleRollout(t, c, nil); sizes != "2/5" || s.ready < 1 || s.ready > 2 {
			t.Fatalf("the group is at %s, with %+v", sizes, s)
		}
	})
	if versions := c.Kubectl("get", "nodes", "-o", `jsonpath={..labels.eks\.amazonaws\.com/sourceLaunchTemplateVersion}`); versions != "3 3" {
		t.Errorf("the nodes have the template versions %s", versions)
	}
	c.DeleteNodegroup("blue")
}

func rolloutMeetsABudget(t *testing.T, c *harness.Cluster) {
	c.CreateNodegroup("green", 1, fromOwnTemplate(c), harness.InOneZone)
	c.DeployGuarded("green", 1, 0)
	pod, request := c.AwaitPods("default", "app=green", 1)[0], nextTemplateVersion(c, "green")
	u := c.BeginRollout("green", request)
	harness.Eventually(t, "the cordon", func() error { return harness.Equal(sampleRollout(t, c, nil).cordoned, 1) })
	c.Slipway("clock", "advance", "8m")
	c.Restart()
	if !u.Running() {
		t.Fatalf("it ended early: %+v", u.Describe())
	}
	c.Slipway("clock", "advance", "7m")
	requireUpdateError(t, u, types.ErrorCodePodEvictionFailure, "default/"+pod.Name)

	request.Force = true
	u = c.BeginRollout("green", request)
	harness.Eventually(t, "the budget to be overridden", func() error {
		return harness.Equal(sampleRollout(t, c, []corev1.Pod{pod}).emptied, 1)
	})
	for u.Running() && groupSizes(c, "green") != "2/6" {
		time.Sleep(50 * time.Millisecond)
	}
	scalingGroup := *c.Nodegroup("green").Resources.AutoScalingGroups[0].Name
	harness.Check(t, c.Query().Query(t.Context(), "autoscaling", awsclient.AutoScalingVersion, "SetDesiredCapacity",
		url.Values{"AutoScalingGroupName": {scalingGroup}, "DesiredCapacity": {"3"}}, nil))
	u.Await(types.UpdateStatusSuccessful)
	harness.Eventually(t, "three new nodes", func() error {
		return harness.Equal(sampleRollout(t, c, nil), rolloutSample{ready: 3, freshReady: 3})
	})
	if sizes := groupSizes(c, "green"); sizes != "3/6" {
		t.Errorf("the group ends at %s", sizes)
	}
	c.Kubectl("delete", "deployment", "green")
	c.BeginReconfiguring("green", eks.UpdateNodegroupConfigInput{ScalingConfig: &types.NodegroupScalingConfig{DesiredSize: new(int32(1))}}).
		Await(types.UpdateStatusSuccessful)
}

func lostWorkersComeBack(t *testing.T, c *harness.Cluster) {
	first := c.Overview().Nodes[0]
	c.Slipway("machine", "kill", first.ID)
	c.Kubectl("run", "after-the-kill", "--image", harness.AppImage, "--image-pull-policy", "Never")
	c.AwaitPods("default", "run=after-the-kill", 1)

	c.Slipway("machine", "terminate", first.ID)
	harness.Eventually(t, "a replacement", func() error {
		return harness.Equal(slices.ContainsFunc(c.Overview().Nodes, func(n operator.Node) bool { return n.Ready && n.ID != first.ID }), true)
	})
}

func rolloutWithoutAnEntry(t *testing.T, c *harness.Cluster) {
	old := c.Overview().Nodes[0]
	_, err := c.EKS().DeleteAccessEntry(t.Context(), &eks.DeleteAccessEntryInput{ClusterName: &c.Name, PrincipalArn: new(c.NodeRole())})
	harness.Check(t, err)
	u := c.BeginRollout("green", nextTemplateVersion(c, "green"))
	harness.Eventually(t, "both new kubelets to be refused", func() error {
		refused := slices.DeleteFunc(c.Overview().Nodes, func(n operator.Node) bool {
			return n.ID == old.ID || !strings.Contains(c.Command("slipway", "machine", "logs", n.ID).Try().Stdout, "Unauthorized")
		})
		return harness.Equal(len(refused), 2)
	})
	hurry(t, c, u)
	requireUpdateError(t, u, types.ErrorCodeNodeCreationFailure, "Unauthorized")
	harness.Eventually(t, "the old worker to be left alone", func() error {
		return harness.Equal(fmt.Sprint(c.Overview().Nodes), fmt.Sprint([]operator.Node{old}))
	})
}
