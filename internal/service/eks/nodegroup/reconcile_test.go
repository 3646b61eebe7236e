package nodegroup

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	ekssdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	iamsdk "github.com/aws/aws-sdk-go-v2/service/iam"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/node"
	"github.com/slipway-k8s/slipway/internal/service/eks/node/nodetest"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
)

// admitted reports whether the node role has an access entry, and whether it is in aws-auth.
func (r *rig) admitted() (entry, mapping bool) {
	r.t.Helper()
	entries, err := r.eks.ListAccessEntries(r.t.Context(), &ekssdk.ListAccessEntriesInput{ClusterName: new("demo")})
	must(r.t, err)
	configMaps, err := client.ConfigMaps.In(r.Kube, metav1.NamespaceSystem).List(r.t.Context(), metav1.ListOptions{})
	must(r.t, err)
	mapping = slices.ContainsFunc(configMaps, func(m *corev1.ConfigMap) bool { return strings.Contains(m.Data["mapRoles"], r.NodeRole) })
	return slices.Contains(entries.AccessEntries, r.NodeRole), mapping
}

func (r *rig) expectNothingOwned() {
	r.t.Helper()
	listed, err := r.eks.ListNodegroups(r.t.Context(), &ekssdk.ListNodegroupsInput{ClusterName: new("demo")})
	must(r.t, err)
	profiles, err := iamsdk.NewFromConfig(r.Root(r.t)).ListInstanceProfiles(r.t.Context(), nil)
	must(r.t, err)
	entry, mapping := r.admitted()
	for what, left := range map[string]bool{
		"a node group": len(listed.Nodegroups) > 0, "an instance profile": len(profiles.InstanceProfiles) > 0,
		"an access entry": entry, "a mapping": mapping, "a Node": len(r.ListNodes(r.t)) > 0,
		"a machine":             len(storetest.Load(r.t, r.DB, fleet.Machines)) > 0,
		"a launch template":     r.ec2.Call("DescribeLaunchTemplates").Get("launchTemplates/item/launchTemplateId") != "",
		"an Auto Scaling group": r.scalingGroups("AutoScalingGroupName") != "",
	} {
		if left {
			r.t.Errorf("%s is left", what)
		}
	}
}

func (r *rig) scalingGroups(path string) string {
	return r.scaling.Call("DescribeAutoScalingGroups").Get("DescribeAutoScalingGroupsResult/AutoScalingGroups/member/" + path)
}

// awaitDeadlines returns once so many workers have a stored deadline.
func (r *rig) awaitDeadlines(count int) {
	r.t.Helper()
	ec2test.Await(r.t, count, func() int {
		return storetest.Load(r.t, r.DB, func(tx *store.Tx) (int, error) { return progressRows.Count(tx, "WHERE deadline > 0") })
	})
}

func expectIssue(t *testing.T, g types.Nodegroup, code types.NodegroupIssueCode, words string) {
	t.Helper()
	if issues := g.Health.Issues; len(issues) != 1 || issues[0].Code != code || !strings.Contains(*issues[0].Message, words) {
		t.Fatalf("the issues are %+v, want one %s that says %q", issues, code, words)
	}
}

func TestActiveOnlyOnceEveryNodeIsReady(t *testing.T) {
	r := start(t)
	r.create(r.request("blue", 2))
	workers := r.AwaitWorkers(t, 2)
	if entry, mapping := r.admitted(); !entry || !mapping {
		t.Errorf("the workers started with an entry: %t, and a mapping: %t", entry, mapping)
	}
	r.awaitDeadlines(2)
	r.Join(t, workers[0])
	r.awaitDeadlines(1)
	if status := r.describe("blue").Status; status != types.NodegroupStatusCreating {
		t.Fatalf("with one node of two, the group is %s", status)
	}
	r.Join(t, workers[1])
	g := r.await("blue", types.NodegroupStatusActive)
	name := "eks-blue-" + (*g.NodegroupArn)[strings.LastIndex(*g.NodegroupArn, "/")+1:]
	if *g.Resources.AutoScalingGroups[0].Name != name || r.scalingGroups("AutoScalingGroupName") != name {
		t.Errorf("the Auto Scaling group is %s, want %s", r.scalingGroups("AutoScalingGroupName"), name)
	}
	group := r.Cluster.ClusterGroupID
	r.ec2.Call("DescribeInstances", "Filter.1.Name=tag:eks:nodegroup-name", "Filter.1.Value.1=blue").
		Expect("reservationSet/item/instancesSet/item", "groupSet/item/groupId="+group+","+group)
}

