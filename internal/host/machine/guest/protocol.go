// Package guest is a machine's PID 1: it builds the machine's root file system and supervises
// the programs of its spec.
//
// The host talks to it through two files on the machine's disk and two signals: SIGHUP says that
// the spec changed, and SIGTERM asks for an orderly shutdown. A machine outlives an upgrade of
// Slipway, so the host may be newer than PID 1: the files change only together with Version.
//
// PID 1 runs before most of the program is initialized, so this package and what it imports keep
// to the few standard packages that internal/cli/early allows.
package guest

import (
	"github.com/slipway-k8s/slipway/internal/host/machine/cgroup"
)

// Version is the format of Spec and Status.
const Version = 1

// Where the host and PID 1 meet, as seen inside the machine.
const (
	SpecPath   = stateDir + "/spec.json"
	StatusPath = stateDir + "/status.json"

	stateDir = "/var/lib/slipway"
	logDir   = "/var/log/slipway"
)

// The parts of a machine's directory on the host.
const (
	UpperDir = "upper" // what the machine changed outside /var
	WorkDir  = "work"  // overlayfs's scratch space
	VarDir   = "var"   // the machine's /var
	RootDir  = "root"  // an empty mount point
)

// RouterFD is the descriptor on which PID 1 holds its VPC's network namespace open.
const RouterFD = 3

// PlugPath is the socket at which a machine that was booted without a VPC takes the descriptor for RouterFD.
// PID 1 answers as it does to Boot.
const PlugPath = "/run/slipway-plug.sock"

// Ready is what PID 1 answers to Boot once it supervises. Any other answer says why it gave up.
const Ready = "ready"

// Boot is sent to a new PID 1 on its standard input, once its cgroup and network are in place.
type Boot struct {
	Dir      string        `json:"dir"`
	Layers   []string      `json:"layers"` // topmost first
	Cgroups  cgroup.Layout `json:"cgroups"`
	Hostname string        `json:"hostname"`
	UUID     string        `json:"uuid"`
	Files    []File        `json:"files"` // those that last for this boot
}

// Spec is the file that says what PID 1 should keep in place.
type Spec struct {
	Version  int       `json:"version"`
	Digest   string    `json:"digest"`
	Files    []File    `json:"files"`
	Programs []Program `json:"programs"`
}

// File is fleet.File in the form that Version fixes.
type File struct {
	Path    string `json:"path"`
	Mode    uint32 `json:"mode"`
	Content []byte `json:"content"`
}

// Program is fleet.Program in the form that Version fixes.
type Program struct {
	Name        string   `json:"name"`
	Args        []string `json:"args"`
	Env         []string `json:"env,omitempty"`
	WaitForPath string   `json:"waitForPath,omitempty"`
	WaitForURL  string   `json:"waitForURL,omitempty"`
	Watches     []string `json:"watches,omitempty"`
	EtcdDir     string   `json:"etcdDir,omitempty"`
}

// Status is the file in which PID 1 reports.
type Status struct {
	Digest   string          `json:"digest"`          // of the last spec that it acted on
	Error    string          `json:"error,omitempty"` // why that spec is not in force
	Programs []ProgramStatus `json:"programs"`
}

// ProgramStatus is fleet.ProgramStatus in the form that Version fixes.
type ProgramStatus struct {
	Name     string `json:"name"`
	Running  bool   `json:"running"`
	Exits    int    `json:"exits"`
	LastExit string `json:"lastExit,omitempty"`
	LastLine string `json:"lastLine,omitempty"`
}

// LogPaths returns the files that hold a program's output, oldest first.
func LogPaths(program string) [2]string {
	current := logDir + "/" + program + ".log"
	return [2]string{current + ".1", current}
}
