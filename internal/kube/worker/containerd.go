package worker

import (
	"fmt"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/worker/cni"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

const (
	containerdConfigPath = "/etc/containerd/config.toml"
	containerdSocket     = "/run/containerd/containerd.sock"
	registryHostsDir     = "/etc/containerd/certs.d"
)

// containerdConfig takes the sandbox image, the registry hosts' directory and CNI's two directories.
// Lowering an OOM score needs a capability that a host may lack, and AppArmor profiles are the host's.
const containerdConfig = `version = 3
disabled_plugins = ["io.containerd.nri.v1.nri"]

[plugins."io.containerd.cri.v1.images"]
snapshotter = "overlayfs"
use_local_image_pull = true
pinned_images = { sandbox = %q }
registry = { config_path = %q }

[plugins."io.containerd.cri.v1.runtime"]
restrict_oom_score_adj = true
disable_apparmor = true
# As often as the kubelet reads them. Every second, the default, takes most of the CPU of an idle node.
stats_collect_period = "10s"
cni = { bin_dirs = [%q], conf_dir = %q, use_internal_loopback = true }

[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
base_runtime_spec = "` + baseSpecPath + `"
`

func containerdFiles(pluginDir string) []fleet.File {
	config := fmt.Appendf(nil, containerdConfig, pinned.PauseImage().Reference(), registryHostsDir, pluginDir, cni.ConfigDir)
	// As the server, and not a mirror, it leaves containerd no other host to fall back on.
	hosts := fmt.Appendf(nil, "server = %q\nca = %q\n", fleet.ServerURL, fleet.ServerCAPath)
	return []fleet.File{
		{Path: containerdConfigPath, Mode: 0o644, Content: config},
		{Path: registryHostsDir + "/_default/hosts.toml", Mode: 0o644, Content: hosts},
	}
}

func containerdProgram() fleet.Program {
	return fleet.Program{
		Name:    Containerd,
		Args:    []string{pinned.BinDir + "/containerd", "--config", containerdConfigPath},
		Watches: []string{containerdConfigPath, baseSpecPath},
	}
}
