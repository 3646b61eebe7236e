package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/operator"
)

func (a *app) statusCommand() *cobra.Command {
	var asJSON bool
	return jsonFlag(&cobra.Command{
		Use:     "status",
		Short:   "Show every cluster with its executor, members and nodes",
		Example: "  slipway status\n  slipway status --json | jq -r '.clusters[].name'",
		Args:    arguments(0, 0),
		RunE: a.operate(func(ctx context.Context, client *operator.Client, _ []string) error {
			status, err := client.Status(ctx)
			switch {
			case err != nil:
				return err
			case asJSON:
				return a.printJSON(status)
			case len(status.Clusters) == 0:
				err = a.printf("The server runs and has no clusters; `%s` makes one.\n", a.commandLine("up"))
			default:
				err = a.printClusters(status.Clusters)
			}
			if err != nil {
				return err
			}
			return cmp.Or(a.printBalancers(status.LoadBalancers), a.printSpares(status.Spares))
		}),
	}, &asJSON)
}

func (a *app) printClusters(clusters []operator.Cluster) error {
	gap := ""
	for _, c := range clusters {
		err := a.printf("%s%s is %s: Kubernetes %s in %s, account %s\n", gap, c.Name, c.Status, c.Version, c.Region, c.Account)
		if err != nil {
			return err
		}
		if err := a.printTable(clusterRows(c)); err != nil {
			return err
		}
		gap = "\n"
	}
	return nil
}

func clusterRows(c operator.Cluster) [][]string {
	var rows [][]string
	if c.Endpoint != "" {
		rows = append(rows, []string{"", "endpoint", c.Endpoint})
	}
	rows = append(rows, []string{"", "executor", fmt.Sprintf("%s, epoch %d, %s",
		c.Executor.Host, c.Executor.Epoch, count(int(c.Executor.DroppedReports), "dropped report"))})
	for _, m := range c.Members {
		rows = append(rows, []string{"", "member", m.ID, either(m.Healthy, "healthy", "unhealthy"), m.Host})
	}
	for _, n := range c.Nodes {
		rows = append(rows, []string{"", "node", n.ID, either(n.Ready, "Ready", "NotReady"), n.Name, n.Nodegroup})
	}
	return rows
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
