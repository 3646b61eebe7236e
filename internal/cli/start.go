package cli

import (
	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/server"
)

func (a *app) startCommand() *cobra.Command {
	var (
		opts        upOptions
		serverFlags = opts.server.flags()
	)
	cmd := &cobra.Command{
		Use:   "start",
		Short: "Start a server in the background if none runs, and give this user its key",
		Long: "Start is up without a cluster. Where a server already runs, such as the systemd unit's, it only copies\n" +
			"that server's address and key to your folder. The flags that serve also has apply to a new server.",
		Example: "  slipway start\n  slipway start --offline",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := opts.server.check(); err != nil {
				return usage(err)
			}
			opts.serverFlags = chosen(serverFlags)
			return a.asRoot(cmd.Context(), "the server and its key belong to root", func() error {
				l := launch{app: a, upOptions: opts, progress: a.newProgress(a.stdout)}
				title := either(server.Running(a.dataDir), "Reaching the running server", "Starting the server")
				if err := l.progress.Step(title, func() error { return l.connect(cmd.Context()) }); err != nil {
					return err
				}
				return a.printf("\nThe server is ready. To point a shell at it:\n\n  %s\n", a.envHint())
			})
		},
	}
	cmd.Flags().AddFlagSet(serverFlags)
	return cmd
}
