// Package apply delivers a manifest to a cluster by server-side apply, removes it again,
// and tells whether its pods are ready.
//
// Every write names the state that it was decided on: the UID and resourceVersion of an object
// that exists, or that there is none. With Stamp, that keeps a write which an earlier
// executor left on its way from replacing a later one's.
package apply

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strconv"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kube/client"
)

// Policy says what to do about a field to which somebody else has given another value.
type Policy int

// The policies.
const (
	Fail      Policy = iota // return a ConflictError
	Preserve                // leave them the field
	Overwrite               // take the field
)

// noSuchVersion is a resourceVersion that no object has. The API server ignores it when an
// apply creates the object, so an apply that carries it can create and cannot change.
const noSuchVersion = "1"

// Cluster writes to one cluster under one epoch. It is safe for concurrent use.
type Cluster struct {
	kube  *client.Client
	epoch int64

	settled sync.Map // by Ref, the fingerprint of the last apply and its result
}

// New makes a Cluster whose writes carry the epoch.
func New(kube *client.Client, epoch int64) *Cluster { return &Cluster{kube: kube, epoch: epoch} }

// Create makes those of the objects that do not exist, and leaves the others as they are.
func (c *Cluster) Create(ctx context.Context, objects []*Object) error {
	return inWaves(objects, func(_ int, o *Object) error {
		t, err := c.locate(ctx, RefOf(o))
		if err != nil {
			return err
		}
		_, err = t.api.Apply(ctx, o.GetName(), c.request(o, nil), metav1.ApplyOptions{FieldManager: client.FieldManager})
		if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
			return nil
		}
		return err
	})
}

// Check returns the errors that Apply would, and changes nothing. It passes over an
// object whose namespace or kind is missing, since another of the objects may bring that.
func (c *Cluster) Check(ctx context.Context, objects []*Object, policy Policy) error {
	return each(objects, RefOf, func(_ int, o *Object) error {
		err := c.guarded(ctx, RefOf(o), func(t *target) error {
			_, err := c.send(ctx, t, o, policy, metav1.DryRunAll)
			return err
		})
		if missing(err) {
			return nil
		}
		return err
	})
}

// Apply makes the cluster hold the objects, and returns them as it then has them. With Preserve it
// sends nothing for an object that, but for its status, is as this Cluster's last apply left it.
func (c *Cluster) Apply(ctx context.Context, objects []*Object, policy Policy) ([]*Object, error) {
	live := make([]*Object, len(objects))
	err := inWaves(objects, func(i int, o *Object) error {
		return c.guarded(ctx, RefOf(o), func(t *target) (err error) {
			if err := c.stamp(ctx, t); err != nil {
				return err
			}
			if last, _ := c.settled.Load(t.ref); policy == Preserve && t.live != nil && last == fingerprint(o, t.live) {
				live[i] = t.live
				return nil
			}
			if live[i], err = c.send(ctx, t, o, policy); err == nil {
				c.settled.Store(t.ref, fingerprint(o, live[i]))
			}
			return err
		})
	})
	return live, err
}

func (c *Cluster) send(ctx context.Context, t *target, o *Object, policy Policy, dryRun ...string) (*Object, error) {
	request := c.request(o, t.live)
	options := metav1.ApplyOptions{FieldManager: client.FieldManager, Force: policy == Overwrite, DryRun: dryRun}
	result, err := t.api.Apply(ctx, t.ref.Name, request, options)
	conflicts := conflictsIn(err)
	if len(conflicts) > 0 && policy == Preserve {
		for _, conflict := range conflicts {
			without(request.Object, conflict.Field)
		}
		result, err = t.api.Apply(ctx, t.ref.Name, request, options)
		conflicts = conflictsIn(err)
	}
	if len(conflicts) > 0 {
		return nil, &ConflictError{conflicts}
	}
	return result, err
}

// request is the object with the preconditions under which it may be written.
func (c *Cluster) request(o, live *Object) *Object {
	request, epoch := o.DeepCopy(), strconv.FormatInt(c.epoch, 10)
	request.SetResourceVersion(noSuchVersion)
	if live != nil {
		request.SetResourceVersion(live.GetResourceVersion())
		request.SetUID(live.GetUID())
		// Only a dry run meets an object that is not stamped yet, and it must see no conflict here.
		epoch = live.GetAnnotations()[EpochAnnotation]
	}
	annotations := request.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[EpochAnnotation] = epoch
	request.SetAnnotations(annotations)
	return request
}

func fingerprint(desired, live *Object) [sha256.Size]byte {
	live = live.DeepCopy()
	live.SetResourceVersion("")
	live.SetManagedFields(nil)
	unstructured.RemoveNestedField(live.Object, "status")
	text, _ := json.Marshal([]map[string]any{desired.Object, live.Object}) // both were decoded from JSON
	return sha256.Sum256(text)
}

func inWaves(objects []*Object, write func(int, *Object) error) error {
	for w := definitions; w <= dependents; w++ {
		err := each(objects, RefOf, func(i int, o *Object) error {
			if RefOf(o).wave() != w {
				return nil
			}
			return write(i, o)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// each handles all items at once, and returns Errors if any failed.
func each[T any](items []T, ref func(T) Ref, handle func(int, T) error) error {
	failures := make(Errors, len(items))
	var running sync.WaitGroup
	for i, item := range items {
		running.Go(func() { failures[i] = ObjectError{ref(item), handle(i, item)} })
	}
	running.Wait()
	if failures = slices.DeleteFunc(failures, func(f ObjectError) bool { return f.Err == nil }); len(failures) > 0 {
		return failures
	}
	return nil
}
