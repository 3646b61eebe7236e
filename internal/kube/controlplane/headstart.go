package controlplane

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kube/client"
)

const (
	// headStartTime ends before the API server's late hooks wake.
	headStartTime   = 700 * time.Millisecond
	headStartWrites = 16
)

// controllers are those that every provided version runs, each under a ServiceAccount of this name.
var controllers = strings.Fields(`attachdetach-controller certificate-controller clusterrole-aggregation-controller cronjob-controller
	daemon-set-controller deployment-controller disruption-controller endpoint-controller endpointslice-controller
	endpointslicemirroring-controller ephemeral-volume-controller expand-controller generic-garbage-collector horizontal-pod-autoscaler
	job-controller legacy-service-account-token-cleaner namespace-controller node-controller persistent-volume-binder pod-garbage-collector
	pv-protection-controller pvc-protection-controller replicaset-controller replication-controller resourcequota-controller
	root-ca-cert-publisher service-account-controller statefulset-controller ttl-after-finished-controller ttl-controller
	validatingadmissionpolicy-status-controller`)

// DefaultRoles are the RBAC objects that an API server of one version makes for itself.
type DefaultRoles []*unstructured.Unstructured

// ReadDefaultRoles copies them from a ready cluster that no user has had access to.
func ReadDefaultRoles(ctx context.Context, kube *client.Client) (roles DefaultRoles, _ error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	for _, resource := range []string{"clusterroles", "clusterrolebindings", "roles", "rolebindings"} {
		list, err := kube.Dynamic.Resource(rbacv1.SchemeGroupVersion.WithResource(resource)).
			List(ctx, metav1.ListOptions{LabelSelector: "kubernetes.io/bootstrapping=rbac-defaults"})
		if err != nil {
			return nil, fmt.Errorf("listing the default %s: %w", resource, err)
		}
		roles = append(roles, asNew(list.Items)...)
	}
	return roles, nil
}

// asNew drops what belongs to the cluster that the objects were read from.
func asNew(objects []unstructured.Unstructured) (roles DefaultRoles) {
	for _, o := range objects {
		// Only the API server itself may let anonymous callers in without a GuardDuty finding.
		if o.GetName() == "system:public-info-viewer" {
			continue
		}
		for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "managedFields"} {
			unstructured.RemoveNestedField(o.Object, "metadata", field)
		}
		if _, aggregated := o.Object["aggregationRule"]; aggregated {
			delete(o.Object, "rules")
		}
		roles = append(roles, &o)
	}
	return roles
}

// HeadStart uses the second for which a starting API server sleeps. It makes, many at once, the objects that the API server
// and the controller manager would then make one by one. Both still check each, and make those that are missing.
func HeadStart(ctx context.Context, kube *client.Client, roles DefaultRoles) error {
	ctx, cancel := context.WithTimeout(ctx, headStartTime)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(headStartWrites)
	for _, name := range controllers {
		group.Go(create(ctx, client.ServiceAccounts.In(kube, metav1.NamespaceSystem), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	}
	// The API server goes through them from the front.
	for _, o := range slices.Backward(roles) {
		group.Go(func() error {
			resource := rbacv1.SchemeGroupVersion.WithResource(strings.ToLower(o.GetKind()) + "s")
			_, err := kube.Dynamic.Resource(resource).Namespace(o.GetNamespace()).Create(ctx, o, metav1.CreateOptions{FieldManager: APIServer})
			return err
		})
	}
	return group.Wait()
}
