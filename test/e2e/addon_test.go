package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/test/harness"
)

// TestAddons follows one cluster that starts with no add-on and no node. Each part builds on those before it.
func TestAddons(t *testing.T) {
	s := serveWithExampleAddon(t)
	c := s.CreateCluster("bare", func(in *eks.CreateClusterInput) { in.BootstrapSelfManagedAddons = new(false) })
	s.LoadApp()
	for _, part := range []struct {
		name string
		run  func(*testing.T, *harness.Cluster)
	}{
		{"without nodes", addonsWithoutNodes},
		{"a node needs vpc-cni", addonsNetworkANode},
		{"conflicts", addonConflicts},
		{"repair", addonRepair},
		{"an operator's bundle", addonFromBundle},
		{"rollback", addonRollback},
		{"metrics", addonMetrics},
		{"delete", addonDelete},
	} {
		if !t.Run(part.name, func(t *testing.T) { part.run(t, c.With(t)) }) {
			return
		}
	}
}

func addonsWithoutNodes(t *testing.T, c *harness.Cluster) {
	dns, proxy := addonOf(t, c, "coredns"), addonOf(t, c, "kube-proxy")
	dns.has("", ".items[*].metadata.name", "deployments,daemonsets")

	proxy.create(eks.CreateAddonInput{AddonVersion: new("v1.34.6-eksbuild.18")})
	dns.create(eks.CreateAddonInput{AddonVersion: new("v1.11.4-eksbuild.40")})
	proxy.settles(types.AddonStatusActive)
	dns.settles(types.AddonStatusDegraded, "InsufficientNumberOfReplicas", "no nodes available")
	dns.has(pinned.CoreDNSImage(pinned.CoreDNSRelease).Reference(), ".spec.template.spec.containers[0].image", "deployment/coredns")

	dns.ends(dns.update(eks.UpdateAddonInput{ConfigurationValues: new("podLabels: {team: net}")}), types.UpdateStatusSuccessful)
	dns.is(types.AddonStatusDegraded, "InsufficientNumberOfReplicas")
}

func addonsNetworkANode(t *testing.T, c *harness.Cluster) {
	dns, cni := addonOf(t, c, "coredns"), addonOf(t, c, "vpc-cni")
	c.BeginNodegroup("workers", 1)
	c.AwaitPods("kube-system", "k8s-app=kube-proxy", 1)
	const ready = `.items[0].status.conditions[?(@.type=="Ready")]`
	cni.has("False", ready+".status", "nodes")
	addonSays(t, cni.field(ready+".message", "nodes"), "cni plugin not initialized")
	dns.is(types.AddonStatusDegraded)

	cni.create(eks.CreateAddonInput{ConfigurationValues: new(`{"env": {"ENABLE_PREFIX_DELEGATION": "true"}}`)})
	cni.settles(types.AddonStatusActive)
	c.AwaitNodes(1)
	dns.becomes(types.AddonStatusActive)
	dns.has("2", ".status.readyReplicas", "deployment/coredns")
	c.Apply(harness.AppManifest("client", 1))
}

func addonConflicts(t *testing.T, c *harness.Cluster) {
	dns := addonOf(t, c, "coredns")
	dns.kubectl("scale", "deployment/coredns", "--replicas=3")
	update := func(resolve types.ResolveConflicts) string {
		return dns.update(eks.UpdateAddonInput{ResolveConflicts: resolve, ConfigurationValues: new("podLabels: {team: net}\npodDisruptionBudget: {maxUnavailable: 2}")})
	}

	dns.ends(update(types.ResolveConflictsNone), types.UpdateStatusFailed, "ConfigurationConflict", ".spec.replicas", "kubectl")
	dns.has("3", ".spec.replicas", "deployment/coredns")
	dns.has("1", ".spec.maxUnavailable", "poddisruptionbudget/coredns")

	dns.ends(update(types.ResolveConflictsPreserve), types.UpdateStatusSuccessful)
	dns.has("3", ".spec.replicas", "deployment/coredns")
	dns.has("2", ".spec.maxUnavailable", "poddisruptionbudget/coredns")

	dns.ends(update(types.ResolveConflictsOverwrite), types.UpdateStatusSuccessful)
	dns.has("2", ".spec.replicas", "deployment/coredns")
	dns.is(types.AddonStatusActive)
}

func addonRepair(t *testing.T, c *harness.Cluster) {
	dns := addonOf(t, c, "coredns")
	const name, port = `.metadata.labels.kubernetes\.io/name`, `.spec.ports[?(@.port==9153)].name`
	dns.kubectl("patch", "service/kube-dns", "--type=json", "-p",
		`[{"op": "remove", "path": "/metadata/labels/kubernetes.io~1name"}, {"op": "replace", "path": "/spec/ports/2/name", "value": "mine"}]`)
	dns.kubectl("delete", "--wait=false", "poddisruptionbudget/coredns")
	dns.gets("CoreDNS", name, "service/kube-dns")
	dns.gets("2", ".spec.maxUnavailable", "poddisruptionbudget/coredns")
	dns.has("mine", port, "service/kube-dns")

	// Advancing the clock wakes every add-on, and an update of another shows that they have had their turn.
	proxy := addonOf(t, c, "kube-proxy")
	before := applyRequests(c, "deployments", "services", "poddisruptionbudgets")
	c.Slipway("clock", "advance", "1s")
	proxy.ends(proxy.update(eks.UpdateAddonInput{}), types.UpdateStatusSuccessful)
	if after := applyRequests(c, "deployments", "services", "poddisruptionbudgets"); before == 0 || after != before {
		t.Fatalf("the API server had counted %d applies, and %d after an idle pass", before, after)
	}
	dns.ends(dns.update(eks.UpdateAddonInput{ResolveConflicts: types.ResolveConflictsOverwrite}), types.UpdateStatusSuccessful)
	dns.has("metrics", port, "service/kube-dns")
}

