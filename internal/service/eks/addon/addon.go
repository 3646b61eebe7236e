// Package addon is EKS's Addon resource: its rows, its commands, and the reconciler that
// delivers each add-on's manifest and reports on its pods.
package addon

import (
	"embed"
	"encoding/json"
	"time"

	"github.com/slipway-k8s/slipway/internal/kube/apply"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds add-ons and the objects that they have put in their clusters. It comes after cluster.Schema.
var Schema = store.Schema{Name: "eks_addon", Files: migrations}

// changedIn is notified with an add-on's name when its row is made, changed or removed.
func changedIn(clusterID string) store.Topic { return store.Topic("eks-addon/" + clusterID) }

// patience is how long each step of a change may take.
const patience = 5 * time.Minute

// Status is an add-on's status in the API.
type Status string

// The statuses of an add-on.
const (
	Creating     Status = "CREATING"
	Active       Status = "ACTIVE"
	Degraded     Status = "DEGRADED"
	Updating     Status = "UPDATING"
	Deleting     Status = "DELETING"
	CreateFailed Status = "CREATE_FAILED"
	UpdateFailed Status = "UPDATE_FAILED"
	DeleteFailed Status = "DELETE_FAILED"
)

func (s Status) busy() bool   { return s == Creating || s == Updating || s == Deleting }
func (s Status) failed() bool { return s == CreateFailed || s == UpdateFailed || s == DeleteFailed }

// step is what the reconciler does next for an add-on.
type step string

const (
	checking      step = "check"        // a dry run of the wanted manifest
	applying      step = "apply"        // the one step that may take a field from somebody else
	awaiting      step = "await"        // until the wanted manifest's pods are ready
	reverting     step = "revert"       // the manifest from before a failed update
	awaitingPrior step = "await-revert" // until that one's pods are ready
	keeping       step = "keep"         // repair drift and report health
	stopped       step = "stop"         // nothing, until the next command
	removing      step = "remove"       // until the objects are gone
	releasing     step = "release"      // leave the objects to the user
)

// Resolution is a request's resolveConflicts.
type Resolution string

func (r Resolution) policy() apply.Policy {
	switch r {
	case "OVERWRITE":
		return apply.Overwrite
	case "PRESERVE":
		return apply.Preserve
	}
	return apply.Fail
}

// addon is one incarnation of an add-on in a cluster.
type addon struct {
	ID         string    `db:"id"`
	ClusterID  string    `db:"cluster_id"`
	Name       string    `db:"name"`
	ARN        string    `db:"arn"`
	Namespace  string    `db:"namespace"`
	Generation int64     `db:"generation"` // grows with each command
	CreatedAt  time.Time `db:"created_at"`
	ModifiedAt time.Time `db:"modified_at"`

	// The command renders the manifest, so that repair and rollback never depend on what
	// a bundle's directory holds later, or on another server.
	Version  string `db:"version"`
	Config   string `db:"config"`
	RoleARN  string `db:"role_arn"` // of its service accounts
	Manifest []byte `db:"manifest"` // a JSON list of objects

	// These describe the running update, and replace the four above if it succeeds.
	NextVersion  string `db:"next_version"`
	NextConfig   string `db:"next_config"`
	NextRoleARN  string `db:"next_role_arn"`
	NextManifest []byte `db:"next_manifest"`
	UpdateID     string `db:"update_id"`
	PriorStatus  Status `db:"prior_status"`

	// RoleChanges is what the running update did to the associations, which its new pods need at once.
	RoleChanges []byte `db:"role_changes"`

	Resolve   Resolution `db:"resolve"`
	Status    Status     `db:"status"`
	Step      step       `db:"step"`
	Deadline  time.Time  `db:"deadline"`  // of the step
	Installed bool       `db:"installed"` // whether Manifest was ever applied in full
	Issue
}

// Issue is what is wrong with an add-on. The zero Issue is none.
type Issue struct {
	Code        string   `db:"issue_code"`
	Message     string   `db:"issue_message"`
	ResourceIDs []string `db:"issue_resources"`
}

var addons = store.NewTable[addon]("eks_addons", "id")

func named(tx *store.Tx, clusterID, name string) (addon, error) {
	return addons.One(tx, "WHERE cluster_id = $1 AND name = $2", clusterID, name)
}

func namesIn(tx *store.Tx, clusterID string) ([]string, error) {
	return store.Values[string](tx, "SELECT name FROM eks_addons WHERE cluster_id = $1", clusterID)
}

func save(tx *store.Tx, a addon) error {
	tx.Notify(changedIn(a.ClusterID), a.Name)
	return addons.Put(tx, a)
}

// wanted returns the objects that the current step is to deliver or keep.
func (a addon) wanted() ([]*apply.Object, error) {
	manifest := a.Manifest
	if a.UpdateID != "" && a.Step != reverting && a.Step != awaitingPrior {
		manifest = a.NextManifest
	}
	var objects []*apply.Object
	err := json.Unmarshal(manifest, &objects)
	return objects, err
}
