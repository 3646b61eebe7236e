package fargate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/service/eks/admission"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Mutate hands a pod that matches a profile to Fargate's scheduler. As on AWS, it is
// the scheduler that refuses what Fargate cannot run, and such a pod stays Pending.
func (s *Service) Mutate(ctx context.Context, cl cluster.Cluster, pod *admission.Pod) error {
	if pod.Spec.NodeName != "" {
		return nil
	}
	if isDaemon(&pod.Pod) {
		// A daemon keeps running on other nodes. Left to the default scheduler, the one
		// that is made for a Fargate node would take the place of that node's own pod.
		if aimsAtFargate(&pod.Pod) {
			pod.SetScheduler(schedulerName)
		}
		return nil
	}
	if strings.EqualFold(pod.Annotations[computeTypeKey], "ec2") {
		return nil
	}
	label, err := store.Load(ctx, s.DB, func(tx *store.Tx) (string, error) { return s.choose(tx, cl, pod.ObjectMeta) })
	if err != nil {
		return fmt.Errorf("looking up the pod's Fargate profile: %w", err)
	}
	if label != "" {
		pod.SetLabel(profileLabel, label)
		pod.SetScheduler(schedulerName)
	}
	return nil
}

// choose returns the label of the first candidate whose role can be used, or "".
func (s *Service) choose(tx *store.Tx, cl cluster.Cluster, pod metav1.ObjectMeta) (string, error) {
	all, err := profilesOf(tx, cl.ID)
	if err != nil {
		return "", err
	}
	for _, p := range candidates(all, pod) {
		if refusal, err := refusalOf(s.checkRole(tx, cl, p)); refusal == "" {
			return p.label(), err
		}
	}
	return "", nil
}

func isDaemon(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return owner != nil && owner.Kind == "DaemonSet"
}

// aimsAtFargate reads the affinity by which the DaemonSet controller names a pod's node.
func aimsAtFargate(pod *corev1.Pod) bool {
	a := pod.Spec.Affinity
	if a == nil || a.NodeAffinity == nil || a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return false
	}
	for _, term := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Operator == corev1.NodeSelectorOpIn && slices.ContainsFunc(field.Values, func(name string) bool { return strings.HasPrefix(name, nodePrefix+"ip-") }) {
				return true
			}
		}
	}
	return false
}
