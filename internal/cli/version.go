package cli

import (
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print Slipway's version and the Kubernetes versions that it provides",
		Args:  arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			version := "(devel)"
			if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
				version = build.Main.Version
			}
			var provided []string
			for _, k := range pinned.Minors() {
				provided = append(provided, k.Patch+either(k.Minor == pinned.DefaultMinor, " (default)", ""))
			}
			return a.printf("slipway %s %s %s/%s\nKubernetes %s\n", version, runtime.Version(), runtime.GOOS, runtime.GOARCH, strings.Join(provided, ", "))
		},
	}
}
