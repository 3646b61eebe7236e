package e2e

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/test/harness"
)

func TestUpGivesTwoReadyNodes(t *testing.T) {
	c := harness.Shared(t)
	// The kubeconfig that `up` wrote must work with no variable at all.
	kubectl := c.Command("kubectl", "--kubeconfig", c.Getenv("KUBECONFIG"), "get", "nodes", "--no-headers")
	kubectl.Env = []string{}
	nodes := kubectl.Must()
	if ready := regexp.MustCompile(`(?m)^ip-\S+ +Ready .* v1\.34\.`).FindAllString(nodes, -1); len(ready) != 2 || strings.Count(nodes, "\n") != 1 {
		t.Errorf("want two Ready nodes of Kubernetes 1.34, got:\n%s", nodes)
	}
	overview := c.Overview()
	if overview.Status != "ACTIVE" || overview.Executor.Epoch < 1 || len(overview.Members) != 1 || !overview.Members[0].Healthy {
		t.Errorf("status is %+v", overview)
	}
	for _, node := range overview.Nodes {
		if !node.Ready || !strings.Contains(nodes, node.Name) {
			t.Errorf("status has the node %+v, and kubectl has:\n%s", node, nodes)
		}
	}
}

func TestUpAgainMakesNothingNew(t *testing.T) {
	c := harness.Shared(t)
	before := c.Overview()
	output := c.Slipway("up", "demo")
	requireContains(t, "the output of up", output, "✓ Starting the control plane of demo, Kubernetes 1.34 (", ` env)" && kubectl get nodes`)
	if diff := cmp.Diff(before, c.Overview()); diff != "" {
		t.Errorf("the cluster changed:\n%s", diff)
	}
	var vpcs struct {
		IDs []string `xml:"vpcSet>item>vpcId"`
	}
	c.EC2("DescribeVpcs", url.Values{"Filter.1.Name": {"tag:Name"}, "Filter.1.Value.1": {"demo"}}, &vpcs)
	if len(vpcs.IDs) != 1 {
		t.Errorf("the cluster's name is on the VPCs %v, want one", vpcs.IDs)
	}
	c.Command("slipway", "up", "demo", "--kubernetes", "1.33").MustFail("already runs Kubernetes 1.34")
}

func TestEnvPointsAShellHere(t *testing.T) {
	c := harness.Shared(t)
	shell := c.Command("/bin/sh", "-c", `eval "$("$0" env)" && kubectl get namespace default -o name && echo "${AWS_PROFILE-unset} ${AWS_SESSION_TOKEN-unset}"`,
		harness.Program(t, "slipway"))
	shell.Env = []string{"HOME=" + c.Home, "SLIPWAY_DATA_DIR=" + c.DataDir, "PATH=/nowhere", "AWS_PROFILE=work", "AWS_SESSION_TOKEN=stale"}
	if got, want := shell.Must(), "namespace/default\nunset unset"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	overHTTPS := "AWS_ENDPOINT_URL=" + strings.Replace(c.Getenv("AWS_ENDPOINT_URL"), "http:", "https:", 1)
	requireContains(t, "the list of clusters", c.Command("aws", "eks", "list-clusters").WithEnv(overHTTPS).Must(), `"demo"`)
}

func TestHostPathOfRootShowsTheNodeAndNotTheHost(t *testing.T) {
	c := harness.Shared(t)
	ns := c.Namespace("host-path")
	c.Apply(`apiVersion: v1
kind: Pod
metadata: {name: peek}
spec:
  containers:
  - {name: app, image: `+harness.AppImage+`, imagePullPolicy: Never, volumeMounts: [{name: root, mountPath: /node}]}
  volumes: [{name: root, hostPath: {path: /}}]
`, "-n", ns)
	pod := c.AwaitPods(ns, "", 1)[0]

	if pods := strings.Fields(c.Exec(ns, pod.Name, "ls", "/node/var/lib/kubelet/pods").Must()); !slices.Contains(pods, string(pod.UID)) {
		t.Errorf("the volume shows the pods %v, which are not this node's", pods)
	}
	for _, hostFile := range []string{c.DataDir, c.Home, "/var/cache/slipway", "/bin/sh", filepath.Join(harness.Repository(t), "go.mod")} {
		_, err := os.Stat(hostFile)
		harness.Check(t, err)
		c.Exec(ns, pod.Name, "cat", "/node"+hostFile).MustFail("no such file or directory")
	}
	written := "/" + string(pod.UID)
	c.Exec(ns, pod.Name, "write", "/node"+written, "from a pod").Must()
	if _, err := os.Stat(written); err == nil {
		t.Errorf("what the pod wrote is in the host's %s", written)
	}
}
