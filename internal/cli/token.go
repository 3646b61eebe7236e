package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/aws/ekstoken"
	"github.com/slipway-k8s/slipway/internal/cli/clientdir"
	"github.com/slipway-k8s/slipway/internal/cli/provision"
)

func (a *app) tokenCommand() *cobra.Command {
	var cluster, folder string
	cmd := &cobra.Command{
		Use:     "token --cluster NAME",
		Short:   "Print the credential that kubectl presents to a cluster",
		Example: "  slipway token --cluster dev",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cluster == "" {
				return usagef("--cluster must name a cluster")
			}
			profile, err := a.profileIn(folder)
			if err != nil {
				return err
			}
			return a.printToken(cmd.Context(), profile, cluster)
		},
	}
	cmd.Flags().StringVar(&cluster, "cluster", "", "the cluster's name")
	cmd.Flags().StringVar(&folder, "client-dir", "", "the folder that holds the key (default: the user's folder for the data directory)")
	return cmd
}

// profileIn lets a kubeconfig name the folder, so that it works without even HOME.
func (a *app) profileIn(folder string) (clientdir.Profile, error) {
	if folder == "" {
		_, profile, err := a.loadProfile()
		return profile, err
	}
	profile, err := clientdir.Dir{Path: folder, User: a.user}.Load()
	if errors.Is(err, clientdir.ErrNoProfile) {
		err = fmt.Errorf("%s holds no key; `slipway up` writes it", folder)
	}
	return profile, err
}

func (a *app) printToken(ctx context.Context, p clientdir.Profile, cluster string) error {
	now := time.Now()
	keys := aws.Credentials{AccessKeyID: p.AccessKeyID, SecretAccessKey: p.SecretAccessKey}
	token, err := ekstoken.Make(ctx, keys, provision.Region, "https://sts."+provision.Region+".amazonaws.com", cluster, now)
	if err != nil {
		return err
	}
	// kubectl must ask for the next token before the cluster refuses this one.
	return a.printf("%s\n", ekstoken.ExecCredential(token, now.Add(ekstoken.Lifetime-time.Minute)))
}
