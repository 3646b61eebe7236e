package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/cli/clientdir"
	"github.com/slipway-k8s/slipway/internal/cli/privilege"
	"github.com/slipway-k8s/slipway/internal/host/component"
	"github.com/slipway-k8s/slipway/internal/operator"
)

const (
	defaultDataDir   = "/var/lib/slipway"
	machinesNeedRoot = "machines need root"
)

// app is one run of the command line.
type app struct {
	user   privilege.User
	args   []string
	stdin  io.Reader
	stdout io.Writer
	stderr io.Writer

	handedOff bool // another slipway process started this one
	detached  bool // and does not wait for it

	dataDir  string
	cacheDir string
	sources  string

	log logOptions // set by serve
}

func newApp(user privilege.User, args []string) *app {
	return &app{user: user, args: args, stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
}

func (a *app) run(ctx context.Context) error {
	root := a.rootCommand()
	root.SetArgs(append([]string{}, a.args...)) // given nil, cobra would read os.Args
	err := root.ExecuteContext(ctx)
	if err != nil && ctx.Err() != nil && !errors.As(err, new(privilege.ExitStatus)) {
		return errInterrupted
	}
	return err
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "slipway",
		Short: "Amazon EKS on one Linux machine",
		Long: "Slipway serves the Amazon EKS API over real Kubernetes, on this machine. Start with `slipway up`.\n\n" +
			"A variable SLIPWAY_<FLAG> sets any flag: SLIPWAY_DATA_DIR stands for --data-dir.\n" + exitStatusHelp,
		Example:           "  slipway up\n  eval \"$(slipway env)\" && kubectl get nodes\n  slipway down --purge",
		Args:              noSubcommand,
		RunE:              func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return usage(a.configure(cmd)) },
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.dataDir, "data-dir", defaultDataDir, "where the server keeps its state and the machines' disks")
	flags.StringVar(&a.cacheDir, "cache-dir", component.DefaultDir, "where components are kept, for all data directories")
	flags.StringVar(&a.sources, "sources", "conda,release,build", "where components may come from, in order")
	root.AddCommand(
		a.upCommand(), a.serveCommand(), a.envCommand(), a.downCommand(), a.statusCommand(),
		a.componentsCommand(), a.imageCommand(), a.nodeImageCommand(), a.fargateCommand(), a.machineCommand(), a.hostCommand(), a.clockCommand(), a.quotaCommand(),
		a.accountCommand(), a.whyCommand(), a.vpcCommand(), a.tokenCommand(), a.doctorCommand(), a.versionCommand(),
	)
	root.AddCommand(a.snapshotCommand(), a.clusterCommand(), a.consoleCommand(), a.startCommand(), a.completionCommand())
	root.SetHelpCommand(helpCommand())
	root.SetFlagErrorFunc(explainFlagError)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	if len(a.args) > 0 && strings.HasPrefix(a.args[0], cobra.ShellCompRequestCmd) {
		a.addCompletions(root)
	}
	return root
}

// configure completes the flags from the environment, and checks the global ones.
func (a *app) configure(cmd *cobra.Command) error {
	if err := applyVariables(cmd.Flags(), a.user.Getenv); err != nil {
		return err
	}
	if _, err := component.ParseSources(a.sources); err != nil {
		return fmt.Errorf("--sources: %w", err)
	}
	if err := makeAbsolute("--data-dir", &a.dataDir); err != nil {
		return err
	}
	return makeAbsolute("--cache-dir", &a.cacheDir)
}

func makeAbsolute(flag string, dir *string) (err error) {
	if *dir == "" {
		return fmt.Errorf("%s is empty; it must name a directory", flag)
	}
	*dir, err = filepath.Abs(*dir)
	return err
}

// asRoot calls run if this process is root, and otherwise repeats the command line under sudo.
func (a *app) asRoot(ctx context.Context, reason string, run func() error) error {
	switch {
	case os.Geteuid() == 0:
		return run()
	case a.handedOff:
		return fmt.Errorf("%s, and sudo ran the command as user %d; run it as root", reason, os.Geteuid())
	default:
		return privilege.Sudo(ctx, a.user, reason, a.args)
	}
}

func (a *app) openCache(offline bool, progress func(component.Event)) (*component.Cache, error) {
	sources, err := component.ParseSources(a.sources)
	if err != nil {
		return nil, err
	}
	return component.Open(component.Options{
		Dir: a.cacheDir, Sources: sources, Offline: offline, Progress: progress,
		Invoker: &component.Invoker{UID: a.user.UID, GID: a.user.GID, Env: a.user.Env},
	})
}

func (a *app) clientDir() (clientdir.Dir, error) { return clientdir.For(a.user, a.dataDir) }

func (a *app) loadProfile() (clientdir.Dir, clientdir.Profile, error) {
	dir, err := a.clientDir()
	if err != nil {
		return dir, clientdir.Profile{}, err
	}
	profile, err := dir.Load()
	if errors.Is(err, clientdir.ErrNoProfile) {
		err = statusError{exitNoServer, fmt.Errorf("this user has started no server on %s; run `slipway up` or `slipway start` first", a.dataDir)}
	}
	return dir, profile, err
}

// operate makes a command of a call to the operator's API.
func (a *app) operate(run func(ctx context.Context, client *operator.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		_, profile, err := a.loadProfile()
		if err != nil {
			return err
		}
		client, err := operator.NewClient(profile.Profile)
		if err != nil {
			return err
		}
		if err = run(cmd.Context(), client, args); errors.Is(err, operator.ErrUnreachable) {
			return fmt.Errorf("%w; `slipway up` or `slipway start` starts it", err)
		}
		return err
	}
}
