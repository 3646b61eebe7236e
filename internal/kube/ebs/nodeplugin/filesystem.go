package nodeplugin

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	ext4 = "ext4"
	xfs  = "xfs"
	// unknown is data that is no file system of ours, and is never formatted over.
	unknown = "unknown"
	blank   = ""

	ext4BlockSize = 4096
)

// contents is what the start of a device says about it.
type contents struct {
	fsType string
	bytes  int64 // the size of an ext file system
}

func identify(start []byte) contents {
	const superblock = 1024
	number := func(at int) int64 { return int64(binary.LittleEndian.Uint32(start[superblock+at:])) }
	switch {
	case bytes.HasPrefix(start, []byte("XFSB")):
		return contents{fsType: xfs}
	case binary.LittleEndian.Uint16(start[superblock+0x38:]) == unix.EXT4_SUPER_MAGIC:
		return contents{ext4, (number(0x150)<<32 | number(0x4)) << (10 + number(0x18)&0xf)}
	case slices.Max(start) == 0:
		return contents{fsType: blank}
	}
	return contents{fsType: unknown}
}

// inspect also reports whether an ext file system leaves much of the device unused.
func inspect(device string) (fsType string, small bool, err error) {
	file, err := os.Open(device)
	if err != nil {
		return "", false, err
	}
	defer file.Close() //nolint:errcheck // it was only read
	start := make([]byte, 128<<10)
	if _, err := io.ReadFull(file, start); err != nil {
		return "", false, fmt.Errorf("reading %s: %w", device, err)
	}
	size, err := file.Seek(0, io.SeekEnd)
	found := identify(start)
	return found.fsType, found.fsType == ext4 && size-found.bytes >= 1<<29, err
}

// requireVolume keeps a pod from getting another's data. A volume that was detached by hand
// leaves its device's name to the next one, while Kubernetes still takes it to be attached.
func requireVolume(device, id string) error {
	var node unix.Stat_t
	if err := unix.Stat(device, &node); err != nil {
		return fmt.Errorf("volume %s is not attached as %s: %w", id, device, err)
	}
	file, err := os.ReadFile(fmt.Sprintf("/sys/dev/block/%d:%d/loop/backing_file", unix.Major(node.Rdev), unix.Minor(node.Rdev)))
	if err != nil {
		return fmt.Errorf("volume %s is not attached as %s: %w", id, device, err)
	}
	if found := filepath.Base(strings.TrimSpace(string(file))); found != id {
		return fmt.Errorf("volume %s is not attached as %s, which is %s", id, device, found)
	}
	return nil
}

// mountVolume formats a blank device, and grows a file system that was expanded while it could not be.
func mountVolume(ctx context.Context, device, target, fsType string, options []string) error {
	found, small, err := inspect(device)
	switch isExt := slices.Contains([]string{"ext2", "ext3", ext4}, fsType); {
	case err != nil:
	case !isExt && fsType != xfs:
		err = fmt.Errorf("the file system %q is not supported; use ext4 or xfs", fsType)
	case found == blank && isExt:
		err = run(ctx, "mke2fs", "-q", "-F", "-m0", "-t", fsType, "-b", fmt.Sprint(ext4BlockSize), "-E", "lazy_journal_init=1", device)
	case found == blank:
		err = run(ctx, "mkfs.xfs", "-q", device)
	case found == unknown || isExt != (found == ext4):
		err = fmt.Errorf("%s already holds data (%s), so it is not formatted as %s", device, found, fsType)
	case small:
		_ = run(ctx, "e2fsck", "-f", "-p", device) // it also fails after a repair; resize2fs refuses what is still damaged
		err = run(ctx, "resize2fs", device)
	}
	if err != nil {
		return err
	}
	if err := os.MkdirAll(target, 0o750); err != nil {
		return err
	}
	return run(ctx, "mount", "-t", fsType, "-o", strings.Join(append([]string{"defaults"}, options...), ","), "--", device, target)
}

func growMounted(ctx context.Context, path string) error {
	device, err := deviceOf(path)
	if err != nil {
		return err
	}
	switch found, small, err := inspect(device); {
	case err != nil:
		return err
	case found == xfs:
		return run(ctx, "xfs_growfs", path)
	case !small:
		return nil
	}
	if allowed, err := unix.PrctlRetInt(unix.PR_CAPBSET_READ, unix.CAP_SYS_RESOURCE, 0, 0, 0); err == nil && allowed == 0 {
		return errors.New("this host withholds CAP_SYS_RESOURCE, without which a mounted ext4 cannot grow; restart the pod to grow it, or use xfs")
	}
	return run(ctx, "resize2fs", device)
}

// deviceOf finds the device that is mounted at a path.
func deviceOf(path string) (string, error) {
	var mounted, candidate unix.Stat_t
	if err := unix.Stat(path, &mounted); err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	devices, err := filepath.Glob("/dev/*d[a-z]*")
	for _, device := range devices {
		if unix.Stat(device, &candidate) == nil && candidate.Mode&unix.S_IFMT == unix.S_IFBLK && candidate.Rdev == mounted.Dev {
			return device, nil
		}
	}
	return "", errors.Join(fmt.Errorf("no volume is mounted at %s", path), err)
}

func isMounted(path string) bool {
	var s unix.Statx_t
	return unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, 0, &s) == nil && s.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}

func unmount(path string) error {
	for isMounted(path) {
		if err := unix.Unmount(path, unix.UMOUNT_NOFOLLOW); err != nil {
			return fmt.Errorf("unmounting %s: %w", path, err)
		}
	}
	return nil
}

func run(ctx context.Context, program string, args ...string) error {
	output, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("the host has no %s; install e2fsprogs for ext4 or xfsprogs for xfs, and replace the node", program)
	} else if err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, bytes.TrimSpace(output))
	}
	return nil
}
