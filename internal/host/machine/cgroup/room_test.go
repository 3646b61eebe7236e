package cgroup

import (
	"os"
	"path"
	"testing"

	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMoreCachedThanUsedLeavesAllTheRoom(t *testing.T) {
	dir := t.TempDir()
	for file, text := range map[string]string{
		"memory.limit_in_bytes": "9223372036854771712",
		"memory.usage_in_bytes": "1000000",
		"memory.stat":           "total_inactive_file 900000\ntotal_active_file 900000",
	} {
		check.OK(t, os.WriteFile(path.Join(dir, file), []byte(text), 0o600))
	}
	room, _ := Layout{{Mount: dir, Base: dir}}.MemoryRoom()
	check.Equal(t, room, 9223372036854771712)
}
