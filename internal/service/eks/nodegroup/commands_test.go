package nodegroup

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	ekssdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	iamsdk "github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
)

const (
	invalid  = "InvalidParameterException"
	notBuilt = "NotImplemented"
	denied   = "AccessDeniedException"
	inUse    = "ResourceInUseException"
	notFound = "ResourceNotFoundException"
)

func TestSchemaSuitsBothEngines(t *testing.T) {
	storetest.OnBothEngines(t, func(t *testing.T, location string) {
		db := storetest.OpenAt(t, location, cluster.Schema, Schema)
		if _, err := store.Load(t.Context(), db, group{}.sharesRole); err != nil {
			t.Fatal(err)
		}
	})
}

func TestCreateHasAWSsDefaults(t *testing.T) {
	r := serve(t)
	in := r.request("blue", 0)
	in.ScalingConfig, in.Tags = nil, map[string]string{"team": "web"}
	in.NodeRepairConfig, in.WarmPoolConfig = &types.NodeRepairConfig{Enabled: new(false)}, &types.WarmPoolConfig{Enabled: new(false)}
	g := r.create(in)
	got := fmt.Sprintln(g.Status, g.AmiType, g.CapacityType, g.InstanceTypes, *g.DiskSize, *g.Version == r.Cluster.Version, g.Resources,
		*g.ScalingConfig.MinSize, *g.ScalingConfig.DesiredSize, *g.ScalingConfig.MaxSize, *g.UpdateConfig.MaxUnavailable, *g.NodeRepairConfig.Enabled, g.Tags)
	if want := "CREATING AL2023_x86_64_STANDARD ON_DEMAND [t3.medium] 20 true <nil> 1 2 2 1 false map[team:web]\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	if !strings.Contains(*g.NodegroupArn, ":nodegroup/demo/blue/") {
		t.Errorf("the ARN is %s", *g.NodegroupArn)
	}
}

func TestBadCreatesAreRefusedAndLeaveNothing(t *testing.T) {
	r := serve(t)
	elsewhere := r.ec2.Subnet(r.ec2.VPC("10.1.0.0/16"), "10.1.0.0/24", "a")
	untrusting := r.Role(t, "other", iamtest.Trusting("Service", "eks.amazonaws.com"))
	noSchedule := types.Taint{Key: new("a"), Effect: types.TaintEffectNoSchedule}
	for _, test := range []struct {
		code, words string
		change      func(*createRequest)
	}{
		{notFound, "No cluster found for name: other.", func(in *createRequest) { in.ClusterName = new("other") }},
		{invalid, "invalid characters", func(in *createRequest) { in.NodegroupName = new("a b") }},
		{invalid, "must end with a letter", func(in *createRequest) { in.NodegroupName = new("blue-") }},
		{invalid, "equal to cluster", func(in *createRequest) { in.Version = new("1.32") }},
		{invalid, "release version", func(in *createRequest) { in.ReleaseVersion = new("1.30.0-20240101") }},
		{invalid, "1.32 or earlier", func(in *createRequest) { in.AmiType = types.AMITypesAl2X8664 }},
		{invalid, "[t4g.small]", func(in *createRequest) { in.InstanceTypes = []string{"t3.small", "t4g.small"} }},
		{invalid, "t9.huge", func(in *createRequest) { in.InstanceTypes = []string{"t9.huge"} }},
		{invalid, "diskSize", func(in *createRequest) { in.DiskSize = new(int32(0)) }},
		{invalid, "Minimum capacity 3", func(in *createRequest) { in.ScalingConfig = sizes(3, 2, 4) }},
		{invalid, "max size 1", func(in *createRequest) { in.ScalingConfig = sizes(0, 2, 1) }},
		{"ResourceLimitExceededException", "450", func(in *createRequest) { in.ScalingConfig = sizes(0, 0, 451) }},
		{invalid, "reserved prefixes", func(in *createRequest) { in.Labels = map[string]string{"node-role.kubernetes.io/web": ""} }},
		{invalid, "value of the label a", func(in *createRequest) { in.Labels = map[string]string{"a": "b,c=d"} }},
		{invalid, "given twice", func(in *createRequest) { in.Taints = []types.Taint{noSchedule, noSchedule} }},
		{invalid, "between 1 and 100", func(in *createRequest) { in.UpdateConfig = &types.NodegroupUpdateConfig{MaxUnavailable: new(int32(0))} }},
		{invalid, "prefix aws:", func(in *createRequest) { in.Tags = map[string]string{"aws:x": ""} }},
		{invalid, "subnet-00000000000000000", func(in *createRequest) { in.Subnets = []string{"subnet-00000000000000000"} }},
		{invalid, "must belong to the VPC", func(in *createRequest) { in.Subnets = []string{elsewhere} }},
		{invalid, "[ec2.amazonaws.com]", func(in *createRequest) { in.NodeRole = &untrusting }},
		{denied, "Cross-account", func(in *createRequest) { in.NodeRole = new("arn:aws:iam::999999999999:role/node") }},
		{notBuilt, "WINDOWS_CORE_2022", func(in *createRequest) { in.AmiType = types.AMITypesWindowsCore2022X8664 }},
		{notBuilt, "NVIDIA", func(in *createRequest) { in.AmiType = types.AMITypesAl2023X8664Nvidia }},
		{notBuilt, "CAPACITY_BLOCK", func(in *createRequest) { in.CapacityType = types.CapacityTypesCapacityBlock }},
		{invalid, "template name own", func(in *createRequest) { in.LaunchTemplate = &types.LaunchTemplateSpecification{Name: new("own")} }},
		{notBuilt, "remoteAccess", func(in *createRequest) { in.RemoteAccess = &types.RemoteAccessConfig{Ec2SshKey: new("key")} }},
		{invalid, "only if it is enabled", func(in *createRequest) {
			in.NodeRepairConfig = &types.NodeRepairConfig{MaxParallelNodesRepairedCount: new(int32(1))}
		}},
		{notBuilt, "warmPoolConfig", func(in *createRequest) { in.WarmPoolConfig = &types.WarmPoolConfig{Enabled: new(true)} }},
	} {
		t.Run(test.words, func(t *testing.T) {
			in := r.request("blue", 1)
			test.change(in)
			_, err := r.eks.CreateNodegroup(t.Context(), in)
			gatewaytest.Refused(t, err, test.code, test.words)
		})
	}
	r.expectNothingOwned()
}

