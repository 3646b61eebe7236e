// Package fargate is EKS's Fargate profiles, and the scheduler that gives each pod which matches
// one a worker of its own.
package fargate

import (
	"embed"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds profiles and their workers. It comes after the clusters' schema.
var Schema = store.Schema{Name: "eks_fargate", Files: migrations}

// changed is notified with a cluster's id when one of its profiles or workers is made, changed or removed.
const changed store.Topic = "eks-fargate"

// What pods and nodes show of Fargate.
const (
	schedulerName      = "fargate-scheduler"
	profileLabel       = "eks.amazonaws.com/fargate-profile"
	capacityAnnotation = "CapacityProvisioned"
	computeTypeKey     = "eks.amazonaws.com/compute-type" // of a node's label and taint, and of a pod's annotation
	computeType        = "fargate"
	nodePrefix         = "fargate-"
)

type status string

const (
	creating status = "CREATING"
	active   status = "ACTIVE"
	deleting status = "DELETING"
)

// profile never changes, except to be deleted.
type profile struct {
	ID        string     `db:"id"`
	ClusterID string     `db:"cluster_id"`
	Name      string     `db:"name"`
	ARN       string     `db:"arn"`
	Account   string     `db:"account"`
	Status    status     `db:"status"`
	CreatedAt time.Time  `db:"created_at"`
	RoleARN   string     `db:"role_arn"`
	RoleID    string     `db:"role_id"` // a role that was made again under the same ARN has another
	SubnetIDs []string   `db:"subnet_ids"`
	Selectors []selector `db:"selectors"`

	DrainDeadline time.Time `db:"drain_deadline"` // when a deletion stops heeding disruption budgets
}

// podWorker is one pod's machine. Its row goes last, after the machine, the Node and the interface.
type podWorker struct {
	ID           string    `db:"id"` // of the machine
	ClusterID    string    `db:"cluster_id"`
	ProfileID    string    `db:"profile_id"`
	Namespace    string    `db:"namespace"`
	PodName      string    `db:"pod_name"`
	PodUID       types.UID `db:"pod_uid"`
	NodeName     string    `db:"node_name"`
	InterfaceID  string    `db:"interface_id"`
	Capacity     string    `db:"capacity"` // as the pod's annotation spells it
	JoinDeadline time.Time `db:"join_deadline"`

	Patching bool `db:"patching"` // until the pod has been told to stop
	// These are set once, when a patch's first eviction is refused.
	TerminationAt time.Time `db:"termination_at"`
	Refusal       string    `db:"refusal"`
}

var (
	profiles = store.NewTable[profile]("eks_fargate_profiles", "id")
	workers  = store.NewTable[podWorker]("eks_fargate_workers", "id")
)

func profilesOf(tx *store.Tx, clusterID string) ([]profile, error) {
	return profiles.All(tx, "WHERE cluster_id = $1 ORDER BY name", clusterID)
}

func workersOf(tx *store.Tx, clusterID string) ([]podWorker, error) {
	return workers.All(tx, "WHERE cluster_id = $1 ORDER BY namespace, pod_name, id", clusterID)
}
