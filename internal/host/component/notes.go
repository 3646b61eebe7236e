package component

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
)

const noteFile = "note"

// Remember keeps content under name for every server that runs this build of Slipway. The first content stays.
func (c *Cache) Remember(ctx context.Context, name string, content []byte) error {
	base, err := c.Base(ctx)
	if err == nil {
		_, err = c.Derive(ctx, base, name, func(dir string) error {
			return writeFile(filepath.Join(dir, noteFile), 0o644, bytes.NewReader(content))
		})
	}
	return err
}

// Recall returns what Remember kept.
func (c *Cache) Recall(ctx context.Context, name string) ([]byte, error) {
	base, err := c.Base(ctx)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(c.path(derivedEntry(base, name), noteFile))
}
