package worker

import (
	"encoding/json"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	clientcmd "k8s.io/client-go/tools/clientcmd/api/v1"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

func sample() Config {
	return Config{
		Kubernetes: pinned.Default(),
		Cluster: Cluster{
			Name: "demo", Region: "eu-west-1", Host: "api.internal", CA: []byte("ca"), DNS: netip.MustParseAddr("172.20.0.10"),
			Members: []netip.Addr{netip.MustParseAddr("10.0.0.4"), netip.MustParseAddr("10.0.1.4")},
		},
		NodeName: "node-1", ProviderID: "aws:///eu-west-1a/i-1", Address: netip.MustParseAddr("10.0.0.9"),
		Labels: map[string]string{"b": "", "a": "1"}, Taints: []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}},
		MaxPods: 17, Size: Size{2000, 4096}, Host: Size{8000, 16384},
	}
}

func mustSpec(t *testing.T, c Config) fleet.Spec {
	t.Helper()
	spec, err := Spec(c)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func fileAt(t *testing.T, spec fleet.Spec, path string) fleet.File {
	t.Helper()
	i := slices.IndexFunc(spec.Files, func(f fleet.File) bool { return f.Path == path })
	if i < 0 {
		t.Fatalf("the spec has no file %s", path)
	}
	return spec.Files[i]
}

func decode[T any](t *testing.T, f fleet.File) (value T) {
	t.Helper()
	if err := json.Unmarshal(f.Content, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func kubeletArgs(spec fleet.Spec) []string {
	return spec.Programs[slices.IndexFunc(spec.Programs, func(p fleet.Program) bool { return p.Name == Kubelet })].Args
}

func TestInstanceBootstrapsWithItsRolesToken(t *testing.T) {
	spec := mustSpec(t, sample())
	user := decode[clientcmd.Config](t, fileAt(t, spec, givenKubeconfigPath)).AuthInfos[0].AuthInfo
	if want := []string{"internal", "node-token", "eu-west-1", "demo"}; user.Exec == nil || !slices.Equal(user.Exec.Args, want) {
		t.Errorf("the credential is %+v, want the plugin with %q", user, want)
	}
	for _, want := range []string{"--bootstrap-kubeconfig=" + givenKubeconfigPath, "--node-labels=a=1,b=", "--node-ip=10.0.0.9"} {
		if !slices.Contains(kubeletArgs(spec), want) {
			t.Errorf("%q lacks %s", kubeletArgs(spec), want)
		}
	}
	config := decode[kubeletConfig](t, fileAt(t, spec, kubeletConfigPath))
	if config.MaxPods != 17 || config.ProviderID != "aws:///eu-west-1a/i-1" || config.RegisterWithTaints[0].Key != "gpu" || new(config.SystemReserved["memory"]).String() != "12Gi" {
		t.Errorf("the kubelet's configuration is %+v", config)
	}
}

func TestGivenIdentitySkipsTheBootstrap(t *testing.T) {
	c := sample()
	c.Identity = &Identity{Cert: []byte("cert"), Key: []byte("key")}
	spec := mustSpec(t, c)
	given := fileAt(t, spec, givenKubeconfigPath)
	if user := decode[clientcmd.Config](t, given).AuthInfos[0].AuthInfo; user.Exec != nil || string(user.ClientKeyData) != "key" || given.Mode != 0o600 {
		t.Errorf("the credential is %+v in a file of mode %s", user, given.Mode)
	}
	if args := strings.Join(kubeletArgs(spec), " "); strings.Contains(args, "bootstrap") {
		t.Errorf("the kubelet runs as %s", args)
	}
}

func TestHostsFileLeadsToEveryMember(t *testing.T) {
	hosts := string(fileAt(t, mustSpec(t, sample()), "/etc/hosts").Content)
	if !strings.Contains(hosts, "10.0.0.4\tapi.internal\n10.0.1.4\tapi.internal\n") {
		t.Errorf("/etc/hosts is %q", hosts)
	}
}

func TestReservations(t *testing.T) {
	for name, test := range map[string]struct {
		instance, host Size
		maxPods        int
		kube, system   Size
	}{
		"t3.medium, with AWS's figures":  {Size{2000, 4096}, Size{8000, 16384}, 17, Size{70, 442}, Size{6000, 12288}},
		"m5.4xlarge, with AWS's figures": {Size{16000, 65536}, Size{16000, 65536}, 110, Size{110, 1465}, Size{}},
		"a type larger than the host":    {Size{96000, 393216}, Size{2000, 2048}, 250, Size{70, 512}, Size{}},
		"more cores but less memory":     {Size{4000, 8192}, Size{1000, 16384}, 58, Size{60, 893}, Size{0, 8192}},
	} {
		if kube, system := reservations(test.instance, test.host, test.maxPods); kube != test.kube || system != test.system {
			t.Errorf("%s: got %v and %v, want %v and %v", name, kube, system, test.kube, test.system)
		}
	}
}

func TestMeasureHost(t *testing.T) {
	host, err := MeasureHost()
	if err != nil || host.MilliCPU < int64(runtime.NumCPU())*1000 || host.MemoryMiB < 256 {
		t.Errorf("got %v, %v on a host where this process has %d processors", host, err, runtime.NumCPU())
	}
}
