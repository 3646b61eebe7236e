// Package component keeps the upstream programs that Slipway runs, and the base layer under
// every machine, in a cache that all data directories share. Root writes it and anybody reads it.
package component

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

// DefaultDir is where the cache lives unless Options.Dir says otherwise.
const DefaultDir = "/var/cache/slipway"

// Options configures a Cache. The zero value uses DefaultDir and every source.
type Options struct {
	Dir     string
	Sources []Source // tried in this order
	Offline bool     // use only what the cache already holds

	// Progress hears about installs that this Cache performs. Calls for
	// different components may be concurrent.
	Progress func(Event)

	// Invoker is the user who runs conda and go. Nil means the current process.
	Invoker *Invoker
}

// Cache installs each component once. It is safe for use by many goroutines and processes.
type Cache struct {
	dir      string
	sources  []Source
	offline  bool
	progress func(Event)
	invoker  Invoker
	client   *http.Client
	recipes  fs.FS
}

// Open writes nothing, so a user who may only read the cache can call it too.
func Open(opts Options) (*Cache, error) {
	if opts.Dir == "" {
		opts.Dir = DefaultDir
	}
	dir, err := filepath.Abs(opts.Dir)
	if err != nil {
		return nil, fmt.Errorf("component cache: %w", err)
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("the component cache cannot be in %s: it is not a directory", dir)
	}
	c := &Cache{dir: dir, sources: opts.Sources, offline: opts.Offline, progress: opts.Progress, invoker: self(), recipes: recipes}
	if len(c.sources) == 0 {
		c.sources = allSources()
	}
	for _, s := range c.sources {
		if err := s.check(); err != nil {
			return nil, err
		}
	}
	if c.progress == nil {
		c.progress = func(Event) {}
	}
	if opts.Invoker != nil {
		c.invoker = *opts.Invoker
	}
	c.client = c.invoker.httpClient()
	return c, nil
}

// Has reports whether the component is installed.
func (c *Cache) Has(comp pinned.Component) bool {
	_, err := lookup(comp)
	return err == nil && isDir(c.path(componentEntry(comp)))
}

// Program is the host's path to one of the component's programs, once that is installed.
func (c *Cache) Program(comp pinned.Component, name string) string {
	return filepath.Join(c.path(componentEntry(comp)), pinned.BinDir, name)
}

// Obtainable refuses a component that is not installed and may not be fetched.
func (c *Cache) Obtainable(comp pinned.Component) error {
	if c.offline && !c.Has(comp) {
		return fmt.Errorf("%s is not in %s and Slipway is offline; run `%s` while online", comp, c.dir, installCommand(comp))
	}
	return nil
}

// Ensure installs the component unless it is there, and returns its directory: a fragment of a
// root file system, with the programs in pinned.BinDir, that never changes afterwards.
func (c *Cache) Ensure(ctx context.Context, comp pinned.Component) (string, error) {
	origin, err := lookup(comp)
	if err != nil {
		return "", err
	}
	if err := c.Obtainable(comp); err != nil {
		return "", err
	}
	var used Source
	dir, err := c.once(ctx, componentEntry(comp), func(s staging) (err error) {
		used, err = c.obtain(ctx, comp, origin, s)
		return err
	})
	if errors.Is(err, fs.ErrPermission) && os.Geteuid() != 0 {
		return "", fmt.Errorf("installing %s in %s needs root; run `%s` with sudo: %w", comp, c.dir, installCommand(comp), err)
	}
	if err == nil && used != "" {
		c.progress(Event{Component: comp, Source: used, Phase: Installed})
	}
	return dir, err
}

// Derive returns a directory that fill makes once from a directory that Ensure or Base returned.
// It is kept under name for as long as its origin is.
func (c *Cache) Derive(ctx context.Context, from, name string, fill func(dir string) error) (string, error) {
	return c.once(ctx, derivedEntry(from, name), func(s staging) error { return fill(s.out) })
}

func derivedEntry(from, name string) string {
	return filepath.Join(derivedDir, filepath.Base(from), name)
}

// editions tells a component's entry from one of the same version that an older Slipway made with fewer programs.
var editions = map[string]string{pinned.Etcd: "+etcdutl"}

func componentEntry(comp pinned.Component) string {
	return filepath.Join(componentsDir, comp.Name+"-"+comp.Version+editions[comp.Name])
}
