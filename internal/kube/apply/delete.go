package apply

import (
	"context"
	"slices"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Delete deletes those of the objects that Apply or Create wrote, and reports whether all of them
// are gone. It does not wait, so call it until they are. A controller's pods outlast the
// objects whose finalizers they may have to clear, and what the pods need outlasts them.
func (c *Cluster) Delete(ctx context.Context, refs []Ref) (gone bool, err error) {
	for w := dependents; w >= definitions; w-- {
		batch := slices.DeleteFunc(slices.Clone(refs), func(r Ref) bool { return r.wave() != w })
		if err := c.eachOwned(ctx, batch, func(t *target) error { return t.delete(ctx) }); err != nil {
			return false, err
		}
		var left atomic.Bool
		if err := c.eachOwned(ctx, batch, func(*target) error { left.Store(true); return nil }); err != nil || left.Load() {
			return false, err
		}
	}
	return true, nil
}

func (t *target) delete(ctx context.Context) error {
	if t.live.GetDeletionTimestamp() != nil {
		return nil
	}
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(t.live.GetUID()), ResourceVersion: new(t.live.GetResourceVersion())}}
	if t.ref.wave() == workloads {
		// The object then stays until its pods have gone.
		options.PropagationPolicy = new(metav1.DeletePropagationForeground)
	}
	if err := t.api.Delete(ctx, t.ref.Name, options); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}
