package console

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Pod is a pod at a glance.
type Pod struct {
	Namespace, Name string
	State           State
	Restarts        int
	Problem         string
}

// Key names the pod within its cluster.
func (p Pod) Key() string { return p.Namespace + "/" + p.Name }

// System reports whether the pod is Kubernetes' own rather than the user's.
func (p Pod) System() bool { return p.Namespace == metav1.NamespaceSystem }

// SortPods puts the user's pods first.
func SortPods(pods []Pod) {
	rank := func(p Pod) int {
		if p.System() {
			return 1
		}
		return 0
	}
	slices.SortFunc(pods, func(a, b Pod) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Key(), b.Key())) })
}

// PodOf sums a pod up, much as `kubectl get pods` does.
func PodOf(pod *corev1.Pod) Pod {
	p := Pod{Namespace: pod.Namespace, Name: pod.Name}
	p.State, p.Problem = podState(pod)
	for _, c := range pod.Status.ContainerStatuses {
		p.Restarts += int(c.RestartCount)
	}
	return p
}

func podState(pod *corev1.Pod) (state State, problem string) {
	switch {
	case pod.DeletionTimestamp != nil:
		return State{Busy, "Terminating"}, ""
	case pod.Status.Phase == corev1.PodSucceeded:
		return State{Idle, "Completed"}, ""
	case pod.Status.Phase == corev1.PodFailed:
		return State{Bad, cmp.Or(pod.Status.Reason, "Failed")}, pod.Status.Message
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if w := c.State.Waiting; w != nil && w.Reason != "" && w.Reason != "ContainerCreating" && w.Reason != "PodInitializing" {
			return State{Bad, w.Reason}, w.Message
		}
		if t := c.State.Terminated; t != nil && t.ExitCode != 0 {
			return State{Bad, cmp.Or(t.Reason, "Error")}, t.Message
		}
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return State{Warn, cmp.Or(c.Reason, "Pending")}, c.Message
		}
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
			return State{Good, "Running"}, ""
		}
	}
	if pod.Status.Phase == corev1.PodRunning {
		return State{Warn, "Not ready"}, ""
	}
	return State{Busy, "Starting"}, ""
}
