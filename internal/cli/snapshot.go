package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-k8s/slipway/internal/operator"
)

const shortestSnapshotInterval = time.Second

func (o *serverOptions) addControlPlaneFlags(flags *pflag.FlagSet) {
	c := &o.config
	flags.IntVar(&c.ControlPlaneMembers, "control-plane-members", 1, "how many members a new cluster's control plane has: 1 or 3")
	flags.DurationVar(&c.Snapshots.Interval, "snapshot-interval", time.Hour, "how often to take a snapshot of each cluster; 0 for never")
	flags.IntVar(&c.Snapshots.Keep, "snapshot-keep", 24, "how many scheduled snapshots of a cluster to keep, and how many manual ones")
}

func (o *serverOptions) checkControlPlane() error {
	switch c := o.config; {
	case c.ControlPlaneMembers != 1 && c.ControlPlaneMembers != 3:
		return fmt.Errorf("--control-plane-members is %d; it must be 1 or 3", c.ControlPlaneMembers)
	case c.Snapshots.Interval != 0 && c.Snapshots.Interval < shortestSnapshotInterval:
		return fmt.Errorf("--snapshot-interval is %s; it must be 0 or at least %s", c.Snapshots.Interval, shortestSnapshotInterval)
	case c.Snapshots.Keep < 1:
		return fmt.Errorf("--snapshot-keep is %d; it must be at least 1", c.Snapshots.Keep)
	}
	return nil
}

func (a *app) snapshotCommand() *cobra.Command {
	return group("snapshot", "Save and restore a cluster's Kubernetes objects",
		a.snapshotSaveCommand(), a.snapshotListCommand(),
		a.recoveryCommand(&cobra.Command{
			Use:     "restore CLUSTER [SNAPSHOT]",
			Short:   "Replace a cluster's objects with those of a snapshot, the latest by default",
			Example: "  slipway snapshot restore dev\n  slipway snapshot restore dev --yes --assume-dead rack-2",
			Args:    arguments(1, 2),
		}, false),
	)
}

func (a *app) clusterCommand() *cobra.Command {
	return group("cluster", "Repair a control plane",
		a.recoveryCommand(&cobra.Command{
			Use:     "reform CLUSTER",
			Short:   "Rebuild a control plane that has lost its quorum from its most advanced survivor",
			Example: "  slipway cluster reform dev",
			Args:    arguments(1, 1),
		}, true),
	)
}

func (a *app) snapshotSaveCommand() *cobra.Command {
	var asJSON bool
	return jsonFlag(&cobra.Command{
		Use:     "save CLUSTER",
		Short:   "Take a snapshot now",
		Example: "  slipway snapshot save dev",
		Args:    arguments(1, 1),
		RunE: a.operate(func(ctx context.Context, client *operator.Client, args []string) error {
			s, err := client.SaveSnapshot(ctx, args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(s)
			}
			return a.printf("Saved %s: %s at revision %d.\n", s.ID, mebibytes(s.Size), s.Revision)
		}),
	}, &asJSON)
}

func (a *app) snapshotListCommand() *cobra.Command {
	var asJSON bool
	return jsonFlag(&cobra.Command{
		Use:     "list CLUSTER",
		Short:   "List a cluster's snapshots, newest first",
		Example: "  slipway snapshot list dev",
		Args:    arguments(1, 1),
		RunE: a.operate(func(ctx context.Context, client *operator.Client, args []string) error {
			all, err := client.Snapshots(ctx, args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(all)
			}
			rows := [][]string{{"ID", "TAKEN", "REASON", "KUBERNETES", "SIZE", "REVISION"}}
			for _, s := range all {
				rows = append(rows, []string{s.ID, s.TakenAt.Format(time.RFC3339), s.Reason, s.Version, mebibytes(s.Size), strconv.FormatInt(s.Revision, 10)})
			}
			return a.printTable(rows)
		}),
	}, &asJSON)
}

func mebibytes(size int64) string { return fmt.Sprintf("%.1f MiB", float64(size)/(1<<20)) }

func (a *app) recoveryCommand(cmd *cobra.Command, reform bool) *cobra.Command {
	request, yes := operator.Recovery{Reform: reform}, false
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask before losing writes")
	cmd.Flags().StringArrayVar(&request.AssumeDead, "assume-dead", nil, "your word that a `HOST` which cannot be reached runs no member; may be repeated")
	cmd.RunE = a.operate(func(ctx context.Context, client *operator.Client, args []string) error {
		request.Cluster, request.Snapshot = args[0], optional(args, 1, "")
		plan, err := client.PlanRecovery(ctx, request)
		if err != nil {
			return err
		}
		if err := a.printf("%s", describeLoss(request, plan)); err != nil {
			return err
		}
		if !yes {
			if err := a.confirm(ctx); err != nil {
				return err
			}
		}
		request.Snapshot = plan.Snapshot.ID // a later one may have been taken since the question
		used, err := client.Recover(ctx, request)
		if err != nil {
			return err
		}
		return a.printf("Cluster %s serves the objects of %s (revision %d), under the same endpoint and CA.\n", request.Cluster, used.ID, used.Revision)
	})
	return cmd
}

func describeLoss(r operator.Recovery, plan operator.RecoveryPlan) string {
	loss := fmt.Sprintf("Cluster %s will be rebuilt from its most advanced survivor.\nWrites that no survivor has applied will be lost, even acknowledged ones.\n", r.Cluster)
	if !r.Reform {
		loss = fmt.Sprintf("Cluster %s will go back to %s, taken at %s (%s ago).\nEvery change to its Kubernetes objects since then will be lost.\n",
			r.Cluster, plan.Snapshot.ID, plan.Snapshot.TakenAt.Format(time.RFC3339), plan.Age.Round(time.Second))
	}
	return loss + fmt.Sprintf("The Kubernetes API is away meanwhile, and these members are replaced: %s.\n", strings.Join(plan.Members, ", "))
}

// confirm takes anything but a yes, the end of the input included, for a no.
func (a *app) confirm(ctx context.Context) error {
	if err := a.printf("Go on? [y/N] "); err != nil {
		return err
	}
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(io.LimitReader(a.stdin, 64)).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")))
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case answer := <-answers:
		if answer != "y" && answer != "yes" {
			return errors.New("nothing was changed; answer yes, or give --yes")
		}
		return nil
	}
}
