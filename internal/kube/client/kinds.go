package client

import (
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds that Slipway reads or writes.
var (
	Claims          = NewKind[corev1.PersistentVolumeClaim](corev1.SchemeGroupVersion, "persistentvolumeclaims", "PersistentVolumeClaim")
	Events          = NewKind[corev1.Event](corev1.SchemeGroupVersion, "events", "Event")
	Volumes         = NewKind[corev1.PersistentVolume](corev1.SchemeGroupVersion, "persistentvolumes", "PersistentVolume")
	ConfigMaps      = NewKind[corev1.ConfigMap](corev1.SchemeGroupVersion, "configmaps", "ConfigMap")
	Endpoints       = NewKind[corev1.Endpoints](corev1.SchemeGroupVersion, "endpoints", "Endpoints") //nolint:staticcheck // clients still read it
	Namespaces      = NewKind[corev1.Namespace](corev1.SchemeGroupVersion, "namespaces", "Namespace")
	Nodes           = NewKind[corev1.Node](corev1.SchemeGroupVersion, "nodes", "Node")
	Pods            = NewKind[corev1.Pod](corev1.SchemeGroupVersion, "pods", "Pod")
	ServiceAccounts = NewKind[corev1.ServiceAccount](corev1.SchemeGroupVersion, "serviceaccounts", "ServiceAccount")

	DaemonSets  = NewKind[appsv1.DaemonSet](appsv1.SchemeGroupVersion, "daemonsets", "DaemonSet")
	Deployments = NewKind[appsv1.Deployment](appsv1.SchemeGroupVersion, "deployments", "Deployment")

	StorageClasses    = NewKind[storagev1.StorageClass](storagev1.SchemeGroupVersion, "storageclasses", "StorageClass")
	VolumeAttachments = NewKind[storagev1.VolumeAttachment](storagev1.SchemeGroupVersion, "volumeattachments", "VolumeAttachment")

	AccessReviews       = NewKind[authorizationv1.SubjectAccessReview](authorizationv1.SchemeGroupVersion, "subjectaccessreviews", "SubjectAccessReview")
	ClusterRoleBindings = NewKind[rbacv1.ClusterRoleBinding](rbacv1.SchemeGroupVersion, "clusterrolebindings", "ClusterRoleBinding")
	EndpointSlices      = NewKind[discoveryv1.EndpointSlice](discoveryv1.SchemeGroupVersion, "endpointslices", "EndpointSlice")
	Leases              = NewKind[coordinationv1.Lease](coordinationv1.SchemeGroupVersion, "leases", "Lease")
	NetworkPolicies     = NewKind[networkingv1.NetworkPolicy](networkingv1.SchemeGroupVersion, "networkpolicies", "NetworkPolicy")
	RoleBindings        = NewKind[rbacv1.RoleBinding](rbacv1.SchemeGroupVersion, "rolebindings", "RoleBinding")
	SigningRequests     = NewKind[certificatesv1.CertificateSigningRequest](certificatesv1.SchemeGroupVersion, "certificatesigningrequests", "CertificateSigningRequest")
)

// NewKind describes a resource whose objects decode into T.
func NewKind[T any](version schema.GroupVersion, resource, name string) Kind[T] {
	return Kind[T]{Resource: version.WithResource(resource), Name: name}
}
