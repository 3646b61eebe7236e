package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// synonyms are what other tools call our subcommands.
var synonyms = map[string]string{"ls": "list", "rm": "delete", "remove": "delete", "delete": "remove", "stop": "down", "login": "env"}

// nearest returns the name that a user most likely meant, or "".
func nearest(typed string, names []string) (best string) {
	typed = strings.ToLower(typed)
	if slices.Contains(names, synonyms[typed]) {
		return synonyms[typed]
	}
	sorted := func(s string) string { return string(slices.Sorted(slices.Values([]rune(s)))) }
	least := 0
	for _, name := range names {
		edits := levenshtein.ComputeDistance(typed, name)
		if edits == 2 && sorted(typed) == sorted(name) {
			edits = 1 // two letters have changed places
		}
		slip := edits <= 1 || edits == 2 && len(typed) > 4
		partial := len(typed) > 1 && strings.HasPrefix(name, typed) || len(name) > 3 && strings.HasPrefix(typed, name)
		if (slip || partial) && (best == "" || edits < least) {
			best, least = name, edits
		}
	}
	return best
}

func subcommandNames(cmd *cobra.Command) (names []string) {
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	return names
}

// suggestCommand also looks one level down, where `slipway logs` finds `slipway machine logs`.
func suggestCommand(cmd *cobra.Command, typed string) string {
	if name := nearest(typed, subcommandNames(cmd)); name != "" {
		return "`" + cmd.CommandPath() + " " + name + "`"
	}
	var paths []string
	for _, sub := range cmd.Commands() {
		if slices.Contains(subcommandNames(sub), typed) {
			paths = append(paths, "`"+sub.CommandPath()+" "+typed+"`")
		}
	}
	return strings.Join(paths, " or ")
}

func unknownCommand(cmd *cobra.Command, typed string) error {
	problem := fmt.Sprintf("`%s` has no subcommand %.80q", cmd.CommandPath(), typed)
	advice := "it has " + strings.Join(subcommandNames(cmd), ", ")
	if !cmd.HasParent() {
		problem, advice = fmt.Sprintf("unknown command %.80q", typed), "see `slipway --help`"
	}
	if suggestion := suggestCommand(cmd, typed); suggestion != "" {
		advice = "did you mean " + suggestion + "?"
	}
	return usagef("%s; %s", problem, advice)
}

// explainFlagError blames a mistyped subcommand before the flags that were meant for it.
func explainFlagError(cmd *cobra.Command, err error) error {
	if args := cmd.Flags().Args(); cmd.HasSubCommands() && len(args) > 0 {
		return unknownCommand(cmd, args[0])
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		// A long flag with one hyphen arrives as a run of short ones.
		typed, _, _ := strings.Cut(cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName()), "=")
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		if name := nearest(typed, names); name != "" {
			return usagef("%w; did you mean --%s?", err, name)
		}
		if slices.Contains(subcommandNames(cmd), typed) {
			return usagef("%w; did you mean `%s %s`?", err, cmd.CommandPath(), typed)
		}
	}
	return usagef("%w; see `%s --help`", err, cmd.CommandPath())
}

// helpCommand replaces cobra's, which answers a mistyped topic with success.
func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND]...",
		Short:   "Describe a command",
		Example: "  slipway help machine logs",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err != nil {
				return err
			}
			if len(rest) > 0 && topic.HasSubCommands() {
				return unknownCommand(topic, rest[0])
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			topic, _, _ := cmd.Root().Find(args)
			return subcommandNames(topic), cobra.ShellCompDirectiveNoFileComp
		},
	}
}
