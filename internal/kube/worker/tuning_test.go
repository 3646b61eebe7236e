package worker

import (
	"fmt"
	"testing"
)

func TestTuningOverridesDefaultsAndAddsToTheHostsShare(t *testing.T) {
	c := sample()
	for field, value := range map[string]string{"maxPods": "5", "kubeReserved": `{"cpu":"1"}`, "systemReserved": `{"memory":"1Gi"}`, "clusterDNS": `["10.0.0.2"]`} {
		if allowed, err := c.Tuning.Set(field, []byte(value)); !allowed || err != nil {
			t.Fatalf("setting %s: %t, %v", field, allowed, err)
		}
	}
	config := decode[kubeletConfig](t, fileAt(t, mustSpec(t, c), kubeletConfigPath))
	got := fmt.Sprint(config.MaxPods, config.ClusterDNS, new(config.KubeReserved["cpu"]), new(config.KubeReserved["memory"]), new(config.SystemReserved["memory"]))
	if want := "5 [10.0.0.2] 1 310Mi 13Gi"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnInstanceNoticesItsVolumesSoonWithoutReportingMoreOften(t *testing.T) {
	c := sample()
	c.ProviderID = "aws:///us-east-1a/i-1"
	if got := c.tuned(); fmt.Sprint(got.NodeStatusUpdateFrequency.Duration, got.NodeStatusReportFrequency.Duration) != "1s 5m0s" {
		t.Errorf("got %v and %v", got.NodeStatusUpdateFrequency, got.NodeStatusReportFrequency)
	}
	if _, err := c.Tuning.Set("nodeStatusUpdateFrequency", []byte(`"20s"`)); err != nil {
		t.Fatal(err)
	}
	if got := c.tuned(); got.NodeStatusUpdateFrequency.Seconds() != 20 || got.NodeStatusReportFrequency != nil {
		t.Errorf("with the user's period, got %v and %v", got.NodeStatusUpdateFrequency, got.NodeStatusReportFrequency)
	}
}

func TestTuningLeavesTheHostAndAuthenticationAlone(t *testing.T) {
	for _, field := range []string{"authentication", "staticPodPath", "protectKernelDefaults", "cgroupRoot", "MaxPods"} {
		if allowed, _ := new(Tuning).Set(field, []byte("1")); allowed {
			t.Errorf("a user may set %s", field)
		}
	}
}
