package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/test/harness"
)

// fargateManifest takes the image. Its daemon tolerates Fargate's taint, and its budget allows nothing.
const fargateManifest = `
{apiVersion: v1, kind: Pod, metadata: {name: web, labels: {app: web}}, spec: {containers: [{name: app, image: %[1]q, resources: {requests: {cpu: 500m, memory: 768Mi}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: client, labels: {app: client}}, spec: {containers: [{name: app, image: %[1]q}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: root, labels: {app: root}}, spec: {hostNetwork: true, containers: [{name: app, image: %[1]q, securityContext: {privileged: true}}]}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: daemon}
spec:
  selector: {matchLabels: {app: daemon}}
  template: {metadata: {labels: {app: daemon}}, spec: {tolerations: [{operator: Exists}], containers: [{name: app, image: %[1]q}]}}
`

func TestFargateAlone(t *testing.T) {
	c := harness.Start(t).CreateCluster("demo", func(in *eks.CreateClusterInput) { in.BootstrapSelfManagedAddons = new(false) })
	c.CreateFargateProfile("pods", "kube-system", "shop-*")
	_, err := c.EKS().CreateAddon(t.Context(), &eks.CreateAddonInput{
		ClusterName: &c.Name, AddonName: new("coredns"), ConfigurationValues: new(`{"computeType":"Fargate","replicaCount":1}`),
	})
	harness.Check(t, err)
	uri := c.AWS("ecr", "create-repository", "--repository-name", "app", "--query", "repository.repositoryUri", "--output", "text")
	pushImage(t, uri+":v1", uniqueApp(t, c.Server), remote.WithAuth(&authn.Basic{Username: "AWS", Password: c.AWS("ecr", "get-login-password")}))
	shop := c.Namespace("shop-eu")
	c.Apply(fmt.Sprintf(fargateManifest, uri+":v1"), "-n", shop)
	c.Kubectl("run", "other", "--image", uri+":v1")

	t.Log("each matching pod gets a node of its own, and CoreDNS and Services work there")
	web, client := c.AwaitPods(shop, "app=web", 1)[0], c.AwaitPods(shop, "app=client", 1)[0]
	c.AwaitPods("kube-system", "k8s-app=kube-dns", 1)
	for _, n := range c.AwaitNodes(3) {
		checkFargateNode(t, n)
	}
	harness.Check(t, harness.Equal(web.Annotations["CapacityProvisioned"]+", "+web.Labels["eks.amazonaws.com/fargate-profile"], "0.5vCPU 1GB, pods"))
	harness.Eventually(t, "the Service to answer by its name", func() error {
		result := c.Exec(shop, "client", "get", "http://web").Try()
		if err := result.Err(); err != nil {
			return err
		}
		return harness.Equal(strings.TrimSpace(result.Stdout), "web")
	})

	t.Log("other pods are untouched, and unsupported ones are told why")
	var other corev1.Pod
	harness.Check(t, c.Get(&other, "pod", "other"))
	harness.Check(t, harness.Equal(other.Spec.SchedulerName+other.Spec.NodeName, corev1.DefaultSchedulerName))
	awaitFargateRefusal(t, c, shop, "app=root", "fields not supported: HostNetwork, invalid SecurityContext fields: Privileged")
	awaitFargateRefusal(t, c, shop, "app=daemon", "DaemonSet not supported")

	t.Log("a patch evicts one pod, whose node goes, and schedules the termination of the other")
	notices := subscribe(t, c.Server, "notices", `{"detail-type":["EKS Fargate Pod Scheduled Termination"]}`)
	var patched []operator.PatchedPod
	harness.Check(t, json.Unmarshal([]byte(c.Slipway("fargate", "patch", c.Name, "--namespace", shop, "--json")), &patched))
	if len(patched) != 2 || patched[0].Refusal != "" || !strings.Contains(patched[1].Refusal, "disruption budget") || patched[1].ScheduledTermination.IsZero() {
		t.Fatalf("the patch of client and web gave %+v", patched)
	}
	if slices.ContainsFunc(c.AwaitNodes(2), func(n corev1.Node) bool { return n.Name == client.Spec.NodeName }) {
		t.Errorf("the node %s outlived its pod", client.Spec.NodeName)
	}
	c.AwaitPods(shop, "app=web", 1)
	var notice map[string]string
	notices.next(&notice)
	harness.Check(t, harness.Equal(notice["clusterName"]+" "+notice["fargateProfileName"]+" "+notice["podName"]+" "+notice["evictErrorMessage"], "demo pods web "+patched[1].Refusal))
	c.Slipway("clock", "advance", "72h")
	c.AwaitNodes(1)

	t.Log("deleting the profile leaves nothing")
	_, err = c.EKS().DeleteFargateProfile(t.Context(), &eks.DeleteFargateProfileInput{ClusterName: &c.Name, FargateProfileName: new("pods")})
	harness.Check(t, err)
	harness.Eventually(t, "the profile to go", func() error {
		_, err := c.EKS().DescribeFargateProfile(t.Context(), &eks.DescribeFargateProfileInput{ClusterName: &c.Name, FargateProfileName: new("pods")})
		return harness.Equal(harness.ErrorCode(err), "ResourceNotFoundException")
	})
	harness.Check(t, harness.Equal(c.Kubectl("get", "nodes", "-o", "name"), ""))
	if notices.take(0, &notice) {
		t.Errorf("a second notice came: %v", notice)
	}
	harness.Check(t, harness.Equal(len(c.Machines()), 1))
	c.Delete() // an interface that was left would hold the cluster's security group
}

func checkFargateNode(t *testing.T, n corev1.Node) {
	t.Helper()
	const key = "eks.amazonaws.com/compute-type"
	identity := regexp.MustCompile(`^aws:///[a-z0-9-]+/[0-9a-f]{10}-[0-9a-f]{32}/` + regexp.QuoteMeta(n.Name) + `$`)
	if !strings.HasPrefix(n.Name, "fargate-ip-10-0-200-") || !identity.MatchString(n.Spec.ProviderID) || n.Labels[key] != "fargate" ||
		!slices.Contains(n.Spec.Taints, corev1.Taint{Key: key, Value: "fargate", Effect: corev1.TaintEffectNoSchedule}) || n.Status.Allocatable.Pods().Value() != 1 {
		t.Errorf("node %s has the labels %v, the spec %+v and room for %s pods", n.Name, n.Labels, n.Spec, n.Status.Allocatable.Pods())
	}
}

func awaitFargateRefusal(t *testing.T, c *harness.Cluster, namespace, selector, why string) {
	t.Helper()
	harness.Eventually(t, selector+" to be refused", func() error {
		var pods corev1.PodList
		if err := c.Get(&pods, "pods", "-n", namespace, "-l", selector); err != nil || len(pods.Items) == 0 {
			return fmt.Errorf("no pods: %w", err)
		}
		for _, pod := range pods.Items {
			if pod.Spec.NodeName != "" || len(pod.Status.Conditions) != 1 || pod.Status.Conditions[0].Message != "Pod not supported on Fargate: "+why {
				return fmt.Errorf("pod %s is on %q with %+v", pod.Name, pod.Spec.NodeName, pod.Status.Conditions)
			}
		}
		return harness.Equal(strings.Contains(c.Kubectl("get", "events", "-n", namespace, "--field-selector=reason=FailedScheduling"), why), true)
	})
}
