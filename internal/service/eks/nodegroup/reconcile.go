package nodegroup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/kube/drain"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/autoscaling"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
)

// retryPoll is how soon a pass is repeated that could not read or change the nodes.
const retryPoll = 500 * time.Millisecond

// reconciler keeps the node groups of one cluster.
type reconciler struct {
	*Service
	executor   *executor.Executor
	watchNodes func()     // starts the watch, once
	roles      sync.Mutex // held while aws-auth is changed
}

// Task reconciles the cluster's node groups. It runs from the cluster's creation to the end
// of its deletion, so that the groups of a cluster that has failed can be deleted.
func (s *Service) Task(ctx context.Context, e *executor.Executor) {
	r := &reconciler{Service: s, executor: e}
	var subscriptions []reconcile.Subscription
	for _, topic := range []store.Topic{changed, autoscaling.OwnerChanged, fleet.OwnerReported} {
		subscriptions = append(subscriptions, reconcile.Subscription{Topic: topic, Key: e.ClusterID})
	}
	controller := reconcile.New(reconcile.Config{
		Name: "nodegroups", DB: e.DB, Log: e.Log, Reconcile: r.reconcile, Subscriptions: subscriptions,
		Keys: func(tx *store.Tx) ([]string, error) {
			return store.Values[string](tx, "SELECT id FROM eks_nodegroups WHERE cluster_id = $1", e.ClusterID)
		},
	})
	var watch sync.WaitGroup
	defer watch.Wait()
	// A watch that began before the API server did would be deep in its backoff by the time it is needed.
	r.watchNodes = sync.OnceFunc(func() {
		watch.Go(func() {
			client.Nodes.In(e.Kube, "").Watch(ctx, metav1.ListOptions{}, func(string) { controller.WakeAll() })
		})
	})
	controller.Run(ctx)
}

func (r *reconciler) reconcile(ctx context.Context, id string) (time.Duration, error) {
	s, err := store.Load(ctx, r.executor.DB, func(tx *store.Tx) (snapshot, error) { return r.read(tx, id) })
	switch {
	case errors.Is(err, store.ErrNotFound):
		return 0, nil
	case err != nil:
		return 0, err
	case s.group.Status == deleting:
		return r.tearDown(ctx, s)
	case s.group.Status == createFailed:
		return 0, nil
	case !s.group.provisioned():
		return 0, r.provision(ctx, s)
	}
	return r.follow(ctx, s)
}

// write runs a transaction unless a command has changed the group since the snapshot.
func (r *reconciler) write(ctx context.Context, s snapshot, fn func(*store.Tx) error) error {
	return r.executor.Write(ctx, func(tx *store.Tx) error {
		if err := checkCurrent(tx, s.group); err != nil {
			return err
		}
		return fn(tx)
	})
}

// provision maps the role first: a kubelet that is refused waits seconds before it tries again.
func (r *reconciler) provision(ctx context.Context, s snapshot) error {
	g := s.group
	r.roles.Lock()
	err := r.Access.MapNodeRole(ctx, r.executor, s.cluster, g.RoleARN)
	r.roles.Unlock()
	if err != nil {
		err = fmt.Errorf("adding %s to aws-auth: %w", g.RoleARN, err)
		o := outcome{Status: creating, Issues: []issue{{clusterUnreachable, err.Error(), []string{s.cluster.Name}}}}
		if r.Clock.Now().Sub(g.CreatedAt) >= joinTimeout {
			o.Status = createFailed
		}
		return errors.Join(err, r.report(ctx, s, o))
	}
	return r.write(ctx, s, func(tx *store.Tx) error {
		err := tx.Savepoint(func() error { return r.acquire(r.asService(tx, s.cluster), s.cluster, g) })
		if refusal, ok := errors.AsType[*api.Error](err); ok {
			return r.record(tx, g, outcome{Status: createFailed, Issues: []issue{g.launchIssue(refusal.Code.Name, refusal.Message)}})
		}
		return err
	})
}

