package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/host/component"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

func (a *app) componentsBundleCommand() *cobra.Command {
	var chosen selection
	return chosen.flags(&cobra.Command{
		Use:     "bundle FILE",
		Short:   "Pack the installed components for a host without a network",
		Example: "  slipway components bundle components.tar.zst --kubernetes " + pinned.DefaultMinor,
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			wanted, err := chosen.components()
			if err != nil {
				return err
			}
			cache, err := a.openCache(true, nil)
			if err != nil {
				return err
			}
			if absent := missing(cache, wanted); len(absent) > 0 {
				return fmt.Errorf("%s is not in %s; run `slipway components install` first, with the same flags", absent[0], a.cacheDir)
			}
			return a.newProgress(a.stdout).Step("Packing "+count(len(wanted), "component")+" into "+args[0], func() error {
				return replaceFile(args[0], func(w io.Writer) error { return cache.WriteBundle(cmd.Context(), w, wanted) })
			})
		},
	})
}

// replaceFile leaves what was at path unless write succeeds.
func replaceFile(path string, write func(io.Writer) error) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s exists and is not a regular file", path)
	}
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	if err = errors.Join(write(f), f.Chmod(0o644), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// installBundle takes all that the bundle holds if wanted is empty.
func (a *app) installBundle(ctx context.Context, path string, wanted []pinned.Component) error {
	var f *os.File
	err := a.user.Do(func() (err error) {
		f, err = os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a named pipe must not block
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot read the bundle: %w", err)
	}
	defer f.Close() //nolint:errcheck // only read
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; a bundle is read twice, first for its checksum", path)
	}
	cache, err := a.openCache(true, nil)
	if err != nil {
		return err
	}
	return a.asRoot(ctx, cacheNeedsRoot, func() error {
		err := a.newProgress(a.stdout).Step("Checking and unpacking "+path, func() (err error) {
			wanted, err = cache.InstallBundle(ctx, io.NewSectionReader(f, 0, info.Size()), wanted)
			return err
		})
		if err != nil {
			return fmt.Errorf("cannot install from %s: %w", path, err)
		}
		return a.printf("%s are in %s.%s\n", count(len(wanted), "component"), a.cacheDir, offlineVersions(cache))
	})
}

func offlineVersions(cache *component.Cache) string {
	var minors []string
	for _, k := range pinned.Minors() {
		if len(missing(cache, component.For(k))) == 0 {
			minors = append(minors, k.Minor)
		}
	}
	if len(minors) == 0 {
		return " They are not all that a cluster of this release needs; `slipway components list` shows the rest."
	}
	return " Kubernetes " + strings.Join(minors, ", ") + " can run offline."
}