func TestJoinDeadlineSurvivesARestartAndQuotesTheKubelet(t *testing.T) {
	r := start(t)
	r.create(r.request("blue", 1))
	w := r.AwaitWorkers(t, 1)[0]
	r.Report(t, w.ID, fleet.Running, "")
	r.awaitDeadlines(1)
	r.stop()
	must(t, r.Clock.Advance(t.Context(), joinTimeout))
	r.resume()
	g := r.await("blue", types.NodegroupStatusCreateFailed)
	expectIssue(t, g, types.NodegroupIssueCodeNodeCreationFailure, nodetest.LastWords)
	if ids := g.Health.Issues[0].ResourceIds; !slices.Equal(ids, []string{w.ID}) {
		t.Errorf("the issue names %q", ids)
	}
	r.delete("blue")
	r.await("blue", gone)
	r.expectNothingOwned()
}

func TestFullSubnetFailsAtOnce(t *testing.T) {
	r := start(t)
	in := r.request("blue", 1)
	in.Subnets = []string{r.ec2.Subnet(r.Cluster.VPCID, "10.0.9.0/28", "a")}
	r.create(in)
	expectIssue(t, r.await("blue", types.NodegroupStatusCreateFailed), types.NodegroupIssueCodeInsufficientFreeAddresses, in.Subnets[0])
}

func TestSubnetDeletedBeforeTheFirstPassFailsTheGroup(t *testing.T) {
	r := serve(t)
	in := r.request("blue", 1)
	in.Subnets = []string{r.ec2.Subnet(r.Cluster.VPCID, "10.0.9.0/24", "a")}
	r.create(in)
	r.ec2.Call("DeleteSubnet", "SubnetId="+in.Subnets[0])
	r.resume()
	expectIssue(t, r.await("blue", types.NodegroupStatusCreateFailed), types.NodegroupIssueCodeAsgInstanceLaunchFailures, in.Subnets[0])
	r.delete("blue")
	r.await("blue", gone)
	r.expectNothingOwned()
}

func TestRefusedMachineFailsAnUpdateAndScalingBackCuresTheGroup(t *testing.T) {
	r := start(t)
	r.createActive(0)
	growth := r.update(updateRequest{ScalingConfig: sizes(0, 1, 5)})
	_, err := r.tryUpdate(updateRequest{ScalingConfig: sizes(0, 2, 5)})
	gatewaytest.Refused(t, err, inUse, *growth.Id)

	r.Report(t, r.AwaitWorkers(t, 1)[0].ID, fleet.Failed, "the host has 3 MiB of memory free")
	expectIssue(t, r.await("blue", types.NodegroupStatusDegraded), types.NodegroupIssueCodeNodeCreationFailure, "3 MiB")
	shrink := r.update(updateRequest{ScalingConfig: sizes(0, 0, 5)})
	if g := r.await("blue", types.NodegroupStatusActive); len(g.Health.Issues) > 0 {
		t.Errorf("the issues %+v are left", g.Health.Issues)
	}
	growth, shrink = r.reread(growth), r.reread(shrink)
	if growth.Status != types.UpdateStatusFailed || growth.Errors[0].ErrorCode != types.ErrorCodeNodeCreationFailure || shrink.Status != types.UpdateStatusSuccessful {
		t.Errorf("the updates ended %s with %+v, and %s", growth.Status, growth.Errors, shrink.Status)
	}
}

func TestScalingThroughAutoScalingShows(t *testing.T) {
	r := start(t)
	r.createActive(0)
	r.scaling.Call("SetDesiredCapacity", "AutoScalingGroupName="+r.scalingGroups("AutoScalingGroupName"), "DesiredCapacity=2")
	r.update(updateRequest{ScalingConfig: &types.NodegroupScalingConfig{MaxSize: new(int32(3))}})
	if s := r.describe("blue").ScalingConfig; *s.DesiredSize != 2 || *s.MaxSize != 3 || r.scalingGroups("MaxSize") != "3" {
		t.Errorf("the group wants %d of at most %d", *s.DesiredSize, *s.MaxSize)
	}
}

