// Package controller provisions, attaches, expands and deletes EBS volumes for a cluster's claims.
// Every step is safe to repeat, so replicas need no leader.
package controller

import (
	"context"
	"flag"
	"log/slog"
	"os/signal"
	"slices"
	"time"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/kube/ebs"
)

const (
	stepTimeout = 20 * time.Second
	// Nothing announces that EC2 has finished, so a step that waits for it is polled.
	poll = 100 * time.Millisecond
)

type controller struct {
	kube        *client.Client
	ec2         *ec2
	clusterName string

	claims      client.Mirror[corev1.PersistentVolumeClaim]
	volumes     client.Mirror[corev1.PersistentVolume]
	attachments client.Mirror[storagev1.VolumeAttachment]

	backoff workqueue.TypedRateLimiter[types.UID]
	retryAt map[types.UID]time.Time
}

// Run works until TERM, INT or the end of ctx.
func Run(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("ebs-controller", flag.ContinueOnError)
	region, clusterName := flags.String("region", "", "the cluster's Region"), flags.String("cluster", "", "the cluster's name")
	if err := flags.Parse(args); err != nil {
		return err
	}
	config, err := rest.InClusterConfig()
	if err != nil {
		return err
	}
	c := &controller{clusterName: *clusterName, backoff: workqueue.NewTypedItemExponentialFailureRateLimiter[types.UID](250*time.Millisecond, 30*time.Second)}
	if c.kube, err = client.New(config); err != nil {
		return err
	}
	if c.ec2, err = newEC2(ctx, *region); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, unix.SIGTERM, unix.SIGINT)
	defer stop()
	changes := client.NewChanges()
	c.claims = client.Claims.In(c.kube, "").Mirror(ctx, changes)
	c.volumes = client.Volumes.In(c.kube, "").Mirror(ctx, changes)
	c.attachments = client.VolumeAttachments.In(c.kube, "").Mirror(ctx, changes)
	cache.WaitForCacheSync(ctx.Done(), c.claims.Filled, c.volumes.Filled, c.attachments.Filled)
	for ctx.Err() == nil {
		var again <-chan time.Time
		if c.pass(ctx); len(c.retryAt) > 0 {
			again = time.After(poll)
		}
		select {
		case <-changes:
		case <-again:
		case <-ctx.Done():
		}
	}
	return nil
}

// work is the next step for one object.
type work struct {
	subject corev1.ObjectReference
	failure string // the reason of the event that reports an error
	step    func(context.Context) (done bool, err error)
}

func referTo(apiVersion, kind string, o metav1.Object) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: apiVersion, Kind: kind, Namespace: o.GetNamespace(), Name: o.GetName(), UID: o.GetUID()}
}

func (c *controller) pass(ctx context.Context) {
	retryAt := map[types.UID]time.Time{}
	for _, w := range slices.Concat(c.provisioning(), c.attaching(), c.expanding(), c.reclaiming()) {
		id := w.subject.UID
		if retryAt[id] = c.retryAt[id]; time.Now().Before(retryAt[id]) {
			continue
		}
		stepCtx, cancel := context.WithTimeout(ctx, stepTimeout)
		done, err := w.step(stepCtx)
		cancel()
		switch {
		case err == nil && done:
			delete(retryAt, id)
		case err != nil:
			retryAt[id] = time.Now().Add(c.backoff.When(id))
			if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) { // those only mean that a mirror is behind
				c.warn(ctx, w, err)
			}
		}
	}
	for id := range c.retryAt {
		if _, waiting := retryAt[id]; !waiting {
			c.backoff.Forget(id)
		}
	}
	c.retryAt = retryAt
}

// warn keeps one event for each object and reason, however often a step fails.
func (c *controller) warn(ctx context.Context, w work, problem error) {
	slog.Warn(w.failure, "kind", w.subject.Kind, "name", w.subject.Name, "error", problem)
	namespace := w.subject.Namespace
	if namespace == "" {
		namespace = metav1.NamespaceDefault
	}
	events, now, name := client.Events.In(c.kube, namespace), metav1.Now(), string(w.subject.UID)+"."+w.failure
	event, err := events.Get(ctx, name)
	if err == nil {
		event.Message, event.LastTimestamp, event.Count = problem.Error(), now, event.Count+1
		_, err = events.Update(ctx, event)
	} else if apierrors.IsNotFound(err) {
		_, err = events.Create(ctx, &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Name: name}, InvolvedObject: w.subject, Source: corev1.EventSource{Component: ebs.Driver},
			Type: corev1.EventTypeWarning, Reason: w.failure, Message: problem.Error(), FirstTimestamp: now, LastTimestamp: now, Count: 1,
		})
	}
	if err != nil {
		slog.Warn("recording an event", "error", err)
	}
}

func without(finalizers []string, name string) []string {
	return slices.DeleteFunc(slices.Clone(finalizers), func(f string) bool { return f == name })
}
