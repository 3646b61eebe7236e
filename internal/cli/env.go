package cli

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/cli/clientdir"
	"github.com/slipway-k8s/slipway/internal/cli/provision"
	"github.com/slipway-k8s/slipway/internal/host/component"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

func (a *app) envCommand() *cobra.Command {
	var form variablesForm
	return form.addTo(&cobra.Command{
		Use:     "env",
		Short:   "Print the variables that point aws, Terraform, eksctl and kubectl here",
		Example: "  eval \"$(slipway env)\"\n  slipway env --shell fish | source\n  slipway env --shell github >> \"$GITHUB_ENV\"",
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			if err := form.check(a.user.Getenv); err != nil {
				return err
			}
			dir, profile, err := a.loadProfile()
			if err != nil {
				return err
			}
			variables := a.variables(dir, profile)
			if path, exists := dir.Kubeconfig(); exists {
				variables["KUBECONFIG"] = path
			}
			return a.printVariables(variables, form)
		},
	})
}

func (a *app) variables(dir clientdir.Dir, p clientdir.Profile) map[string]string {
	variables := map[string]string{
		"AWS_ENDPOINT_URL":      p.Endpoint,
		"AWS_ACCOUNT_ID":        p.Account,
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
