package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/net/http/httpproxy"

	"github.com/slipway-k8s/slipway/internal/aws/gateway"
	"github.com/slipway-k8s/slipway/internal/cli/privilege"
	"github.com/slipway-k8s/slipway/internal/host/image/pullcache"
	"github.com/slipway-k8s/slipway/internal/server"
)

// outsideOptions are the flags that tell a server about other servers.
type outsideOptions struct {
	forwards, mirrors pairs
	registryConfig    string
}

func (o *outsideOptions) addTo(flags *pflag.FlagSet) {
	flags.Var(&o.forwards, "forward", "pass a service's calls to another emulator, as `SERVICE=URL`; repeatable")
	flags.Var(&o.mirrors, "registry-mirror", "pull a registry's images from a mirror, as `REGISTRY=URL`; repeatable")
	flags.StringVar(&o.registryConfig, "registry-config", "", "a YAML file of registries' mirrors and credentials")
}

func (o *outsideOptions) applyTo(config *server.Config) (err error) {
	if config.Forwards, err = gateway.ParseForwards(o.forwards); err != nil {
		return err
	}
	config.Registries, err = pullcache.ReadRegistries(o.registryConfig, o.mirrors)
	return err
}

// proxyOf reads the user's own variables, which sudo keeps from this process.
func proxyOf(user privilege.User) httpproxy.Config {
	get := func(name string) string { return cmp.Or(user.Getenv(name), user.Getenv(strings.ToLower(name))) }
	return httpproxy.Config{HTTPProxy: get("HTTP_PROXY"), HTTPSProxy: get("HTTPS_PROXY"), NoProxy: get("NO_PROXY")}
}

// pairs is a flag that may be repeated. Its values travel in one variable, joined by commas.
type pairs []string

func (p *pairs) String() string { return strings.Join(*p, ",") }

func (p *pairs) Type() string { return "list" }

func (p *pairs) Set(text string) error {
	*p = append(*p, strings.Split(text, ",")...)
	return nil
}
