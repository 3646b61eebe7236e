package fargate

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway/internal/lazy"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
)

// selector picks the pods of a namespace that have all of its labels. Each text may hold the wildcards * and ?.
type selector struct {
	Namespace string            `json:"namespace"`
	Labels    map[string]string `json:"labels,omitempty"`
}

var (
	namespacePattern = lazy.Regexp(`^[a-z0-9*?-]{1,63}$`)
	keyPattern       = lazy.Regexp(`^[A-Za-z0-9*?_./-]{1,127}$`)
	valuePattern     = lazy.Regexp(`^[A-Za-z0-9*?_.-]{0,63}$`)
)

// check refuses what no pod could match.
func (s selector) check() error {
	if !namespacePattern.MatchString(s.Namespace) {
		return eksapi.InvalidParameter.Errorf("The selector's namespace %.70q is invalid. It needs 1 to 63 lower-case letters, digits, hyphens or the wildcards * and ?.", s.Namespace)
	}
	for _, key := range slices.Sorted(maps.Keys(s.Labels)) {
		if !keyPattern.MatchString(key) || !valuePattern.MatchString(s.Labels[key]) {
			return eksapi.InvalidParameter.Errorf("The selector's label %.130q=%.70q is invalid. It must be a Kubernetes label, in which * and ? are wildcards.", key, s.Labels[key])
		}
	}
	return nil
}

func (s selector) matches(pod metav1.ObjectMeta) bool {
	for key, value := range s.Labels {
		if !hasLabel(pod.Labels, key, value) {
			return false
		}
	}
	return glob(s.Namespace, pod.Namespace)
}

func hasLabel(labels map[string]string, key, value string) bool {
	for k, v := range labels {
		if glob(key, k) && glob(value, v) {
			return true
		}
	}
	return false
}

// glob is not path.Match, whose wildcards stop at the slash in a label's key.
func glob(pattern, text string) bool {
	p, t, star, resume := 0, 0, -1, 0
	for t < len(text) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, resume = p, t
			p++
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == text[t]):
			p, t = p+1, t+1
		case star >= 0:
			resume++
			p, t = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}

func (p profile) matches(pod metav1.ObjectMeta) bool {
	return slices.ContainsFunc(p.Selectors, func(s selector) bool { return s.matches(pod) })
}

// label is the profile's name as a label's value. A name that cannot be one is cut, and a hash keeps it apart from others.
func (p profile) label() string {
	if len(validation.IsValidLabelValue(p.Name)) == 0 {
		return p.Name
	}
	sum := sha256.Sum256([]byte(p.Name))
	return fmt.Sprintf("%.52s.%x", p.Name, sum[:5])
}

// candidates lists the ACTIVE profiles that match a pod: the one that its label names, and then the others in the given order.
func candidates(all []profile, pod metav1.ObjectMeta) []profile {
	var matching []profile
	for _, p := range all {
		switch {
		case p.Status != active || !p.matches(pod):
		case p.label() == pod.Labels[profileLabel]:
			matching = slices.Insert(matching, 0, p)
		default:
			matching = append(matching, p)
		}
	}
	return matching
}
