package harness

import (
	"io/fs"
	"os"
	"path/filepath"
)

// EtcdFiles returns the database and the write-ahead log of one member's etcd, as they are on disk.
func (c *Cluster) EtcdFiles() (content []byte) {
	c.t.Helper()
	disk := filepath.Join(c.DataDir, "machines", c.Overview().Members[0].ID)
	Check(c.t, filepath.WalkDir(disk, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || entry.Name() != "db" && filepath.Ext(path) != ".wal" {
			return err
		}
		data, err := os.ReadFile(path)
		content = append(content, data...)
		return err
	}))
	return content
}
