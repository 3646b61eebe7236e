// Package fleet is the contract between services and hosts. Services write rows that say which
// machines and port forwards should exist; a host agent makes Linux match them and reports back.
package fleet

import (
	"io/fs"
	"net/netip"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

// Gateway is every machine's next hop. Inside each VPC the server answers there: DNS on port 53,
// and on port 443 the AWS API, the registry and the calls that machines make.
var Gateway = netip.MustParseAddr("169.254.1.1")

// ServerURL reaches the server from inside a VPC.
const ServerURL = "https://169.254.1.1"

// Paths that the host fills in inside every machine.
const (
	// CredentialPath holds the machine's bearer token for calls to the server. Each boot has a new one.
	CredentialPath = "/etc/slipway/credential"
	// ServerCAPath holds the PEM certificate that ServerURL chains to.
	ServerCAPath = "/etc/slipway/server-ca.crt"
	// LogDir holds each program's output as NAME.log.
	LogDir = "/var/log/slipway"
)

// Kind says what a machine is for.
type Kind string

// The kinds of machine.
const (
	Member     Kind = "member"     // one member of a control plane
	Worker     Kind = "worker"     // runs a kubelet and containers
	Controller Kind = "controller" // runs a part of a control plane that keeps no state
)

// Spec is what runs inside a machine. Changing it on a running machine rewrites the changed
// files and restarts only the programs whose definition, or one of whose Watches, changed.
// Changing Hostname or Components restarts the whole machine on the same disk.
type Spec struct {
	Hostname   string
	Components []pinned.Component
	Files      []File
	Programs   []Program
}

// File is written before any program starts.
type File struct {
	Path    string      `db:"path"` // absolute, inside the machine
	Mode    fs.FileMode `db:"mode"`
	Content []byte      `db:"content"`
}

// Program is a process that the machine's PID 1 keeps running, restarting it with a backoff.
type Program struct {
	Name string   `db:"name"`
	Args []string `db:"args"` // Args[0] is an absolute path
	Env  []string `db:"env"`  // KEY=value, on top of PATH and HOME

	// Each start waits until WaitForPath exists and WaitForURL answers 200, where they are set.
	// The URL is on the machine's loopback, and its certificate is not checked.
	WaitForPath string `db:"wait_for_path"`
	WaitForURL  string `db:"wait_for_url"`

	// Watches lists the paths of those Files whose change restarts the program.
	Watches []string `db:"watches"`

	// EtcdDir is etcd's data directory. Before each start, it is emptied if etcd died while making it.
	EtcdDir string `db:"etcd_dir"`
}