func TestCreateNeedsAnActiveCluster(t *testing.T) {
	r := serve(t)
	r.SetStatus(t, cluster.Creating)
	_, err := r.eks.CreateNodegroup(t.Context(), r.request("blue", 1))
	gatewaytest.Refused(t, err, "InvalidRequestException", "not in ACTIVE status")
}

func TestCreateNeedsToPassTheRoleAndMakeTheLinkedOne(t *testing.T) {
	r := serve(t)
	actions := []string{"eks:CreateNodegroup", "iam:PassRole", "iam:CreateServiceLinkedRole"}
	for held, lacking := range append(slices.Clone(actions), "") {
		allowed := strings.Join(append([]string{"sts:GetCallerIdentity"}, actions[:held]...), `","`)
		user := r.User(t, fmt.Sprint("user", held), `{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":["`+allowed+`"],"Resource":"*"}}`)
		_, err := ekssdk.NewFromConfig(user).CreateNodegroup(t.Context(), r.request("blue", 1))
		if lacking == "" {
			must(t, err)
		} else {
			gatewaytest.Refused(t, err, denied, lacking)
		}
	}
}

func TestDescribeIsAuthorizedByTheGroupsTagsAndRevealsNothingFirst(t *testing.T) {
	r := serve(t)
	tagged := r.request("blue", 1)
	tagged.Tags = map[string]string{"team": "web"}
	r.create(tagged)
	r.create(r.request("green", 1))
	user := ekssdk.NewFromConfig(r.User(t, "web", `{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":"eks:*",
		"Resource":"arn:aws:eks:*:*:nodegroup/demo/*","Condition":{"StringEquals":{"aws:ResourceTag/team":"web"}}}}`))
	describe := func(client *ekssdk.Client, clusterName, name string) error {
		_, err := client.DescribeNodegroup(t.Context(), &ekssdk.DescribeNodegroupInput{ClusterName: &clusterName, NodegroupName: &name})
		return err
	}
	must(t, describe(user, "demo", "blue"))
	gatewaytest.Refused(t, describe(user, "demo", "green"), denied)
	gatewaytest.Refused(t, describe(user, "demo", "red"), denied)
	gatewaytest.Refused(t, describe(r.eks, "demo", "red"), notFound, "No node group found for name: red.")
	gatewaytest.Refused(t, describe(r.eks, "other", "blue"), notFound, "The requested resource does not exist.")
}

