package apply

import (
	"context"
	"errors"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/kube/client"
)

// EpochAnnotation holds the epoch of the last executor that wrote an object or took it over.
// It is never on a pod template, so stamping restarts nothing.
const EpochAnnotation = "eks.slipway.internal/epoch"

// stampManager owns the annotation alone, so that stamping gives up no other field.
const stampManager = "eks-executor"

// Stamp puts this epoch on those of the objects that exist and that Apply or Create once wrote.
// That moves their resourceVersions on, so no write of an earlier epoch can land on them afterwards.
func (c *Cluster) Stamp(ctx context.Context, refs []Ref) error {
	return c.eachOwned(ctx, refs, func(t *target) error { return c.stamp(ctx, t) })
}

func (c *Cluster) stamp(ctx context.Context, t *target) (err error) {
	epoch := strconv.FormatInt(c.epoch, 10)
	if t.live == nil || t.live.GetAnnotations()[EpochAnnotation] == epoch {
		return nil
	}
	stamp := &Object{}
	stamp.SetGroupVersionKind(t.live.GroupVersionKind())
	stamp.SetName(t.ref.Name)
	stamp.SetUID(t.live.GetUID())
	stamp.SetResourceVersion(t.live.GetResourceVersion())
	stamp.SetAnnotations(map[string]string{EpochAnnotation: epoch})
	t.live, err = t.api.Apply(ctx, t.ref.Name, stamp, metav1.ApplyOptions{FieldManager: stampManager, Force: true})
	return err
}

// DeleteLate deletes those of the objects that an earlier epoch created.
// Its caller has seen them gone, so any that is there now landed late.
func (c *Cluster) DeleteLate(ctx context.Context, refs []Ref) error {
	return c.eachOwned(ctx, refs, func(t *target) error {
		if epoch, err := strconv.ParseInt(t.live.GetAnnotations()[EpochAnnotation], 10, 64); err == nil && epoch < c.epoch {
			return t.delete(ctx)
		}
		return nil
	})
}

// eachOwned calls write for each object that exists and is ours. A label or a name proves
// nothing, since a user's copy of an object has those too; it does not have the field manager.
func (c *Cluster) eachOwned(ctx context.Context, refs []Ref, write func(*target) error) error {
	ours := func(m metav1.ManagedFieldsEntry) bool { return m.Manager == client.FieldManager }
	return each(refs, func(r Ref) Ref { return r }, func(_ int, r Ref) error {
		err := c.guarded(ctx, r, func(t *target) error {
			if t.live == nil || !slices.ContainsFunc(t.live.GetManagedFields(), ours) {
				return nil
			}
			return write(t)
		})
		if errors.Is(err, ErrUnknownKind) {
			return nil
		}
		return err
	})
}
