package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

// variableOf names the variable that sets a flag.
func variableOf(flag string) string {
	return "SLIPWAY_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// applyVariables sets each flag that the command line left out and that has a variable with a value.
func applyVariables(flags *pflag.FlagSet, getenv func(string) string) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		value := getenv(variableOf(f.Name))
		if f.Changed || value == "" || err != nil {
			return
		}
		if flags.Set(f.Name, value) != nil {
			err = fmt.Errorf("%s is %q, but --%s takes a value of type %s", variableOf(f.Name), value, f.Name, f.Value.Type())
		}
	})
	return err
}

// arguments accepts between least and most arguments, and otherwise shows the command's form.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usagef("an argument is missing; the form is `%s`", cmd.UseLine())
		case len(args) > most:
			return usagef("the argument %q is one too many; the form is `%s`", args[most], cmd.UseLine())
		}
		return nil
	}
}

// noSubcommand refuses what cobra did not find to be one. Left to itself, cobra would answer
// with help and success.
func noSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return unknownCommand(cmd, args[0])
	}
	return nil
}

// group is a command that only holds others. Its examples are the first of each.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	var names, examples []string
	for _, c := range commands {
		first, _, _ := strings.Cut(c.Example, "\n")
		names, examples = append(names, c.Name()), append(examples, first)
	}
	cmd := &cobra.Command{
		Use: name, Short: short, Example: strings.Join(examples, "\n"), Args: noSubcommand,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usagef("`%s` needs a subcommand: %s", cmd.CommandPath(), strings.Join(names, ", "))
		},
	}
	cmd.AddCommand(commands...)
	return cmd
}

// given returns the first of these flags that is in the command line itself, or "". A variable
// may have been meant for another command.
func (a *app) given(flags ...string) string {
	for _, arg := range a.args {
		if flag, _, _ := strings.Cut(arg, "="); slices.Contains(flags, flag) {
			return flag
		}
	}
	return ""
}

func jsonFlag(cmd *cobra.Command, asJSON *bool) *cobra.Command {
	cmd.Flags().BoolVar(asJSON, "json", false, "print JSON")
	return cmd
}

func parseMinor(version string) (pinned.Kubernetes, error) {
	k, ok := pinned.Minor(version)
	if !ok {
		return k, usagef("there is no Kubernetes %q here; choose among %s", version, strings.Join(pinned.MinorNames(), ", "))
	}
	return k, nil
}

// optional returns the argument at a position, or fallback if the user left it out.
func optional(args []string, position int, fallback string) string {
	if position < len(args) {
		return args[position]
	}
	return fallback
}
