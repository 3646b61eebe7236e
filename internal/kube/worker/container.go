package worker

import (
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

const (
	baseSpecPath = "/etc/containerd/base-spec.json"
	// trustDir is on the node, and every container has it at trustMount.
	trustDir   = "/etc/slipway/trust"
	trustMount = "/.slipway" // a volume of the pod would hide any usual place
	bundleName = "/ca-bundle.crt"
)

// baseSpec is what every container starts from: the runtime's usual isolation, plus the variables
// and the CA bundle that point an AWS SDK at the server. Set here and not in the pod, they give way
// to the image's variables, to env and to envFrom, and they need no volume that Pod Security would
// refuse. The Region is only AWS_DEFAULT_REGION, so that a container's own wins under either name.
// Masked paths and the cgroup come from the kubelet.
const baseSpec = `{
  "ociVersion": "1.2.0",
  "root": {"path": "rootfs"},
  "process": {
    "cwd": "/",
    "user": {"uid": 0, "gid": 0},
    "env": ["AWS_ENDPOINT_URL=` + fleet.ServerURL + `", %[1]q, "AWS_CA_BUNDLE=` + trustMount + bundleName + `", "NODE_EXTRA_CA_CERTS=` + trustMount + bundleName + `"],
    "capabilities": {"bounding": %[2]s, "permitted": %[2]s, "effective": %[2]s}
  },
  "mounts": [
    {"destination": "/proc", "type": "proc", "source": "proc", "options": ["nosuid", "noexec", "nodev"]},
    {"destination": "/dev", "type": "tmpfs", "source": "tmpfs", "options": ["nosuid", "strictatime", "mode=755", "size=65536k"]},
    {"destination": "/dev/pts", "type": "devpts", "source": "devpts", "options": ["nosuid", "noexec", "newinstance", "ptmxmode=0666", "mode=0620", "gid=5"]},
    {"destination": "/dev/shm", "type": "tmpfs", "source": "shm", "options": ["nosuid", "noexec", "nodev", "mode=1777", "size=65536k"]},
    {"destination": "/dev/mqueue", "type": "mqueue", "source": "mqueue", "options": ["nosuid", "noexec", "nodev"]},
    {"destination": "/sys", "type": "sysfs", "source": "sysfs", "options": ["nosuid", "noexec", "nodev", "ro"]},
    {"destination": "` + trustMount + `", "type": "bind", "source": "` + trustDir + `", "options": ["rbind", "rprivate", "ro"]}
  ],
  "linux": {
    "resources": {"devices": [{"allow": false, "access": "rwm"}]},
    "namespaces": [{"type": "pid"}, {"type": "ipc"}, {"type": "uts"}, {"type": "mount"}, {"type": "network"}]
  }
}
`

// defaultCapabilities are those that a container has unless its securityContext says otherwise.
const defaultCapabilities = `["CAP_AUDIT_WRITE", "CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_FSETID", "CAP_KILL", "CAP_MKNOD",
      "CAP_NET_BIND_SERVICE", "CAP_NET_RAW", "CAP_SETFCAP", "CAP_SETGID", "CAP_SETPCAP", "CAP_SETUID", "CAP_SYS_CHROOT"]`

// IsDefaultCapability reports whether a container has a capability, such as CHOWN, without asking for it.
func IsDefaultCapability(name corev1.Capability) bool {
	return strings.Contains(defaultCapabilities, strconv.Quote("CAP_"+string(name)))
}

func containerFiles(c Config) []fleet.File {
	return []fleet.File{
		{Path: baseSpecPath, Mode: 0o644, Content: fmt.Appendf(nil, baseSpec, "AWS_DEFAULT_REGION="+c.Cluster.Region, defaultCapabilities)},
		{Path: trustDir + bundleName, Mode: 0o644, Content: c.Trust},
	}
}
