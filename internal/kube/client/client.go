// Package client is a small typed client for the few Kubernetes resources that Slipway handles.
// The generated clientset would link every API group into each machine's PID 1 and each pause process.
package client

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// Client talks to one cluster as one user.
type Client struct {
	// Dynamic handles objects whose kind is known only at run time.
	Dynamic dynamic.Interface
	// REST reaches paths that are not objects, such as /readyz, discovery and logs.
	REST rest.Interface
}

// New makes a client with no rate limit of its own.
func New(config *rest.Config) (*Client, error) {
	config = dynamic.ConfigFor(config)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	restClient, err := rest.UnversionedRESTClientForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	return &Client{Dynamic: dynamic.New(restClient), REST: restClient}, nil
}

// Kind ties a Go type to the resource that holds such objects.
type Kind[T any] struct {
	Resource schema.GroupVersionResource
	Name     string
}

// In addresses the objects of a namespace. With "", it addresses those of all namespaces, or of none.
func (k Kind[T]) In(c *Client, namespace string) Objects[T] {
	return Objects[T]{kind: k, api: c.Dynamic.Resource(k.Resource).Namespace(namespace)}
}

// Objects is a collection of one kind. Its errors are those of k8s.io/apimachinery/pkg/api/errors.
type Objects[T any] struct {
	kind Kind[T]
	api  dynamic.ResourceInterface
}

// Get reads an object.
func (o Objects[T]) Get(ctx context.Context, name string) (*T, error) {
	return typed[T](o.api.Get(ctx, name, metav1.GetOptions{}))
}

// List reads the objects that the options select.
func (o Objects[T]) List(ctx context.Context, options metav1.ListOptions) ([]*T, error) {
	list, err := o.api.List(ctx, options)
	if err != nil {
		return nil, err
	}
	objects := make([]*T, len(list.Items))
	for i := range list.Items {
		if objects[i], err = typed[T](&list.Items[i], nil); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// Create makes an object, or posts it to a subresource of the object with its name.
func (o Objects[T]) Create(ctx context.Context, object *T, subresource ...string) (*T, error) {
	u, err := o.untyped(object)
	if err != nil {
		return nil, err
	}
	return typed[T](o.api.Create(ctx, u, metav1.CreateOptions{FieldManager: FieldManager}, subresource...))
}

// Update replaces an object or its subresource, if its resourceVersion is still current.
func (o Objects[T]) Update(ctx context.Context, object *T, subresource ...string) (*T, error) {
	u, err := o.untyped(object)
	if err != nil {
		return nil, err
	}
	return typed[T](o.api.Update(ctx, u, metav1.UpdateOptions{FieldManager: FieldManager}, subresource...))
}

// Delete deletes the object with this name, if it still has this UID.
func (o Objects[T]) Delete(ctx context.Context, name string, uid types.UID) error {
	return o.api.Delete(ctx, name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid}})
}

// FieldManager is the name under which EKS owns the fields that it writes.
const FieldManager = "eks"

func (o Objects[T]) untyped(object *T) (*unstructured.Unstructured, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, err
	}
	u := &unstructured.Unstructured{Object: content}
	if u.GetKind() == "" {
		u.SetGroupVersionKind(o.kind.Resource.GroupVersion().WithKind(o.kind.Name))
	}
	return u, nil
}

func typed[T any](u *unstructured.Unstructured, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	object := new(T)
	return object, runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, object)
}
