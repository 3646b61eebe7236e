package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/guardduty"
	"github.com/aws/aws-sdk-go-v2/service/guardduty/types"

	"github.com/slipway-k8s/slipway/test/harness"
)

func findingsOf(t *testing.T, s *harness.Server, detector string) []types.Finding {
	t.Helper()
	client := guardduty.NewFromConfig(s.Config(s.Keys()))
	listed, err := client.ListFindings(t.Context(), &guardduty.ListFindingsInput{DetectorId: &detector})
	harness.Check(t, err)
	got, err := client.GetFindings(t.Context(), &guardduty.GetFindingsInput{DetectorId: &detector, FindingIds: listed.FindingIds})
	harness.Check(t, err)
	return got.Findings
}

// aFindingWithLoggingOff also shows that Kubernetes' own bindings raise none, as the detector is older than the cluster.
func aFindingWithLoggingOff(l accessLab, detector string) {
	bind := []string{"create", "clusterrolebinding", "--clusterrole=cluster-admin", "--user=system:anonymous"}
	l.Kubectl(append(bind, "anonymous-admin-trial", "--dry-run=server")...)
	l.Kubectl(append(bind, "anonymous-admin")...)
	l.Kubectl("delete", "clusterrolebinding", "anonymous-admin")
	harness.Eventually(l.t, "a finding", func() error { return harness.Equal(len(findingsOf(l.t, l.Server, detector)) > 0, true) })

	all := findingsOf(l.t, l.Server, detector)
	f := all[0]
	call := f.Service.Action.KubernetesApiCallAction
	if len(all) != 1 || *f.Type != "Policy:Kubernetes/AnonymousAccessGranted" || *f.Service.Count != 1 || *call.ResourceName != "anonymous-admin" {
		l.t.Fatalf("got %d findings; the latest is %s for %s", len(all), *f.Type, *call.ResourceName)
	}
	if *f.Resource.EksClusterDetails.Name != l.Name || *f.Resource.AccessKeyDetails.AccessKeyId != l.Keys().AccessKeyID || !strings.Contains(*call.Parameters, "system:anonymous") {
		l.t.Errorf("the finding names the key %s and the body %s", *f.Resource.AccessKeyDetails.AccessKeyId, *call.Parameters)
	}
}

func TestExecInKubeSystemRaisesAFinding(t *testing.T) {
	t.Parallel()
	c := harness.Shared(t)
	detector := createDetector(t, c.Server)
	t.Cleanup(func() { c.AWS("guardduty", "delete-detector", "--detector-id", detector) })
	c.Apply(harness.AppManifest("watched", 1), "-n", "kube-system")
	t.Cleanup(func() {
		c.KubectlCommand("delete", "-n", "kube-system", "--wait=false", "-f", "-").WithStdin(harness.AppManifest("watched", 1)).Must()
	})
	pod := c.AwaitPods("kube-system", "app=watched", 1)[0].Name
	c.Exec("kube-system", pod, "get", "http://watched").Try() // the finding is for the attempt, whatever the command then does

	harness.Eventually(t, "a finding for "+pod, func() error {
		return harness.Equal(slices.ContainsFunc(findingsOf(t, c.Server, detector), func(f types.Finding) bool {
			return *f.Type == "Execution:Kubernetes/ExecInKubeSystemPod" && *f.Resource.KubernetesDetails.KubernetesWorkloadDetails.Name == pod
		}), true)
	})
}
