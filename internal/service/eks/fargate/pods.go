package fargate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/kube/client"
)

var (
	bindings = client.NewKind[corev1.Binding](corev1.SchemeGroupVersion, "pods", "Binding")
	events   = client.NewKind[corev1.Event](corev1.SchemeGroupVersion, "events", "Event")
)

// unlessSuperseded drops the error of a write to an object that has since changed or gone, which wakes the reconciler again.
func unlessSuperseded(err error) error {
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}

// bind puts a pod on its node. The API server copies a binding's annotations to the pod.
func (r *reconciler) bind(ctx context.Context, w sighting) error {
	if err := r.clearNode(ctx, w); err != nil {
		return err
	}
	_, err := bindings.In(r.executor.Kube, w.Namespace).Create(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: w.PodName, UID: w.PodUID, Annotations: map[string]string{capacityAnnotation: w.Capacity}},
		Target:     corev1.ObjectReference{Kind: "Node", Name: w.NodeName},
	}, "binding")
	if err == nil {
		r.record(ctx, w.pod, corev1.EventTypeNormal, "Scheduled", fmt.Sprintf("Successfully assigned %s/%s to %s", w.Namespace, w.PodName, w.NodeName))
	}
	return unlessSuperseded(err)
}

// clearNode removes a pod that tolerates every taint, and that the default scheduler has just put in the node's only place.
func (r *reconciler) clearNode(ctx context.Context, w sighting) error {
	present, err := client.Pods.In(r.executor.Kube, "").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + w.NodeName})
	for _, pod := range present {
		if err == nil && pod.UID != w.PodUID {
			err = r.deletePodAtOnce(ctx, pod)
		}
	}
	return err
}

// refuse tells why a pod is not scheduled, by its condition and an event, unless it already says so.
func (r *reconciler) refuse(ctx context.Context, pod *corev1.Pod, why string) error {
	if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodScheduled && c.Message == why }) {
		return nil
	}
	// A patch keeps the fields that are newer than this program's types.
	patch, err := json.Marshal(struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Status   corev1.PodStatus  `json:"status"`
	}{metav1.ObjectMeta{ResourceVersion: pod.ResourceVersion}, corev1.PodStatus{Conditions: []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: why, LastTransitionTime: metav1.Now(),
	}}}})
	if err != nil {
		return err
	}
	_, err = r.executor.Kube.Dynamic.Resource(client.Pods.Resource).Namespace(pod.Namespace).
		Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{FieldManager: client.FieldManager}, "status")
	if err == nil {
		r.record(ctx, pod, corev1.EventTypeWarning, "FailedScheduling", why)
	}
	return unlessSuperseded(err)
}

// record makes an event. Like any of Kubernetes' own, it is not worth a retry.
func (r *reconciler) record(ctx context.Context, pod *corev1.Pod, kind, reason, message string) {
	now := metav1.Now()
	_, err := events.In(r.executor.Kube, pod.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: fmt.Sprintf("%s.%x", pod.UID, now.UnixNano())},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Type:           kind, Reason: reason, Message: message, Source: corev1.EventSource{Component: schedulerName},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	if err != nil {
		r.executor.Log.Debug("recording an event", "pod", pod.Namespace+"/"+pod.Name, "error", err)
	}
}

// deletePod leaves the pod its grace period.
func (r *reconciler) deletePod(ctx context.Context, pod *corev1.Pod) error {
	return unlessSuperseded(client.Pods.In(r.executor.Kube, pod.Namespace).Delete(ctx, pod.Name, pod.UID))
}

// deletePodAtOnce does not wait for a kubelet to say that the pod has stopped.
func (r *reconciler) deletePodAtOnce(ctx context.Context, pod *corev1.Pod) error {
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}}
	return unlessSuperseded(r.executor.Kube.Dynamic.Resource(client.Pods.Resource).Namespace(pod.Namespace).Delete(ctx, pod.Name, options))
}
