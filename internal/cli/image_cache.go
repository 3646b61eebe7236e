package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/operator"
)

func (a *app) imageListCommand() *cobra.Command {
	var asJSON bool
	return jsonFlag(&cobra.Command{
		Use:     "list",
		Short:   "List the loaded images and those in the pull-through cache",
		Example: "  slipway image list",
		Args:    arguments(0, 0),
		RunE: a.operate(func(ctx context.Context, client *operator.Client, _ []string) error {
			images, err := client.Images(ctx)
			if err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(images)
			}
			rows := [][]string{{"NAME", "SOURCE", "DIGEST", "SIZE", "LAST USED"}}
			for _, i := range images {
				rows = append(rows, []string{
					i.Name, string(i.Source) + either(i.Complete, "", " (incomplete)"), fmt.Sprintf("%.19s", i.Digest), megabytes(i.Size),
					either(i.LastUsed.IsZero(), "-", i.LastUsed.Local().Format(time.DateTime)),
				})
			}
			return a.printTable(rows)
		}),
	}, &asJSON)
}

func (a *app) imagePruneCommand() *cobra.Command {
	var unusedFor time.Duration
	cmd := &cobra.Command{
		Use:     "prune",
		Short:   "Empty the pull-through cache; loaded images and ECR are left alone",
		Example: "  slipway image prune --unused-for 168h",
		Args:    arguments(0, 0),
		RunE: a.operate(func(ctx context.Context, client *operator.Client, _ []string) error {
			if unusedFor < 0 {
				return usagef("--unused-for cannot be negative")
			}
			pruned, err := client.PruneImages(ctx, unusedFor)
			if err != nil {
				return err
			}
			for _, image := range pruned.Images {
				if err := a.printf("Removed %s\n", image.Name); err != nil {
					return err
				}
			}
			return a.printf("Freed %s.\n", megabytes(pruned.Freed))
		}),
	}
	cmd.Flags().DurationVar(&unusedFor, "unused-for", 0, "keep the images that a node has pulled within this time")
	return cmd
}

func megabytes(bytes int64) string { return fmt.Sprintf("%.1f MB", float64(bytes)/1e6) }
