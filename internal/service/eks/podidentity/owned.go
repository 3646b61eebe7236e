package podidentity

import (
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

// SetOwned makes an add-on's associations exactly these. The caller needs the permissions
// for each one that it makes or changes, as if it had done so itself.
func (s *Service) SetOwned(c *api.Call, cl cluster.Cluster, ownerARN string, wanted []Binding) error {
	owned, err := ownedBy(c.Tx, cl, ownerARN)
	if err != nil {
		return err
	}
	for _, b := range wanted {
		i := slices.IndexFunc(owned, func(a association) bool { return a.Namespace == b.Namespace && a.ServiceAccount == b.ServiceAccount })
		if i >= 0 {
			_, err = s.UpdateAssociation(c, UpdateInput{Ref: Ref{cl.Name, owned[i].ID}, RoleARN: b.RoleARN})
			owned = slices.Delete(owned, i, i+1)
		} else if err = eksapi.Authorize(c, "eks:CreatePodIdentityAssociation", cl.ARN()); err == nil {
			_, err = s.add(c, cl, association{Namespace: b.Namespace, ServiceAccount: b.ServiceAccount, RoleARN: b.RoleARN, OwnerARN: ownerARN}, nil)
		}
		if err != nil {
			return err
		}
	}
	for _, a := range owned {
		if err := remove(c.Tx, cl, a); err != nil {
			return err
		}
	}
	return nil
}

// Release leaves an add-on's associations to the user.
func (*Service) Release(tx *store.Tx, cl cluster.Cluster, ownerARN string) error {
	return tx.Exec("UPDATE eks_pod_identities SET owner_arn = '' WHERE cluster_id = $1 AND owner_arn = $2", cl.ID, ownerARN)
}
