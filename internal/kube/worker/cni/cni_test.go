package cni

import (
	"encoding/json"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

func addresses(text string) (all []netip.Addr) {
	for field := range strings.FieldsSeq(text) {
		all = append(all, netip.MustParseAddr(field))
	}
	return all
}

func write(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
}

// layOut returns an image's programs and a node with these pod addresses and an older plugin.
func layOut(t *testing.T, pods string) (binDir, nodeRoot string) {
	t.Helper()
	binDir, nodeRoot = t.TempDir(), t.TempDir()
	for _, name := range pinned.CNIImage().Programs {
		write(t, filepath.Join(binDir, name), []byte(name))
	}
	file, err := Network{Node: netip.MustParseAddr("10.0.3.9"), Pods: addresses(pods)}.File()
	if err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(nodeRoot, file.Path), file.Content)
	write(t, filepath.Join(nodeRoot, PluginDir, "ptp"), []byte("old"))
	if err := os.MkdirAll(filepath.Join(nodeRoot, ConfigDir), 0o755); err != nil {
		t.Fatal(err)
	}
	return binDir, nodeRoot
}

func TestPodsGetExactlyTheMachinesAddresses(t *testing.T) {
	binDir, nodeRoot := layOut(t, "10.0.4.0 10.0.3.20 10.0.3.255 10.0.3.4 10.0.3.21")
	if err := install(binDir, nodeRoot); err != nil {
		t.Fatal(err)
	}
	content, err := os.ReadFile(filepath.Join(nodeRoot, configPath))
	if err != nil {
		t.Fatal(err)
	}
	var config configList
	if err := json.Unmarshal(content, &config); err != nil {
		t.Fatal(err)
	}
	var bounds []netip.Addr
	for _, r := range config.Plugins[0].IPAM.Ranges[0] {
		bounds = append(bounds, r.Start, r.End)
	}
	if want := addresses("10.0.3.4 10.0.3.4  10.0.3.20 10.0.3.21  10.0.3.255 10.0.4.0"); !slices.Equal(bounds, want) {
		t.Errorf("the ranges' bounds are %v, want %v", bounds, want)
	}
	if plugin, err := os.ReadFile(filepath.Join(nodeRoot, PluginDir, "ptp")); err != nil || string(plugin) != "ptp" {
		t.Errorf("the plugin holds %q, %v", plugin, err)
	}
}

func TestFailedInstallLeavesTheNodeWithoutANetwork(t *testing.T) {
	for want, pods := range map[string]string{"no IPv4 addresses": "", "portmap": "10.0.3.4"} {
		binDir, nodeRoot := layOut(t, pods)
		if err := os.Remove(filepath.Join(binDir, "portmap")); err != nil {
			t.Fatal(err)
		}
		if err := install(binDir, nodeRoot); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
		if left, err := os.ReadDir(filepath.Join(nodeRoot, ConfigDir)); err != nil || len(left) > 0 {
			t.Errorf("the configuration directory holds %v, %v", left, err)
		}
	}
}