func TestReplayPassesTheQuotaAndADuplicateDoesNot(t *testing.T) {
	r := serve(t)
	storetest.Write(t, r.DB, func(tx *store.Tx) error { return groupsQuota.Set(tx, 1) })
	in := r.request("blue", 1)
	in.ClientRequestToken = new(strings.Repeat("t", 36))
	if first, again := r.create(in), r.create(in); *first.NodegroupArn != *again.NodegroupArn {
		t.Errorf("the replay made %s after %s", *again.NodegroupArn, *first.NodegroupArn)
	}
	_, err := r.eks.CreateNodegroup(t.Context(), r.request("blue", 1))
	gatewaytest.Refused(t, err, inUse, "NodeGroup already exists with name blue and cluster name demo")
	_, err = r.eks.CreateNodegroup(t.Context(), r.request("green", 1))
	gatewaytest.Refused(t, err, "ResourceLimitExceededException", "eks.nodegroups")
}

func TestGroupHoldsItsClusterAndRoles(t *testing.T) {
	r := serve(t)
	g := r.create(r.request("blue", 1))
	_, err := r.eks.DeleteCluster(t.Context(), &ekssdk.DeleteClusterInput{Name: new("demo")})
	gatewaytest.Refused(t, err, inUse, "Cluster has nodegroups attached")

	iam := iamsdk.NewFromConfig(r.Root(t))
	_, err = iam.DeleteRole(t.Context(), &iamsdk.DeleteRoleInput{RoleName: new("node")})
	gatewaytest.Refused(t, err, "DeleteConflict", "instance profile")
	task, err := iam.DeleteServiceLinkedRole(t.Context(), &iamsdk.DeleteServiceLinkedRoleInput{RoleName: new("AWSServiceRoleForAmazonEKSNodegroup")})
	must(t, err)
	ended, err := iam.GetServiceLinkedRoleDeletionStatus(t.Context(), &iamsdk.GetServiceLinkedRoleDeletionStatusInput{DeletionTaskId: task.DeletionTaskId})
	must(t, err)
	if ended.Status != "FAILED" || !slices.Contains(ended.Reason.RoleUsageList[0].Resources, *g.NodegroupArn) {
		t.Errorf("the linked role's deletion ended %s: %+v", ended.Status, ended.Reason)
	}
}

func TestBadUpdatesChangeNothing(t *testing.T) {
	r := start(t)
	r.createActive(0)
	label := &types.UpdateLabelsPayload{AddOrUpdateLabels: map[string]string{"a": "b"}}
	for words, in := range map[string]updateRequest{
		"changes nothing":        {},
		"Desired capacity 6":     {Labels: label, ScalingConfig: &types.NodegroupScalingConfig{DesiredSize: new(int32(6))}},
		"both added and removed": {Labels: &types.UpdateLabelsPayload{AddOrUpdateLabels: label.AddOrUpdateLabels, RemoveLabels: []string{"a"}}},
		"taint key":              {Taints: &types.UpdateTaintsPayload{AddOrUpdateTaints: []types.Taint{{Key: new("a:b"), Effect: types.TaintEffectNoExecute}}}},
		"not both":               {UpdateConfig: &types.NodegroupUpdateConfig{MaxUnavailable: new(int32(1)), MaxUnavailablePercentage: new(int32(1))}},
	} {
		_, err := r.tryUpdate(in)
		gatewaytest.Refused(t, err, invalid, words)
	}
	updates, err := r.eks.ListUpdates(t.Context(), &ekssdk.ListUpdatesInput{Name: new("demo"), NodegroupName: new("blue")})
	must(t, err)
	version := r.ec2.Call("DescribeLaunchTemplates").Get("launchTemplates/item/latestVersionNumber")
	if g := r.describe("blue"); g.Status != types.NodegroupStatusActive || len(g.Labels) > 0 || len(updates.UpdateIds) > 0 || version != "1" {
		t.Errorf("the group is %s with %v, the updates %q and the template version %s", g.Status, g.Labels, updates.UpdateIds, version)
	}
}
