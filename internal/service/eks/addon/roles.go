package addon

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/kube/apply"
	"github.com/slipway-k8s/slipway/internal/service/eks/addon/bundle"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/eks/podidentity"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	roleAnnotation = "eks.amazonaws.com/role-arn"
	// rolesAnnotation restarts an add-on's pods when its roles change, since only a new pod is given one.
	rolesAnnotation = "eks.slipway.internal/roles"
)

// Associations keeps the Pod Identity associations that add-ons own. *podidentity.Service is one, and documents the methods.
type Associations interface {
	Owned(tx *store.Tx, cl cluster.Cluster, ownerARN string) ([]podidentity.Binding, error)
	SetOwned(c *api.Call, cl cluster.Cluster, ownerARN string, wanted []podidentity.Binding) ([]byte, error)
	Undo(tx *store.Tx, clusterID string, record []byte) error
	Release(tx *store.Tx, cl cluster.Cluster, ownerARN string) error
}

// PodRole gives a role to one of an add-on's service accounts by Pod Identity.
type PodRole struct {
	ServiceAccount string `json:"serviceAccount" wire:",required"`
	RoleARN        string `json:"roleArn"        wire:",required"`
}

// giveRoles makes the associations that a request asks for, and returns the manifest with the add-on's roles in it,
// and a record of what it changed.
func (s *Service) giveRoles(c *api.Call, cl cluster.Cluster, b *bundle.Bundle, a addon, in UpdateInput, roleARN string, manifest []byte) (marked, changes []byte, err error) {
	var objects []*apply.Object
	if err := json.Unmarshal(manifest, &objects); err != nil {
		return nil, nil, err
	}
	accounts := slices.DeleteFunc(slices.Clone(objects), func(o *apply.Object) bool { return o.GetKind() != "ServiceAccount" })
	if in.ServiceAccountRoleARN != nil && roleARN != "" {
		if !slices.ContainsFunc(accounts, func(o *apply.Object) bool { return takesRole(b, o.GetName()) }) {
			return nil, nil, eksapi.InvalidParameter.Errorf("serviceAccountRoleArn cannot be used with %s, which has no service account that takes a role.", a.Name)
		}
		if err := eksapi.PassRole(c, "serviceAccountRoleArn", roleARN, eksapi.ServicePrincipal); err != nil {
			return nil, nil, err
		}
	}
	if in.PodIdentityAssociations != nil {
		wanted, err := bindingsOf(a.Name, in.PodIdentityAssociations, accounts)
		if err == nil {
			changes, err = s.config.Associations.SetOwned(c, cl, a.ARN, wanted)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	owned, err := s.config.Associations.Owned(c.Tx, cl, a.ARN)
	if err != nil || roleARN == "" && len(owned) == 0 {
		return manifest, changes, err
	}
	if err := markRoles(b, objects, roleARN, owned); err != nil {
		return nil, nil, err
	}
	marked, err = json.Marshal(objects)
	return marked, changes, err
}

// settleRoles takes back an update's changes to the associations as soon as it has failed,
// which is before the rollback makes its pods.
func settleRoles(tx *store.Tx, associations Associations, v verdict) (addon, error) {
	a, failed := v.addon, v.addon.Step == reverting || v.failure != nil
	changes := a.RoleChanges
	if failed || v.ended != "" {
		a.RoleChanges = nil
	}
	if !failed || len(changes) == 0 {
		return a, nil
	}
	return a, associations.Undo(tx, a.ClusterID, changes)
}

func bindingsOf(addonName string, roles []PodRole, accounts []*apply.Object) (bindings []podidentity.Binding, err error) {
	namespaces, seen := map[string]string{}, map[string]bool{}
	for _, account := range accounts {
		namespaces[account.GetName()] = account.GetNamespace()
	}
	for _, r := range roles {
		if namespaces[r.ServiceAccount] == "" {
			return nil, eksapi.InvalidParameter.Errorf("podIdentityAssociations names the service account %.100q, and those of %s are %q.",
				r.ServiceAccount, addonName, slices.Sorted(maps.Keys(namespaces)))
		}
		if seen[r.ServiceAccount] {
			return nil, eksapi.InvalidParameter.Errorf("podIdentityAssociations names the service account %s twice.", r.ServiceAccount)
		}
		seen[r.ServiceAccount] = true
		bindings = append(bindings, podidentity.Binding{Namespace: namespaces[r.ServiceAccount], ServiceAccount: r.ServiceAccount, RoleARN: r.RoleARN})
	}
	return bindings, nil
}

// takesRole spares the accounts that call no AWS API, if the bundle says which do.
func takesRole(b *bundle.Bundle, account string) bool {
	_, listed := b.RecommendedPolicies[account]
	return listed || len(b.RecommendedPolicies) == 0
}

func markRoles(b *bundle.Bundle, objects []*apply.Object, roleARN string, owned []podidentity.Binding) (err error) {
	digest := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, roleARN, owned)))
	for _, o := range objects {
		switch kind := o.GetKind(); {
		case kind == "ServiceAccount" && roleARN != "" && takesRole(b, o.GetName()):
			err = annotate(o, roleAnnotation, roleARN, "metadata")
		case kind == "Deployment" || kind == "DaemonSet" || kind == "StatefulSet":
			err = annotate(o, rolesAnnotation, digest, "spec", "template", "metadata")
		}
		if err != nil {
			return fmt.Errorf("annotating the %s %s: %w", o.GetKind(), o.GetName(), err)
		}
	}
	return nil
}

func annotate(o *apply.Object, key, value string, metadata ...string) error {
	path := slices.Concat(metadata, []string{"annotations"})
	if present, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...); present == nil {
		unstructured.RemoveNestedField(o.Object, path...) // a null cannot be added to
	}
	return unstructured.SetNestedField(o.Object, value, append(path, key)...)
}

func (in UpdateInput) roleParams() (params []eksapi.Param) {
	if in.ServiceAccountRoleARN != nil && *in.ServiceAccountRoleARN != "" {
		params = append(params, eksapi.Param{Type: "ServiceAccountRoleArn", Value: *in.ServiceAccountRoleARN})
	}
	if in.PodIdentityAssociations != nil {
		list, _ := json.Marshal(in.PodIdentityAssociations) // strings always encode
		params = append(params, eksapi.Param{Type: "PodIdentityAssociations", Value: string(list)})
	}
	return params
}

// dropAssociations deletes those of an add-on that is being deleted, or with preserve leaves them to the user.
func (s *Service) dropAssociations(c *api.Call, cl cluster.Cluster, a addon, preserve bool) error {
	if preserve {
		return s.config.Associations.Release(c.Tx, cl, a.ARN)
	}
	_, err := s.config.Associations.SetOwned(c, cl, a.ARN, nil)
	return err
}
