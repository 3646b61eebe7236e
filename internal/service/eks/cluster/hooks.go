package cluster

import (
	"context"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Hooks is how a resource that lives in a cluster takes part in the cluster's life. Any may be nil.
type Hooks struct {
	// Created runs in CreateCluster's transaction, as its caller, once the row exists.
	// creatorAdmin is the request's bootstrapClusterCreatorAdminPermissions.
	Created func(c *api.Call, cl Cluster, creatorAdmin bool) error

	// Bootstrap runs once the API server takes writes, which is before it has its RBAC roles
	// and priority classes, and before the cluster is ACTIVE. It runs again after a failure or a restart.
	Bootstrap func(ctx context.Context, e *executor.Executor, cl Cluster) error

	// CheckDelete returns AWS's error if the resource keeps the cluster from being deleted.
	CheckDelete func(tx *store.Tx, cl Cluster) error

	// CheckUpgrade returns AWS's error if the resource is not ready for the cluster's next version. A forced upgrade skips it.
	CheckUpgrade func(tx *store.Tx, cl Cluster) error

	// Subject finds the node group or add-on that DescribeUpdate or ListUpdates names. It returns
	// a zero Subject if the names are not of its kind, and AWS's error if the resource is missing.
	Subject func(c *api.Call, cl Cluster, names SubjectNames) (Subject, error)
}

// SubjectNames narrows DescribeUpdate and ListUpdates to something in the cluster.
type SubjectNames struct {
	NodegroupName string
	AddonName     string
}

// Subject is what an Update changes.
type Subject struct{ ID, ARN string }
