package pullcache

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"

	"github.com/distribution/reference"
	"sigs.k8s.io/yaml"
)

const maxConfigSize = 1 << 20

// Registries is what the operator has said about registries, by their names in image references.
type Registries map[string]Upstream

// Upstream says how to reach one registry.
type Upstream struct {
	Mirror *url.URL // asked instead of the registry, if set; its path goes before each repository's
	Login  Login
}

// ReadRegistries joins a file, whose path may be empty, and mirrors of the form REGISTRY=URL, which win.
func ReadRegistries(path string, mirrors []string) (Registries, error) {
	registries := Registries{}
	if path != "" {
		if err := registries.readFile(path); err != nil {
			return nil, fmt.Errorf("the registry configuration %s: %w", path, err)
		}
	}
	for _, mirror := range mirrors {
		name, address, _ := strings.Cut(mirror, "=")
		if address == "" {
			return nil, errors.New("--registry-mirror takes REGISTRY=URL, such as docker.io=https://mirror.example.com")
		}
		if err := registries.add(name, address, Login{}); err != nil {
			return nil, fmt.Errorf("--registry-mirror: %w", err)
		}
	}
	return registries, nil
}

func (r Registries) readFile(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // read only
	text, err := io.ReadAll(io.LimitReader(f, maxConfigSize+1))
	if err != nil {
		return err
	}
	if len(text) > maxConfigSize {
		return errors.New("it is larger than 1 MiB")
	}
	var file struct {
		Registries map[string]struct {
			Mirror   string `json:"mirror"`
			Username string `json:"username"`
			Password string `json:"password"`
		} `json:"registries"`
	}
	if err := yaml.UnmarshalStrict(bytes.TrimPrefix(text, []byte("\uFEFF")), &file); err != nil {
		return err
	}
	for name, entry := range file.Registries {
		if (entry.Username == "") != (entry.Password == "") {
			return fmt.Errorf("%s needs both a username and a password, or neither", name)
		}
		if err := r.add(name, entry.Mirror, Login{entry.Username, entry.Password}); err != nil {
			return err
		}
	}
	return nil
}

func (r Registries) add(name, mirror string, login Login) error {
	// Parsing it as part of an image's name also turns index.docker.io into docker.io.
	named, err := reference.ParseNormalizedNamed(name + "/probe/probe")
	if err != nil || reference.Path(named) != "probe/probe" {
		return fmt.Errorf("%q is not the host name of a registry, such as docker.io or ghcr.io", name)
	}
	name = reference.Domain(named)
	upstream := r[name]
	if login != (Login{}) {
		upstream.Login = login
	}
	if mirror != "" {
		u, err := url.Parse(mirror)
		if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
			return fmt.Errorf("the mirror of %s must be an http:// or https:// URL with no credentials or query", name)
		}
		upstream.Mirror = u
	}
	r[name] = upstream
	return nil
}
