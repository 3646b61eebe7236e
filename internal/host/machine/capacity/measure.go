package capacity

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/host/machine/cgroup"
)

// Measure returns what the host has free, under the limits of the kernel and of the cgroups that machines go below.
// It counts inotify instances only as far as that many machines need.
func Measure(machines int) (Free, error) {
	memory, memoryErr := FreeMemory()
	pids, pidsErr := freePIDs()
	if err := errors.Join(memoryErr, pidsErr); err != nil {
		return Free{}, fmt.Errorf("measuring what the host has free: %w", err)
	}
	free := Free{Memory: memory, PIDs: pids, Inotify: freeInotify(int64(machines) * perMachine.Inotify)}
	layout, _ := cgroup.Detect() // a host without cgroups is refused for that
	return free.within(layout), nil
}

func (f Free) within(layout cgroup.Layout) Free {
	if room, limit := layout.MemoryRoom(); limit != "" && room < f.Memory {
		f.Memory, f.memoryLimit = room, limit
	}
	if room, limit := layout.PIDRoom(); limit != "" && room < f.PIDs {
		f.PIDs, f.pidLimit = room, limit
	}
	return f
}

// FreeMemory returns the bytes that new programs can have without swapping.
func FreeMemory() (int64, error) {
	info, err := os.ReadFile("/proc/meminfo")
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(string(info), "MemAvailable:")
	var kib int64
	if _, err := fmt.Sscan(value, &kib); err != nil {
		return 0, fmt.Errorf("reading MemAvailable in /proc/meminfo: %w", err)
	}
	return kib << 10, nil
}

func freePIDs() (int64, error) {
	var load float64
	var pids, threads, runnable, used int64
	err := errors.Join(
		scan("/proc/sys/kernel/pid_max", "%d", &pids),
		scan("/proc/sys/kernel/threads-max", "%d", &threads),
		scan("/proc/loadavg", "%f %f %f %d/%d", &load, &load, &load, &runnable, &used),
	)
	return min(pids, threads) - used, err
}

func scan(path, format string, into ...any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if _, err := fmt.Sscanf(string(data), format, into...); err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	return nil
}

// inotifyProbe keeps two measurements from counting each other's instances as taken.
var inotifyProbe sync.Mutex

// freeInotify counts by opening instances, up to limit: the kernel does not say how many are in use.
func freeInotify(limit int64) int64 {
	inotifyProbe.Lock()
	defer inotifyProbe.Unlock()
	for n := range limit {
		fd, err := unix.InotifyInit1(unix.IN_CLOEXEC)
		if err != nil {
			return n
		}
		defer unix.Close(fd) //nolint:errcheck // never used
	}
	return limit
}
