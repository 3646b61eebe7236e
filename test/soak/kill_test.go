//go:build soak

package soak

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type victim string

const (
	theServer victim = "the server"
	aMachine  victim = "a machine" // its PID 1
	aProgram  victim = "a program" // any other process of a machine
)

// process is a directory of /proc.
type process string

func processes() (all []process) {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		all = append(all, process(dir))
	}
	return all
}

// read returns nothing for a process that has ended.
func (p process) read(file string) string {
	text, _ := os.ReadFile(filepath.Join(string(p), file))
	return string(text)
}

func (p process) name() string { return strings.TrimSpace(p.read("comm")) }

// findGroup learns the name of this installation's cgroup from one of its machines.
func (s *soak) findGroup() {
	parent := regexp.MustCompile(`/(slipway-[0-9a-f]+)/` + s.Machines()[0].ID)
	for _, p := range processes() {
		if m := parent.FindStringSubmatch(p.read("cgroup")); m != nil {
			s.group = m[1]
			return
		}
	}
	s.t.Fatalf("no process is in a cgroup like %s", parent)
}

func (s *soak) inMachine(p process) bool {
	return !strings.Contains(p.read("status"), "State:\tZ") && strings.Contains(p.read("cgroup"), "/"+s.group+"/")
}

// kill sends SIGKILL to the server, or to a process in this installation's cgroup, and says which.
func (s *soak) kill(v victim, which float64) string {
	if v == theServer {
		s.Restart()
		s.kills[v]++
		return string(v)
	}
	candidates := slices.DeleteFunc(processes(), func(p process) bool {
		return !s.inMachine(p) || strings.Contains(p.read("cmdline"), "machine-init") != (v == aMachine)
	})
	if len(candidates) == 0 {
		return "nothing"
	}
	p := candidates[int(which*float64(len(candidates)))]
	pid, _ := strconv.Atoi(filepath.Base(string(p)))
	// The handle comes before the second look, so that it cannot be to a stranger that was given the same number.
	handle, err := os.FindProcess(pid)
	if err != nil {
		return "nothing"
	}
	defer handle.Release() //nolint:errcheck // only a handle
	name := p.name()
	if !s.inMachine(p) || handle.Kill() != nil {
		return "nothing"
	}
	if s.kills[v]++; v == aMachine {
		return string(v)
	}
	return name
}
