package drain

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/kube/client"
)

// These annotations say which parts of a cordon are Slipway's, so that it never lifts a user's own.
const (
	cordonedAnnotation = "slipway.dev/cordoned"
	excludedAnnotation = "slipway.dev/excluded-from-load-balancers"
)

// Cordon keeps new pods and load balancers away from a node. It fails with a conflict if the node has changed since it was read.
func Cordon(ctx context.Context, kube *client.Client, node *corev1.Node) error {
	return change(ctx, kube, "cordoning", node, closed(node))
}

// CordonForOperator cordons a node as kubectl would, so that a node group's Uncordon leaves it be.
func CordonForOperator(ctx context.Context, kube *client.Client, node *corev1.Node) error {
	held := node.DeepCopy()
	held.Spec.Unschedulable = true
	delete(held.Annotations, cordonedAnnotation)
	return change(ctx, kube, "cordoning", node, held)
}

// Uncordon undoes what Cordon did to a node, if anything. It can fail with a conflict too.
func Uncordon(ctx context.Context, kube *client.Client, node *corev1.Node) error {
	return change(ctx, kube, "uncordoning", node, reopened(node))
}

func change(ctx context.Context, kube *client.Client, doing string, from, to *corev1.Node) error {
	if equality.Semantic.DeepEqual(from, to) {
		return nil
	}
	if _, err := client.Nodes.In(kube, "").Update(ctx, to); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("%s %s: %w", doing, to.Name, err)
	}
	return nil
}

func closed(node *corev1.Node) *corev1.Node {
	node = node.DeepCopy()
	if !node.Spec.Unschedulable {
		node.Spec.Unschedulable = true
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, cordonedAnnotation, "true")
	}
	if !metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers) {
		metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelNodeExcludeBalancers, "true")
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, excludedAnnotation, "true")
	}
	return node
}

func reopened(node *corev1.Node) *corev1.Node {
	node = node.DeepCopy()
	if metav1.HasAnnotation(node.ObjectMeta, cordonedAnnotation) {
		node.Spec.Unschedulable = false
		delete(node.Annotations, cordonedAnnotation)
	}
	if metav1.HasAnnotation(node.ObjectMeta, excludedAnnotation) {
		delete(node.Labels, corev1.LabelNodeExcludeBalancers)
		delete(node.Annotations, excludedAnnotation)
	}
	return node
}
