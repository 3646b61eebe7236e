package userdata

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/kube/worker"
)

const (
	configAPIVersion = "node.eks.aws/v1alpha1"
	configKind       = "NodeConfig"
)

// object is a part of a document whose members are judged one by one.
type object map[string]json.RawMessage

func (o object) names() []string { return slices.Sorted(maps.Keys(o)) }

type nodeConfig struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   object `json:"metadata,omitempty"`
	Spec       struct {
		Cluster struct {
			Name     string `json:"name"`
			Endpoint string `json:"apiServerEndpoint"`
			CA       []byte `json:"certificateAuthority"`
			CIDR     string `json:"cidr,omitempty"`
		} `json:"cluster"`
		Kubelet struct {
			Config object   `json:"config,omitempty"`
			Flags  []string `json:"flags,omitempty"`
		} `json:"kubelet"`
	} `json:"spec"`
}

// readAmazonLinux merges the NodeConfigs as nodeadm does: a later value wins, and flags add up and outrank the rest.
func (s *Settings) readAmazonLinux(text []byte) error {
	parts, err := partsOf(text)
	if err != nil {
		return err
	}
	var flags []string
	size, room := 0, maxConfig
	for i, p := range parts {
		if p.mediaType != configMediaType {
			s.ignore("part %d (%s)", i+1, p)
			continue
		}
		if size += len(p.body); size > maxConfig {
			return errLargeConfig
		}
		more, err := s.readConfigs(p.body, &room)
		if err != nil {
			return fmt.Errorf("reading the NodeConfig in part %d: %w", i+1, err)
		}
		flags = append(flags, more...)
	}
	return s.readFlags(flags)
}

func (s *Settings) readConfigs(text []byte, room *int) (flags []string, err error) {
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return flags, nil
		}
		if err == nil {
			err = checkYAML(document, room)
		}
		if err == nil {
			document, err = yaml.YAMLToJSON(document)
		}
		if err != nil {
			return nil, err
		}
		if string(document) == "null" {
			continue
		}
		var config nodeConfig
		if err := json.Unmarshal(document, &config); err != nil {
			return nil, err
		}
		if err := s.apply(config); err != nil {
			return nil, err
		}
		s.ignoreUnknown("", document)
		flags = append(flags, config.Spec.Kubelet.Flags...)
	}
}

// knownMembers has the members of each of nodeConfig's structs, by its path.
var knownMembers = map[string][]string{
	"":              {"apiVersion", "kind", "metadata", "spec"},
	"spec.":         {"cluster", "kubelet"},
	"spec.cluster.": {"name", "apiServerEndpoint", "certificateAuthority", "cidr"},
	"spec.kubelet.": {"config", "flags"},
}

func (s *Settings) ignoreUnknown(path string, document []byte) {
	var o object
	if knownMembers[path] == nil || json.Unmarshal(document, &o) != nil {
		return
	}
	for _, name := range o.names() {
		if !slices.Contains(knownMembers[path], name) && !isEmpty(o[name]) {
			s.ignore("%s%.100s", path, name)
		}
		s.ignoreUnknown(path+name+".", o[name])
	}
}

// isEmpty reports a value that asks for nothing, as generators write for each section that they know.
func isEmpty(value json.RawMessage) bool {
	var o object
	if json.Unmarshal(value, &o) != nil {
		return string(value) == `""` || string(value) == "[]"
	}
	return !slices.ContainsFunc(o.names(), func(name string) bool { return !isEmpty(o[name]) })
}

func (s *Settings) apply(config nodeConfig) (err error) {
	if config.APIVersion != configAPIVersion || config.Kind != configKind {
		return fmt.Errorf("it is a %.60q of %.60q, and not a %s of %s", config.Kind, config.APIVersion, configKind, configAPIVersion)
	}
	given := config.Spec.Cluster
	s.Cluster.Name, s.Cluster.Endpoint = cmp.Or(given.Name, s.Cluster.Name), cmp.Or(given.Endpoint, s.Cluster.Endpoint)
	if len(given.CA) > 0 {
		s.Cluster.CA = given.CA
	}
	if given.CIDR != "" {
		if s.Cluster.ServiceCIDR, err = netip.ParsePrefix(given.CIDR); err != nil {
			return fmt.Errorf("spec.cluster.cidr is %.60q, which is no CIDR", given.CIDR)
		}
	}
	for _, name := range config.Spec.Kubelet.Config.names() {
		if err := s.configureKubelet(name, config.Spec.Kubelet.Config[name]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Settings) configureKubelet(field string, value json.RawMessage) error {
	switch field {
	case "apiVersion", "kind":
		return nil
	case "registerWithTaints":
		var taints []corev1.Taint
		err := json.Unmarshal(value, &taints)
		for _, t := range taints {
			err = cmp.Or(err, s.taint(t.ToString()))
		}
		return err
	}
	allowed, err := s.Kubelet.Set(field, value)
	if !allowed {
		s.ignore("spec.kubelet.config.%.100s", field)
	}
	return err
}

func mergeAmazonLinux(own []byte, cl Cluster, r Registration) ([]byte, error) {
	parts, err := partsOf(own)
	if err != nil {
		return nil, err
	}
	config := nodeConfig{APIVersion: configAPIVersion, Kind: configKind}
	target := &config.Spec.Cluster
	target.Name, target.Endpoint, target.CA = cl.Name, cl.Endpoint, cl.CA
	if cl.ServiceCIDR.IsValid() {
		target.CIDR = cl.ServiceCIDR.String()
	}
	config.Spec.Kubelet.Flags = r.flags()
	document, err := yaml.Marshal(config)
	return joinParts(append(parts, part{mediaType: configMediaType, body: append([]byte("---\n"), document...)})), err
}

func (r Registration) flags() []string {
	var flags, taints []string
	if len(r.Labels) > 0 {
		flags = append(flags, labelsFlag+"="+worker.FormatLabels(r.Labels))
	}
	for _, taint := range r.Taints {
		taints = append(taints, taint.ToString())
	}
	if len(taints) > 0 {
		flags = append(flags, taintsFlag+"="+strings.Join(taints, ","))
	}
	return flags
}
