package nodegroup

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	ekssdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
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
	"github.com/slipway-k8s/slipway/internal/service/eks/nodegroup/rollout"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

type versionRequest = ekssdk.UpdateNodegroupVersionInput

func (r *rig) setClusterVersion(version string) {
	storetest.Write(r.t, r.DB, func(tx *store.Tx) error { return tx.Exec("UPDATE eks_clusters SET version = $1", version) })
	r.SetStatus(r.t, cluster.Active)
}

// lagging has "blue" in one zone, with one node that is a minor behind the cluster.
func lagging(t *testing.T) (*rig, node.Worker) {
	r := start(t)
	r.setClusterVersion("1.33")
	in := r.request("blue", 1)
	in.Subnets = in.Subnets[:1]
	r.create(in)
	old := r.AwaitWorkers(t, 1)[0]
	r.Join(t, old)
	r.await("blue", types.NodegroupStatusActive)
	r.setClusterVersion("1.34")
	return r, old
}

func (r *rig) tryVersion(in versionRequest) (*ekssdk.UpdateNodegroupVersionOutput, error) {
	in.ClusterName, in.NodegroupName = new("demo"), new("blue")
	return r.eks.UpdateNodegroupVersion(r.t.Context(), &in)
}

func (r *rig) updateVersion(in versionRequest) types.Update {
	r.t.Helper()
	out, err := r.tryVersion(in)
	must(r.t, err)
	return *out.Update
}

func (r *rig) awaitEnd(u types.Update, want types.UpdateStatus) types.Update {
	r.t.Helper()
	ec2test.Await(r.t, want, func() types.UpdateStatus {
		r.Sweep(r.t)
		u = r.reread(u)
		return u.Status
	})
	return u
}

func (r *rig) awaitSizes(want string) {
	r.t.Helper()
	ec2test.Await(r.t, want, func() string {
		r.Sweep(r.t)
		s := r.describe("blue").ScalingConfig
		return fmt.Sprintf("%d/%d", *s.DesiredSize, *s.MaxSize)
	})
}

// surge returns the new workers once there are so many beside the old one.
func (r *rig) surge(old node.Worker, count int) []node.Worker {
	r.t.Helper()
	return slices.DeleteFunc(r.AwaitWorkers(r.t, count+1), func(w node.Worker) bool { return w.ID == old.ID })
}

func (r *rig) instance(id string) ec2.Instance {
	return storetest.Load(r.t, r.DB, func(tx *store.Tx) (ec2.Instance, error) { return r.EC2.Instance(tx, id) })
}

func (r *rig) awaitCordoned(count int) {
	r.t.Helper()
	ec2test.Await(r.t, count, func() int {
		return len(slices.DeleteFunc(r.ListNodes(r.t), func(n *corev1.Node) bool { return !n.Spec.Unschedulable }))
	})
}

func (r *rig) awaitSlot() {
	r.t.Helper()
	ec2test.Await(r.t, 1, func() int {
		return storetest.Load(r.t, r.DB, func(tx *store.Tx) (int, error) { return slotRows.Count(tx, "") })
	})
}

func (r *rig) rollouts() []Rollout {
	return storetest.Load(r.t, r.DB, func(tx *store.Tx) ([]Rollout, error) { return Rollouts(tx, r.Cluster.ID) })
}

func paramsOf(u types.Update) (text string) {
	for _, p := range u.Params {
		text += fmt.Sprintf(" %s=%s", p.Type, *p.Value)
	}
	return string(u.Type) + text
}

func TestVersionUpdateReplacesTheNodesAndThenReportsTheVersion(t *testing.T) {
	r, old := lagging(t)
	u := r.updateVersion(versionRequest{})
	if got := paramsOf(u); !strings.HasPrefix(got, "VersionUpdate Version=1.34 ReleaseVersion=1.34.") {
		t.Errorf("the update is %s", got)
	}
	_, err := r.tryVersion(versionRequest{})
	gatewaytest.Refused(t, err, inUse, *u.Id)
	fresh := r.surge(old, 2)
	if g := r.describe("blue"); g.Status != types.NodegroupStatusUpdating || *g.Version != "1.33" || r.instance(fresh[0].ID).Minor != "1.34" {
		t.Errorf("the group is %s at %s", g.Status, *g.Version)
	}
	r.awaitSizes("3/7")
	for _, w := range fresh {
		r.Join(t, w)
	}
	r.awaitEnd(u, types.UpdateStatusSuccessful)
	r.awaitSizes("1/5")
	if g, left := r.describe("blue"), r.AwaitWorkers(t, 1)[0]; g.Status != types.NodegroupStatusActive || *g.Version != "1.34" || left.ID == old.ID {
		t.Errorf("the group is %s at %s, with %s", g.Status, *g.Version, left.ID)
	}

	// A change of labels adds a template version, and outdates nobody.
	r.update(updateRequest{Labels: &types.UpdateLabelsPayload{AddOrUpdateLabels: map[string]string{"a": "b"}}})
	r.await("blue", types.NodegroupStatusActive)
	r.awaitEnd(r.updateVersion(versionRequest{}), types.UpdateStatusSuccessful)
}

