package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

// Object is a Kubernetes object of any kind.
type Object = unstructured.Unstructured

// ErrUnknownKind reports a kind that the cluster does not serve.
var ErrUnknownKind = errors.New("the cluster has no such kind")

// Ref names an object.
type Ref struct {
	Group, Version, Kind string
	Namespace, Name      string
}

// RefOf names an object.
func RefOf(o *Object) Ref {
	gvk := o.GroupVersionKind()
	return Ref{gvk.Group, gvk.Version, gvk.Kind, o.GetNamespace(), o.GetName()}
}

// Same reports whether both name one object, under whatever API versions.
func (r Ref) Same(other Ref) bool {
	other.Version = r.Version
	return r == other
}

func (r Ref) String() string { return r.Kind + " " + path.Join(r.Namespace, r.Name) }

// CheckScope refuses a built-in kind that lacks a namespace it needs, or has one it cannot have.
func (r Ref) CheckScope() error {
	if k, ok := builtIn[r.groupKind()]; ok {
		return r.checkScope(k.namespaced)
	}
	return nil
}

func (r Ref) checkScope(namespaced bool) error {
	switch {
	case namespaced && r.Namespace == "":
		return fmt.Errorf("%s needs metadata.namespace", r)
	case !namespaced && r.Namespace != "":
		return fmt.Errorf("%s cannot have metadata.namespace", r)
	}
	return nil
}

func (r Ref) groupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

// A wave is a set of objects that can be written at once. They are made in this order and deleted in the reverse.
type wave int

const (
	definitions wave = iota // what other objects live in or are instances of
	supporting              // what pods need to start
	workloads
	dependents // what is served or handled by the pods; every kind that is not listed below
)

type kind struct {
	resource   string
	namespaced bool
	wave       wave
}

const rbac = "rbac.authorization.k8s.io"

// builtIn spares the usual kinds a discovery request.
var builtIn = map[schema.GroupKind]kind{
	{Kind: "Namespace"}: {"namespaces", false, definitions},
	{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}: {"customresourcedefinitions", false, definitions},

	{Kind: "ConfigMap"}:                                 {"configmaps", true, supporting},
	{Kind: "PersistentVolumeClaim"}:                     {"persistentvolumeclaims", true, supporting},
	{Kind: "Secret"}:                                    {"secrets", true, supporting},
	{Kind: "Service"}:                                   {"services", true, supporting},
	{Kind: "ServiceAccount"}:                            {"serviceaccounts", true, supporting},
	{Group: rbac, Kind: "ClusterRole"}:                  {"clusterroles", false, supporting},
	{Group: rbac, Kind: "ClusterRoleBinding"}:           {"clusterrolebindings", false, supporting},
	{Group: rbac, Kind: "Role"}:                         {"roles", true, supporting},
	{Group: rbac, Kind: "RoleBinding"}:                  {"rolebindings", true, supporting},
	{Group: "policy", Kind: "PodDisruptionBudget"}:      {"poddisruptionbudgets", true, supporting},
	{Group: "scheduling.k8s.io", Kind: "PriorityClass"}: {"priorityclasses", false, supporting},

	daemonSet:   {"daemonsets", true, workloads},
	deployment:  {"deployments", true, workloads},
	statefulSet: {"statefulsets", true, workloads},

	apiService: {"apiservices", false, dependents},
}

var (
	daemonSet   = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	deployment  = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	statefulSet = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	apiService  = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
)

func (r Ref) wave() wave {
	if k, ok := builtIn[r.groupKind()]; ok {
		return k.wave
	}
	return dependents
}

// Resource returns the resource that holds objects of the ref's kind, or ErrUnknownKind.
func (c *Cluster) Resource(ctx context.Context, r Ref) (schema.GroupVersionResource, error) {
	version := schema.GroupVersion{Group: r.Group, Version: r.Version}
	if k, ok := builtIn[r.groupKind()]; ok {
		return version.WithResource(k.resource), nil
	}
	root := "/apis"
	if r.Group == "" {
		root = "/api"
	}
	var served metav1.APIResourceList
	body, err := c.kube.REST.Get().AbsPath(root, version.String()).DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &served)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return schema.GroupVersionResource{}, err
	}
	for _, resource := range served.APIResources {
		if isSubresource := path.Dir(resource.Name) != "."; resource.Kind == r.Kind && !isSubresource {
			return version.WithResource(resource.Name), r.checkScope(resource.Namespaced)
		}
	}
	return schema.GroupVersionResource{}, fmt.Errorf("%w in %s", ErrUnknownKind, version)
}

// target is an object's place in the cluster, and what was last read there.
type target struct {
	ref  Ref
	api  dynamic.ResourceInterface
	live *Object // nil if there is no such object
}

func (c *Cluster) locate(ctx context.Context, r Ref) (*target, error) {
	resource, err := c.Resource(ctx, r)
	if err != nil {
		return nil, err
	}
	return &target{ref: r, api: c.kube.Dynamic.Resource(resource).Namespace(r.Namespace)}, nil
}

// maxRaces bounds how often one call rereads an object that keeps changing under it.
const maxRaces = 8

// guarded reads an object and calls write, and does both again if write's preconditions no longer held.
func (c *Cluster) guarded(ctx context.Context, r Ref, write func(*target) error) error {
	t, err := c.locate(ctx, r)
	if err != nil {
		return err
	}
	for range maxRaces {
		if t.live, err = t.api.Get(ctx, r.Name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			t.live = nil
		} else if err != nil {
			return err
		}
		if err = write(t); !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			break
		}
	}
	return err
}
