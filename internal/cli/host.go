package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/server"
)

const drainPoll = 500 * time.Millisecond

func (a *app) hostCommand() *cobra.Command {
	return group("host", "List, empty or forget the hosts that share a database",
		a.hostListCommand(), a.hostDrainCommand(),
		&cobra.Command{
			Use:     "remove HOST",
			Short:   "Forget a host that is gone for good, and free the addresses of its stale machines",
			Example: "  slipway host remove rack-2",
			Args:    arguments(1, 1),
			RunE: a.operate(func(ctx context.Context, client *operator.Client, args []string) error {
				if err := client.RemoveHost(ctx, args[0]); err != nil {
					return err
				}
				return a.printf("Removed host %s.\n", args[0])
			}),
		},
		&cobra.Command{
			Use:     "move-database URL",
			Short:   "Move this installation from SQLite into an empty PostgreSQL database, while its server is stopped",
			Example: "  slipway host move-database postgres://db.example.com/slipway",
			Args:    arguments(1, 1),
			RunE: func(cmd *cobra.Command, args []string) error {
				return a.asRoot(cmd.Context(), "the data directory belongs to root", func() error { return a.moveDatabase(cmd.Context(), args[0]) })
			},
		},
	)
}

func (a *app) moveDatabase(ctx context.Context, url string) error {
	rows, err := server.MoveDatabase(ctx, a.dataDir, url)
	if err != nil {
		return err
	}
	return a.printf("Moved %s. From now on start the server with --database, and with --advertise if other hosts are to join.\n", count(int(rows), "row"))
}

func (a *app) hostListCommand() *cobra.Command {
	var asJSON bool
	return jsonFlag(&cobra.Command{
		Use:     "list",
		Short:   "List every host",
		Example: "  slipway host list",
		Args:    arguments(0, 0),
		RunE: a.operate(func(ctx context.Context, client *operator.Client, _ []string) error {
			hosts, err := client.Hosts(ctx)
			if err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(hosts)
			}
			rows := [][]string{{"NAME", "ADDRESS", "STATE", "FREE MEMORY", "MACHINES", "STALE"}}
			for _, h := range hosts {
				state := h.State + either(h.Unreachable, ", unreachable", "") + either(h.Draining, ", draining", "") +
					either(h.AssumedDead.IsZero(), "", ", assumed dead")
				rows = append(rows, []string{
					h.Name, either(h.Address == "", "-", h.Address), state, fmt.Sprintf("%d of %d MiB", h.FreeMiB, h.MemoryMiB),
					strconv.Itoa(len(h.Machines)), strconv.Itoa(len(h.Stale)),
				})
			}
			return a.printTable(rows)
		}),
	}, &asJSON)
}

func (a *app) hostDrainCommand() *cobra.Command {
	var undo bool
	cmd := &cobra.Command{
		Use:     "drain HOST",
		Short:   "Replace a host's machines on the other hosts, one at a time, and give it no new ones",
		Example: "  slipway host drain rack-2\n  slipway host drain rack-2 --undo",
		Args:    arguments(1, 1),
		RunE: a.operate(func(ctx context.Context, client *operator.Client, args []string) error {
			if err := client.DrainHost(ctx, args[0], !undo); err != nil {
				return err
			}
			if undo {
				return a.printf("Host %s takes machines again.\n", args[0])
			}
			return a.awaitDrain(ctx, client, args[0])
		}),
	}
	cmd.Flags().BoolVar(&undo, "undo", false, "let the host take machines again")
	return cmd
}

// awaitDrain only watches: the drain goes on if it is interrupted.
func (a *app) awaitDrain(ctx context.Context, client *operator.Client, name string) error {
	for shown := ""; ; {
		hosts, err := client.Hosts(ctx)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(hosts, func(h operator.Host) bool { return h.Name == name && h.Draining })
		if i < 0 {
			return fmt.Errorf("the drain of %s was called off", name)
		}
		h, left := hosts[i], strings.Join(hosts[i].Machines, ", ")
		switch {
		case len(h.Machines) == 0 && len(h.Volumes) > 0:
			return fmt.Errorf("host %s has no machines, but still holds the only copy of %s; a volume moves when it is next attached to an instance of another host", name, strings.Join(h.Volumes, ", "))
		case len(h.Machines) == 0:
			return a.printf("Host %s has no machines. To retire it, run `slipway down --purge` there, and then `slipway host remove %[1]s`.\n", name)
		case len(h.Machines) == len(h.Immovable):
			return fmt.Errorf("%s cannot leave %s, because a cluster's only member, or a stopped machine, has no replacement", left, name)
		case left != shown:
			if err := a.printf("Waiting for %s to leave.\n", left); err != nil {
				return err
			}
			shown = left
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(drainPoll):
		}
	}
}
