package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/test/harness"
)

// cpuTime is what all the threads of a process have spent so far, to the nanosecond.
func cpuTime(t harness.T, pid int) time.Duration {
	t.Helper()
	var spent unix.Timespec
	harness.Check(t, unix.ClockGettime(int32(^pid<<3|2), &spent)) // as clock_getcpuclockid makes the id
	return time.Duration(spent.Nano())
}

// awaitQuiet waits until a process has finished what it put off, and returns when it was last busy.
func awaitQuiet(t harness.T, pid int) (busy time.Time) {
	t.Helper()
	busy, before := time.Now(), cpuTime(t, pid)
	poll(t, "the server to go quiet", func() bool {
		now := cpuTime(t, pid)
		if now-before > 5*time.Millisecond {
			busy = time.Now()
		}
		before = now
		return time.Since(busy) > 500*time.Millisecond
	})
	return busy
}

// process is one reading of /proc.
type process struct {
	pid     int
	command string
	cpu     time.Duration // with that of the children that it has reaped
	ownMB   float64       // anonymous memory: programs' files are in memory once for the whole host
	threads int
	inotify int
}

// family returns a process and all below it. For a server that was not restarted, that is every machine.
func family(t harness.T, root int) (found []process) {
	t.Helper()
	const tick = 10 * time.Millisecond
	paths, err := filepath.Glob("/proc/[0-9]*/stat")
	harness.Check(t, err)
	children, all := map[int][]int{}, map[int]process{}
	for _, path := range paths {
		stat, err := os.ReadFile(path)
		if err != nil || len(stat) == 0 {
			continue // it has ended
		}
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		field := func(number int) int { return integer(fields[number-3]) } // as proc(5) numbers them
		pid := integer(filepath.Base(filepath.Dir(path)))
		all[pid] = process{pid: pid, cpu: tick * time.Duration(field(14)+field(15)+field(16)+field(17)), threads: field(20)}
		children[field(4)] = append(children[field(4)], pid)
	}
	for queue := []int{root}; len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		found = append(found, all[queue[0]].detailed())
	}
	return found
}

func (p process) detailed() process {
	dir := fmt.Sprintf("/proc/%d/", p.pid)
	command, _ := os.ReadFile(dir + "cmdline")
	p.command = strings.TrimSpace(strings.ReplaceAll(string(command), "\x00", " "))
	statm, _ := os.ReadFile(dir + "statm")
	if pages := strings.Fields(string(statm)); len(pages) > 2 {
		p.ownMB = float64((integer(pages[1])-integer(pages[2]))*os.Getpagesize()) / 1e6
	}
	descriptors, _ := os.ReadDir(dir + "fd")
	for _, fd := range descriptors {
		if target, _ := os.Readlink(dir + "fd/" + fd.Name()); target == "anon_inode:inotify" {
			p.inotify++
		}
	}
	return p
}

func integer(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func total(processes []process) (sum process) {
	for _, p := range processes {
		sum.cpu, sum.ownMB, sum.threads, sum.inotify = sum.cpu+p.cpu, sum.ownMB+p.ownMB, sum.threads+p.threads, sum.inotify+p.inotify
	}
	return sum
}

// reportLargest prints the most memory of its own that any process of an internal command has.
func reportLargest(t harness.T, what string, processes []process, command string) {
	t.Helper()
	var most float64
	for _, p := range processes {
		if strings.HasSuffix(p.command, "slipway internal "+command) {
			most = max(most, p.ownMB)
		}
	}
	if most == 0 {
		t.Fatalf("no process runs %s", command)
	}
	report(what+": memory of its own, at most", fmt.Sprintf("%.1f MB", most))
}
