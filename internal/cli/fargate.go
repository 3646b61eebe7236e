package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/operator"
)

func (a *app) fargateCommand() *cobra.Command {
	return group("fargate", "Do to Fargate pods what AWS does", a.fargatePatchCommand())
}

func (a *app) fargatePatchCommand() *cobra.Command {
	var (
		namespace, pod string
		asJSON         bool
	)
	cmd := &cobra.Command{
		Use:     "patch CLUSTER",
		Short:   "Evict a cluster's Fargate pods, and schedule the termination of those that a budget protects",
		Example: "  slipway fargate patch demo --namespace shop",
		Args:    arguments(1, 1),
		RunE: a.operate(func(ctx context.Context, client *operator.Client, args []string) error {
			pods, err := client.PatchFargate(ctx, args[0], namespace, pod)
			if err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(pods)
			}
			rows := [][]string{{"NAMESPACE", "POD", "OUTCOME"}}
			for _, p := range pods {
				outcome := "evicted"
				if !p.ScheduledTermination.IsZero() {
					outcome = "to be terminated at " + p.ScheduledTermination.UTC().Format(time.RFC3339) + ": " + p.Refusal
				}
				rows = append(rows, []string{p.Namespace, p.Name, outcome})
			}
			return a.printTable(rows)
		}),
	}
	cmd.Flags().StringVar(&namespace, "namespace", "", "only the pods of this namespace")
	cmd.Flags().StringVar(&pod, "pod", "", "only the pod with this name")
	return jsonFlag(cmd, &asJSON)
}
