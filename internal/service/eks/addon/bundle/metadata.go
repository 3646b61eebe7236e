package bundle

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Metadata is a bundle's addon.yaml.
type Metadata struct {
	Name           string        `yaml:"name"`
	Type           string        `yaml:"type"`
	Publisher      string        `yaml:"publisher"`
	Owner          string        `yaml:"owner"`
	Namespace      string        `yaml:"namespace"`
	FixedNamespace bool          `yaml:"fixedNamespace"`
	Fargate        bool          `yaml:"fargate"`  // whether its pods can run there
	Versions       []Version     `yaml:"versions"` // newest first
	Defaults       mapping       `yaml:"defaults"`
	Unsupported    []Unsupported `yaml:"unsupported"`

	// RecommendedPolicies lists, by service account, the ARNs of the policies that its role should have.
	RecommendedPolicies map[string][]string `yaml:"recommendedPolicies"`
}

// Version is one version of an add-on.
type Version struct {
	Name        string   `yaml:"name"`
	Kubernetes  []string `yaml:"kubernetes"`  // the versions that it fits; with none, it fits all
	Default     bool     `yaml:"default"`     // whether it is preferred to newer ones that fit
	DefaultFor  []string `yaml:"defaultFor"`  // the same, on these versions of Kubernetes only
	StandsInFor []string `yaml:"standsInFor"` // series of AWS's versions, such as "v1.11"
	Vars        mapping  `yaml:"vars"`
}

// Fits reports whether the version runs on a Kubernetes version such as "1.34".
func (v Version) Fits(kubernetes string) bool {
	return len(v.Kubernetes) == 0 || slices.Contains(v.Kubernetes, kubernetes)
}

// Unsupported is a setting that AWS's schema has and whose effect is not built.
type Unsupported struct {
	Path    string   `yaml:"path"`   // such as "env.ENABLE_POD_ENI"
	Except  []string `yaml:"except"` // the values that ask for nothing
	Feature string   `yaml:"feature"`
}

// mapping is a YAML mapping that holds only what JSON can.
type mapping map[string]any

// UnmarshalYAML converts the node as configuration values are converted.
func (m *mapping) UnmarshalYAML(node *yaml.Node) error {
	value, err := (&converter{}).convert(node, 0)
	if err != nil {
		return err
	}
	var ok bool
	if *m, ok = value.(map[string]any); !ok {
		return errorAt(node.Line, "expected a mapping")
	}
	return nil
}

var (
	seriesPattern     = regexp.MustCompile(`^v\d+\.\d+$`)
	kubernetesPattern = regexp.MustCompile(`^1\.\d+$`)
)

func (m *Metadata) parse(text string) error {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(m); err != nil {
		return yamlError(err)
	}
	m.Namespace = cmp.Or(m.Namespace, "kube-system")
	switch {
	case len(validation.IsDNS1123Label(m.Name)) > 0:
		return errorAt(lineOf(text, "name"), "name %q must be 1 to 63 lower-case letters, digits and hyphens", m.Name)
	case len(validation.IsDNS1123Label(m.Namespace)) > 0:
		return errorAt(lineOf(text, "namespace"), "namespace %q is not a valid name", m.Namespace)
	case m.Type == "" || m.Publisher == "" || m.Owner == "":
		return errorAt(1, "type, publisher and owner are required")
	case len(m.Versions) == 0:
		return errorAt(lineOf(text, "versions"), "versions must list at least one version")
	}
	return m.checkVersions(text)
}

func (m *Metadata) checkVersions(text string) error {
	for i, v := range m.Versions {
		line := lineOf(text, "versions", strconv.Itoa(i))
		switch {
		case !versionPattern.MatchString(v.Name):
			return errorAt(line, "version %q must be of the form v1.2.3-eksbuild.1", v.Name)
		case slices.ContainsFunc(m.Versions[:i], func(other Version) bool { return other.Name == v.Name }):
			return errorAt(line, "version %s is listed twice", v.Name)
		case !allMatch(kubernetesPattern, v.Kubernetes):
			return errorAt(line, "kubernetes must list versions of the form 1.34, and is %q", v.Kubernetes)
		case !allMatch(kubernetesPattern, v.DefaultFor):
			return errorAt(line, "defaultFor must list versions of the form 1.34, and is %q", v.DefaultFor)
		case !allMatch(seriesPattern, v.StandsInFor):
			return errorAt(line, "standsInFor must list series of the form v1.2, and is %q", v.StandsInFor)
		}
	}
	return nil
}

func allMatch(pattern *regexp.Regexp, texts []string) bool {
	return !slices.ContainsFunc(texts, func(s string) bool { return !pattern.MatchString(s) })
}
