package fleet

import (
	"context"
	"net"
	"net/netip"
)

// Hosts carries bytes between services and machines, wherever those run. Intent never
// travels this way: it is in rows.
type Hosts interface {
	// Dial opens a TCP connection from the VPC's router to an address in the VPC.
	Dial(ctx context.Context, network string, addr netip.AddrPort) (net.Conn, error)

	// Programs reports on a machine's programs in the order of its spec. For a machine
	// that is not running, it reports how they last ended.
	Programs(ctx context.Context, machineID string) ([]ProgramStatus, error)

	// Log returns at most the last limit bytes that a program wrote, on a stopped machine too.
	Log(ctx context.Context, machineID, program string, limit int64) ([]byte, error)
}

// ProgramStatus is what a machine's PID 1 knows about one program in the current boot.
type ProgramStatus struct {
	Name     string `json:"name"`
	Running  bool   `json:"running"`
	Exits    int    `json:"exits"`              // how often it ended without being asked to
	LastExit string `json:"lastExit,omitempty"` // such as "exit status 1"
	LastLine string `json:"lastLine,omitempty"` // its own diagnosis: the last line it wrote before that
}
