package addon

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/service/eks"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/service/eks/podidentity"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var demo, coredns = new("demo"), new("coredns")

// rig serves the operations over the rows of two clusters. No executor runs: tests report in its place.
type rig struct {
	*iamtest.Server
	t   *testing.T
	eks *sdk.Client
}

func newRig(t *testing.T) rig {
	s := iamtest.New(t, eksapi.Schema, cluster.Schema, podidentity.Schema, Schema)
	associations := podidentity.New(podidentity.Config{IAM: s.IAM})
	service, err := New(Config{DB: s.DB, Clock: s.Clock, Log: s.Log, BundleDir: "../../../../examples/addon", Associations: associations})
	check.OK(t, err)
	s.Serve(t, eks.API(service, associations, cluster.New(cluster.Config{Hooks: []cluster.Hooks{service.Hooks()}})))
	for name, status := range map[string]cluster.Status{"demo": cluster.Active, "young": cluster.Creating} {
		storetest.Write(t, s.DB, func(tx *store.Tx) error {
			return store.NewTable[cluster.Cluster]("eks_clusters", "id").Insert(tx, cluster.Cluster{
				ID: name, Name: name, Scope: api.NewScope(iamtest.Account, testenv.Region), Status: status,
				Version: "1.33", ServiceCIDR: netip.MustParsePrefix("172.20.0.0/16"),
			})
		})
	}
	return rig{s, t, sdk.NewFromConfig(s.Root(t))}
}

func (r rig) row() addon {
	return storetest.Load(r.t, r.DB, func(tx *store.Tx) (addon, error) { return named(tx, "demo", "coredns") })
}

func (r rig) report(from addon, script string) error {
	return r.DB.Write(r.t.Context(), func(tx *store.Tx) error {
		return report(tx, podidentity.New(podidentity.Config{}), pass{addon: from}, play(from, script))
	})
}

func (r rig) createCoreDNS() *types.Addon {
	out, err := r.eks.CreateAddon(r.t.Context(), &sdk.CreateAddonInput{ClusterName: demo, AddonName: coredns, ConfigurationValues: new("replicaCount: 3")})
	check.OK(r.t, err)
	check.OK(r.t, r.report(r.row(), "ok ok ok"))
	return out.Addon
}

func TestCreateAddon(t *testing.T) {
	r := newRig(t)
	in := sdk.CreateAddonInput{
		ClusterName: demo, AddonName: coredns, ConfigurationValues: new("replicaCount:  3\r\n"), Tags: map[string]string{"team": "net"},
		ClientRequestToken: new(strings.Repeat("t", 36)), ServiceAccountRoleArn: new(""), PodIdentityAssociations: []types.AddonPodIdentityAssociations{},
	}
	out, err := r.eks.CreateAddon(t.Context(), &in)
	check.OK(t, err)
	a := out.Addon
	if a.Status != types.AddonStatusCreating || *a.AddonVersion != "v1.12.4-eksbuild.18" || *a.ConfigurationValues != *in.ConfigurationValues ||
		!strings.Contains(*a.AddonArn, ":addon/demo/coredns/") || *a.NamespaceConfig.Namespace != "kube-system" || a.Tags["team"] != "net" || a.Health.Issues == nil {
		t.Errorf("created %+v", a)
	}
	replay, err := r.eks.CreateAddon(t.Context(), &in)
	if err != nil || *replay.Addon.AddonArn != *a.AddonArn {
		t.Errorf("the replay gave %+v, %v", replay, err)
	}
	in.ConfigurationValues = nil
	_, err = r.eks.CreateAddon(t.Context(), &in)
	gatewaytest.Refused(t, err, "InvalidParameterException", "already used")
	in.ClientRequestToken = nil
	_, err = r.eks.CreateAddon(t.Context(), &in)
	gatewaytest.Refused(t, err, "ResourceInUseException", "Addon already exists")
}

func TestOnlyANewStepWakesTheReconciler(t *testing.T) {
	r := newRig(t)
	r.createCoreDNS()
	var wakes atomic.Int32
	defer r.DB.Subscribe(changedIn("demo"), func(string) { wakes.Add(1) })()

	check.OK(t, r.report(r.row(), "denied"))
	if a := r.row(); a.Status != Degraded || wakes.Load() != 0 {
		t.Errorf("a refused repair left %s after %d wakes", a.Status, wakes.Load())
	}
	_, err := r.eks.UpdateAddon(t.Context(), &sdk.UpdateAddonInput{ClusterName: demo, AddonName: coredns})
	check.OK(t, err)
	check.OK(t, r.report(r.row(), "ok"))
	if wakes.Load() != 2 {
		t.Errorf("a command and a step gave %d wakes", wakes.Load())
	}
}

