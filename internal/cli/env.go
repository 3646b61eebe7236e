package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/aws/ekstoken"
	"github.com/slipway-k8s/slipway/internal/cli/clientdir"
	"github.com/slipway-k8s/slipway/internal/cli/provision"
	"github.com/slipway-k8s/slipway/internal/cli/terminal"
	"github.com/slipway-k8s/slipway/internal/host/component"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

// overriding are the variables that would win over the key, or spoil it.
const overriding = "AWS_PROFILE AWS_DEFAULT_PROFILE AWS_SESSION_TOKEN AWS_SECURITY_TOKEN"

func (a *app) envCommand() *cobra.Command {
	var asJSON bool
	return jsonFlag(&cobra.Command{
		Use:     "env",
		Short:   "Print the variables that point aws, Terraform, eksctl and kubectl here",
		Example: `  eval "$(slipway env)"`,
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			dir, profile, err := a.loadProfile()
			if err != nil {
				return err
			}
			variables := a.variables(dir, profile)
			if path, exists := dir.Kubeconfig(); exists {
				variables["KUBECONFIG"] = path
			}
			return a.printVariables(variables, asJSON)
		},
	}, &asJSON)
}

func (a *app) accountCommand() *cobra.Command {
	var asJSON bool
	create := func(ctx context.Context, client *operator.Client, args []string) error {
		dir, profile, err := a.loadProfile()
		if err != nil {
			return err
		}
		keys, err := client.CreateAccount(ctx, args[0])
		if err != nil {
			return err
		}
		// There is no KUBECONFIG: the one that `up` wrote acts as the first account.
		profile.AccessKeyID, profile.SecretAccessKey = keys.AccessKeyID, keys.SecretAccessKey
		return a.printVariables(a.variables(dir, profile), asJSON)
	}
	return group("account", "Manage AWS accounts", jsonFlag(&cobra.Command{
		Use:     "create ID",
		Short:   "Make another account, and print its variables like env",
		Example: `  eval "$(slipway account create 222222222222)"`,
		Args:    arguments(1, 1),
		RunE:    a.operate(create),
	}, &asJSON))
}

func (a *app) variables(dir clientdir.Dir, p clientdir.Profile) map[string]string {
	variables := map[string]string{
		"AWS_ENDPOINT_URL":      p.Endpoint,
		"AWS_ACCESS_KEY_ID":     p.AccessKeyID,
		"AWS_SECRET_ACCESS_KEY": p.SecretAccessKey,
		"AWS_REGION":            provision.Region,
		"AWS_DEFAULT_REGION":    provision.Region,
		"AWS_CA_BUNDLE":         dir.CABundle(),
		"SSL_CERT_FILE":         dir.CABundle(),
	}
	if kubectl := cachedKubectl(p.CacheDir); kubectl != "" && a.lookPath("kubectl") == "" {
		variables["PATH"] = strings.Join(append(filepath.SplitList(a.user.Getenv("PATH")), filepath.Dir(kubectl)), ":")
	}
	return variables
}

// cachedKubectl returns the newest one in the cache, or "".
func cachedKubectl(cacheDir string) string {
	cache, err := component.Open(component.Options{Dir: cacheDir})
	if err != nil {
		return ""
	}
	for _, k := range pinned.Minors() {
		if cache.Has(k.Client()) {
			return cache.Program(k.Client(), "kubectl")
		}
	}
	return ""
}

func (a *app) printVariables(variables map[string]string, asJSON bool) error {
	if asJSON {
		return a.printJSON(variables)
	}
	script := "unset " + overriding + "\n"
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		script += "export " + name + "=" + terminal.ShellWord(variables[name]) + "\n"
	}
	_, err := io.WriteString(a.stdout, script) // a shell needs each byte of a path as it is
	return err
}

func (a *app) tokenCommand() *cobra.Command {
	var cluster, folder string
	cmd := &cobra.Command{
		Use:   "token --cluster NAME",
		Short: "Print the credential that kubectl presents to a cluster",
		Args:  arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cluster == "" {
				return errors.New("--cluster must name a cluster")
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
