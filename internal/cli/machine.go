package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/operator"
)

const exampleMachine = "i-0123456789abcdef0"

func (a *app) machineCommand() *cobra.Command {
	return group("machine", "Inspect or break control-plane members and workers",
		a.machineListCommand(),
		a.machineLogsCommand(),
		a.machineAction(operator.Kill, "Cut a machine's power; it boots again from its disk", "Killed %s; it boots again from its disk.\n"),
		a.machineAction(operator.Pause, "Freeze every process of a machine", "Paused %s.\n"),
		a.machineAction(operator.Resume, "Let a paused machine go on", "Resumed %s.\n"),
		a.machineAction(operator.Terminate, "Destroy a machine and its disk; it is replaced under a new id", "Terminating %s.\n"),
		a.machineAction(operator.Interrupt, "Send a Spot instance its interruption warning, and then terminate it", "Warned %s; it is terminated when the notice runs out.\n"),
	)
}

func (a *app) machineListCommand() *cobra.Command {
	var asJSON bool
	return jsonFlag(&cobra.Command{
		Use:     "list",
		Short:   "List every machine",
		Example: "  slipway machine list",
		Args:    arguments(0, 0),
		RunE: a.operate(func(ctx context.Context, client *operator.Client, _ []string) error {
			machines, err := client.Machines(ctx)
			if err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(machines)
			}
			rows := [][]string{{"ID", "KIND", "CLUSTER", "VPC", "ADDRESS", "HOST", "PHASE"}}
			for _, m := range machines {
				rows = append(rows, []string{m.ID, m.Kind, m.Cluster, m.VPC, m.Address, m.Host, strings.TrimSuffix(m.Phase+": "+m.Problem, ": ")})
			}
			return a.printTable(rows)
		}),
	}, &asJSON)
}

func (a *app) machineLogsCommand() *cobra.Command {
	var asJSON bool
	return jsonFlag(&cobra.Command{
		Use:     "logs ID [PROGRAM]",
		Short:   "Print the latest output of a machine's programs, or of one",
		Example: "  slipway machine logs " + exampleMachine + " kubelet",
		Args:    arguments(1, 2),
		RunE: a.operate(func(ctx context.Context, client *operator.Client, args []string) error {
			program := optional(args, 1, "")
			logs, err := client.MachineLogs(ctx, args[0], program)
			if err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(logs)
			}
			return a.printLogs(logs, program)
		}),
	}, &asJSON)
}

func (a *app) printLogs(logs []operator.ProgramLog, program string) error {
	var text strings.Builder
	for _, log := range logs {
		if program == "" {
			text.WriteString("==> " + log.Program + " <==\n")
		}
		if log.Output != "" {
			text.WriteString(strings.TrimSuffix(log.Output, "\n") + "\n")
		}
	}
	return a.printf("%s", text.String())
}

func (a *app) machineAction(action operator.Action, short, done string) *cobra.Command {
	return &cobra.Command{
		Use:     string(action) + " ID",
		Short:   short,
		Example: "  slipway machine " + string(action) + " " + exampleMachine,
		Args:    arguments(1, 1),
		RunE: a.operate(func(ctx context.Context, client *operator.Client, args []string) error {
			if err := client.ActOnMachine(ctx, args[0], action); err != nil {
				return err
			}
			return a.printf(done, args[0])
		}),
	}
}
