package apply

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// crashLimit is how many restarts show that a container's failure is no passing accident.
const crashLimit = 2

// currentPods returns, by name, the pods of a workload's newest revision that are not on their way out.
func currentPods(owner, revision *Object, pods []*corev1.Pod) []*corev1.Pod {
	pods = slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || !ofRevision(pod, owner, revision)
	})
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	return pods
}

func ofRevision(pod *corev1.Pod, owner, revision *Object) bool {
	if RefOf(owner).groupKind() == deployment {
		return metav1.IsControlledBy(pod, revision)
	}
	// A DaemonSet's pods carry the revision's hash, and a StatefulSet's its whole name.
	hash := pod.Labels[appsv1.ControllerRevisionHashLabelKey]
	return metav1.IsControlledBy(pod, owner) && (revision.GetName() == hash || revision.GetName() == owner.GetName()+"-"+hash)
}

// finding is what one pod says about why it is not ready.
type finding struct {
	state State
	text  string
	// These name a container that exited with no message, and whose log may tell more.
	pod, silentContainer string
}

// diagnose returns the gravest finding among the pods, or one with no text.
func diagnose(pods []*corev1.Pod, since time.Time) finding {
	worst := finding{state: Progressing}
	for _, pod := range pods {
		if f := examine(pod, since); f.text != "" && (worst.text == "" || f.state > worst.state) {
			worst = f
		}
	}
	return worst
}

func examine(pod *corev1.Pod, since time.Time) finding {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
			return finding{state: Unschedulable, text: fmt.Sprintf("pod %s cannot be scheduled: %s", pod.Name, c.Message)}
		}
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		subject := fmt.Sprintf("container %s of pod %s", c.Name, pod.Name)
		switch exit := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated); {
		case c.Ready || c.State.Running != nil:
		case exit != nil:
			f := finding{state: Progressing, text: fmt.Sprintf("%s exited with status %d (%s)", subject, exit.ExitCode, exit.Reason)}
			if c.RestartCount >= crashLimit && !exit.StartedAt.Time.Before(since) {
				f.state = Crashing
			}
			if exit.Message == "" {
				f.pod, f.silentContainer = pod.Name, c.Name
			}
			f.text = withDetail(f.text, exit.Message)
			return f
		case c.State.Waiting != nil && c.State.Waiting.Message != "":
			return finding{state: Progressing, text: fmt.Sprintf("%s cannot start (%s): %s", subject, c.State.Waiting.Reason, c.State.Waiting.Message)}
		}
	}
	return finding{}
}

func withDetail(text, detail string) string {
	if detail = strings.TrimSpace(detail); detail == "" {
		return text
	}
	return text + ": " + detail
}
