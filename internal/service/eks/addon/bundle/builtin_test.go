package bundle

import (
	"encoding/json"
	"errors"
	"net/netip"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kube/apply"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

var testCluster = Cluster{"demo", "eu-west-1", "1.34", "api.internal", netip.MustParseAddr("172.20.0.10")}

func builtinNamed(t *testing.T, name string) *Bundle {
	t.Helper()
	catalog, err := Builtin()
	if err != nil {
		t.Fatal(err)
	}
	return catalog[name]
}

func renderDefault(b *Bundle, values string) ([]*apply.Object, error) {
	version, _ := b.DefaultVersion(testCluster.Version)
	return b.Render(Input{version, b.Namespace, values, testCluster})
}

// fieldOf returns, as JSON, a field of the first object of a kind.
func fieldOf(objects []*apply.Object, kind string, path ...string) string {
	for _, o := range objects {
		if o.GetKind() == kind {
			value, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
			text, _ := json.Marshal(value)
			return string(text)
		}
	}
	return "no " + kind
}

func TestDefaultVersionsRunTheImagesThatNodesAreGiven(t *testing.T) {
	for _, k := range pinned.Minors() {
		for name, image := range map[string]pinned.Image{
			"coredns": pinned.CoreDNSImage(k.CoreDNS()), "kube-proxy": k.KubeProxyImage(),
			"vpc-cni": pinned.CNIImage(), "metrics-server": pinned.MetricsServerImage(),
		} {
			b := builtinNamed(t, name)
			version, _ := b.DefaultVersion(k.Minor)
			objects, err := b.Render(Input{version, b.Namespace, "", testCluster})
			if text, _ := json.Marshal(objects); err != nil || !strings.Contains(string(text), `"`+image.Reference()+`"`) {
				t.Errorf("%s on %s does not run %s: %v", name, k.Minor, image.Reference(), err)
			}
			// The version of vpc-cni is that of AWS's program, which is not what runs.
			if name != "vpc-cni" && !strings.HasPrefix(version.Name, image.Tag+"-") {
				t.Errorf("%s is listed as %s and runs %s", name, version.Name, image.Tag)
			}
		}
	}
}

func TestAWSVersionNames(t *testing.T) {
	for _, c := range []struct {
		addon, version, kubernetes string
		fits                       bool
	}{
		{"coredns", "v1.11.4-eksbuild.40", "1.32", true},
		{"coredns", "v1.13.2-eksbuild.11", "1.34", true},
		{"coredns", "v9.9.9-eksbuild.1", "1.34", false},
		{"coredns", "v1.12.4", "1.34", false},
		{"kube-proxy", "v1.33.10-eksbuild.18", "1.33", true},
		{"kube-proxy", "v1.33.10-eksbuild.18", "1.34", true},
		{"kube-proxy", "v1.34.6-eksbuild.18", "1.33", false},
		{"kube-proxy", "v1.36.0-eksbuild.14", "1.36", true},
		{"kube-proxy", "v1.34.6-eksbuild.18", "1.37", true},
		{"kube-proxy", "v1.33.10-eksbuild.18", "1.37", false},
		{"vpc-cni", "v1.19.2-eksbuild.1", "1.32", true},
		{"metrics-server", "v0.9.0-eksbuild.6", "1.34", true},
	} {
		v, found := builtinNamed(t, c.addon).FindVersion(c.version)
		if fits := found && v.Fits(c.kubernetes); fits != c.fits || found && v.Name != c.version {
			t.Errorf("%+v: got %q, fits %t", c, v.Name, fits)
		}
	}
}

func TestCoreDNSValues(t *testing.T) {
	b := builtinNamed(t, "coredns")
	pod := func(field string) []string { return []string{"spec", "template", "spec", field} }
	for _, c := range []struct {
		values, kind string
		path         []string
		want         string
	}{
		{"", "Service", []string{"spec", "clusterIP"}, `"172.20.0.10"`},
		{"", "Deployment", []string{"spec", "replicas"}, "2"},
		{"", "Deployment", pod("nodeSelector"), "null"},
		{"\uFEFFreplicaCount: 3\r\n", "Deployment", []string{"spec", "replicas"}, "3"},
		{"{\n\t\"replicaCount\": 1.0\n}", "Deployment", []string{"spec", "strategy", "rollingUpdate", "maxUnavailable"}, "0"},
		{`{"nodeSelector": {"a\/b": "true"}}`, "Deployment", pod("nodeSelector"), `{"a/b":"true"}`},
		{"tolerations: []", "Deployment", pod("tolerations"), "[]"},
		{"affinity: null", "Deployment", pod("affinity"), "null"},
		{"resources: {limits: {cpu: 1}}", "Deployment", pod("containers"), `"limits":{"cpu":1,"memory":"170Mi"}`},
		{"podDisruptionBudget: {minAvailable: 50%}", "PodDisruptionBudget", []string{"spec"}, `{"minAvailable":"50%",`},
		{"podDisruptionBudget: {maxUnavailable: 0}", "PodDisruptionBudget", []string{"spec"}, `{"maxUnavailable":0,`},
		{"podDisruptionBudget: {enabled: false}", "PodDisruptionBudget", nil, "no PodDisruptionBudget"},
	} {
		objects, err := renderDefault(b, c.values)
		if got := fieldOf(objects, c.kind, c.path...); err != nil || !strings.Contains(got, c.want) {
			t.Errorf("with %q, %v is %s, want %s (%v)", c.values, c.path, got, c.want, err)
		}
	}
}

func TestSettingsThatAreNotBuiltAreRefusedByName(t *testing.T) {
	for _, c := range []struct{ addon, values, path string }{
		{"vpc-cni", `{"env": {"WARM_IP_TARGET": "5", "ENABLE_POD_ENI": "false"}, "enableNetworkPolicy": "false"}`, ""},
		{"vpc-cni", `{"env": {"ENABLE_POD_ENI": "true"}}`, "env.ENABLE_POD_ENI"},
		{"vpc-cni", `{"env": {"AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG": "true"}}`, "env.AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG"},
		{"vpc-cni", `{"enableNetworkPolicy": "true"}`, ""},
		{"vpc-cni", `{"enableWindowsIpam": "true"}`, "enableWindowsIpam"},
		{"kube-proxy", "mode: nftables", ""},
		{"kube-proxy", "mode: ipvs", "mode"},
		{"coredns", "autoScaling: {enabled: true}", "autoScaling.enabled"},
	} {
		_, err := renderDefault(builtinNamed(t, c.addon), c.values)
		if refusal, ok := errors.AsType[*UnsupportedError](err); ok && refusal.Path != c.path || !ok && (c.path != "" || err != nil) {
			t.Errorf("%s: got %v, want a refusal of %q", c.values, err, c.path)
		}
	}
}

func TestEveryBuiltinVersionRendersWithItsDefaults(t *testing.T) {
	catalog, err := Builtin()
	if err != nil {
		t.Fatal(err)
	}
	for name, b := range catalog {
		if err := b.tryVersions(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
