package cli

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

const defaultCluster = "dev"

// clusterName is EKS's rule. It is checked here so that a bad name leaves no server or VPC behind.
var clusterName = regexp.MustCompile(`^[0-9A-Za-z][A-Za-z0-9_-]{0,99}$`)

// upOptions is what the user asked `up` for. What they left open yields to what already exists.
type upOptions struct {
	name          string
	kubernetes    pinned.Kubernetes
	versionChosen bool
	nodes         int32
	nodesChosen   bool

	server      serverOptions
	serverFlags map[string]string // those that the user set, by name
}

func (a *app) upCommand() *cobra.Command {
	var (
		opts        upOptions
		version     string
		serverFlags = opts.server.flags()
	)
	cmd := &cobra.Command{
		Use:   "up [NAME]",
		Short: "Start a server if none runs, and make a cluster with nodes",
		Long: "Up starts a server if none runs, and then makes a VPC, roles, a cluster and a node group through\n" +
			"the public API. NAME is " + defaultCluster + " unless given. Run it again to resume, or with --nodes to scale.\n" +
			"The flags that serve also has apply to a server that up starts.",
		Example: "  slipway up\n  slipway up demo --nodes 2 --kubernetes 1.33",
		Args:    arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.name, opts.serverFlags = optional(args, 0, defaultCluster), chosen(serverFlags)
			opts.versionChosen, opts.nodesChosen = cmd.Flags().Changed("kubernetes"), cmd.Flags().Changed("nodes")
			if err := opts.complete(version); err != nil {
				return usage(err)
			}
			return a.asRoot(cmd.Context(), machinesNeedRoot, func() error {
				l := launch{app: a, upOptions: opts, progress: a.newProgress(a.stdout)}
				return l.run(cmd.Context())
			})
		},
	}
	cmd.Flags().StringVar(&version, "kubernetes", pinned.DefaultMinor, "the Kubernetes version")
	cmd.Flags().Int32Var(&opts.nodes, "nodes", 1, "the number of nodes")
	cmd.Flags().AddFlagSet(serverFlags)
	return cmd
}

func (o *upOptions) complete(version string) error {
	if err := o.completeCluster(version); err != nil {
		return err
	}
	return o.server.check()
}

func (o *upOptions) completeCluster(version string) (err error) {
	if !clusterName.MatchString(o.name) {
		return fmt.Errorf("%.120q cannot name a cluster: use up to 100 letters, digits, hyphens and underscores, starting with a letter or digit", o.name)
	}
	if o.nodes < 0 {
		return errors.New("--nodes cannot be negative")
	}
	o.kubernetes, err = parseMinor(version)
	return err
}

func chosen(flags *pflag.FlagSet) map[string]string {
	values := map[string]string{}
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Changed {
			values[f.Name] = f.Value.String()
		}
	})
	return values
}
