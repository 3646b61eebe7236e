package doctor

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/host/machine"
)

// What a cluster with two nodes needs, with some room for workloads.
const (
	wantedMemory           = 1536 << 20
	wantedDisk             = 2 << 30
	wantedInotifyInstances = 64
	wantedInotifyWatches   = 8192
)

const otherDataDir = "choose a --data-dir on ext4, XFS, Btrfs or tmpfs"

// noUpperLayer names the file systems that overlayfs cannot write to.
var noUpperLayer = map[int64]string{
	unix.OVERLAYFS_SUPER_MAGIC: "overlayfs",
	unix.NFS_SUPER_MAGIC:       "NFS",
	unix.V9FS_MAGIC:            "9p",
	unix.CIFS_SUPER_MAGIC:      "CIFS",
	unix.SMB2_SUPER_MAGIC:      "SMB",
	unix.ECRYPTFS_SUPER_MAGIC:  "eCryptfs",
	unix.MSDOS_SUPER_MAGIC:     "FAT",
	unix.EXFAT_SUPER_MAGIC:     "exFAT",
}

func checkFileSystem(dataDir string) Finding {
	fs, err := statfs(dataDir)
	if name, unfit := noUpperLayer[fs.Type]; unfit {
		err = fmt.Errorf("%s is on %s, which cannot hold the disks of machines", dataDir, name)
	}
	return judge("data directory", err, otherDataDir)
}

func checkDisk(name, dir string) Finding {
	fs, err := statfs(dir)
	if free := fs.Bavail * uint64(fs.Bsize); err == nil && free < wantedDisk {
		err = fmt.Errorf("%s has %d MiB free, and a cluster needs about %d MiB", dir, free>>20, wantedDisk>>20)
	}
	return judge(name, err, "free some space there, or choose another directory")
}

func checkMemory() Finding {
	free, err := machine.FreeMemory()
	if err == nil && free < wantedMemory {
		err = fmt.Errorf("%d MiB of memory is free, and a cluster with two nodes needs about %d MiB", free>>20, wantedMemory>>20)
	}
	return judge("memory", err, "stop other programs, or give this host more memory")
}

func checkInotify() Finding {
	for _, limit := range []struct {
		name            string
		wanted, advised int64
	}{
		{"max_user_instances", wantedInotifyInstances, 1024},
		{"max_user_watches", wantedInotifyWatches, 524288},
	} {
		have, err := readNumber("/proc/sys/fs/inotify/" + limit.name)
		if err == nil && have < limit.wanted {
			err = fmt.Errorf("fs.inotify.%s is %d, and a cluster needs %d", limit.name, have, limit.wanted)
		}
		if err != nil {
			return judge("inotify", err, fmt.Sprintf("run `sudo sysctl fs.inotify.%s=%d`", limit.name, limit.advised))
		}
	}
	return judge("inotify", nil, "")
}

func statfs(dir string) (fs unix.Statfs_t, err error) {
	if err := unix.Statfs(nearest(dir), &fs); err != nil {
		return fs, fmt.Errorf("inspecting %s: %w", dir, err)
	}
	return fs, nil
}

// nearest returns dir, or the closest directory above it that exists and can be seen.
func nearest(dir string) string {
	for {
		if info, err := os.Stat(dir); err == nil && info.IsDir() || dir == filepath.Dir(dir) {
			return dir
		}
		dir = filepath.Dir(dir)
	}
}
