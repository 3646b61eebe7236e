package addon

import (
	"context"
	"errors"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/kube/apply"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/service/eks/addon/bundle"
)

// selection is a set of objects to watch.
type selection struct {
	resource          schema.GroupVersionResource
	namespace, labels string
}

// selectObjects selects, in each kind among the refs, the objects of one add-on, or of any if name is empty.
func (r *reconciler) selectObjects(ctx context.Context, refs []apply.Ref, name string) ([]selection, error) {
	labels := bundle.Label
	if name != "" {
		labels += "=" + name
	}
	var selections []selection
	for _, ref := range refs {
		resource, err := r.cluster.Resource(ctx, ref)
		if errors.Is(err, apply.ErrUnknownKind) {
			continue
		} else if err != nil {
			return nil, err
		}
		selections = append(selections, selection{resource: resource, labels: labels})
	}
	return selections, nil
}

func selectPods(selectors []apply.PodSelector) []selection {
	selections := make([]selection, len(selectors))
	for i, s := range selectors {
		selections[i] = selection{client.Pods.Resource, s.Namespace, s.Labels}
	}
	return selections
}

// watches wakes each key when something that it has selected changes.
type watches struct {
	kube    *client.Client
	wake    func(key string)
	running sync.WaitGroup

	mu   sync.Mutex
	open map[watch]context.CancelFunc
}

type watch struct {
	key string
	selection
}

func newWatches(kube *client.Client, wake func(string)) *watches {
	return &watches{kube: kube, wake: wake, open: map[watch]context.CancelFunc{}}
}

// set replaces a key's selections. A new watch first reports what exists, and lasts no longer than ctx.
func (w *watches) set(ctx context.Context, key string, selections []selection) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for open, stop := range w.open {
		if open.key == key && !slices.Contains(selections, open.selection) {
			stop()
			delete(w.open, open)
		}
	}
	for _, s := range selections {
		if w.open[watch{key, s}] != nil {
			continue
		}
		ctx, stop := context.WithCancel(ctx)
		w.open[watch{key, s}] = stop
		objects := client.Kind[apply.Object]{Resource: s.resource}.In(w.kube, s.namespace)
		w.running.Go(func() {
			objects.Watch(ctx, metav1.ListOptions{LabelSelector: s.labels}, func(string) { w.wake(key) })
		})
	}
}
