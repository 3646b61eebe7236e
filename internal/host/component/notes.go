package component

import (
	"context"
	"os"
	"path/filepath"
)

const noteFile = "note"

// Remember keeps content under name for every server that runs this build of Slipway. The first content stays.
func (c *Cache) Remember(ctx context.Context, name string, content []byte) error {
	base, err := c.Base(ctx)
	if err == nil {
		_, err = c.Derive(ctx, base, name, func(dir string) error { return os.WriteFile(filepath.Join(dir, noteFile), content, 0o644) })
	}
	return err
}

// Recall returns what Remember kept, which a loss of power may have cut short.
func (c *Cache) Recall(ctx context.Context, name string) ([]byte, error) {
	base, err := c.Base(ctx)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(c.path(derivedEntry(base, name), noteFile))
}
