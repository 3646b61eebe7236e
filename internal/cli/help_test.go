package cli

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/cli/privilege"
)

func newRoot() *cobra.Command {
	root := newApp(privilege.User{}, nil).rootCommand()
	root.InitDefaultHelpCmd()
	return root
}

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, sub := range cmd.Commands() {
		eachCommand(sub, visit)
	}
}

// invocation finds slipway's arguments in a line of shell.
var invocation = regexp.MustCompile(`(?:^|[ (])slipway ([^|)>&#]*)`)

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	eachCommand(newRoot(), func(cmd *cobra.Command) {
		own := false
		for line := range strings.Lines(cmd.Example) {
			for _, m := range invocation.FindAllStringSubmatch(line, -1) {
				found, args, err := newRoot().Find(strings.Fields(m[1]))
				if err == nil {
					err = found.ParseFlags(args)
				}
				if err == nil {
					err = found.ValidateArgs(found.Flags().Args())
				}
				if err != nil {
					t.Errorf("%s has the example %q: %v", cmd.CommandPath(), line, err)
				}
				own = own || strings.HasPrefix(found.CommandPath()+" ", cmd.CommandPath()+" ")
			}
		}
		if !own || cmd.Short == "" {
			t.Errorf("%s needs a summary and an example of itself", cmd.CommandPath())
		}
	})
}

func TestEveryListingPrintsJSON(t *testing.T) {
	eachCommand(newRoot(), func(cmd *cobra.Command) {
		listing := strings.HasPrefix(cmd.Short, "List ") || strings.HasPrefix(cmd.Short, "Show ") || cmd.Name() == "list"
		if listing && !cmd.HasSubCommands() && cmd.Flags().Lookup("json") == nil {
			t.Errorf("%s has no --json", cmd.CommandPath())
		}
	})
}

func TestMistypedWordsGetASuggestion(t *testing.T) {
	for line, want := range map[string]string{
		"stauts":              "did you mean `slipway status`?",
		"stauts --json":       "did you mean `slipway status`?",
		"pu":                  "did you mean `slipway up`?",
		"machines":            "did you mean `slipway machine`?",
		"logs x":              "did you mean `slipway machine logs`?",
		"machine lsit --json": "did you mean `slipway machine list`?",
		"machine ls":          "did you mean `slipway machine list`?",
		"help snapshot sav":   "did you mean `slipway snapshot save`?",
		"up --node 2":         "did you mean --nodes?",
		"up --kube=1.33":      "did you mean --kubernetes?",
		"status -json":        "did you mean --json?",
		"status --datadir x":  "did you mean --data-dir?",
		"--version":           "did you mean `slipway version`?",
		"status --wide":       "see `slipway status --help`",
		"sandwich":            "see `slipway --help`",
	} {
		if _, err := run(t, line); report(io.Discard, err) != exitUsage || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestExitStatuses(t *testing.T) {
	for line, want := range map[string]int{
		"--help": 0, "help machine": 0, "completion bash": 0, "components list --json": 0,
		"components install --from /nowhere": exitFailed,
		"machine":                            exitUsage, "machine kill": exitUsage, "up --nodes -1": exitUsage, "up --nodes x": exitUsage,
		"SLIPWAY_NODES=x up": exitUsage, "serve --timing slow": exitUsage, "completion csh": exitUsage,
		"status": exitNoServer, "env": exitNoServer, "account create": exitNoServer,
	} {
		if _, err := run(t, line); report(io.Discard, err) != want {
			t.Errorf("%s: got %v, want the status %d", line, err, want)
		}
	}
}