func TestEvictionDeadlineSurvivesARestartAndForceFinishes(t *testing.T) {
	r, old := lagging(t)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "protected"}}
	_, err := client.Pods.In(r.Kube, pod.Namespace).Create(t.Context(), pod)
	must(t, err)
	u := r.updateVersion(versionRequest{})
	for _, w := range r.surge(old, 2) {
		r.Join(t, w)
	}
	r.awaitSlot()
	r.awaitCordoned(1)
	ec2test.Await(t, old.NodeName+" still runs kube-system/protected", func() (details string) {
		for _, w := range r.rollouts()[0].Waits {
			details += w.Detail
		}
		return details
	})
	r.stop()
	must(t, r.Clock.Advance(t.Context(), rollout.EvictionTimeout))
	r.resume()
	failure := r.awaitEnd(u, types.UpdateStatusFailed).Errors[0]
	if failure.ErrorCode != types.ErrorCodePodEvictionFailure || !strings.Contains(*failure.ErrorMessage, "kube-system/protected") || failure.ResourceIds[0] != old.ID {
		t.Errorf("it failed with %s on %q: %s", failure.ErrorCode, failure.ResourceIds, *failure.ErrorMessage)
	}
	// This API server shows the pod on every node, so the extra workers are all still there to be used.
	r.awaitEnd(r.updateVersion(versionRequest{Force: true}), types.UpdateStatusSuccessful)
	r.awaitSizes("1/5")

	all := r.rollouts()
	if len(all) != 2 || all[0].Active || all[0].EndedAt.IsZero() || len(all[0].Waits) > 0 || all[1].Active || all[1].Update.ID != *u.Id {
		t.Fatalf("the rollouts are %+v", all)
	}
	lane := all[0].Lanes[slices.IndexFunc(all[0].Lanes, func(l rollout.Lane) bool { return l.WorkerID == old.ID })]
	if !lane.Outdated || lane.Node != old.NodeName || slices.ContainsFunc([]time.Time{lane.Cordoned, lane.Draining, lane.Terminated, lane.Gone}, time.Time.IsZero) {
		t.Errorf("the old worker's lane is %+v", lane)
	}
}

func TestWorkersThatNeverJoinFailTheUpdateAndAreRemoved(t *testing.T) {
	r, old := lagging(t)
	u := r.updateVersion(versionRequest{Force: true})
	fresh := r.surge(old, 2)
	report := func(phase fleet.Phase, deadlines int) {
		for _, w := range fresh {
			r.Report(t, w.ID, phase, "")
		}
		r.awaitDeadlines(deadlines)
	}
	// A pending worker has a deadline too. Only one that follows the installation shows that a pass has seen it run.
	r.awaitDeadlines(2)
	report(fleet.Installing, 0)
	report(fleet.Running, 2)
	must(t, r.Clock.Advance(t.Context(), joinTimeout))
	failure := r.awaitEnd(u, types.UpdateStatusFailed).Errors[0]
	if failure.ErrorCode != types.ErrorCodeNodeCreationFailure || !strings.Contains(*failure.ErrorMessage, nodetest.LastWords) {
		t.Errorf("it failed with %s: %s", failure.ErrorCode, *failure.ErrorMessage)
	}
	r.awaitSizes("1/5")
	if g := r.await("blue", types.NodegroupStatusActive); *g.Version != "1.33" || r.AwaitWorkers(t, 1)[0].ID != old.ID {
		t.Errorf("the group is at %s", *g.Version)
	}
	r.update(updateRequest{ScalingConfig: sizes(0, 2, 5)})
	if minor := r.instance(r.surge(old, 1)[0].ID).Minor; minor != "1.33" {
		t.Errorf("a later instance runs %s", minor)
	}
}