// applyRequests is the API server's own count of server-side applies to these resources.
func applyRequests(c *harness.Cluster, resources ...string) (total int) {
	for line := range strings.Lines(c.Kubectl("get", "--raw", "/metrics")) {
		series, value, _ := strings.Cut(strings.TrimSpace(line), "} ")
		for _, resource := range resources {
			if strings.HasPrefix(series, "apiserver_request_total{") && strings.Contains(series, `verb="APPLY"`) && strings.Contains(series, `,resource="`+resource+`"`) {
				count, _ := strconv.Atoi(value)
				total += count
			}
		}
	}
	return total
}

func addonFromBundle(t *testing.T, c *harness.Cluster) {
	static := addonOf(t, c, "static-dns")
	static.create(eks.CreateAddonInput{ConfigurationValues: new(`{"records": {"db.example.test": "10.9.8.7"}}`)})
	static.settles(types.AddonStatusActive)
	static.has("static-dns static-dns-metrics", ".items[*].metadata.name", "services")

	c.Apply(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "asker", "labels": {"app": "asker"}}, "spec": {
		"dnsPolicy": "None", "dnsConfig": {"nameservers": [%q]}, "containers": [{"name": "app", "image": %q}]}}`,
		static.field(".spec.clusterIP", "service/static-dns"), harness.AppImage))
	c.AwaitPods("default", "app=asker", 1)
	harness.Eventually(t, "the add-on's record", func() error {
		return harness.Equal(c.Exec("default", "asker", "resolve", "db.example.test").Try().Stdout, "10.9.8.7\n")
	})

	static.ends(static.update(eks.UpdateAddonInput{AddonVersion: new("v1.1.0-eksbuild.1")}), types.UpdateStatusSuccessful)
	static.gets("static-dns", ".items[*].metadata.name", "services")
	addonSays(t, static.field(".data.hosts", "configmap/static-dns"), "db.example.test")

	// It needs two scrapes before it is ready, and can make them during the next part.
	addonOf(t, c, "metrics-server").create(eks.CreateAddonInput{})
}

func addonRollback(t *testing.T, c *harness.Cluster) {
	dns := addonOf(t, c, "coredns")
	client := c.AwaitPods("default", "app=client", 1)[0].Name
	corefile, values := dns.field(".data.Corefile", "configmap/coredns"), *dns.describe().ConfigurationValues

	id := dns.update(eks.UpdateAddonInput{ConfigurationValues: new(brokenCorefile)})
	harness.Eventually(t, "the rollback", func() error {
		c.Exec("default", client, "resolve", "kubernetes.default.svc.cluster.local.").Must()
		return harness.Equal(dns.describeUpdate(id).Status == types.UpdateStatusInProgress, false)
	})
	dns.ends(id, types.UpdateStatusFailed, "InsufficientNumberOfReplicas", "Unknown directive 'nonsense'")
	dns.is(types.AddonStatusActive)
	dns.has(corefile, ".data.Corefile", "configmap/coredns")
	dns.has("2", ".status.readyReplicas", "deployment/coredns")
	harness.Check(t, harness.Equal(aws.ToString(dns.describe().ConfigurationValues), values))
}

func addonMetrics(t *testing.T, c *harness.Cluster) {
	c.Apply(fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: hungry}
spec:
  selector: {matchLabels: {app: hungry}}
  template:
    metadata: {labels: {app: hungry}}
    spec:
      containers: [{name: app, image: %q, args: [allocate, "32"]}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: hungry}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: hungry}
  maxReplicas: 2
  metrics: [{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 16Mi}}}]
`, harness.AppImage))
	addonOf(t, c, "metrics-server").settles(types.AddonStatusActive)
	node := c.AwaitNodes(1)[0].Name
	harness.Eventually(t, "kubectl top nodes", func() error { return c.KubectlCommand("top", "nodes").Try().Err() })
	addonSays(t, c.Kubectl("top", "nodes"), node, "Mi")
	c.AwaitPods("default", "app=hungry", 2)
}

func addonDelete(t *testing.T, c *harness.Cluster) {
	static, dns := addonOf(t, c, "static-dns"), addonOf(t, c, "coredns")
	static.kubectl("patch", "configmap/static-dns", "-p", `{"metadata": {"finalizers": ["example.test/keep"]}}`)
	static.delete(false)
	static.gets("", ".items[*].metadata.name", "deployments,pods,services")
	static.is(types.AddonStatusDeleting)
	static.has("example.test/keep", ".metadata.finalizers[*]", "configmap/static-dns")
	static.kubectl("patch", "configmap/static-dns", "-p", `{"metadata": {"finalizers": null}}`)
	static.goes()
	static.has("", ".metadata.name", "configmap/static-dns")

	c.AwaitPods("kube-system", "k8s-app=kube-dns", 2)
	pods := dns.field(".items[*].metadata.uid", "pods", "-l", "k8s-app=kube-dns")
	dns.delete(true)
	dns.goes()
	dns.has(pods, ".items[*].metadata.uid", "pods", "-l", "k8s-app=kube-dns")
	dns.has("", ".metadata.deletionTimestamp", "deployment/coredns")
}
