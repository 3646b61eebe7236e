package node

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/kube/worker"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
)

const (
	configMediaType  = "application/node.eks.aws"
	configAPIVersion = "node.eks.aws/v1alpha1"
	configKind       = "NodeConfig"
	labelsFlag       = "--node-labels"
	taintsFlag       = "--register-with-taints"
)

// Registration is what a node says about itself when it joins.
type Registration struct {
	Labels map[string]string
	Taints []corev1.Taint
}

// nodeConfig is the part of Amazon Linux's NodeConfig that a worker understands.
type nodeConfig struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Spec       struct {
		Cluster struct {
			Name     string `json:"name"`
			Endpoint string `json:"apiServerEndpoint"`
			CA       []byte `json:"certificateAuthority"`
			CIDR     string `json:"cidr"`
		} `json:"cluster"`
		Kubelet struct {
			Flags []string `json:"flags,omitempty"`
		} `json:"kubelet"`
	} `json:"spec"`
}

// UserData returns the MIME document with which an instance joins a cluster. The labels and taints must be valid.
func UserData(cl cluster.Cluster, r Registration) ([]byte, error) {
	config := nodeConfig{APIVersion: configAPIVersion, Kind: configKind}
	target := &config.Spec.Cluster
	target.Name, target.Endpoint, target.CA, target.CIDR = cl.Name, cl.Endpoint, cl.CACertificate, cl.ServiceCIDR.String()
	config.Spec.Kubelet.Flags = r.flags()
	document, err := yaml.Marshal(config)
	const layout = "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"//\"\n\n--//\nContent-Type: %s\n\n---\n%s\n--//--\n"
	return fmt.Appendf(nil, layout, configMediaType, document), err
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

// parseUserData refuses whatever a worker would otherwise have to ignore, scripts included.
func parseUserData(userData []byte) (nodeConfig, Registration, error) {
	var config nodeConfig
	document, err := configPart(userData)
	if err != nil {
		return config, Registration{}, err
	}
	if err := yaml.UnmarshalStrict(document, &config); err != nil {
		return config, Registration{}, fmt.Errorf("reading its NodeConfig: %w", err)
	}
	if config.APIVersion != configAPIVersion || config.Kind != configKind {
		return config, Registration{}, fmt.Errorf("it holds a %q of %q, and not a %s of %s", config.Kind, config.APIVersion, configKind, configAPIVersion)
	}
	r, err := parseFlags(config.Spec.Kubelet.Flags)
	return config, r, err
}

func configPart(userData []byte) ([]byte, error) {
	message, err := mail.ReadMessage(bytes.NewReader(bytes.TrimPrefix(userData, []byte("\ufeff"))))
	if err != nil {
		return nil, errors.New("it is not a MIME multipart document")
	}
	mediaType, params, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	if err != nil || mediaType != "multipart/mixed" {
		return nil, errors.New("its Content-Type is not multipart/mixed")
	}
	var documents [][]byte
	for parts := multipart.NewReader(message.Body, params["boundary"]); ; {
		document, err := nextConfig(parts)
		if err == io.EOF { //nolint:errorlint // a truncated document gives a wrapped EOF
			break
		}
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	if len(documents) != 1 {
		return nil, fmt.Errorf("it has %d parts of type %s, and needs exactly one", len(documents), configMediaType)
	}
	return documents[0], nil
}

func nextConfig(parts *multipart.Reader) ([]byte, error) {
	part, err := parts.NextPart()
	if err != nil {
		return nil, err
	}
	if mediaType, _, _ := mime.ParseMediaType(part.Header.Get("Content-Type")); mediaType != configMediaType {
		return nil, fmt.Errorf("it has a part of type %q, and Slipway runs only %s", mediaType, configMediaType)
	}
	return io.ReadAll(part)
}

func parseFlags(flags []string) (r Registration, err error) {
	for _, flag := range flags {
		switch name, value, _ := strings.Cut(flag, "="); name {
		case labelsFlag:
			given, err := labels.ConvertSelectorToLabelsMap(value)
			if err != nil {
				return r, fmt.Errorf("reading %s: %w", name, err)
			}
			r.Labels = labels.Merge(r.Labels, given)
		case taintsFlag:
			for text := range strings.SplitSeq(value, ",") {
				taint, err := ParseTaint(text)
				if err != nil {
					return r, fmt.Errorf("reading %s: %w", name, err)
				}
				r.Taints = append(r.Taints, taint)
			}
		default:
			return r, fmt.Errorf("it sets the kubelet flag %s, and Slipway supports only %s and %s", name, labelsFlag, taintsFlag)
		}
	}
	return r, nil
}

// ParseTaint reads the form key[=value]:Effect.
func ParseTaint(text string) (corev1.Taint, error) {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	switch effect := corev1.TaintEffect(effect); effect {
	case corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute:
		return corev1.Taint{Key: key, Value: value, Effect: effect}, nil
	}
	return corev1.Taint{}, fmt.Errorf("the taint %q is not of the form key[=value]:Effect", text)
}
