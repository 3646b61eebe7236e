package cli

import (
	"fmt"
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
			return fmt.Errorf("an argument is missing; the form is `%s`", cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("the argument %q is one too many; the form is `%s`", args[most], cmd.UseLine())
		}
		return nil
	}
}

// group is a command that only holds others. Left to itself, cobra would answer a
// mistyped subcommand with help and success.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	var names []string
	for _, c := range commands {
		names = append(names, c.Name())
	}
	cmd := &cobra.Command{
		Use: name, Short: short, Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return fmt.Errorf("`%s` needs a subcommand: %s", cmd.CommandPath(), strings.Join(names, ", "))
			}
			return fmt.Errorf("`%s` has no subcommand %q; it has %s", cmd.CommandPath(), args[0], strings.Join(names, ", "))
		},
	}
	cmd.AddCommand(commands...)
	return cmd
}

func jsonFlag(cmd *cobra.Command, asJSON *bool) *cobra.Command {
	cmd.Flags().BoolVar(asJSON, "json", false, "print JSON")
	return cmd
}

func parseMinor(version string) (pinned.Kubernetes, error) {
	k, ok := pinned.Minor(version)
	if !ok {
		return k, fmt.Errorf("there is no Kubernetes %q here; choose among %s", version, strings.Join(pinned.MinorNames(), ", "))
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
