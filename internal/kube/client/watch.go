package client

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// Watch calls changed with the name of each selected object that exists, appears, changes or goes,
// until ctx ends. It survives the API server's restarts. It only wakes its caller, who then reads
// the current state, so it keeps no more of an object than its identity.
//
// It also calls changed with "" once it has made its first list: an object that the caller
// read, and that went before that list, would otherwise never be reported.
func (o Objects[T]) Watch(ctx context.Context, selection metav1.ListOptions, changed func(name string)) {
	notify := func(object any) {
		if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
			changed(name.Name)
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: o.listWatch(selection),
		ObjectType:    &unstructured.Unstructured{},
		Transform:     identityOnly,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(_, object any) { notify(object) },
		},
	})
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { informer.RunWithContext(ctx) })
	if cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		changed("")
	}
}

func identityOnly(object any) (any, error) {
	full, ok := object.(*unstructured.Unstructured)
	if !ok {
		return object, nil
	}
	identity := &unstructured.Unstructured{}
	identity.SetNamespace(full.GetNamespace())
	identity.SetName(full.GetName())
	identity.SetResourceVersion(full.GetResourceVersion())
	return identity, nil
}

func (o Objects[T]) listWatch(selection metav1.ListOptions) *cache.ListWatch {
	selected := func(options metav1.ListOptions) metav1.ListOptions {
		options.LabelSelector, options.FieldSelector = selection.LabelSelector, selection.FieldSelector
		return options
	}
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return o.api.List(ctx, selected(options))
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return o.api.Watch(ctx, selected(options))
		},
	}
}