func TestCreateAddonRefusals(t *testing.T) {
	r := newRig(t)
	const invalid, notBuilt = "InvalidParameterException", "NotImplemented"
	elsewhere := func(namespace string) *types.AddonNamespaceConfigRequest {
		return &types.AddonNamespaceConfigRequest{Namespace: &namespace}
	}
	for _, c := range []struct {
		in         sdk.CreateAddonInput
		code, text string
	}{
		{sdk.CreateAddonInput{ClusterName: new("none")}, "ResourceNotFoundException", "No cluster found"},
		{sdk.CreateAddonInput{ClusterName: new("young")}, "InvalidRequestException", "not in ACTIVE status"},
		{sdk.CreateAddonInput{AddonName: new("istio")}, invalid, "Addon specified is not supported"},
		{sdk.CreateAddonInput{AddonName: new("kube-proxy"), AddonVersion: new("v1.34.3-eksbuild.1")}, invalid, "Addon version specified is not supported"},
		{sdk.CreateAddonInput{ConfigurationValues: new(`{"resources": {"limits": 1}}`)}, invalid, "$.resources.limits"},
		{sdk.CreateAddonInput{ResolveConflicts: "MERGE"}, invalid, "MERGE"},
		{sdk.CreateAddonInput{Tags: map[string]string{"aws:x": ""}}, invalid, "reserved"},
		{sdk.CreateAddonInput{AddonName: new("metrics-server"), NamespaceConfig: elsewhere("a/b")}, invalid, "namespaceConfig.namespace"},
		{sdk.CreateAddonInput{NamespaceConfig: elsewhere("dns")}, notBuilt, "namespaceConfig"},
		{sdk.CreateAddonInput{AddonName: new("vpc-cni"), ConfigurationValues: new(`enableWindowsIpam: "true"`)}, notBuilt, "enableWindowsIpam"},
		{sdk.CreateAddonInput{ServiceAccountRoleArn: new("r")}, invalid, "serviceAccountRoleArn"},
		{sdk.CreateAddonInput{PodIdentityAssociations: []types.AddonPodIdentityAssociations{{RoleArn: new("r"), ServiceAccount: new("s")}}}, invalid, "podIdentityAssociations"},
	} {
		c.in.ClusterName, c.in.AddonName = cmp.Or(c.in.ClusterName, demo), cmp.Or(c.in.AddonName, coredns)
		_, err := r.eks.CreateAddon(t.Context(), &c.in)
		gatewaytest.Refused(t, err, c.code, c.text)
	}
	if listed, err := r.eks.ListAddons(t.Context(), &sdk.ListAddonsInput{ClusterName: demo}); err != nil || len(listed.Addons) > 0 {
		t.Errorf("refused creates left %+v, %v", listed, err)
	}
}

func TestUpdateAddon(t *testing.T) {
	r := newRig(t)
	r.createCoreDNS()
	before := r.row()
	in := sdk.UpdateAddonInput{ClusterName: demo, AddonName: coredns, AddonVersion: new("v1.14.7-eksbuild.1"), ClientRequestToken: new(strings.Repeat("t", 36))}
	out, err := r.eks.UpdateAddon(t.Context(), &in)
	check.OK(t, err)
	if u := out.Update; u.Type != types.UpdateTypeAddonUpdate || len(u.Params) != 1 || u.Params[0].Type != types.UpdateParamTypeAddonVersion {
		t.Errorf("the update is %+v", u)
	}
	_, err = r.eks.UpdateAddon(t.Context(), &sdk.UpdateAddonInput{ClusterName: demo, AddonName: coredns})
	gatewaytest.Refused(t, err, "ResourceInUseException", "UPDATING")
	_, err = r.eks.DeleteAddon(t.Context(), &sdk.DeleteAddonInput{ClusterName: demo, AddonName: coredns})
	gatewaytest.Refused(t, err, "InvalidRequestException", "UPDATING")
	if err := r.report(before, "crashing"); !errors.Is(err, executor.ErrOutdated) {
		t.Errorf("a report from before the update gave %v", err)
	}

	check.OK(t, r.report(r.row(), "ok ok ok"))
	replay, err := r.eks.UpdateAddon(t.Context(), &in)
	if err != nil || *replay.Update.Id != *out.Update.Id || replay.Update.Status != types.UpdateStatusSuccessful {
		t.Errorf("the replay gave %+v, %v", replay, err)
	}
	if a := r.row(); a.Status != Active || a.Version != *in.AddonVersion || a.Config != "replicaCount: 3" || !strings.Contains(string(a.Manifest), "coredns:v1.14") {
		t.Errorf("the add-on is %s at %s with %q", a.Status, a.Version, a.Config)
	}

	_, err = r.eks.UpdateAddon(t.Context(), &sdk.UpdateAddonInput{ClusterName: demo, AddonName: coredns, ConfigurationValues: new("")})
	check.OK(t, err)
	check.OK(t, r.report(r.row(), "ok ok ok"))
	listed, err := r.eks.ListUpdates(t.Context(), &sdk.ListUpdatesInput{Name: demo, AddonName: coredns})
	if a := r.row(); err != nil || len(listed.UpdateIds) != 2 || a.Config != "" || a.Version != *in.AddonVersion {
		t.Errorf("updates %+v, %v left %s with %q", listed, err, a.Version, a.Config)
	}
}

