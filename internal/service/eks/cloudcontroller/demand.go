package cloudcontroller

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/kube/servicecontroller"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
)

var (
	services = client.NewKind[corev1.Service](corev1.SchemeGroupVersion, "services", "Service")
	events   = client.NewKind[corev1.Event](corev1.SchemeGroupVersion, "events", "Event")
)

// DemandTask asks for the controller when a serving cluster has a Service for it.
func (Service) DemandTask(ctx context.Context, e *executor.Executor) {
	balanced := metav1.ListOptions{FieldSelector: "spec.type=" + string(corev1.ServiceTypeLoadBalancer)}
	loop := reconcile.New(reconcile.Config{
		Name: "load-balancer-services", DB: e.DB, Log: e.Log,
		Keys: func(*store.Tx) ([]string, error) { return []string{e.ClusterID}, nil },
		Reconcile: func(ctx context.Context, _ string) (time.Duration, error) {
			all, err := services.In(e.Kube, "").List(ctx, balanced)
			if all = slices.DeleteFunc(all, belongsElsewhere); err != nil || len(all) == 0 {
				return 0, err
			}
			return 0, demand(ctx, e, all)
		},
		Subscriptions: []reconcile.Subscription{{Topic: fleet.OwnerReported, Key: e.ClusterID}},
	})
	var watching sync.WaitGroup
	watching.Go(func() { services.In(e.Kube, "").Watch(ctx, balanced, func(string) { loop.Wake(e.ClusterID) }) })
	loop.Run(ctx)
	watching.Wait()
}

// belongsElsewhere reports whether a Service asks for another controller, such as the AWS Load Balancer Controller.
func belongsElsewhere(s *corev1.Service) bool {
	kind := s.Annotations["service.beta.kubernetes.io/aws-load-balancer-type"]
	return s.Spec.LoadBalancerClass != nil || kind == "external" || kind == "nlb-ip"
}

func demand(ctx context.Context, e *executor.Executor, waiting []*corev1.Service) error {
	if err := servicecontroller.Grant(ctx, e.Kube); err != nil {
		return fmt.Errorf("giving the service controller its rights: %w", err)
	}
	status, err := store.Load(ctx, e.DB, func(tx *store.Tx) (fleet.Status, error) {
		c, err := controllers.Get(tx, e.ClusterID)
		if err != nil {
			return fleet.Status{}, err
		}
		return fleet.GetStatus(tx, c.MachineID)
	})
	if errors.Is(err, store.ErrNotFound) {
		return e.Write(ctx, func(tx *store.Tx) error {
			tx.Notify(wanted, e.ClusterID)
			return controllers.Insert(tx, controller{ClusterID: e.ClusterID})
		})
	}
	for _, s := range waiting {
		err = errors.Join(err, explain(ctx, e.Kube, s, status))
	}
	return err
}

// explain tells a Service's owner why no controller has come to it.
func explain(ctx context.Context, kube *client.Client, s *corev1.Service, status fleet.Status) error {
	event := corev1.Event{
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: services.Name, Namespace: s.Namespace, Name: s.Name, UID: s.UID},
		Source:         corev1.EventSource{Component: "slipway"}, Count: 1, FirstTimestamp: metav1.Now(), LastTimestamp: metav1.Now(),
	}
	switch status.Phase {
	case fleet.Installing:
		event.Type, event.Reason = corev1.EventTypeNormal, "InstallingController"
		event.Message = fmt.Sprintf("Installing %s. The first time, it is built from source, which takes minutes.", pinned.CloudProviderRelease)
	case fleet.Failed:
		event.Type, event.Reason, event.Message = corev1.EventTypeWarning, "ControllerUnavailable", "The service controller cannot start: "+status.Problem
	default:
		return nil
	}
	// The name makes each message appear once.
	event.Name = fmt.Sprintf("%s.%.8x", s.Name, sha256.Sum256([]byte(string(s.UID)+event.Message)))
	if _, err := events.In(kube, s.Namespace).Create(ctx, &event); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}
