package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryShellCompletesWithAndWithoutDescriptions(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		for flag, request := range map[string]string{"": cobra.ShellCompRequestCmd, "--no-descriptions": cobra.ShellCompNoDescRequestCmd} {
			if script, err := run(t, "completion "+shell+" "+flag); err != nil || !strings.Contains(script, request+" ") {
				t.Errorf("the script for %s %s does not ask %s (%v)", shell, flag, request, err)
			}
		}
	}
}
