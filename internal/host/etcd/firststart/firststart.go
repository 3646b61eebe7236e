// Package firststart mends a first start of etcd that was cut short. PID 1 links it, so it imports little.
package firststart

import (
	"encoding/binary"
	"io"
	"os"
)

const (
	firstLog = "/member/wal/0000000000000000-0000000000000000.wal"
	// preamble is how many records a new log has: a checksum, the member's id and an empty snapshot.
	preamble = 3
)

// Forget empties a data directory whose log has no entry and no vote. etcd makes the log before it writes
// its membership there. Killed in between, it would take the log as proof of a cluster with no members, and never serve.
func Forget(dataDir string) error {
	log, err := os.Open(dataDir + firstLog)
	if os.IsNotExist(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer log.Close() //nolint:errcheck // only read
	if !onlyPreamble(log) {
		return nil
	}
	// A kill in the middle of the removal must not leave a database without its log.
	if err := os.RemoveAll(dataDir + "/member/snap"); err != nil {
		return err
	}
	return os.RemoveAll(dataDir + "/member")
}

// onlyPreamble follows the records' lengths. Each has its padding in the top byte, and zeros follow the last.
func onlyPreamble(log io.ReaderAt) bool {
	var offset int64
	var field [8]byte
	for records := 0; records <= preamble; records++ {
		if _, err := log.ReadAt(field[:], offset); err != nil {
			return false
		}
		length := binary.LittleEndian.Uint64(field[:])
		if length == 0 {
			return records == preamble
		}
		offset += int64(len(field)) + int64(length<<8>>8) + int64(length>>56&7)
	}
	return false
}