func (r *reconciler) follow(ctx context.Context, s snapshot) (time.Duration, error) {
	nodes, unreachable := r.listNodes(ctx, s)
	v := s.view(nodes, r.Clock.Now())
	if unreachable != nil {
		v.Unreachable = unreachable.Error()
	}
	var markErr error
	for i := range v.Workers {
		w, n := &v.Workers[i], nodes[v.Workers[i].InstanceID]
		if n != nil && !w.Leaving && w.Revision != s.group.Revision {
			markErr = errors.Join(markErr, r.mark(ctx, s, w, n))
		}
		if w.overdue(v.Now) && unreachable == nil {
			w.Diagnosis = r.gather(ctx, *w, n).diagnosis()
		}
	}
	o := decide(v)
	if unreachable != nil {
		o.Recheck = retryPoll
	}
	if err := r.report(ctx, s, o); err != nil || o.Status != s.group.Status {
		return o.Recheck, errors.Join(markErr, err) // a new status wakes the next pass
	}
	again, err := r.replaceWorkers(ctx, s, v, nodes)
	return sooner(o.Recheck, again), errors.Join(markErr, err)
}

// replaceWorkers leaves repair until a rollout is over, so that only one budget is ever in use.
func (r *reconciler) replaceWorkers(ctx context.Context, s snapshot, v view, nodes map[string]*corev1.Node) (time.Duration, error) {
	if s.rollout != nil {
		return r.roll(ctx, s, v, nodes)
	}
	// A rollout may end while it has a node cordoned.
	for _, w := range v.Workers {
		if w.Registered && !w.Leaving {
			if err := drain.Uncordon(ctx, r.executor.Kube, nodes[w.InstanceID]); err != nil && !apierrors.IsConflict(err) {
				return 0, err
			}
		}
	}
	return r.repair(ctx, s, v)
}

// mark gives a node the group's current labels and taints. Until it has them, it does not count as Ready.
func (r *reconciler) mark(ctx context.Context, s snapshot, w *workerView, n *corev1.Node) error {
	g, marked := s.group, n.DeepCopy()
	g.applyTo(marked)
	if g.AMIType == ec2.CustomAMIType {
		marked.Labels = labels.Merge(marked.Labels, g.ownLabels(s.releases[s.member(w.InstanceID).TemplateVersion]))
	}
	if !equality.Semantic.DeepEqual(n, marked) {
		if _, err := client.Nodes.In(r.executor.Kube, "").Update(ctx, marked); err != nil {
			w.Ready = false
			if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
				return nil // the watch reports that change
			}
			return fmt.Errorf("labelling and tainting %s: %w", n.Name, err)
		}
	}
	w.Revision = g.Revision
	return nil
}

// report writes only an outcome that differs from the rows, since every change of any node leads here.
func (r *reconciler) report(ctx context.Context, s snapshot, o outcome) error {
	if o.Status == s.group.Status && slices.EqualFunc(o.Issues, s.issues, issue.equal) && slices.EqualFunc(o.Progress, s.progress, progress.equal) {
		return nil
	}
	return r.write(ctx, s, func(tx *store.Tx) error { return r.record(tx, s.group, o) })
}

func (r *reconciler) record(tx *store.Tx, g group, o outcome) error {
	if err := errors.Join(setIssues(tx, g.ID, o.Issues), setProgress(tx, g.ID, o.Progress)); err != nil || o.Status == g.Status {
		return err
	}
	var failure *eksapi.UpdateError
	if o.Status == degraded {
		failure = o.Issues[0].updateError()
	}
	g.Status, g.ModifiedAt = o.Status, r.Clock.Now()
	return errors.Join(save(tx, g), finishUpdate(tx, g, failure))
}

func (i issue) equal(other issue) bool {
	return i.Code == other.Code && i.Message == other.Message && slices.Equal(i.ResourceIDs, other.ResourceIDs)
}

func (p progress) equal(other progress) bool {
	return p.InstanceID == other.InstanceID && p.Deadline.Equal(other.Deadline) && p.Revision == other.Revision
}

// updateError keeps the issue's code where Updates have it too.
func (i issue) updateError() *eksapi.UpdateError {
	code := nodeCreationFailure
	if i.Code == insufficientFreeAddresses || i.Code == clusterUnreachable {
		code = i.Code
	}
	return &eksapi.UpdateError{ErrorCode: code, ErrorMessage: i.Message, ResourceIDs: i.ResourceIDs}
}
