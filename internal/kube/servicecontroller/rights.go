package servicecontroller

import (
	"context"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/kube/client"
)

// User is the controller's name in Kubernetes, and that of its ClusterRole and their binding.
const User = "eks:cloud-controller-manager"

var clusterRoles = client.NewKind[rbacv1.ClusterRole](rbacv1.SchemeGroupVersion, "clusterroles", "ClusterRole")

// Grant makes the controller's role and binding where they are missing.
func Grant(ctx context.Context, kube *client.Client) error {
	rule := func(resource string, verbs ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{resource}, Verbs: verbs}
	}
	name := metav1.ObjectMeta{Name: User}
	err := ensure(ctx, clusterRoles.In(kube, ""), &rbacv1.ClusterRole{ObjectMeta: name, Rules: []rbacv1.PolicyRule{
		rule("nodes", "list", "watch"), rule("services", "list", "watch"),
		rule("services/status", "patch"), // which also sets the finalizer
		rule("events", "create", "patch"),
	}})
	if err != nil {
		return err
	}
	return ensure(ctx, client.ClusterRoleBindings.In(kube, ""), &rbacv1.ClusterRoleBinding{
		ObjectMeta: name,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: clusterRoles.Name, Name: User},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: User}},
	})
}

func ensure[T any](ctx context.Context, objects client.Objects[T], object *T) error {
	_, err := objects.Get(ctx, User)
	if apierrors.IsNotFound(err) {
		_, err = objects.Create(ctx, object)
	}
	return err
}
