package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/cli/terminal"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

// completionTimeout keeps a server that hangs from hanging the user's shell.
const completionTimeout = 2 * time.Second

func (a *app) completionCommand() *cobra.Command {
	var bare bool
	cmd := &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the script that completes commands and names in bash, zsh, fish or PowerShell",
		Example: "  source <(slipway completion bash)\n  slipway completion zsh > ~/.zfunc/_slipway\n" +
			"  slipway completion fish > ~/.config/fish/completions/slipway.fish",
		Args:      arguments(1, 1),
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch args[0] {
			case "bash":
				return cmd.Root().GenBashCompletionV2(a.stdout, !bare)
			case "zsh":
				if bare {
					return cmd.Root().GenZshCompletionNoDesc(a.stdout)
				}
				return cmd.Root().GenZshCompletion(a.stdout)
			case "fish":
				return cmd.Root().GenFishCompletion(a.stdout, !bare)
			case "powershell":
				if bare {
					return cmd.Root().GenPowerShellCompletion(a.stdout)
				}
				return cmd.Root().GenPowerShellCompletionWithDesc(a.stdout)
			}
			return usagef("there is no completion for %q; choose among bash, zsh, fish and powershell", args[0])
		},
	}
	cmd.Flags().BoolVar(&bare, "no-descriptions", false, "complete names without saying what they are")
	return cmd
}

// nameSource asks the server what may follow the arguments so far.
type nameSource func(ctx context.Context, client *operator.Client, args []string) ([]string, error)

// argumentNames is keyed by a placeholder in a command's Use. Where that alone does not say what
// it stands for, the top-level command's name comes first.
var argumentNames = map[string]nameSource{
	"CLUSTER": clusterNames, "up NAME": clusterNames, "VPC": clusterNames,
	"machine ID": machineIDs, "PROGRAM": programNames, "HOST": hostNames,
	"SNAPSHOT": snapshotIDs, "quota NAME": quotaNames, "account ID": accountIDs,
}

var flagNames = map[string]nameSource{"cluster": clusterNames, "vpc": clusterNames, "assume-dead": hostNames}

func flagChoices() map[string][]string {
	return map[string][]string{
		"kubernetes": pinned.MinorNames(), "shell": shells, "timing": {"fast", "aws"}, "protocol": {"tcp", "udp", "icmp"},
		"log-format": {"text", "json"}, "control-plane-members": {"1", "3"}, "architecture": {"x86_64", "arm64"},
	}
}

// addCompletions equips every command below cmd.
func (a *app) addCompletions(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		a.addCompletions(sub)
	}
	if cmd.ValidArgs == nil && cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = a.completeArgument
	}
	// Registering fails for the flags that this command does not have.
	for flag, source := range flagNames {
		_ = cmd.RegisterFlagCompletionFunc(flag, a.completer(source))
	}
	for flag, choices := range flagChoices() {
		_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	}
}

func (a *app) completeArgument(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	placeholder := strings.Trim(optional(strings.Fields(cmd.Use), 1+len(args), ""), "[].")
	top := optional(strings.Fields(cmd.CommandPath()), 1, "")
	for _, key := range []string{top + " " + placeholder, placeholder} {
		if source, ok := argumentNames[key]; ok && cmd.Name() != "create" {
			return a.completer(source)(cmd, args, typed)
		}
	}
	if placeholder == "FILE" || strings.Contains(cmd.Use, " -- ") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}

// completer offers nothing, and says nothing, when no server answers.
func (a *app) completer(source nameSource) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
		if a.configure(cmd) == nil {
			_ = a.operate(func(ctx context.Context, client *operator.Client, _ []string) (err error) {
				ctx, cancel := context.WithTimeout(ctx, completionTimeout)
				defer cancel()
				names, err = source(ctx, client, args)
				return err
			})(cmd, args)
		}
		// A shell evaluates what it is offered, so only plain words are.
		names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) || terminal.ShellWord(name) != name })
		slices.Sort(names)
		return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
	}
}

func namesOf[T any](items []T, name func(T) string) (names []string) {
	for _, item := range items {
		names = append(names, name(item))
	}
	return names
}

// clusterNames goes by the machines, since Status would wait for every cluster's API server.
func clusterNames(ctx context.Context, client *operator.Client, _ []string) ([]string, error) {
	machines, err := client.Machines(ctx)
	return namesOf(machines, func(m operator.Machine) string { return m.Cluster }), err
}

func machineIDs(ctx context.Context, client *operator.Client, _ []string) ([]string, error) {
	machines, err := client.Machines(ctx)
	return namesOf(machines, func(m operator.Machine) string { return m.ID }), err
}

func programNames(ctx context.Context, client *operator.Client, args []string) ([]string, error) {
	logs, err := client.MachineLogs(ctx, args[0], "")
	return namesOf(logs, func(l operator.ProgramLog) string { return l.Program }), err
}

func hostNames(ctx context.Context, client *operator.Client, _ []string) ([]string, error) {
	hosts, err := client.Hosts(ctx)
	return namesOf(hosts, func(h operator.Host) string { return h.Name }), err
}

func snapshotIDs(ctx context.Context, client *operator.Client, args []string) ([]string, error) {
	snapshots, err := client.Snapshots(ctx, args[0])
	return namesOf(snapshots, func(s operator.Snapshot) string { return s.ID }), err
}

func quotaNames(ctx context.Context, client *operator.Client, _ []string) ([]string, error) {
	quotas, err := client.Quotas(ctx)
	return namesOf(quotas, func(q operator.Quota) string { return q.Name }), err
}

func accountIDs(ctx context.Context, client *operator.Client, _ []string) ([]string, error) {
	accounts, err := client.Accounts(ctx)
	return namesOf(accounts, func(a operator.Account) string { return a.ID }), err
}
