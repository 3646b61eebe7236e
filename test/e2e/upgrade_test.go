package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/test/harness"
)

// servedMinor is what the API server says that it runs.
func servedMinor(c *harness.Cluster) (string, error) {
	var version struct{ Major, Minor string }
	result := c.KubectlCommand("get", "--raw", "/version").Try()
	if err := result.Err(); err != nil {
		return "", err
	}
	err := json.Unmarshal([]byte(result.Stdout), &version)
	return version.Major + "." + version.Minor, err
}

func requireMinor(t *testing.T, c *harness.Cluster, want string) {
	t.Helper()
	served, err := servedMinor(c)
	if reported := *c.Describe().Version; err != nil || served != want || reported != want {
		t.Fatalf("the cluster reports %s and serves %s (%v), want %s", reported, served, err, want)
	}
}

// lastingState is all that an upgrade of the control plane must leave as it is.
func lastingState(c *harness.Cluster) string {
	d := c.Describe()
	return strings.Join([]string{
		*d.Endpoint, *d.CertificateAuthority.Data, *d.Identity.Oidc.Issuer,
		c.Kubectl("get", "--raw", "/openid/v1/jwks"),
		c.Kubectl("get", "pods", "-A", "-o", `jsonpath={range .items[*]}{.metadata.uid} {..containerID} {..restartCount} {..image}{"\n"}{end}`),
		c.Kubectl("get", "nodes", "-o", "jsonpath={..kubeletVersion}"),
	}, "\n")
}

// The client runs on the bootstrap worker, which no rollout touches.
func TestUpgradeAnswersEveryRequest(t *testing.T) {
	s := harness.Start(t, "--bootstrap-worker")
	s.LoadApp()
	c := s.CreateCluster("shop", harness.AtVersion("1.33"))
	bystander := c.AwaitNodes(1)[0].Name
	c.CreateNodegroup("web", 1, harness.InOneZone)
	c.DeployGuarded("web", 2, 1)
	address := c.Kubectl("get", "service", "web", "-o", "jsonpath={.spec.clusterIP}")
	c.AwaitPods("kube-system", "", 6)
	c.Kubectl("run", "client", "--image", harness.AppImage, "--image-pull-policy", "Never",
		"--overrides", fmt.Sprintf(`{"spec": {"nodeName": %q}}`, bystander), "--", "watch", "http://"+address)
	c.AwaitPods("default", "run=client", 1)
	before := lastingState(c)

	c.BeginUpgrade("1.34").Await(types.UpdateStatusSuccessful)
	requireMinor(t, c, "1.34")
	if after := lastingState(c); after != before {
		t.Fatalf("the upgrade changed\n%s\ninto\n%s", before, after)
	}

	c.BeginRollout("web", eks.UpdateNodegroupVersionInput{}).Await(types.UpdateStatusSuccessful)
	kubelets := c.Kubectl("get", "nodes", "-l", "eks.amazonaws.com/nodegroup=web", "-o", "jsonpath={..kubeletVersion}")
	if g := c.Nodegroup("web"); *g.Version != "1.34" || len(strings.Fields(kubelets)) != 1 || !strings.HasPrefix(kubelets, "v1.34.") {
		t.Errorf("the group reports %s, and its kubelets are %s", *g.Version, kubelets)
	}
	var answers []string
	for _, pod := range c.AwaitPods("default", "app=web", 2) {
		harness.Eventually(t, "an answer from "+pod.Name, func() error {
			answers = strings.Split(c.Kubectl("logs", "client"), "\n")
			return harness.Equal(slices.Contains(answers, pod.Name), true)
		})
	}
	asked := len(answers)
	if failures := slices.DeleteFunc(answers, func(line string) bool { return strings.HasPrefix(line, "web-") }); len(failures) > 0 {
		t.Errorf("%d of %d requests got no answer:\n%s", len(failures), asked, strings.Join(failures, "\n"))
	}
}
