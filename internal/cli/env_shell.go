package cli

import (
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/cli/terminal"
)

var shells = []string{"sh", "fish", "github"}

// overriding are the variables that would win over the key, or spoil it.
var overriding = []string{"AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"}

// variablesForm is how a command prints variables.
type variablesForm struct {
	shell  string
	asJSON bool
}

func (f *variablesForm) addTo(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&f.shell, "shell", "sh", "who reads the output: sh (also bash and zsh), fish, or github for $GITHUB_ENV")
	return jsonFlag(cmd, &f.asJSON)
}

// check comes before the command's work, so that no key is made that cannot be printed.
func (f variablesForm) check(getenv func(string) string) error {
	if !slices.Contains(shells, f.shell) {
		return usagef("--shell is %q; it must be sh, fish or github", f.shell)
	}
	if f.shell != "github" || f.asJSON {
		return nil
	}
	for _, name := range overriding {
		// An empty token counts as none, but the AWS CLI looks for a profile with the empty name.
		if strings.HasSuffix(name, "_PROFILE") && getenv(name) != "" {
			return fmt.Errorf("%s is set, and $GITHUB_ENV cannot unset it; remove it from the job", name)
		}
	}
	return nil
}

func (a *app) printVariables(variables map[string]string, form variablesForm) error {
	var script string
	switch {
	case form.asJSON:
		return a.printJSON(variables)
	case form.shell == "fish":
		script = fishScript(variables)
	case form.shell == "github":
		// The runner reads its commands from either stream, and shows the variables in each later step.
		_, _ = fmt.Fprintln(a.stderr, "::add-mask::"+variables["AWS_SECRET_ACCESS_KEY"])
		script = githubScript(variables)
	default:
		script = posixScript(variables)
	}
	_, err := io.WriteString(a.stdout, script) // a shell needs each byte of a path as it is
	return err
}

func posixScript(variables map[string]string) string {
	script := "unset " + strings.Join(overriding, " ") + "\n"
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		script += "export " + name + "=" + terminal.ShellWord(variables[name]) + "\n"
	}
	return script
}

// fishScript sets PATH like any other, since fish splits that at its colons.
func fishScript(variables map[string]string) (script string) {
	for _, name := range overriding {
		script += "set -e -g " + name + ";\n"
	}
	quote := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		script += "set -gx " + name + " '" + quote.Replace(variables[name]) + "';\n"
	}
	return script + "true\n" // `set` keeps the status of the command before it
}

func githubScript(variables map[string]string) string {
	script := "AWS_SECURITY_TOKEN=\nAWS_SESSION_TOKEN=\n"
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if value := variables[name]; strings.ContainsAny(value, "\r\n") {
			script += fmt.Sprintf("%s<<%s\n%s\n%[2]s\n", name, rand.Text(), value)
		} else {
			script += name + "=" + value + "\n"
		}
	}
	return script
}

// envHint is what points the user's own shell here.
func (a *app) envHint() string {
	if filepath.Base(a.user.Getenv("SHELL")) == "fish" {
		return a.commandLine("env --shell fish") + " | source"
	}
	return `eval "$(` + a.commandLine("env") + `)"`
}
