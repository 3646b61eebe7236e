package cluster

import (
	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/store"
)

// LinkedRoles is what clusters need of IAM.
type LinkedRoles interface {
	// EnsureServiceLinkedRole makes the role, as the caller, if there is none.
	EnsureServiceLinkedRole(c *api.Call, service string) (iam.Entity, error)
	GuardServiceLinkedRole(service string, inUse func(tx *store.Tx, account string) ([]string, error))
}

// LinkedRoleHooks has an account's first cluster make AWSServiceRoleForAmazonEKS, and keeps
// that role from being deleted while the account has a cluster.
func LinkedRoleHooks(roles LinkedRoles) Hooks {
	roles.GuardServiceLinkedRole(eksapi.ServicePrincipal, arnsInAccount)
	return Hooks{Created: func(c *api.Call, _ Cluster, _ bool) error {
		_, err := roles.EnsureServiceLinkedRole(c, eksapi.ServicePrincipal)
		return err
	}}
}

func arnsInAccount(tx *store.Tx, account string) (arns []string, err error) {
	all, err := clusters.All(tx, "ORDER BY scope, name")
	for _, cl := range all {
		if cl.Scope.Account == account {
			arns = append(arns, cl.ARN())
		}
	}
	return arns, err
}
