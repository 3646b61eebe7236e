package cgroup

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// MemoryRoom returns how many more bytes machines may take, and the file of the limit that says so.
// Without a limit, that is "". Cached files count as room.
func (l Layout) MemoryRoom() (room int64, limit string) {
	return l.tightest(func(dir string) (string, int64) {
		file, used, prefix := "memory.max", "memory.current", ""
		if !has(dir, file) {
			file, used, prefix = "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"
		}
		stat := words(path.Join(dir, "memory.stat"))
		return file, number(dir, used) - statistic(stat, prefix+"inactive_file") - statistic(stat, prefix+"active_file")
	})
}

// PIDRoom is MemoryRoom for processes and threads.
func (l Layout) PIDRoom() (room int64, limit string) {
	return l.tightest(func(dir string) (string, int64) { return "pids.max", number(dir, "pids.current") })
}

// tightest looks at every cgroup that machines go below.
func (l Layout) tightest(read func(dir string) (limitFile string, used int64)) (room int64, limit string) {
	for _, h := range l {
		for dir := h.Base; strings.HasPrefix(dir, h.Mount); dir = path.Dir(dir) {
			file, used := read(dir)
			// The kernel's counters lag, so the cached files can exceed the usage. v1's "no limit" would then overflow.
			used = max(used, 0)
			if most := number(dir, file); most > 0 && (limit == "" || most-used < room) {
				room, limit = most-used, path.Join(dir, file)
			}
		}
	}
	return room, limit
}

// number is 0 for a file that is missing or says "max".
func number(dir, file string) int64 {
	n, _ := strconv.ParseInt(strings.Join(words(path.Join(dir, file)), ""), 10, 64)
	return n
}

func statistic(stat []string, name string) (n int64) {
	if i := slices.Index(stat, name); i >= 0 && i+1 < len(stat) {
		n, _ = strconv.ParseInt(stat[i+1], 10, 64)
	}
	return n
}
