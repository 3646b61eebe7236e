package doctor

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/host/component"
	"github.com/slipway-k8s/slipway/internal/host/machine/cgroup"
)

const privilegedContainer = "run Slipway on the host itself, or in a container started with --privileged"

func checkPrivilege() Finding {
	if os.Geteuid() == 0 {
		return checkRoot()
	}
	if _, err := exec.LookPath("sudo"); err != nil {
		return judge("root", errors.New("machines need root, and this user is not root and has no sudo"), "run Slipway as root, or install sudo")
	}
	return judge("root", nil, "")
}

func checkRoot() Finding {
	if os.Geteuid() != 0 {
		return judge("root", errors.New("machines need root"), "run this command as root or with sudo")
	}
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	if err == nil {
		err = checkCapabilities(sets[0].Effective)
	}
	return judge("root", err, privilegedContainer)
}

func checkCapabilities(effective uint32) error {
	var missing []string
	for _, c := range []struct {
		name string
		bit  uint
	}{
		{"CAP_SYS_ADMIN", unix.CAP_SYS_ADMIN}, {"CAP_NET_ADMIN", unix.CAP_NET_ADMIN}, {"CAP_MKNOD", unix.CAP_MKNOD},
	} {
		if effective&(1<<c.bit) == 0 {
			missing = append(missing, c.name)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("machines need %s, which root lacks here", strings.Join(missing, " and "))
	}
	return nil
}

func checkKernel() Finding {
	return judge("kernel", checkRelease(kernelRelease()), "use a newer kernel")
}

func kernelRelease() string {
	var name unix.Utsname
	_ = unix.Uname(&name) // fails only on a bad pointer
	return unix.ByteSliceToString(name.Release[:])
}

// checkRelease asks for what kube-proxy's nftables mode does, which is more than Slipway itself needs.
func checkRelease(release string) error {
	var major, minor int
	if _, err := fmt.Sscanf(release, "%d.%d", &major, &minor); err != nil || major < 5 || major == 5 && minor < 13 {
		return fmt.Errorf("nodes need Linux 5.13 or later, and this is %s", release)
	}
	return nil
}

func checkCgroups() Finding {
	layout, err := cgroup.Detect()
	if err == nil {
		err = layout.Check()
	}
	if errors.Is(err, cgroup.ErrReadOnly) {
		return judge("cgroups", err, privilegedContainer)
	}
	return judge("cgroups", err, "enable them, for example with cgroup_enable=memory on the kernel's command line")
}

func checkNamespaces() Finding {
	for _, kind := range []string{"mnt", "pid", "net", "uts", "ipc", "cgroup"} {
		if _, err := os.Stat("/proc/self/ns/" + kind); err != nil {
			return judge("namespaces", fmt.Errorf("this kernel has no %s namespaces", kind), "use a distribution's standard kernel")
		}
		if limit, err := readNumber("/proc/sys/user/max_" + kind + "_namespaces"); err == nil && limit == 0 {
			return judge("namespaces", fmt.Errorf("%s namespaces are turned off", kind), "run `sudo sysctl user.max_"+kind+"_namespaces=10000`")
		}
	}
	return judge("namespaces", nil, "")
}

func checkTools() []Finding {
	var findings []Finding
	for _, tool := range component.HostTools() {
		var problem error
		if _, err := tool.Find(); err != nil {
			problem = fmt.Errorf("machines need the host's %s, which is missing", tool.Name)
		}
		findings = append(findings, judge(tool.Name, problem, "install "+tool.Package))
	}
	return findings
}

func readNumber(path string) (n int64, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	if _, err := fmt.Sscan(string(data), &n); err != nil {
		return 0, fmt.Errorf("reading %s: %w", path, err)
	}
	return n, nil
}

// checkEgress is no essential: a server that runs --offline never needs pasta.
func checkEgress() Finding {
	_, err := component.Pasta.Find()
	if err != nil {
		err = errors.New("workloads cannot reach the outside without the host's pasta, which is missing")
	}
	return judge(component.Pasta.Name, err, "install "+component.Pasta.Package)
}
