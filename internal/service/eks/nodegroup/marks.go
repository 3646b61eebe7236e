package nodegroup

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/eks/node"
)

const (
	maxLabels    = 100
	maxTaints    = 50
	maxKeyLength = 63
)

// marks is the labels and taints that a node group puts on its nodes.
type marks struct {
	Labels map[string]string `db:"labels"`
	Taints []taint           `db:"taints"`

	// An instance that was launched before a removal may join after it, so removals are remembered.
	RemovedLabels []string `db:"removed_labels"`
	RemovedTaints []taint  `db:"removed_taints"`
	Revision      int64    `db:"revision"` // grows with each change
}

// taint is a taint as the EKS API spells it. It is stored as Kubernetes does: key=value:Effect.
type taint struct {
	Key    string `wire:",required"`
	Value  string
	Effect string `wire:",required"`
}

var effects = map[string]corev1.TaintEffect{
	"NO_SCHEDULE":        corev1.TaintEffectNoSchedule,
	"NO_EXECUTE":         corev1.TaintEffectNoExecute,
	"PREFER_NO_SCHEDULE": corev1.TaintEffectPreferNoSchedule,
}

func (t taint) kubernetes() corev1.Taint {
	return corev1.Taint{Key: t.Key, Value: t.Value, Effect: effects[t.Effect]}
}

// MarshalText implements encoding.TextMarshaler.
func (t taint) MarshalText() ([]byte, error) {
	k := t.kubernetes()
	return []byte(k.ToString()), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *taint) UnmarshalText(text []byte) error {
	k, err := node.ParseTaint(string(text))
	for name, effect := range effects {
		if effect == k.Effect {
			*t = taint{k.Key, k.Value, name}
		}
	}
	return err
}

// same reports whether a node can have only one of the two.
func (t taint) same(other taint) bool { return t.Key == other.Key && t.Effect == other.Effect }

func (t taint) isIn(all []taint) bool { return slices.ContainsFunc(all, t.same) }

func (m marks) check() error {
	if len(m.Labels) > maxLabels {
		return eksapi.InvalidParameter.Errorf("A node group can have at most %d labels; this one would have %d.", maxLabels, len(m.Labels))
	}
	if len(m.Taints) > maxTaints {
		return eksapi.InvalidParameter.Errorf("A node group can have at most %d taints; this one would have %d.", maxTaints, len(m.Taints))
	}
	for _, key := range slices.Sorted(maps.Keys(m.Labels)) {
		if err := checkPair("label", key, m.Labels[key]); err != nil {
			return err
		}
		if reservedLabel(key) {
			return eksapi.InvalidParameter.Errorf("Label cannot start with reserved prefixes [kubernetes.io/, k8s.io/, eks.amazonaws.com/]: %s", key)
		}
	}
	return checkTaints(m.Taints)
}

func checkTaints(taints []taint) error {
	for i, t := range taints {
		if err := checkPair("taint", t.Key, t.Value); err != nil {
			return err
		}
		if t.isIn(taints[:i]) {
			return eksapi.InvalidParameter.Errorf("The taint %s with the effect %s is given twice.", t.Key, t.Effect)
		}
	}
	return nil
}

func checkPair(kind, key, value string) error {
	problems := validation.IsQualifiedName(key)
	if len(key) > maxKeyLength {
		problems = []string{fmt.Sprintf("must be no more than %d characters", maxKeyLength)}
	}
	if len(problems) > 0 {
		return eksapi.InvalidParameter.Errorf("The %s key %.100q is invalid: %s.", kind, key, problems[0])
	}
	if problems := validation.IsValidLabelValue(value); len(problems) > 0 {
		return eksapi.InvalidParameter.Errorf("The value of the %s %s is invalid: %s.", kind, key, problems[0])
	}
	return nil
}

