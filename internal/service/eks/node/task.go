package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	providerPrefix = "aws:///"
	startPoll      = 200 * time.Millisecond
)

// Task signs for the cluster's kubelets, and removes the Nodes of instances that are gone.
// It runs while the cluster is serving.
func (s *Service) Task(ctx context.Context, e *executor.Executor) {
	// Watches that began before the API server answers would be deep in their backoff by the time it does.
	for !answers(ctx, e.Kube) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(startPoll):
		}
	}
	controller := reconcile.New(reconcile.Config{
		Name: "nodes", DB: e.DB, Log: e.Log,
		Keys:          func(*store.Tx) ([]string, error) { return []string{e.ClusterID}, nil },
		Reconcile:     func(ctx context.Context, _ string) (time.Duration, error) { return 0, s.keepNodes(ctx, e) },
		Subscriptions: []reconcile.Subscription{{Topic: fleet.OwnerReported, Key: e.ClusterID}},
	})
	wake := func(string) { controller.Wake(e.ClusterID) }
	var watches sync.WaitGroup
	defer watches.Wait()
	watches.Go(func() { client.SigningRequests.In(e.Kube, "").Watch(ctx, metav1.ListOptions{}, wake) })
	watches.Go(func() { client.Nodes.In(e.Kube, "").Watch(ctx, metav1.ListOptions{}, wake) })
	controller.Run(ctx)
}

func answers(ctx context.Context, kube *client.Client) bool {
	_, err := client.Nodes.In(kube, "").List(ctx, metav1.ListOptions{Limit: 1})
	return err == nil
}

// keepNodes reads the workers last, so that it knows every one which had made a request or a Node.
func (s *Service) keepNodes(ctx context.Context, e *executor.Executor) error {
	requests, err := client.SigningRequests.In(e.Kube, "").List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("listing certificate requests: %w", err)
	}
	nodes, err := client.Nodes.In(e.Kube, "").List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("listing nodes: %w", err)
	}
	live, err := store.Load(ctx, e.DB, func(tx *store.Tx) ([]Worker, error) { return s.Workers(tx, e.ClusterID) })
	if err != nil {
		return err
	}
	// An instance that got a dead one's address has its name too, and must not inherit its Node.
	if err := removeOrphans(ctx, e, nodes, live); err != nil {
		return err
	}
	for _, request := range requests {
		if !awaitsVerdict(request) {
			continue
		}
		request.Status.Conditions = append(request.Status.Conditions, verdict(request.Spec, live))
		if _, failure := client.SigningRequests.In(e.Kube, "").Update(ctx, request, "approval"); !superseded(failure) {
			err = errors.Join(err, failure)
		}
	}
	return errors.Join(err, noteIgnored(ctx, e, nodes, live))
}

// ignoredAnnotation lists, on a Node, what its worker cannot honour in its user data.
const ignoredAnnotation = "eks.slipway.internal/ignored-user-data"

func noteIgnored(ctx context.Context, e *executor.Executor, nodes []*corev1.Node, live []Worker) error {
	for _, n := range nodes {
		i := slices.IndexFunc(live, func(w Worker) bool { return w.ID == InstanceID(n) })
		if i < 0 || n.Annotations[ignoredAnnotation] == live[i].ignored {
			continue
		}
		metav1.SetMetaDataAnnotation(&n.ObjectMeta, ignoredAnnotation, live[i].ignored)
		if _, err := client.Nodes.In(e.Kube, "").Update(ctx, n); err != nil && !superseded(err) {
			return fmt.Errorf("annotating the node %s: %w", n.Name, err)
		}
	}
	return nil
}

func removeOrphans(ctx context.Context, e *executor.Executor, nodes []*corev1.Node, live []Worker) error {
	for _, n := range nodes {
		if !orphaned(n, live) {
			continue
		}
		if err := removeNode(ctx, e.Kube, n); err != nil && !superseded(err) {
			return fmt.Errorf("deleting the node %s: %w", n.Name, err)
		}
	}
	return nil
}

// removeNode first takes back the kubelet's last word that volumes are mounted. Kubernetes would
// otherwise wait six minutes for that kubelet before it let another node have them.
func removeNode(ctx context.Context, kube *client.Client, n *corev1.Node) error {
	nodes := client.Nodes.In(kube, "")
	if len(n.Status.VolumesInUse) > 0 {
		n = n.DeepCopy()
		n.Status.VolumesInUse = nil
		if _, err := nodes.Update(ctx, n, "status"); err != nil {
			return err
		}
	}
	return nodes.Delete(ctx, n.Name, n.UID)
}

// superseded reports a write to an object that has since changed or gone, which wakes the task again.
func superseded(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsConflict(err) }

// orphaned reports whether a Node stands for an instance that is not among the live workers.
func orphaned(n *corev1.Node, live []Worker) bool {
	id := InstanceID(n)
	return id != "" && n.DeletionTimestamp == nil && !slices.ContainsFunc(live, func(w Worker) bool { return w.ID == id })
}

func providerID(zone, instanceID string) string { return providerPrefix + zone + "/" + instanceID }

// InstanceID returns the EC2 instance that a Node stands for, or "" if it is none.
func InstanceID(n *corev1.Node) string {
	place, isAWS := strings.CutPrefix(n.Spec.ProviderID, providerPrefix)
	if _, id, _ := strings.Cut(place, "/"); isAWS && strings.HasPrefix(id, "i-") {
		return id
	}
	return ""
}
