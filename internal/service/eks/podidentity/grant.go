package podidentity

import "github.com/slipway-k8s/slipway/internal/store"

// Grant says which role the pods of a service account get.
type Grant struct {
	Namespace      string `db:"namespace"`
	ServiceAccount string `db:"service_account"`
	RoleARN        string `db:"role_arn"`
	TargetRoleARN  string `db:"target_role_arn"`
}

var grants = store.NewTable[Grant]("eks_pod_identities")

// Grants lists a cluster's associations by service account.
func Grants(tx *store.Tx, clusterID string) ([]Grant, error) {
	return grants.All(tx, "WHERE cluster_id = $1 ORDER BY namespace, service_account", clusterID)
}
