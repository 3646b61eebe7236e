// Package nodegroup is EKS's managed node groups: their rows, their commands, and the reconciler
// that turns each into an Auto Scaling group of Ready nodes.
package nodegroup

import (
	"embed"
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds node groups. It comes after the clusters' schema.
var Schema = store.Schema{Name: "eks_nodegroup", Files: migrations}

// changed is notified with a cluster's id when one of its node groups is made, changed or removed.
const changed store.Topic = "eks-nodegroup"

type status string

const (
	creating     status = "CREATING"
	active       status = "ACTIVE"
	updating     status = "UPDATING"
	deleting     status = "DELETING"
	degraded     status = "DEGRADED"
	createFailed status = "CREATE_FAILED"
)

// group is one incarnation of a named node group.
type group struct {
	ID         string    `db:"id"` // the UUID in its ARN
	ClusterID  string    `db:"cluster_id"`
	Name       string    `db:"name"`
	ARN        string    `db:"arn"`
	Account    string    `db:"account"`
	Status     status    `db:"status"`
	Generation int64     `db:"generation"` // grows with each command that changes intent
	CreatedAt  time.Time `db:"created_at"`
	ModifiedAt time.Time `db:"modified_at"`

	release
	AMIType       string   `db:"ami_type"`
	SourceID      string   `db:"source_id"` // the user's launch template, if there is one
	SourceName    string   `db:"source_name"`
	CapacityType  string   `db:"capacity_type"`
	InstanceTypes []string `db:"instance_types"` // none if the user's launch template has one
	SubnetIDs     []string `db:"subnet_ids"`
	RoleARN       string   `db:"role_arn"`
	DiskSize      int      `db:"disk_size"` // stored and returned; a worker shares the host's disk

	scaling // the Auto Scaling group's own numbers replace these while it exists
	marks
	updateConfig
	repairConfig

	// The launch template and the Auto Scaling group are made together, once the role is in aws-auth.
	TemplateID     string `db:"template_id"`
	ScalingGroupID string `db:"scaling_group_id"`

	DrainDeadline time.Time `db:"drain_deadline"` // set from the start of a deletion until the instances are told to end
}

// progress is what is remembered about one of a group's instances.
type progress struct {
	InstanceID  string    `db:"instance_id"`
	NodegroupID string    `db:"nodegroup_id"`
	Deadline    time.Time `db:"deadline"` // by when its node must be Ready; zero while it is
	Revision    int64     `db:"revision"` // of the labels and taints that its node is known to have
}

// issue is one of a node group's health issues.
type issue struct {
	Code        string   `db:"code"`
	Message     string   `db:"message"`
	ResourceIDs []string `db:"resource_ids"`
}

type issueRow struct {
	NodegroupID string `db:"nodegroup_id"`
	Position    int    `db:"position"`
	issue
}

var (
	groups       = store.NewTable[group]("eks_nodegroups", "id")
	progressRows = store.NewTable[progress]("eks_nodegroup_workers", "instance_id")
	issueRows    = store.NewTable[issueRow]("eks_nodegroup_issues", "nodegroup_id", "position")
)

func (g group) provisioned() bool { return g.TemplateID != "" }

// scalingGroupName names the group's Auto Scaling group.
func (g group) scalingGroupName() string { return "eks-" + g.Name + "-" + g.ID }

// resourceName names the group's launch template and instance profile.
func (g group) resourceName() string { return "eks-" + g.ID }

func named(tx *store.Tx, clusterID, name string) (group, error) {
	return groups.One(tx, "WHERE cluster_id = $1 AND name = $2", clusterID, name)
}

func save(tx *store.Tx, g group) error {
	tx.Notify(changed, g.ClusterID)
	return groups.Update(tx, g)
}

// checkCurrent returns executor.ErrOutdated if a command has changed the group since it was read.
func checkCurrent(tx *store.Tx, g group) error {
	stored, err := groups.Get(tx, g.ID)
	if errors.Is(err, store.ErrNotFound) || err == nil && stored.Generation != g.Generation {
		return executor.ErrOutdated
	}
	return err
}

func issuesOf(tx *store.Tx, id string) ([]issue, error) {
	rows, err := issueRows.All(tx, "WHERE nodegroup_id = $1 ORDER BY position", id)
	var issues []issue
	for _, row := range rows {
		issues = append(issues, row.issue)
	}
	return issues, err
}

func setIssues(tx *store.Tx, id string, issues []issue) error {
	if err := issueRows.DeleteAll(tx, "WHERE nodegroup_id = $1", id); err != nil {
		return err
	}
	for position, i := range issues {
		if err := issueRows.Insert(tx, issueRow{id, position, i}); err != nil {
			return err
		}
	}
	return nil
}

func setProgress(tx *store.Tx, id string, all []progress) error {
	if err := progressRows.DeleteAll(tx, "WHERE nodegroup_id = $1", id); err != nil {
		return err
	}
	for _, p := range all {
		if err := progressRows.Insert(tx, p); err != nil {
			return err
		}
	}
	return nil
}
