// Package userdata reads and writes what an instance is told as it starts: Amazon Linux's NodeConfig,
// alone or in a MIME document, and Bottlerocket's TOML. Any of them may be compressed with gzip.
//
// What is malformed is an error. What is sound, but cannot be done by a worker, is listed in Settings.Ignored.
package userdata

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway/internal/kube/worker"
)

// maxExpanded bounds what compressed user data may grow to.
const maxExpanded = 1 << 20

// Cluster is the cluster that an instance is told to join. Only its name is needed.
type Cluster struct {
	Name, Endpoint string
	CA             []byte // PEM
	ServiceCIDR    netip.Prefix
}

// Registration is what a node says about itself when it joins.
type Registration struct {
	Labels map[string]string
	Taints []corev1.Taint
}

// Settings is all that user data asks for.
type Settings struct {
	Cluster Cluster
	Registration
	Kubelet worker.Tuning
	// Ignored names each thing that a worker cannot honour.
	Ignored []string
}

// Parse reads user data in any of its forms.
func Parse(raw []byte) (s Settings, err error) {
	text, err := plain(raw)
	if err != nil {
		return s, err
	}
	if isTOML(text) {
		err = s.readBottlerocket(text)
	} else {
		err = s.readAmazonLinux(text)
	}
	for _, signal := range s.Kubelet.DropDiskSignals() {
		s.ignore("the eviction signal %s", signal)
	}
	return s, err
}

// Merge returns a user's own user data, which may be empty, with what joins the cluster added.
// It keeps the form of the user's. Without any, it writes TOML only if bottlerocket is set.
func Merge(own []byte, bottlerocket bool, cl Cluster, r Registration) ([]byte, error) {
	if _, err := Parse(own); err != nil {
		return nil, err
	}
	text, err := plain(own)
	if err != nil {
		return nil, err
	}
	if isTOML(text) || bottlerocket && len(text) == 0 {
		return mergeBottlerocket(text, cl, r)
	}
	return mergeAmazonLinux(text, cl, r)
}

// plain undoes compression, and what editors add to a file.
func plain(raw []byte) ([]byte, error) {
	if bytes.HasPrefix(raw, []byte("\x1f\x8b")) {
		r, err := gzip.NewReader(bytes.NewReader(raw))
		if err == nil {
			raw, err = io.ReadAll(io.LimitReader(r, maxExpanded+1))
		}
		if err != nil {
			return nil, fmt.Errorf("expanding its gzip: %w", err)
		}
		if len(raw) > maxExpanded {
			return nil, fmt.Errorf("it expands to more than %d bytes", maxExpanded)
		}
	}
	text := bytes.ReplaceAll(bytes.TrimPrefix(raw, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, nil
	}
	return bytes.TrimLeft(text, "\n"), nil
}

func (s *Settings) ignore(format string, args ...any) {
	if what := fmt.Sprintf(format, args...); !slices.Contains(s.Ignored, what) {
		s.Ignored = append(s.Ignored, what)
	}
}

func (s *Settings) label(key, value string) error {
	if problems := slices.Concat(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)); len(problems) > 0 {
		return fmt.Errorf("the label %.100q=%.100q is not valid: %s", key, value, problems[0])
	}
	if s.Labels == nil {
		s.Labels = map[string]string{}
	}
	s.Labels[key] = value
	return nil
}

// taint replaces a taint of the same key and effect, since a Node may not have both.
func (s *Settings) taint(text string) error {
	t, err := ParseTaint(text)
	if err != nil {
		return err
	}
	if problems := slices.Concat(validation.IsQualifiedName(t.Key), validation.IsValidLabelValue(t.Value)); len(problems) > 0 {
		return fmt.Errorf("the taint %.200q is not valid: %s", text, problems[0])
	}
	s.Taints = append(slices.DeleteFunc(s.Taints, func(other corev1.Taint) bool { return other.MatchTaint(&t) }), t)
	return nil
}

// ParseTaint reads the form key[=value]:Effect.
func ParseTaint(text string) (corev1.Taint, error) {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	switch effect := corev1.TaintEffect(effect); effect {
	case corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute:
		return corev1.Taint{Key: key, Value: value, Effect: effect}, nil
	}
	return corev1.Taint{}, fmt.Errorf("the taint %.200q is not of the form key[=value]:Effect", text)
}
