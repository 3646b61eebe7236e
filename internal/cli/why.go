package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/operator"
)

func (a *app) whyCommand() *cobra.Command {
	var asJSON bool
	var connection flowFlags
	cmd := jsonFlag(&cobra.Command{
		Use:     "why [REQUEST-ID]",
		Short:   "Explain a denial; with no id, the latest; with --from and --to, a connection",
		Example: "  slipway why\n  slipway why --from 10.0.0.7 --to 10.0.16.9 --port 443",
		Args:    arguments(0, 1),
		RunE: a.operate(func(ctx context.Context, client *operator.Client, args []string) error {
			if connection.given() {
				return a.whyFlow(ctx, client, connection, args, asJSON)
			}
			denial, err := client.Why(ctx, optional(args, 0, ""))
			if err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(denial)
			}
			return a.printDenial(denial)
		}),
	}, &asJSON)
	connection.register(cmd.Flags())
	return cmd
}

func (a *app) printDenial(d operator.Denial) error {
	err := a.printTable([][]string{
		{"Request", d.RequestID},
		{"Time", d.Time.Format(time.RFC3339)},
		{"Caller", either(d.Caller == "", "not identified", d.Caller)},
		{"Call", d.Service + ":" + d.Operation},
		{"Answer", d.ErrorCode + ": " + d.Message},
	})
	if err != nil || d.Explanation == "" {
		return err
	}
	return a.printf("\n%s\n", strings.TrimRight(d.Explanation, "\n"))
}
