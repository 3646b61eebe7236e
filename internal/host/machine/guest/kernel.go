package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"
)

const inert = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC

func mountKernel() error {
	mounts := []struct {
		fstype, target string
		flags          uintptr
		options        string
	}{
		{"proc", "/proc", inert, ""},
		{"sysfs", "/sys", inert, ""},
		{"tmpfs", "/run", unix.MS_NOSUID | unix.MS_NODEV, "mode=755"},
		{"tmpfs", "/dev", unix.MS_NOSUID, "mode=755,size=65536k"},
		{"devpts", "/dev/pts", unix.MS_NOSUID | unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620"},
		{"tmpfs", "/dev/shm", unix.MS_NOSUID | unix.MS_NODEV, "mode=1777"},
		{"mqueue", "/dev/mqueue", inert, ""},
	}
	for _, m := range mounts {
		if err := os.MkdirAll(m.target, 0o755); err != nil {
			return err
		}
		if err := mount(m.fstype, m.target, m.fstype, m.flags, m.options); err != nil {
			return err
		}
	}
	return makeReadOnly("/sys")
}

func populateDev() error {
	devices := map[string]uint64{
		"null": unix.Mkdev(1, 3), "zero": unix.Mkdev(1, 5), "full": unix.Mkdev(1, 7),
		"random": unix.Mkdev(1, 8), "urandom": unix.Mkdev(1, 9), "tty": unix.Mkdev(5, 0),
		"kmsg": unix.Mkdev(1, 3), // the kubelet must open it, but the host's log is not the node's
	}
	for name, number := range devices {
		path := "/dev/" + name
		if err := unix.Mknod(path, unix.S_IFCHR, int(number)); err != nil {
			return fmt.Errorf("making %s: %w", path, err)
		}
		if err := os.Chmod(path, 0o666); err != nil {
			return err
		}
	}
	links := map[string]string{
		"ptmx": "pts/ptmx", "fd": "/proc/self/fd",
		"stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2",
	}
	for name, target := range links {
		if err := os.Symlink(target, "/dev/"+name); err != nil {
			return err
		}
	}
	return nil
}

// guardSysctls keeps a machine from changing the host's settings. Those under net belong to the
// machine's own namespace, and those that a kubelet insists on only appear to have its values.
func guardSysctls() error {
	for _, dir := range []string{"/proc/sys", "/proc/sys/net"} {
		if err := mount(dir, dir, "", unix.MS_BIND, ""); err != nil {
			return err
		}
	}
	kubeletWants := map[string]string{
		"vm/overcommit_memory":      "1",
		"vm/panic_on_oom":           "0",
		"kernel/panic":              "10",
		"kernel/panic_on_oops":      "1",
		"kernel/keys/root_maxkeys":  "1000000",
		"kernel/keys/root_maxbytes": "25000000",
	}
	for name, value := range kubeletWants {
		if err := mask("/proc/sys/"+name, value); err != nil {
			return err
		}
	}
	return makeReadOnly("/proc/sys")
}

// mask covers one of the kernel's files, if it has that file, with a plain one.
func mask(target, value string) error {
	if _, err := os.Stat(target); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	cover := File{Path: path.Join("/run/slipway/masks", target), Mode: 0o644, Content: []byte(value + "\n")}
	if err := cover.write(); err != nil {
		return err
	}
	return mount(cover.Path, target, "", unix.MS_BIND, "")
}

func makeReadOnly(target string) error {
	return mount("", target, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY|inert, "")
}
