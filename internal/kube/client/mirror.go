package client

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"
)

// Mirror is a copy in memory of a collection, which follows the API server with a short delay.
type Mirror[T any] struct {
	store    cache.Store
	informer cache.Controller
}

// Changes holds a value whenever a mirror has changed since the last receive.
type Changes chan struct{}

// NewChanges makes a channel that several mirrors can share.
func NewChanges() Changes { return make(Changes, 1) }

func (c Changes) note(any) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Mirror starts copying the collection until ctx ends.
// T must embed metav1.ObjectMeta.
func (o Objects[T]) Mirror(ctx context.Context, changes Changes) Mirror[T] {
	var m Mirror[T]
	m.store, m.informer = cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: o.listWatch(metav1.ListOptions{}),
		ObjectType:    &unstructured.Unstructured{},
		Transform: func(object any) (any, error) {
			u, ok := object.(*unstructured.Unstructured)
			if !ok {
				return object, nil
			}
			u.SetManagedFields(nil)
			return typed[T](u, nil)
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: changes.note, DeleteFunc: changes.note, UpdateFunc: func(_, object any) { changes.note(object) },
		},
	})
	go m.informer.RunWithContext(ctx)
	return m
}

// Filled reports whether the first list has arrived.
func (m Mirror[T]) Filled() bool { return m.informer.HasSynced() }

// Get returns the object with this name and no namespace, or nil. The caller must not change it.
func (m Mirror[T]) Get(name string) *T {
	item, _, _ := m.store.GetByKey(name) // the store never fails
	object, _ := item.(*T)
	return object
}

// All returns the objects in no particular order. The caller must not change them.
func (m Mirror[T]) All() []*T {
	items := m.store.List()
	objects := make([]*T, len(items))
	for i, item := range items {
		objects[i] = item.(*T)
	}
	return objects
}
