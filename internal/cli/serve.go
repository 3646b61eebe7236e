package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-k8s/slipway/internal/cli/clientdir"
	"github.com/slipway-k8s/slipway/internal/cli/terminal"
	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/host/component"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/server"
	"github.com/slipway-k8s/slipway/internal/server/datadir"
)

// serverOptions are the flags of serve, which up passes on to a server that it starts.
type serverOptions struct {
	config    server.Config
	outside   outsideOptions
	log       logOptions
	spares    spareOptions
	ephemeral bool
}

func (o *serverOptions) flags() *pflag.FlagSet {
	flags, c := pflag.NewFlagSet("server", pflag.ContinueOnError), &o.config
	flags.StringVar(&c.Listen, "listen", "127.0.0.1:4566", "the server's address, for HTTP and HTTPS")
	flags.StringVar(&c.PublicHost, "public-host", "", "the host name in endpoints and issuers, which cannot change while clusters exist")
	flags.BoolVar(&c.Offline, "offline", false, "fetch nothing, and give workloads no way out")
	flags.StringVar(&c.Database, "database", "", "a postgres:// URL (default: SQLite in the data directory)")
	flags.StringVar(&c.Advertise, "advertise", "", "the address, with an optional UDP port, at which the other hosts that share the --database reach this one")
	flags.StringVar(&c.HostName, "host-name", "", "what this host is called when it first starts (default: the system's name)")
	flags.StringVar((*string)(&c.Timing), "timing", string(clock.Fast), "how long AWS's fixed pauses last: fast or aws")
	flags.BoolVar(&o.ephemeral, "ephemeral", false, "delete the state and every machine when the server stops")
	flags.BoolVar(&c.BootstrapWorker, "bootstrap-worker", false, "give each new cluster a worker that belongs to no node group")
	flags.StringVar(&c.AddonDir, "addon-dir", "", "a directory of further add-on bundles")
	o.addControlPlaneFlags(flags)
	o.spares.addTo(flags)
	o.outside.addTo(flags)
	o.log.addTo(flags)
	return flags
}

func (o *serverOptions) check() error {
	if t := o.config.Timing; t != clock.Fast && t != clock.AWS {
		return fmt.Errorf("--timing is %q; it must be fast or aws", t)
	}
	if err := cmp.Or(o.checkControlPlane(), o.spares.applyTo(&o.config)); err != nil {
		return err
	}
	if o.ephemeral && o.config.Database != "" {
		return errors.New("--ephemeral throws the state away, which it cannot do with a --database")
	}
	if err := o.log.check(); err != nil {
		return err
	}
	return o.outside.applyTo(&o.config)
}

func (a *app) serveCommand() *cobra.Command {
	var opts serverOptions
	cmd := &cobra.Command{
		Use:     "serve",
		Short:   "Run the server in the foreground; machines keep running when it stops",
		Example: "  slipway serve\n  slipway serve --ephemeral --listen 127.0.0.1:4570",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := opts.check(); err != nil {
				return usage(err)
			}
			a.log = opts.log
			return a.asRoot(cmd.Context(), machinesNeedRoot, func() error {
				if opts.ephemeral {
					return a.serveEphemeral(cmd.Context(), opts.config, cmd.Flags().Changed("data-dir"))
				}
				return a.serve(cmd.Context(), opts.config)
			})
		},
	}
	cmd.Flags().AddFlagSet(opts.flags())
	return cmd
}

func (a *app) serve(ctx context.Context, config server.Config) error {
	logOutput, announce := a.stderr, a.announce
	if a.detached {
		log := &detachedLog{}
		logOutput, announce = log, func(operator.Profile) error { return log.detach(a.dataDir) }
	}
	config.DataDir, config.Log = a.dataDir, a.log.logger(logOutput)
	cache, err := a.openCache(config.Offline, logInstalls(config.Log))
	if err != nil {
		return err
	}
	config.Components, config.Proxy = cache, proxyOf(a.user)
	notify := readyNotifier()
	config.Ready = func(p operator.Profile) error {
		if err := a.publish(p); err != nil {
			return err
		}
		if err := notify(); err != nil {
			config.Log.Warn("the service manager may give up on the server", "error", err)
		}
		return announce(p)
	}
	err = server.Run(ctx, config)
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// serveEphemeral never takes a directory that holds something, since it ends by deleting it.
func (a *app) serveEphemeral(ctx context.Context, config server.Config, dataDirChosen bool) (err error) {
	if entries, _ := os.ReadDir(a.dataDir); len(entries) > 0 {
		if dataDirChosen {
			return fmt.Errorf("--ephemeral would delete %s, which is not empty; choose another --data-dir", a.dataDir)
		}
		// /tmp is often in memory, where the machines' disks do not belong.
		if a.dataDir, err = os.MkdirTemp("/var/tmp", "slipway-"); err != nil {
			return err
		}
	}
	err = a.serve(ctx, config)
	if server.Running(a.dataDir) { // another server won the directory, or `down` is at work in it
		return err
	}
	return cmp.Or(err, a.purge())
}

// publish leaves the profile for this user's clients, and for any later `up`.
func (a *app) publish(p operator.Profile) error {
	if _, err := a.saveProfile(p); err != nil {
		return err
	}
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return clientdir.WriteFile(filepath.Join(a.dataDir, datadir.Profile), data)
}

func (a *app) saveProfile(p operator.Profile) (clientdir.Dir, error) {
	dir, err := a.clientDir()
	if err != nil {
		return dir, err
	}
	return dir, dir.Save(clientdir.Profile{Profile: p, CacheDir: a.cacheDir})
}

func (a *app) announce(p operator.Profile) error {
	return a.printf("Slipway serves %s. To point a shell at it:\n\n  %s\n\n", p.Endpoint, a.envHint())
}

func logInstalls(log *slog.Logger) func(component.Event) {
	return func(e component.Event) {
		if e.Phase == component.Started || e.Phase == component.Installed || e.Phase == component.Failed {
			log.Info("installing a component", "component", e.Component, "progress", terminal.Line(e.Detail()))
		}
	}
}
