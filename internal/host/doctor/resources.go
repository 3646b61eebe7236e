package doctor

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/host/machine/capacity"
)

// What a cluster with two nodes needs, with some room for workloads.
const (
	wantedMachines       = 4
	wantedDisk           = 2 << 30
	wantedInotifyWatches = 8192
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

// checkCapacity gives the fix for whatever limit a machine's boot is refused by.
func checkCapacity(measure func(machines int) (capacity.Free, error)) []Finding {
	free, err := measure(wantedMachines)
	if err != nil {
		return []Finding{judge("capacity", err, "mount /proc")}
	}
	var findings []Finding
	for _, check := range []struct {
		name  string
		lacks func(int) *capacity.Shortage
	}{{"inotify", free.LacksInotify}, {"PIDs", free.LacksPIDs}, {"memory", free.LacksMemory}} {
		finding := Finding{Name: check.name, OK: true}
		if short := check.lacks(wantedMachines); short != nil {
			finding = Finding{Name: check.name, Problem: short.Problem, Fix: short.Fix}
		}
		findings = append(findings, finding)
	}
	return findings
}

func checkWatches() Finding {
	have, err := readNumber("/proc/sys/fs/inotify/max_user_watches")
	if err == nil && have < wantedInotifyWatches {
		err = fmt.Errorf("fs.inotify.max_user_watches is %d, and a cluster needs %d", have, wantedInotifyWatches)
	}
	return judge("inotify watches", err, "run `sudo sysctl fs.inotify.max_user_watches=524288`")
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