func TestLabelsAndTaintsReachLiveNodesAndLaterOnes(t *testing.T) {
	r := start(t)
	r.createActive(1)
	n := r.ListNodes(t)[0]
	n.Labels, n.Spec.Taints = map[string]string{"own": "x"}, []corev1.Taint{{Key: "own", Effect: corev1.TaintEffectNoSchedule}}
	_, err := client.Nodes.In(r.Kube, "").Update(t.Context(), n)
	must(t, err)
	apply := func(in updateRequest, want string) types.Update {
		t.Helper()
		u := r.update(in)
		r.await("blue", types.NodegroupStatusActive)
		n := r.ListNodes(t)[0]
		got := fmt.Sprint(n.Labels)
		for _, taint := range n.Spec.Taints {
			got += " " + taint.ToString()
		}
		if got != want {
			t.Fatalf("the node has %s, want %s", got, want)
		}
		return u
	}
	taints := []types.Taint{{Key: new("gpu"), Value: new("yes"), Effect: types.TaintEffectNoExecute}}
	add := updateRequest{
		Labels: &types.UpdateLabelsPayload{AddOrUpdateLabels: map[string]string{"a": "1", "b": "2"}},
		Taints: &types.UpdateTaintsPayload{AddOrUpdateTaints: taints}, ClientRequestToken: new(strings.Repeat("t", 36)),
	}
	u := apply(add, "map[a:1 b:2 own:x] own:NoSchedule gpu=yes:NoExecute")
	if p := u.Params; u.Type != types.UpdateTypeConfigUpdate || len(p) != 2 || p[0].Type != "LabelsToAdd" || *p[0].Value != `{"a":"1","b":"2"}` {
		t.Errorf("the update is a %s of %+v", u.Type, p)
	}
	const afterRemoval = "map[b:2 own:x] own:NoSchedule"
	apply(updateRequest{Labels: &types.UpdateLabelsPayload{RemoveLabels: []string{"a", "own"}}, Taints: &types.UpdateTaintsPayload{RemoveTaints: taints}}, afterRemoval)
	apply(add, afterRemoval) // a replay brings nothing back

	r.update(updateRequest{ScalingConfig: sizes(0, 2, 5)})
	later := slices.DeleteFunc(r.AwaitWorkers(t, 2), func(w node.Worker) bool { return w.NodeName == n.Name })[0]
	instance := storetest.Load(t, r.DB, func(tx *store.Tx) (ec2.Instance, error) { return r.EC2.Instance(tx, later.ID) })
	if !strings.Contains(string(instance.UserData), "--node-labels=b=2,") || strings.Contains(string(instance.UserData), "gpu=yes") {
		t.Errorf("a later instance has the user data %s", instance.UserData)
	}
}

func TestDeleteCordonsThenGivesUpOnAProtectedPodAndResumes(t *testing.T) {
	r := start(t)
	r.createActive(1)
	_, err := client.Pods.In(r.Kube, metav1.NamespaceSystem).Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "protected"}})
	must(t, err)
	r.stop()
	r.delete("blue")
	// A long drain keeps the test from racing the short one.
	storetest.Write(t, r.DB, func(tx *store.Tx) error {
		return tx.Exec("UPDATE eks_nodegroups SET drain_deadline = $1", r.Clock.Now().Add(time.Hour))
	})
	r.resume()
	ec2test.Await(t, true, func() bool { return r.ListNodes(t)[0].Spec.Unschedulable })
	r.stop()
	r.AwaitWorkers(t, 1)
	must(t, r.Clock.Advance(t.Context(), time.Hour))
	r.resume()
	r.await("blue", gone)
	r.expectNothingOwned()
}

func TestSharedRoleIsAdmittedUntilItsLastGroupGoes(t *testing.T) {
	r := start(t)
	r.createActive(0)
	r.create(r.request("green", 0))
	r.await("green", types.NodegroupStatusActive)
	r.delete("blue")
	r.await("blue", gone)
	if entry, mapping := r.admitted(); !entry || !mapping {
		t.Errorf("the other group's role has an entry: %t, and a mapping: %t", entry, mapping)
	}
	r.delete("green")
	r.await("green", gone)
	r.expectNothingOwned()
}

func TestGroupOfAFailedClusterCanBeDeleted(t *testing.T) {
	r := start(t)
	r.createActive(1)
	r.SetStatus(t, cluster.Failed)
	r.delete("blue")
	r.await("blue", gone)
	if machines := storetest.Load(t, r.DB, fleet.Machines); len(machines) > 0 {
		t.Errorf("the machines %+v are left", machines)
	}
}
