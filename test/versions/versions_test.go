//go:build versions

// Package versions tries the versions of Kubernetes that are newer than the default. They are apart
// from the other end-to-end tests because each may take minutes to build.
package versions

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/test/harness"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// newer lists the versions after the default, oldest first.
func newer() []pinned.Kubernetes {
	list := slices.DeleteFunc(pinned.Minors(), func(k pinned.Kubernetes) bool { return k.Minor <= pinned.DefaultMinor })
	slices.Reverse(list)
	return list
}

func TestUp(t *testing.T) {
	for _, k := range newer() {
		t.Run(k.Minor, func(t *testing.T) {
			c := harness.New(t).Up("demo", "--kubernetes", k.Minor, "--nodes", "2")
			c.LoadApp()
			c.Apply(harness.AppManifest("web", 2))
			requireRuns(t, c, k, 2)
			requireMainJob(t, c, k)
			requireIdentityCannotBeBorrowed(t, c, k)
		})
	}
}

// One cluster, with its workload, climbs from the default to the newest version in the order that AWS asks for.
func TestUpgrades(t *testing.T) {
	s := harness.Start(t)
	s.LoadApp()
	c := s.CreateCluster("shop")
	c.CreateNodegroup("web", 1, harness.InOneZone)
	c.DeployGuarded("web", 2, 1)
	for _, k := range newer() {
		climbed := t.Run(k.Minor, func(t *testing.T) {
			c := c.With(t)
			c.BeginUpgrade(k.Minor).Await(types.UpdateStatusSuccessful)
			c.BeginRollout("web", eks.UpdateNodegroupVersionInput{}).Await(types.UpdateStatusSuccessful)
			installDefault(t, c, k, "kube-proxy")
			installDefault(t, c, k, "coredns")
			requireRuns(t, c, k, 1)
			requireMainJob(t, c, k)
		})
		if !climbed {
			return
		}
	}
}

// installDefault moves an add-on to its default version for the cluster's Kubernetes.
func installDefault(t *testing.T, c *harness.Cluster, k pinned.Kubernetes, addon string) {
	t.Helper()
	ctx, client := context.Background(), c.EKS()
	listed, err := client.DescribeAddonVersions(ctx, &eks.DescribeAddonVersionsInput{AddonName: &addon, KubernetesVersion: &k.Minor})
	harness.Check(t, err)
	offered := listed.Addons[0].AddonVersions
	version := offered[slices.IndexFunc(offered, func(v types.AddonVersionInfo) bool { return v.Compatibilities[0].DefaultVersion })].AddonVersion

	const overwrite = types.ResolveConflictsOverwrite
	_, err = client.UpdateAddon(ctx, &eks.UpdateAddonInput{ClusterName: &c.Name, AddonName: &addon, AddonVersion: version, ResolveConflicts: overwrite})
	if harness.ErrorCode(err) == "ResourceNotFoundException" {
		_, err = client.CreateAddon(ctx, &eks.CreateAddonInput{ClusterName: &c.Name, AddonName: &addon, AddonVersion: version, ResolveConflicts: overwrite})
	}
	harness.Check(t, err)
	harness.Eventually(t, addon+" "+*version, func() error {
		out, err := client.DescribeAddon(ctx, &eks.DescribeAddonInput{ClusterName: &c.Name, AddonName: &addon})
		harness.Check(t, err)
		return harness.Equal(*out.Addon.AddonVersion+" "+string(out.Addon.Status), *version+" ACTIVE")
	})
}

// requireRuns asks the programs themselves which version they are.
func requireRuns(t *testing.T, c *harness.Cluster, k pinned.Kubernetes, nodes int) {
	t.Helper()
	var served struct{ GitVersion string }
	harness.Check(t, json.Unmarshal([]byte(c.Kubectl("get", "--raw", "/version")), &served))
	harness.Check(t, harness.Equal(served.GitVersion, "v"+k.Patch))
	harness.Check(t, harness.Equal(*c.Describe().Version, k.Minor))
	for _, node := range c.AwaitNodes(nodes) {
		harness.Check(t, harness.Equal(node.Status.NodeInfo.KubeletVersion, "v"+k.Patch))
	}
	for _, pod := range c.AwaitPods("kube-system", "k8s-app=kube-proxy", nodes) {
		got := c.Kubectl("exec", "-n", pod.Namespace, pod.Name, "--", pinned.BinDir+"/kube-proxy", "--version")
		harness.Check(t, harness.Equal(got, "Kubernetes v"+k.Patch))
	}
	for _, pod := range c.AwaitPods("kube-system", "k8s-app=kube-dns", 2) {
		harness.Check(t, harness.Equal(pod.Spec.Containers[0].Image, pinned.CoreDNSImage(k.CoreDNS()).Reference()))
	}
}

// requireMainJob has a new pod reach both pods of the Service web by its name, and uses that version's kubectl for logs and exec.
func requireMainJob(t *testing.T, c *harness.Cluster, k pinned.Kubernetes) {
	t.Helper()
	kubectl := func(args ...string) string { return ownKubectl(t, c, k, args...).Must() }
	servers := c.AwaitPods("default", "app=web", 2)
	kubectl("run", "client", "--image", harness.AppImage, "--image-pull-policy", "Never", "--", "watch", "http://web")
	c.AwaitPods("default", "run=client", 1)
	for _, pod := range servers {
		harness.Eventually(t, "an answer from "+pod.Name, func() error {
			return harness.Equal(slices.Contains(strings.Split(kubectl("logs", "client"), "\n"), pod.Name), true)
		})
	}
	resolved := kubectl("exec", "client", "--", harness.AppPath, "resolve", "web.default.svc.cluster.local")
	harness.Check(t, harness.Equal(resolved, kubectl("get", "service", "web", "-o", "jsonpath={.spec.clusterIP}")))
	kubectl("delete", "pod", "client")
}

// From 1.36, the API server asks about four extras or more in one question that names none of them.
func requireIdentityCannotBeBorrowed(t *testing.T, c *harness.Cluster, k pinned.Kubernetes) {
	t.Helper()
	c.Kubectl("create", "clusterrolebinding", "proxy", "--clusterrole=cluster-admin", "--serviceaccount=default:default")
	token := c.Kubectl("create", "token", "default")
	impersonating := func(extra string) *harness.Cmd {
		args := []string{"get", "--raw", "/api", "--token=" + token, "--as=guest"}
		for _, value := range []string{"a", "b", "c", "d"} {
			args = append(args, "--as-user-extra="+extra+"="+value)
		}
		return ownKubectl(t, c, k, args...)
	}
	impersonating("example.test/scope").Must()
	impersonating(controlplane.IdentityExtra).MustFail("nobody may impersonate")
}

func ownKubectl(t *testing.T, c *harness.Cluster, k pinned.Kubernetes, args ...string) *harness.Cmd {
	t.Helper()
	return c.Command(harness.ComponentProgram(t, k.Client(), "kubectl"), args...).WithEnv("KUBECONFIG=" + c.Kubeconfig())
}
