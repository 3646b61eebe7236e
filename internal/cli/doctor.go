package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/host/doctor"
)

func (a *app) doctorCommand() *cobra.Command {
	var asJSON bool
	return jsonFlag(&cobra.Command{
		Use:     "doctor",
		Short:   "Name whatever this host lacks, and the fix",
		Example: "  slipway doctor",
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			findings := doctor.Check(a.doctorOptions())
			text, failed := describeFindings(findings)
			var err error
			if asJSON {
				err = a.printJSON(findings)
			} else {
				err = a.printf("%s", text)
			}
			if err == nil && len(failed) > 0 {
				return fmt.Errorf("this host failed %s: %s", count(len(failed), "check"), strings.Join(failed, ", "))
			}
			return err
		},
	}, &asJSON)
}

func (a *app) doctorOptions() doctor.Options {
	return doctor.Options{DataDir: a.dataDir, CacheDir: a.cacheDir}
}

func describeFindings(findings []doctor.Finding) (text string, failed []string) {
	for _, f := range findings {
		if f.OK {
			text += "✓ " + f.Name + "\n"
			continue
		}
		text += fmt.Sprintf("✗ %s: %s\n    Fix: %s\n", f.Name, f.Problem, f.Fix)
		failed = append(failed, f.Name)
	}
	return text, failed
}
