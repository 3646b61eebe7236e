// Package drain empties a node one step at a time. Nothing here waits, so a caller
// keeps its deadline in the store and repeats the step.
package drain

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/slipway-k8s/slipway/internal/kube/client"
)

// Remainder is the pods that a step of a drain found on the node.
type Remainder struct {
	Running     []string // as namespace/name; they had not been told to stop
	Terminating int
	Refusals    []string // what disruption budgets answered, each once
}

// Count is the number of pods.
func (r Remainder) Count() int { return len(r.Running) + r.Terminating }

// Evict asks a node's pods to leave, within their disruption budgets, and returns how many are still there.
func Evict(ctx context.Context, kube *client.Client, nodeName string) (left int, err error) {
	found, err := Step(ctx, kube, nodeName, false)
	return found.Count(), err
}

// Step asks a node's pods to leave. With force, it deletes those whose eviction is refused, and they still get their grace period.
func Step(ctx context.Context, kube *client.Client, nodeName string, force bool) (Remainder, error) {
	var found Remainder
	pods, err := movable(ctx, kube, fields.OneTermEqualSelector(nodeField, nodeName))
	if err != nil {
		return found, fmt.Errorf("listing the pods of %s: %w", nodeName, err)
	}
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil {
			found.Terminating++
		} else {
			found.Running = append(found.Running, pod.Namespace+"/"+pod.Name)
		}
	}
	for _, pod := range nextToEvict(pods) {
		refusal, failure := remove(ctx, kube, pod, force)
		if err = errors.Join(err, failure); refusal != "" && !slices.Contains(found.Refusals, refusal) {
			found.Refusals = append(found.Refusals, refusal)
		}
	}
	return found, err
}

// Census counts, by node name, the pods that a drain would move.
func Census(ctx context.Context, kube *client.Client) (map[string]int, error) {
	pods, err := movable(ctx, kube, fields.OneTermNotEqualSelector(nodeField, ""))
	counts := map[string]int{}
	for _, pod := range pods {
		counts[pod.Spec.NodeName]++
	}
	return counts, err
}

const nodeField = "spec.nodeName"

func movable(ctx context.Context, kube *client.Client, selector fields.Selector) ([]*corev1.Pod, error) {
	pods, err := client.Pods.In(kube, "").List(ctx, metav1.ListOptions{FieldSelector: selector.String()})
	return slices.DeleteFunc(pods, stays), err
}

// stays reports whether a drain leaves the pod: it has ended, or it would come back to the same node.
func stays(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	return mirror || ended || owner != nil && owner.Kind == "DaemonSet"
}

// nextToEvict holds critical pods back while others, which may need them to shut down, have not been told to go.
func nextToEvict(pods []*corev1.Pod) []*corev1.Pod {
	var ordinary, critical []*corev1.Pod
	for _, pod := range pods {
		switch class := pod.Spec.PriorityClassName; {
		case pod.DeletionTimestamp != nil:
		case class == "system-cluster-critical" || class == "system-node-critical":
			critical = append(critical, pod)
		default:
			ordinary = append(ordinary, pod)
		}
	}
	if len(ordinary) > 0 {
		return ordinary
	}
	return critical
}

func remove(ctx context.Context, kube *client.Client, pod *corev1.Pod, force bool) (refusal string, err error) {
	err = evict(ctx, kube, pod)
	// A budget refuses with 429, and two budgets over one pod with 500.
	if force && (apierrors.IsTooManyRequests(err) || apierrors.IsInternalError(err)) {
		err = client.Pods.In(kube, pod.Namespace).Delete(ctx, pod.Name, pod.UID)
	}
	if apierrors.IsTooManyRequests(err) {
		cause, _ := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause)
		return cause.Message, nil
	}
	if gone := apierrors.IsNotFound(err) || apierrors.IsConflict(err); err == nil || gone {
		return "", nil
	}
	return "", fmt.Errorf("evicting %s/%s: %w", pod.Namespace, pod.Name, err)
}

func evict(ctx context.Context, kube *client.Client, pod *corev1.Pod) error {
	eviction, err := json.Marshal(policyv1.Eviction{
		TypeMeta:      metav1.TypeMeta{APIVersion: policyv1.SchemeGroupVersion.String(), Kind: "Eviction"},
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}},
	})
	if err != nil {
		return err
	}
	// Left to itself, the client would sleep through a budget's Retry-After.
	return kube.REST.Post().AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		SetHeader("Content-Type", "application/json").Body(eviction).MaxRetries(0).Do(ctx).Error()
}
