package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/server"
	"github.com/slipway-k8s/slipway/internal/server/datadir"
)

func (a *app) downCommand() *cobra.Command {
	var purge bool
	cmd := &cobra.Command{
		Use:     "down",
		Short:   "Stop the server and every machine; the next up boots them from their disks",
		Example: "  slipway down\n  slipway down --purge",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.asRoot(cmd.Context(), "stopping machines needs root", func() error { return a.down(purge) })
		},
	}
	cmd.Flags().BoolVar(&purge, "purge", false, "also delete the state, the disks and this user's keys for them")
	return cmd
}

func (a *app) down(purge bool) error {
	_, err := os.Lstat(a.dataDir)
	done := "Stopped the server and every machine of %s.\n"
	switch {
	case errors.Is(err, fs.ErrNotExist):
		done = "There is nothing to stop: %s does not exist.\n"
	case purge && a.holds(datadir.Profile) && !a.holds(datadir.Database):
		done = "Stopped everything and deleted the state in %s. Its PostgreSQL database is untouched; drop it unless other hosts use it.\n"
	case purge:
		done = "Stopped everything and deleted the state in %s.\n"
	}
	// This comes first because an ephemeral server takes its directory with it, which Down would make again.
	if err := server.Stop(a.dataDir); err != nil {
		return err
	}
	if purge {
		err = a.purge()
	} else {
		err = server.Down(a.dataDir, false)
	}
	if err != nil {
		return err
	}
	return a.printf(done, a.dataDir)
}

func (a *app) holds(name string) bool {
	_, err := os.Lstat(filepath.Join(a.dataDir, name))
	return err == nil
}

func (a *app) purge() error {
	if err := server.Down(a.dataDir, true); err != nil {
		return err
	}
	return a.removeClientDir()
}

func (a *app) removeClientDir() error {
	dir, err := a.clientDir()
	if err != nil {
		return err
	}
	return dir.Remove()
}