func TestRaiseDuringTheGiveBackEndsTheUpdateAndLiftsTheCordon(t *testing.T) {
	r, old := lagging(t)
	u := r.updateVersion(versionRequest{})
	for _, w := range r.surge(old, 2) {
		r.Join(t, w)
	}
	ec2test.Await(t, "2", func() string { return r.scalingGroups("DesiredCapacity") })
	_, err := client.Pods.In(r.Kube, metav1.NamespaceSystem).Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "holds-the-next-slot"}})
	must(t, err)
	ec2test.Await(t, 2, func() int { r.Sweep(t); return len(storetest.Load(t, r.DB, fleet.Machines)) })
	r.awaitCordoned(1)
	r.scaling.Call("SetDesiredCapacity", "AutoScalingGroupName="+r.scalingGroups("AutoScalingGroupName"), "DesiredCapacity=4")
	r.awaitEnd(u, types.UpdateStatusSuccessful)
	r.awaitSizes("4/6")
	r.awaitCordoned(0)
}

func TestVersionsMustKeepInStep(t *testing.T) {
	r, _ := lagging(t)
	for words, in := range map[string]versionRequest{
		"older than the node group's": {Version: new("1.32")},
		`"1.99" is invalid`:           {Version: new("1.99")},
		"release version":             {Version: new("1.34"), ReleaseVersion: new("1.33.0-20250101")},
		"without a launch template":   {LaunchTemplate: r.template("own", "InstanceType=t3.small")},
	} {
		_, err := r.tryVersion(in)
		gatewaytest.Refused(t, err, invalid, words)
	}
	r.setClusterVersion("1.32")
	_, err := r.tryVersion(versionRequest{Version: new("1.33")})
	gatewaytest.Refused(t, err, invalid, "newer than the cluster's")

	upgrade := &ekssdk.UpdateClusterVersionInput{Name: new("demo"), Version: new("1.33")}
	_, err = r.eks.UpdateClusterVersion(t.Context(), upgrade)
	gatewaytest.Refused(t, err, invalid, "Nodegroups blue must be updated to match cluster version 1.32")
	upgrade.Force = true
	begun, err := r.eks.UpdateClusterVersion(t.Context(), upgrade)
	must(t, err)
	described, err := r.eks.DescribeCluster(t.Context(), &ekssdk.DescribeClusterInput{Name: upgrade.Name})
	must(t, err)
	if got, cl := paramsOf(*begun.Update), described.Cluster; got != "VersionUpdate Version=1.33 PlatformVersion="+cluster.PlatformVersion ||
		cl.Status != types.ClusterStatusUpdating || *cl.Version != "1.32" {
		t.Errorf("after %s the cluster is %s at %s", got, cl.Status, *cl.Version)
	}
	upgrade.ClientRequestToken = nil
	_, err = r.eks.UpdateClusterVersion(t.Context(), upgrade)
	gatewaytest.Refused(t, err, inUse, "Cannot VersionUpdate because cluster demo currently has update "+*begun.Update.Id)
}

func templateArguments(first string, data []string) []string {
	arguments := []string{first}
	for _, setting := range data {
		arguments = append(arguments, "LaunchTemplateData."+setting)
	}
	return arguments
}

func (r *rig) template(name string, data ...string) *types.LaunchTemplateSpecification {
	r.ec2.Call("CreateLaunchTemplate", templateArguments("LaunchTemplateName="+name, data)...)
	return &types.LaunchTemplateSpecification{Name: &name}
}

func nodeConfig(spec string) string {
	return "UserData=" + base64.StdEncoding.EncodeToString([]byte("apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: "+spec+"\n"))
}

func imageOf(minor string) string {
	image, _ := ec2.NodeImage(testenv.Region, minor, defaultAMIType)
	return image.ID
}

func TestLaunchTemplateRules(t *testing.T) {
	r := serve(t)
	r.setClusterVersion("1.33")
	custom := "ImageId=" + imageOf("1.33")
	for i, test := range []struct {
		words, data string
		change      func(*createRequest)
	}{
		{"Disk size", "EbsOptimized=true", func(in *createRequest) { in.DiskSize = new(int32(20)) }},
		{"Remote access", "EbsOptimized=true", func(in *createRequest) { in.RemoteAccess = &types.RemoteAccessConfig{Ec2SshKey: new("key")} }},
		{"Either provide", "EbsOptimized=true", func(in *createRequest) { in.LaunchTemplate.Id = new("lt-0") }},
		{"version 2", "EbsOptimized=true", func(in *createRequest) { in.LaunchTemplate.Version = new("2") }},
		{"CUSTOM needs", "EbsOptimized=true", func(in *createRequest) { in.AmiType = types.AMITypesCustom }},
		{"in both", "InstanceType=t3.small", func(in *createRequest) { in.InstanceTypes = []string{"t3.small"} }},
		{"other than CUSTOM", custom, func(in *createRequest) { in.AmiType = defaultAMIType }},
		{"version or releaseVersion", custom, func(in *createRequest) { in.Version = new("1.33") }},
		{"newer than the cluster's", "ImageId=" + imageOf("1.34"), nil},
		{"does not exist", "ImageId=ami-00000000000000000", nil},
		{"[t4g.small]", "InstanceType=t4g.small", nil},
		{"instance profile", "IamInstanceProfile.Name=own", nil},
		{"a subnet", "NetworkInterface.1.SubnetId=" + r.Cluster.SubnetIDs[0], nil},
		{"use capacityType", "InstanceMarketOptions.MarketType=spot", nil},
		{"user data cannot be used", nodeConfig("["), nil},
	} {
		in := r.request("blue", 1)
		if in.LaunchTemplate = r.template(fmt.Sprint("own", i), test.data); test.change != nil {
			test.change(in)
		}
		_, err := r.eks.CreateNodegroup(t.Context(), in)
		gatewaytest.Refused(t, err, invalid, test.words)
	}
	in := r.request("blue", 1)
	in.LaunchTemplate = r.template("plain", "EbsOptimized=true")
	user := r.User(t, "eks-only", `{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":["eks:*","iam:*"],"Resource":"*"}}`)
	_, err := ekssdk.NewFromConfig(user).CreateNodegroup(t.Context(), in)
	gatewaytest.Refused(t, err, denied, "ec2:RunInstances")
}

