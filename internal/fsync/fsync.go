// Package fsync makes what was written outlast a power cut.
package fsync

import (
	"errors"
	"os"
)

// Path flushes a file, or a directory's entries.
func Path(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