func TestDeleteAddon(t *testing.T) {
	r := newRig(t)
	arn := r.createCoreDNS().AddonArn
	for range 2 {
		out, err := r.eks.DeleteAddon(t.Context(), &sdk.DeleteAddonInput{ClusterName: demo, AddonName: coredns})
		if err != nil || out.Addon.Status != types.AddonStatusDeleting {
			t.Fatalf("got %+v, %v", out, err)
		}
	}
	deleted := r.row()
	check.OK(t, r.report(deleted, "ok"))
	_, err := r.eks.DescribeAddon(t.Context(), &sdk.DescribeAddonInput{ClusterName: demo, AddonName: coredns})
	gatewaytest.Refused(t, err, "ResourceNotFoundException", "No addon: coredns found in cluster: demo")
	_, err = r.eks.ListTagsForResource(t.Context(), &sdk.ListTagsForResourceInput{ResourceArn: arn})
	gatewaytest.Refused(t, err, "NotFoundException")

	r.createCoreDNS()
	if err := r.report(deleted, "ok"); !errors.Is(err, executor.ErrOutdated) {
		t.Errorf("a report on the earlier incarnation gave %v", err)
	}
}

func TestAddonsAreGuardedByPolicyAndScope(t *testing.T) {
	r := newRig(t)
	arn := r.createCoreDNS().AddonArn
	in := &sdk.DescribeAddonInput{ClusterName: demo, AddonName: coredns}
	user := sdk.NewFromConfig(r.User(t, "u", `{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":"eks:DescribeAddon",
		"Resource":"arn:aws:eks:*:*:addon/demo/coredns/*","Condition":{"StringEquals":{"aws:ResourceTag/team":"net"}}}}`))
	_, err := user.DescribeAddon(t.Context(), in)
	gatewaytest.Refused(t, err, "AccessDeniedException")
	_, err = user.DescribeAddon(t.Context(), &sdk.DescribeAddonInput{ClusterName: demo, AddonName: new("vpc-cni")})
	gatewaytest.Refused(t, err, "AccessDeniedException")
	_, err = r.eks.TagResource(t.Context(), &sdk.TagResourceInput{ResourceArn: arn, Tags: map[string]string{"team": "net"}})
	check.OK(t, err)
	_, err = user.DescribeAddon(t.Context(), in)
	check.OK(t, err)

	r.AddAccount(t, "444455556666")
	_, err = sdk.NewFromConfig(r.RootOf(t, "444455556666")).DescribeAddon(t.Context(), in)
	gatewaytest.Refused(t, err, "ResourceNotFoundException")
}

func TestDescribeAddonVersions(t *testing.T) {
	r := newRig(t)
	list := func(in sdk.DescribeAddonVersionsInput) (infos []types.AddonInfo, names string) {
		in.MaxResults = aws.Int32(2)
		for pages := sdk.NewDescribeAddonVersionsPaginator(r.eks, &in); pages.HasMorePages(); {
			page, err := pages.NextPage(t.Context())
			check.OK(t, err)
			for _, info := range page.Addons {
				infos, names = append(infos, info), names+*info.AddonName+" "
			}
		}
		return infos, names
	}
	for want, in := range map[string]sdk.DescribeAddonVersionsInput{
		"aws-ebs-csi-driver coredns eks-pod-identity-agent kube-proxy metrics-server static-dns vpc-cni ": {},
		"metrics-server static-dns ": {Owners: []string{"community"}},
		"static-dns ":                {Publishers: []string{"example", "other"}, Types: []string{"networking"}},
		"":                           {KubernetesVersion: new("1.20")},
	} {
		if _, got := list(in); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for name, want := range map[string]string{"coredns": "ec2 fargate", "kube-proxy": "ec2"} {
		infos, _ := list(sdk.DescribeAddonVersionsInput{AddonName: &name})
		if got := strings.Join(infos[0].AddonVersions[0].ComputeTypes, " "); got != want {
			t.Errorf("%s runs on %q, want %q", name, got, want)
		}
	}
	infos, _ := list(sdk.DescribeAddonVersionsInput{AddonName: new("kube-proxy"), KubernetesVersion: new("1.33")})
	var got []string
	for _, v := range infos[0].AddonVersions {
		for _, c := range v.Compatibilities {
			got = append(got, fmt.Sprintln(*v.AddonVersion, *c.ClusterVersion, c.DefaultVersion))
		}
	}
	if want := "v1.33.4-eksbuild.1 1.33 true\nv1.32.3-eksbuild.1 1.33 false\n"; strings.Join(got, "") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDescribeAddonConfiguration(t *testing.T) {
	r := newRig(t)
	out, err := r.eks.DescribeAddonConfiguration(t.Context(), &sdk.DescribeAddonConfigurationInput{AddonName: coredns, AddonVersion: new("v1.11.4-eksbuild.40")})
	if err != nil || *out.AddonVersion != "v1.11.4-eksbuild.40" || !strings.Contains(*out.ConfigurationSchema, `"replicaCount"`) {
		t.Errorf("got %+v, %v", out, err)
	}
	_, err = r.eks.DescribeAddonConfiguration(t.Context(), &sdk.DescribeAddonConfigurationInput{AddonName: coredns, AddonVersion: new("v1")})
	gatewaytest.Refused(t, err, "InvalidParameterException", `"v1"`)
}