func TestLaunchTemplateShapesTheNodesAndANewVersionReplacesThem(t *testing.T) {
	r := start(t)
	group := r.ec2.Call("CreateSecurityGroup", "GroupName=own", "GroupDescription=own", "VpcId="+r.Cluster.VPCID).Get("groupId")
	in := r.request("blue", 1)
	in.LaunchTemplate = r.template("own", "InstanceType=t3.small", "SecurityGroupId.1="+group, nodeConfig("{kubelet: {config: {maxPods: 7}}}"))
	in.UpdateConfig = &types.NodegroupUpdateConfig{UpdateStrategy: types.NodegroupUpdateStrategiesMinimal}
	if g := r.create(in); *g.LaunchTemplate.Version != "1" || g.DiskSize != nil || len(g.InstanceTypes) > 0 || g.AmiType != defaultAMIType {
		t.Errorf("the group is %+v", g)
	}
	old := r.AwaitWorkers(t, 1)[0]
	r.ec2.Call("DescribeInstances").Expect("reservationSet/item/instancesSet/item", "groupSet/item/groupId="+group, "instanceType=t3.small")
	if text := string(r.instance(old.ID).UserData); !strings.Contains(text, "maxPods: 7") || !strings.Contains(text, "sourceLaunchTemplateVersion=1") {
		t.Errorf("the user data is %s", text)
	}
	r.Join(t, old)
	r.await("blue", types.NodegroupStatusActive)

	r.ec2.Call("CreateLaunchTemplateVersion", templateArguments("LaunchTemplateName=own", []string{"InstanceType=t3.large"})...)
	u := r.updateVersion(versionRequest{LaunchTemplate: &types.LaunchTemplateSpecification{Name: new("own"), Version: new("$Latest")}})
	if got := paramsOf(u); !strings.HasSuffix(got, "LaunchTemplateName=own LaunchTemplateVersion=2") {
		t.Errorf("the update is %s", got)
	}
	ec2test.Await(t, "t3.large", func() string { return r.instance(r.AwaitWorkers(t, 1)[0].ID).Type })
	r.Join(t, r.AwaitWorkers(t, 1)[0])
	r.awaitEnd(u, types.UpdateStatusSuccessful)
	if version := *r.describe("blue").LaunchTemplate.Version; version != "2" {
		t.Errorf("the group is at version %s", version)
	}
}

func TestCustomImageKeepsItsUserDataAndIsLabelledAfterItJoins(t *testing.T) {
	r := start(t)
	in := r.request("blue", 1)
	in.LaunchTemplate = r.template("own", "ImageId="+imageOf("1.33"), nodeConfig("{cluster: {name: demo}}"))
	if g := r.create(in); g.AmiType != types.AMITypesCustom || *g.Version != "1.33" || *g.ReleaseVersion != imageOf("1.33") {
		t.Errorf("the group is %s at %s, %s", g.AmiType, *g.Version, *g.ReleaseVersion)
	}
	w := r.AwaitWorkers(t, 1)[0]
	r.Join(t, w)
	r.await("blue", types.NodegroupStatusActive)
	text, labels := string(r.instance(w.ID).UserData), r.ListNodes(t)[0].Labels
	if strings.Contains(text, "blue") || labels[node.GroupLabel] != "blue" || labels["eks.amazonaws.com/sourceLaunchTemplateVersion"] != "1" {
		t.Errorf("the node has %v, from the user data %s", labels, text)
	}
}
