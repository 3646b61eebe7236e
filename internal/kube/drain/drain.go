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

// Cordon keeps new pods and load balancers away from a node. It fails with a conflict if the node has changed since it was read.
func Cordon(ctx context.Context, kube *client.Client, node *corev1.Node) error {
	if _, excluded := node.Labels[corev1.LabelNodeExcludeBalancers]; excluded && node.Spec.Unschedulable {
		return nil
	}
	node = node.DeepCopy()
	node.Spec.Unschedulable = true
	metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelNodeExcludeBalancers, "true")
	if _, err := client.Nodes.In(kube, "").Update(ctx, node); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("cordoning %s: %w", node.Name, err)
	}
	return nil
}

// Evict asks a node's pods to leave, within their disruption budgets, and returns how many are still there.
func Evict(ctx context.Context, kube *client.Client, nodeName string) (left int, err error) {
	onNode := fields.OneTermEqualSelector("spec.nodeName", nodeName).String()
	pods, err := client.Pods.In(kube, "").List(ctx, metav1.ListOptions{FieldSelector: onNode})
	if err != nil {
		return 0, fmt.Errorf("listing the pods of %s: %w", nodeName, err)
	}
	pods = slices.DeleteFunc(pods, stays)
	for _, pod := range nextToEvict(pods) {
		err = errors.Join(err, evict(ctx, kube, pod))
	}
	return len(pods), err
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
	err = kube.REST.Post().AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		SetHeader("Content-Type", "application/json").Body(eviction).MaxRetries(0).Do(ctx).Error()
	gone, refused := apierrors.IsNotFound(err) || apierrors.IsConflict(err), apierrors.IsTooManyRequests(err)
	if err == nil || gone || refused {
		return nil
	}
	return fmt.Errorf("evicting %s/%s: %w", pod.Namespace, pod.Name, err)
}
