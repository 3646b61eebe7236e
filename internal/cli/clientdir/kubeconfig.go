package clientdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	kubeconfig "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/yaml"
)

// Context is the way into one cluster.
type Context struct {
	Name     string
	Endpoint string
	CA       []byte
	Command  []string // prints an exec credential
}

// Kubeconfig is the path of the folder's kubeconfig, and whether there is one yet.
func (d Dir) Kubeconfig() (path string, exists bool) {
	path = filepath.Join(d.Path, "kubeconfig")
	_, err := os.Lstat(path)
	return path, err == nil
}

// UseContext adds or replaces a context and makes it the current one. The others stay, among
// them those that `aws eks update-kubeconfig` wrote.
func (d Dir) UseContext(c Context) error {
	path, _ := d.Kubeconfig()
	update := func() error {
		old, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		var config kubeconfig.Config
		if err := yaml.Unmarshal(old, &config); err != nil {
			return fmt.Errorf("%s is no kubeconfig (%w); remove it and run the command again", path, err)
		}
		data, err := yaml.Marshal(withContext(config, c))
		if err != nil {
			return err
		}
		return WriteFile(path, data)
	}
	return d.Exclusive(func() error { return d.User.Do(update) })
}

func withContext(config kubeconfig.Config, c Context) kubeconfig.Config {
	config.APIVersion, config.Kind, config.CurrentContext = "v1", "Config", c.Name
	config.Clusters = append(
		slices.DeleteFunc(config.Clusters, func(n kubeconfig.NamedCluster) bool { return n.Name == c.Name }),
		kubeconfig.NamedCluster{Name: c.Name, Cluster: kubeconfig.Cluster{Server: c.Endpoint, CertificateAuthorityData: c.CA}})
	config.AuthInfos = append(
		slices.DeleteFunc(config.AuthInfos, func(n kubeconfig.NamedAuthInfo) bool { return n.Name == c.Name }),
		kubeconfig.NamedAuthInfo{Name: c.Name, AuthInfo: kubeconfig.AuthInfo{Exec: &kubeconfig.ExecConfig{
			APIVersion:      "client.authentication.k8s.io/v1beta1",
			Command:         c.Command[0],
			Args:            c.Command[1:],
			InteractiveMode: kubeconfig.NeverExecInteractiveMode,
		}}})
	// A context that exists keeps the namespace that the user gave it.
	if !slices.ContainsFunc(config.Contexts, func(n kubeconfig.NamedContext) bool { return n.Name == c.Name }) {
		config.Contexts = append(config.Contexts, kubeconfig.NamedContext{Name: c.Name, Context: kubeconfig.Context{Cluster: c.Name, AuthInfo: c.Name}})
	}
	return config
}
