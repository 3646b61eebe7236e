package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// ErrUnfitDisk reports a data directory in which machines cannot have their disks.
var ErrUnfitDisk = errors.New("the data directory's file system cannot hold the writable layer of an overlayfs")

// buildRoot leaves the process in the machine's root with the host's mounts gone. Nothing inside
// the root is touched before the pivot, so a link that the machine planted cannot lead to the host.
func buildRoot(boot Boot) error {
	if err := mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := os.Chdir(boot.Dir); err != nil {
		return err
	}
	if err := MountOverlay(boot.Layers); err != nil {
		return err
	}
	disk, err := unix.OpenTree(unix.AT_FDCWD, VarDir, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return fmt.Errorf("opening the machine's disk: %w", err)
	}
	steps := []func() error{
		pivot,
		func() error { return mountVar(disk) },
		mountKernel,
		boot.Cgroups.Mount,
		populateDev,
		guardSysctls,
		func() error { return mask("/sys/class/dmi/id/product_uuid", boot.UUID) },
		makeDirectories,
		// Volumes that the kubelet mounts must propagate into containers.
		func() error { return mount("", "/", "", unix.MS_REC|unix.MS_SHARED, "") },
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// MountOverlay mounts layers under UpperDir at RootDir, all in the current directory.
func MountOverlay(layers []string) error {
	// Descriptors stand in for the paths, in which overlayfs would take a comma or colon for syntax.
	var lower []string
	for _, layer := range layers {
		f, err := os.Open(layer)
		if err != nil {
			return fmt.Errorf("opening a layer of the machine's root: %w", err)
		}
		defer f.Close() //nolint:errcheck // only read
		lower = append(lower, fmt.Sprintf("/proc/self/fd/%d", f.Fd()))
	}
	// An index or metadata-only copies would tie the upper directory to one set of layers.
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,index=off,metacopy=off", strings.Join(lower, ":"), UpperDir, WorkDir)
	err := unix.Mount("overlay", RootDir, "overlay", 0, options)
	if err == nil {
		// Given an upper directory that it cannot use, overlayfs may settle for read-only.
		err = unix.Access(RootDir, unix.W_OK)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, unix.ENODEV):
		return errors.New("this kernel has no overlayfs")
	case errors.Is(err, unix.EINVAL), errors.Is(err, unix.EROFS):
		return fmt.Errorf("%w, as ext4, XFS, Btrfs and tmpfs can: %w", ErrUnfitDisk, err)
	}
	return fmt.Errorf("mounting an overlayfs in the data directory: %w", err)
}

func pivot() error {
	if err := os.Chdir(RootDir); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("entering the machine's root, which cannot be done from a chroot or an initramfs: %w", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return fmt.Errorf("leaving the host's root: %w", err)
	}
	return os.Chdir("/")
}

// mountVar puts /var on a plain directory, as containerd's overlays cannot sit on another overlay.
func mountVar(disk int) error {
	if err := os.MkdirAll("/var", 0o755); err != nil {
		return err
	}
	if err := unix.MoveMount(disk, "", unix.AT_FDCWD, "/var", unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return fmt.Errorf("mounting /var: %w", err)
	}
	// This sheds a noexec, nosuid or nodev of the host's mount.
	return mount("", "/var", "", unix.MS_BIND|unix.MS_REMOUNT, "")
}

func makeDirectories() error {
	for _, dir := range []string{"/root", "/tmp", "/var/tmp", stateDir, logDir} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	if err := os.Symlink("../run", "/var/run"); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return errors.Join(
		os.Chmod("/tmp", 0o777|fs.ModeSticky),
		os.Chmod("/var/tmp", 0o777|fs.ModeSticky),
		os.Chmod("/var/lib", 0o755), // the host made it, under its own umask
	)
}

func mount(source, target, fstype string, flags uintptr, options string) error {
	if err := unix.Mount(source, target, fstype, flags, options); err != nil {
		return fmt.Errorf("mounting %s: %w", target, err)
	}
	return nil
}
