package cli

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/cli/provision"
	"github.com/slipway-k8s/slipway/internal/cli/terminal"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

const (
	closingPoll    = 250 * time.Millisecond
	closingTimeout = 10 * time.Minute
)

func (a *app) accountCommand() *cobra.Command {
	return group("account", "Make and delete AWS accounts, such as one for each test",
		a.accountCreateCommand(), a.accountListCommand(), a.accountDeleteCommand())
}

func (a *app) accountCreateCommand() *cobra.Command {
	var (
		form    variablesForm
		cluster upOptions
		version string
	)
	cmd := &cobra.Command{
		Use:   "create [ID]",
		Short: "Make another account, with a cluster if you like, and print its variables like env",
		Long: "Create makes an account, with a random id unless you give one. With --cluster it also makes there what\n" +
			"up makes, and deletes the account again if that fails or is interrupted. Progress goes to standard error.",
		Example: "  eval \"$(slipway account create 222222222222)\"\n  slipway account create --cluster scratch --nodes 2 --json",
		Args:    arguments(0, 1),
		PreRunE: func(_ *cobra.Command, _ []string) error {
			if cluster.name != "" {
				if err := cluster.completeCluster(version); err != nil {
					return usage(err)
				}
			} else if given := a.given("--nodes", "--kubernetes"); given != "" {
				return usagef("%s needs --cluster NAME", given)
			}
			return form.check(a.user.Getenv)
		},
		RunE: a.operate(func(ctx context.Context, client *operator.Client, args []string) error {
			id := optional(args, 0, fmt.Sprint(1e11+rand.Int64N(9e11)))
			variables, err := a.createAccount(ctx, client, id, cluster)
			if err != nil {
				return err
			}
			return a.printVariables(variables, form)
		}),
	}
	cmd.Flags().StringVar(&cluster.name, "cluster", "", "also make a cluster with this `NAME`, and a kubeconfig for it")
	cmd.Flags().StringVar(&version, "kubernetes", pinned.DefaultMinor, "the cluster's Kubernetes version")
	cmd.Flags().Int32Var(&cluster.nodes, "nodes", 1, "the cluster's number of nodes")
	return form.addTo(cmd)
}

// createAccount makes no cluster if the options name none.
func (a *app) createAccount(ctx context.Context, client *operator.Client, id string, cluster upOptions) (map[string]string, error) {
	dir, profile, err := a.loadProfile()
	if err != nil {
		return nil, err
	}
	// An interruption here would lose the only copy of the key.
	keys, err := client.CreateAccount(context.WithoutCancel(ctx), id)
	if err != nil {
		return nil, err
	}
	profile.Account, profile.AccessKeyID, profile.SecretAccessKey = id, keys.AccessKeyID, keys.SecretAccessKey
	variables := a.variables(dir, profile)
	if cluster.name == "" {
		return variables, nil // with no KUBECONFIG: the one that `up` wrote acts as the first account
	}
	l := launch{app: a, upOptions: cluster, progress: a.newProgress(a.stderr), dir: dir.Account(id), account: id, operator: client}
	if l.stack, err = provision.New(profile.Profile, cluster.name); err == nil {
		err = l.dir.Save(profile)
	}
	if err == nil {
		err = l.build(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, a.deleteAccount(context.WithoutCancel(ctx), client, l.progress, id))
	}
	variables["KUBECONFIG"], _ = l.dir.Kubeconfig()
	return variables, nil
}

func (a *app) accountListCommand() *cobra.Command {
	var asJSON bool
	return jsonFlag(&cobra.Command{
		Use:     "list",
		Short:   "List the accounts, oldest first",
		Example: "  slipway account list",
		Args:    arguments(0, 0),
		RunE: a.operate(func(ctx context.Context, client *operator.Client, _ []string) error {
			accounts, err := client.Accounts(ctx)
			if err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(accounts)
			}
			rows := [][]string{{"ID", "CREATED"}}
			for _, account := range accounts {
				rows = append(rows, []string{account.ID, account.Created.Format(time.RFC3339)})
			}
			return a.printTable(rows)
		}),
	}, &asJSON)
}

func (a *app) accountDeleteCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "delete ID",
		Short: "Delete an account with its clusters, instances, load balancers and volumes",
		Long: "Delete asks no question and overrides deletion protection. It returns once nothing of the account runs\n" +
			"and its keys have ended. Run it again to finish an interrupted deletion. The id cannot be used again.",
		Example: "  slipway account delete 222222222222",
		Args:    arguments(1, 1),
		RunE: a.operate(func(ctx context.Context, client *operator.Client, args []string) error {
			return a.deleteAccount(ctx, client, a.newProgress(a.stdout), args[0])
		}),
	}
}

func (a *app) deleteAccount(ctx context.Context, client *operator.Client, progress *terminal.Progress, id string) error {
	return progress.Step("Deleting account "+id, func() error {
		for deadline := time.Now().Add(closingTimeout); ; time.Sleep(closingPoll) {
			left, err := client.CloseAccount(ctx, id)
			if err != nil {
				return err
			}
			if len(left) == 0 {
				break
			}
			if time.Now().After(deadline) {
				return fmt.Errorf("after %s, account %s still has:\n  %s", closingTimeout, id, strings.Join(left, "\n  "))
			}
			progress.Detail("waiting for " + strings.Join(left, ", "))
		}
		dir, err := a.clientDir()
		if err != nil {
			return err
		}
		return dir.Account(id).Remove()
	})
}
