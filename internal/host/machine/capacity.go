package machine

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// What a machine takes before it runs any workload, with a little to spare.
const (
	neededMemory  = 400 << 20
	neededPIDs    = 256
	neededInotify = 12
)

// capacity is what the host has free.
type capacity struct {
	memory, pids, inotify int64
}

// checkCapacity says which of memory, PIDs and inotify instances is too short for one more machine.
func checkCapacity() error {
	memory, memoryErr := FreeMemory()
	pids, pidsErr := freePIDs()
	if err := errors.Join(memoryErr, pidsErr); err != nil {
		return fmt.Errorf("measuring what the host has free: %w", err)
	}
	return capacity{memory, pids, freeInotify(neededInotify)}.check()
}

func (free capacity) check() error {
	switch {
	case free.memory < neededMemory:
		return fmt.Errorf("the host has %d MiB of memory free, and a machine needs %d MiB", free.memory>>20, neededMemory>>20)
	case free.pids < neededPIDs:
		return fmt.Errorf("the host has %d PIDs free, and a machine needs %d; raise kernel.pid_max and kernel.threads-max", free.pids, neededPIDs)
	case free.inotify < neededInotify:
		return fmt.Errorf("the host has %d inotify instances free, and a machine needs %d; raise fs.inotify.max_user_instances", free.inotify, neededInotify)
	}
	return nil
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