// reservedLabel reports the labels that are EKS's own, and those with which a kubelet refuses to start.
func reservedLabel(key string) bool {
	domain, _, prefixed := strings.Cut(key, "/")
	under := func(parent string) bool {
		return prefixed && (domain == parent || strings.HasSuffix(domain, "."+parent))
	}
	if under("node.kubernetes.io") || under("kubelet.kubernetes.io") {
		return false
	}
	return under("kubernetes.io") || under("k8s.io") || prefixed && domain == "eks.amazonaws.com"
}

type (
	labelsChange struct {
		AddOrUpdateLabels map[string]string
		RemoveLabels      []string
	}
	taintsChange struct {
		AddOrUpdateTaints []taint
		RemoveTaints      []taint
	}
)

func (m marks) withLabels(change labelsChange) (marks, error) {
	m.Labels = labels.Merge(m.Labels, change.AddOrUpdateLabels)
	m.RemovedLabels = slices.DeleteFunc(slices.Clone(m.RemovedLabels), labels.Set(m.Labels).Has)
	for _, key := range change.RemoveLabels {
		if _, added := change.AddOrUpdateLabels[key]; added {
			return m, eksapi.InvalidParameter.Errorf("The label %.100q cannot be both added and removed.", key)
		}
		if _, had := m.Labels[key]; had {
			delete(m.Labels, key)
			m.RemovedLabels = append(m.RemovedLabels, key)
		}
	}
	return m, nil
}

func (m marks) withTaints(change taintsChange) (marks, error) {
	added := change.AddOrUpdateTaints
	if len(added) > maxTaints || len(change.RemoveTaints) > maxTaints {
		return m, eksapi.InvalidParameter.Errorf("An update can add at most %d taints and remove as many.", maxTaints)
	}
	m.RemovedTaints = slices.DeleteFunc(slices.Clone(m.RemovedTaints), func(t taint) bool { return t.isIn(added) })
	var kept []taint
	for _, t := range m.Taints {
		switch {
		case t.isIn(added):
		case t.isIn(change.RemoveTaints):
			m.RemovedTaints = append(m.RemovedTaints, t)
		default:
			kept = append(kept, t)
		}
	}
	m.Taints = append(kept, added...)
	return m, checkTaints(added)
}

// applyTo gives a node the labels and taints, and leaves it those that others gave it.
func (m marks) applyTo(n *corev1.Node) {
	for _, key := range m.RemovedLabels {
		delete(n.Labels, key)
	}
	for key, value := range m.Labels {
		metav1.SetMetaDataLabel(&n.ObjectMeta, key, value)
	}
	for _, t := range m.RemovedTaints {
		removed := t.kubernetes()
		n.Spec.Taints = slices.DeleteFunc(n.Spec.Taints, func(has corev1.Taint) bool { return has.MatchTaint(&removed) })
	}
	for _, t := range m.Taints {
		wanted := t.kubernetes()
		if i := slices.IndexFunc(n.Spec.Taints, func(has corev1.Taint) bool { return has.MatchTaint(&wanted) }); i >= 0 {
			n.Spec.Taints[i].Value = wanted.Value
		} else {
			n.Spec.Taints = append(n.Spec.Taints, wanted)
		}
	}
}

// ownLabels is what EKS says about a worker of the group that runs a release.
func (g group) ownLabels(r release) labels.Set {
	own := labels.Set{
		node.GroupLabel:                     g.Name,
		"eks.amazonaws.com/nodegroup-image": r.ImageID,
		"eks.amazonaws.com/capacityType":    g.CapacityType,
	}
	if g.SourceID != "" {
		own["eks.amazonaws.com/sourceLaunchTemplateId"] = g.SourceID
		own["eks.amazonaws.com/sourceLaunchTemplateVersion"] = strconv.Itoa(r.SourceVersion)
	}
	return own
}

// registration is what a new node of the group joins with.
func (g group) registration() node.Registration {
	r := node.Registration{Labels: labels.Merge(g.Labels, g.ownLabels(g.release))}
	for _, t := range g.Taints {
		r.Taints = append(r.Taints, t.kubernetes())
	}
	return r
}
