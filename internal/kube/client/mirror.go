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

// Mirror starts copying the collection until ctx ends, and calls changed after each change.
// T must embed metav1.ObjectMeta.
func (o Objects[T]) Mirror(ctx context.Context, changed func()) Mirror[T] {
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
			AddFunc: func(any) { changed() }, DeleteFunc: func(any) { changed() }, UpdateFunc: func(_, _ any) { changed() },
		},
	})
	go m.informer.RunWithContext(ctx)
	return m
}

// Filled reports whether the first list has arrived.
func (m Mirror[T]) Filled() bool { return m.informer.HasSynced() }

// All returns the objects in no particular order. The caller must not change them.
func (m Mirror[T]) All() []*T {
	items := m.store.List()
	objects := make([]*T, len(items))
	for i, item := range items {
		objects[i] = item.(*T)
	}
	return objects
}
