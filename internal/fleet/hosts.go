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

	// LogFrom returns the whole lines that follow a position in the log NAME.log of LogDir: up to limit
	// bytes, or one longer line. It follows the log across rotations, and does not wait for more.
	LogFrom(ctx context.Context, machineID, name string, from LogPosition, limit int64) (LogChunk, error)
}

// LogPosition is a place in a log, fit to be stored. The empty one is the oldest line that is kept.
type LogPosition string

// LogChunk is a piece of a log.
type LogChunk struct {
	Lines []byte      `json:"lines"`
	Next  LogPosition `json:"next"`
	More  bool        `json:"more"` // whether another read would find lines at once
	Lost  bool        `json:"lost"` // the position had been rotated away, so Lines are the oldest that are kept
}

// ProgramStatus is what a machine's PID 1 knows about one program in the current boot.
type ProgramStatus struct {
	Name     string `json:"name"`
	Running  bool   `json:"running"`
	Exits    int    `json:"exits"`              // how often it ended without being asked to
	LastExit string `json:"lastExit,omitempty"` // such as "exit status 1"
	LastLine string `json:"lastLine,omitempty"` // its own diagnosis: the last line it wrote before that
}
