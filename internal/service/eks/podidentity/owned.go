package podidentity

import (
	"encoding/json"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Binding is an association that an add-on asks for or has.
type Binding struct {
	Namespace, ServiceAccount, RoleARN string
	AssociationARN                     string // set by Owned
}

func ownedBy(tx *store.Tx, cl cluster.Cluster, ownerARN string) ([]association, error) {
	return associations.All(tx, "WHERE cluster_id = $1 AND owner_arn = $2 ORDER BY namespace, service_account", cl.ID, ownerARN)
}

// Owned lists an add-on's associations by namespace and service account.
func (*Service) Owned(tx *store.Tx, cl cluster.Cluster, ownerARN string) (bindings []Binding, err error) {
	owned, err := ownedBy(tx, cl, ownerARN)
	for _, a := range owned {
		bindings = append(bindings, Binding{a.Namespace, a.ServiceAccount, a.RoleARN, a.arn(cl)})
	}
	return bindings, err
}

// SetOwned makes an add-on's associations exactly these, and returns a record for Undo. The caller
// needs the permissions for each one that it makes or changes, as if it had done so itself.
func (s *Service) SetOwned(c *api.Call, cl cluster.Cluster, ownerARN string, wanted []Binding) ([]byte, error) {
	owned, err := ownedBy(c.Tx, cl, ownerARN)
	if err != nil {
		return nil, err
	}
	var changes []change
	for _, b := range wanted {
		var before *association
		if i := slices.IndexFunc(owned, func(a association) bool { return a.Namespace == b.Namespace && a.ServiceAccount == b.ServiceAccount }); i >= 0 {
			before = new(owned[i])
			owned = slices.Delete(owned, i, i+1)
		}
		after, err := s.bind(c, cl, ownerARN, b, before)
		if err != nil {
			return nil, err
		}
		changes = append(changes, change{Before: before, After: &after})
	}
	for _, a := range owned {
		tags, err := eksapi.Tags(c.Tx, a.arn(cl))
		if err != nil {
			return nil, err
		}
		if err := remove(c.Tx, cl, a); err != nil {
			return nil, err
		}
		changes = append(changes, change{Before: &a, Tags: tags})
	}
	return json.Marshal(changes)
}

// bind changes the role of an association, or makes one if existing is nil.
func (s *Service) bind(c *api.Call, cl cluster.Cluster, ownerARN string, b Binding, existing *association) (association, error) {
	if existing != nil {
		if err := eksapi.Authorize(c, "eks:UpdatePodIdentityAssociation", existing.arn(cl)); err != nil {
			return association{}, err
		}
		return s.update(c, cl, *existing, UpdateInput{RoleARN: b.RoleARN})
	}
	if err := eksapi.Authorize(c, "eks:CreatePodIdentityAssociation", cl.ARN()); err != nil {
		return association{}, err
	}
	return s.add(c, cl, association{Namespace: b.Namespace, ServiceAccount: b.ServiceAccount, RoleARN: b.RoleARN, OwnerARN: ownerARN}, nil)
}

// Release leaves an add-on's associations to the user.
func (*Service) Release(tx *store.Tx, cl cluster.Cluster, ownerARN string) error {
	return tx.Exec("UPDATE eks_pod_identities SET owner_arn = '' WHERE cluster_id = $1 AND owner_arn = $2", cl.ID, ownerARN)
}
