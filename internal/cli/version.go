package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

// release is set by `make dist`. Other builds go by what Go stamped into them.
var release string

type versionInfo struct {
	Version    string   `json:"version"`
	Go         string   `json:"go"`
	Platform   string   `json:"platform"`
	Kubernetes []string `json:"kubernetes"` // newest first
}

func (a *app) versionCommand() *cobra.Command {
	var asJSON bool
	return jsonFlag(&cobra.Command{
		Use:     "version",
		Short:   "Print Slipway's version and the Kubernetes versions that it provides",
		Example: "  slipway version",
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			v := versionInfo{Version: ownVersion(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
			var provided []string
			for _, k := range pinned.Minors() {
				v.Kubernetes = append(v.Kubernetes, k.Patch)
				provided = append(provided, k.Patch+either(k.Minor == pinned.DefaultMinor, " (default)", ""))
			}
			if asJSON {
				return a.printJSON(v)
			}
			return a.printf("slipway %s %s %s\nKubernetes %s\n", v.Version, v.Go, v.Platform, strings.Join(provided, ", "))
		},
	}, &asJSON)
}

func ownVersion() string {
	var stamped string
	if build, ok := debug.ReadBuildInfo(); ok {
		stamped = build.Main.Version
	}
	return cmp.Or(release, stamped, "(devel)")
}
