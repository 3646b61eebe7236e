//go:build slow

package e2e

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/service/eks/node"
	"github.com/slipway-k8s/slipway/test/harness"
)

// karpenterLab is a cluster in which examples/karpenter is installed.
type karpenterLab struct {
	*harness.Cluster
	t       *testing.T
	example string
}

func newKarpenterLab(t *testing.T) karpenterLab {
	example := filepath.Join(harness.Repository(t), "examples", "karpenter")
	harness.Program(t, "helm")
	locate := exec.CommandContext(t.Context(), filepath.Join(example, "source.sh"))
	locate.Stderr = os.Stderr
	source, err := locate.Output()
	harness.Check(t, err)

	l := karpenterLab{harness.Start(t, "--timing", "aws").Up("demo"), t, example}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(l.controllerLog(), l.KubectlCommand("describe", "ec2nodeclass,nodeclaims").Try().Stdout)
		}
	})
	l.Command(filepath.Join(example, "install.sh"), l.Name).WithEnv("KARPENTER_SOURCE=" + strings.TrimSpace(string(source))).Must()
	l.Kubectl("patch", "nodepool", "default", "--type", "json", "-p",
		fmt.Sprintf(`[{"op": "replace", "path": "/spec/template/spec/requirements/0/values", "value": [%q]}]`, runtime.GOARCH))
	l.Kubectl("wait", "--for", "condition=Ready", "ec2nodeclass/default", "--timeout", "2m")
	return l
}

func (l karpenterLab) controllerLog() string {
	return l.KubectlCommand("logs", "-n", "kube-system", "deployment/karpenter").Try().Stdout
}

// awaitWork returns the node that runs the workload, once that is another than the given one.
func (l karpenterLab) awaitWork(notOn string) (n corev1.Node) {
	l.t.Helper()
	harness.Eventually(l.t, "the workload to run on a new node", func() error {
		var pods corev1.PodList
		if err := l.Get(&pods, "pods", "-l", "app=work"); err != nil {
			return err
		}
		if len(pods.Items) != 1 || pods.Items[0].Status.Phase != corev1.PodRunning || pods.Items[0].Spec.NodeName == notOn {
			return fmt.Errorf("the pods are %s", l.Kubectl("get", "pods", "-o", "wide"))
		}
		return l.Get(&n, "node", pods.Items[0].Spec.NodeName)
	})
	return n
}

// awaitRemoved requires that Karpenter itself ends the node's instance, and that nothing of it stays.
func (l karpenterLab) awaitRemoved(n corev1.Node) {
	l.t.Helper()
	harness.Eventually(l.t, n.Name+" to be removed", func() error {
		var instance struct {
			State  string `xml:"reservationSet>item>instancesSet>item>instanceState>name"`
			Reason string `xml:"reservationSet>item>instancesSet>item>stateReason>code"`
		}
		l.EC2("DescribeInstances", url.Values{"InstanceId.1": {node.InstanceID(&n)}}, &instance)
		if left := l.Kubectl("get", "nodes,nodeclaims", "-o", "wide"); strings.Contains(left, n.Name) {
			return fmt.Errorf("the instance is %s, and there are\n%s", instance.State, left)
		}
		return harness.Equal(instance.State+" "+instance.Reason, "terminated Client.UserInitiatedShutdown")
	})
}

func TestKarpenterExample(t *testing.T) {
	l := newKarpenterLab(t)
	managed := l.AwaitNodes(1)[0]
	l.Command("slipway", "machine", "interrupt", node.InstanceID(&managed)).MustFail("On-Demand")

	l.Kubectl("apply", "-f", filepath.Join(l.example, "workload.yaml"))
	first := l.awaitWork("")
	if first.Labels["karpenter.sh/capacity-type"] != "spot" || !strings.HasPrefix(first.Labels[corev1.LabelInstanceTypeStable], "c") {
		t.Errorf("the node is not of the cheapest kind: %v", first.Labels)
	}

	l.Slipway("machine", "interrupt", node.InstanceID(&first))
	second := l.awaitWork(first.Name)
	l.awaitRemoved(first)
	reasons := strings.Fields(l.Kubectl("get", "events", "-o", "jsonpath={.items[*].reason}"))
	if !slices.Contains(reasons, "SpotInterrupted") || !slices.Contains(reasons, "Evicted") {
		t.Errorf("the node was not drained on its warning; the events are %v", reasons)
	}

	l.Kubectl("scale", "deployment", "work", "--replicas", "0")
	l.awaitRemoved(second)

	l.Kubectl("delete", "nodepool,ec2nodeclass", "default", "--timeout", "2m")
	if left := l.AWS("iam", "list-instance-profiles", "--path-prefix", "/karpenter/", "--output", "text"); left != "" {
		t.Errorf("the node class left %s", left)
	}
	log := l.controllerLog()
	if !strings.Contains(log, "launched nodeclaim") {
		t.Error("the controller's log is not whole")
	}
	for line := range strings.Lines(log) {
		if strings.Contains(line, `"level":"ERROR"`) && (strings.Contains(line, "aws-error-code") || strings.Contains(line, "pricing")) {
			t.Errorf("a call of the controller failed: %s", line)
		}
	}
}
