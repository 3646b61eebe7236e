// Package capacity says whether the host has room for more machines, and if not, which limit is in the way.
package capacity

import (
	"cmp"
	"fmt"
)

// Free is what the host has left.
type Free struct {
	Memory  int64 // in bytes
	PIDs    int64
	Inotify int64 // instances

	// The files of the cgroups that leave less than the kernel does, if any.
	memoryLimit, pidLimit string
}

// perMachine is what a machine takes before it runs any workload, with a little to spare.
var perMachine = Free{Memory: 400 << 20, PIDs: 256, Inotify: 12}

// Shortage is a limit that leaves too little.
type Shortage struct {
	Problem string
	Fix     string
}

// Lacks returns the first limit that leaves too little for a number of machines, or nil.
func (f Free) Lacks(machines int) *Shortage {
	return cmp.Or(f.LacksMemory(machines), f.LacksPIDs(machines), f.LacksInotify(machines))
}

// LacksMemory is Lacks for memory alone.
func (f Free) LacksMemory(machines int) *Shortage {
	return shortage(f.Memory>>20, perMachine.Memory>>20, machines, "MiB of memory", cmp.Or(f.memoryLimit, "the host's memory"),
		fixOf(f.memoryLimit, "stop other programs or clusters, or give this host more memory"))
}

// LacksPIDs is Lacks for PIDs alone.
func (f Free) LacksPIDs(machines int) *Shortage {
	return shortage(f.PIDs, perMachine.PIDs, machines, "PIDs", cmp.Or(f.pidLimit, "kernel.pid_max and kernel.threads-max"),
		fixOf(f.pidLimit, "run `sudo sysctl kernel.pid_max=4194304 kernel.threads-max=4194304`"))
}

// LacksInotify is Lacks for inotify instances alone.
func (f Free) LacksInotify(machines int) *Shortage {
	return shortage(f.Inotify, perMachine.Inotify, machines, "inotify instances", "fs.inotify.max_user_instances",
		"run `sudo sysctl fs.inotify.max_user_instances=8192`")
}

func shortage(free, each int64, machines int, what, limit, fix string) *Shortage {
	needed, who := each*int64(machines), fmt.Sprintf("%d machines need", machines)
	if free >= needed {
		return nil
	}
	if machines == 1 {
		who = "a machine needs"
	}
	return &Shortage{fmt.Sprintf("%d %s are free within %s, and %s %d", max(free, 0), what, limit, who, needed), fix}
}

func fixOf(cgroupLimit, otherwise string) string {
	if cgroupLimit == "" {
		return otherwise
	}
	return "raise the limit of the container or systemd unit that sets " + cgroupLimit
}
