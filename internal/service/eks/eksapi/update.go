package eksapi

import (
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// UpdateStatus is where an Update stands.
type UpdateStatus string

// An Update is InProgress, and then one of the other two for good.
const (
	InProgress UpdateStatus = "InProgress"
	Successful UpdateStatus = "Successful"
	Failed     UpdateStatus = "Failed"
)

// Update is the record of one change to a cluster, node group or add-on.
type Update struct {
	ID          string       `db:"id"`
	ClusterID   string       `db:"cluster_id"`
	SubjectID   string       `db:"subject_id"` // the id of what is changed
	Type        string       `db:"type"`       // such as "ConfigUpdate"
	Status      UpdateStatus `db:"status"`
	ParamTypes  []string     `db:"param_types"`
	ParamValues []string     `db:"param_values"`
	CreatedAt   time.Time    `db:"created_at"`

	ErrorCode      string   `db:"error_code"`
	ErrorMessage   string   `db:"error_message"`
	ErrorResources []string `db:"error_resources"`
}

// Param is one thing that an Update changes.
type Param struct {
	Type  string
	Value string `wire:",always"`
}

// UpdateError says why an Update failed.
type UpdateError struct {
	ErrorCode    string
	ErrorMessage string
	ResourceIDs  []string
}

var updates = store.NewTable[Update]("eks_updates", "id")

// BeginUpdate records an Update that is InProgress.
func BeginUpdate(c *api.Call, clusterID, subjectID, updateType string, params ...Param) (Update, error) {
	u := Update{ID: uuid.NewString(), ClusterID: clusterID, SubjectID: subjectID, Type: updateType, Status: InProgress, CreatedAt: c.Now}
	for _, p := range params {
		u.ParamTypes, u.ParamValues = append(u.ParamTypes, p.Type), append(u.ParamValues, p.Value)
	}
	return u, updates.Insert(c.Tx, u)
}

// FinishUpdate ends an Update as Successful, or as Failed if there is a failure.
// It leaves one that has already ended as it is.
func FinishUpdate(tx *store.Tx, id string, failure *UpdateError) error {
	status := Failed
	if failure == nil {
		status, failure = Successful, &UpdateError{}
	}
	return tx.Exec("UPDATE eks_updates SET status = $3, error_code = $4, error_message = $5, error_resources = $6 WHERE id = $1 AND status = $2",
		id, InProgress, status, failure.ErrorCode, failure.ErrorMessage, failure.ResourceIDs)
}

// GetUpdate returns an Update, or store.ErrNotFound.
func GetUpdate(tx *store.Tx, id string) (Update, error) { return updates.Get(tx, id) }

// RunningUpdate returns a subject's Update that is InProgress, or nil.
func RunningUpdate(tx *store.Tx, subjectID string) (*Update, error) {
	u, err := updates.One(tx, "WHERE subject_id = $1 AND status = $2", subjectID, InProgress)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return &u, err
}

// UpdatesOf lists a subject's Updates.
func UpdatesOf(tx *store.Tx, subjectID string) ([]Update, error) {
	return updates.All(tx, "WHERE subject_id = $1", subjectID)
}

// Param returns the value of the parameter of a type, if the Update has one.
func (u Update) Param(paramType string) (string, bool) {
	for i, t := range u.ParamTypes {
		if t == paramType {
			return u.ParamValues[i], true
		}
	}
	return "", false
}

// UpdateOutput is the reply of every operation that returns an Update.
type UpdateOutput struct{ Update UpdateDescription }

// UpdateDescription is an Update on the wire.
type UpdateDescription struct {
	ID        string
	Status    UpdateStatus
	Type      string
	Params    []Param `wire:",always"`
	CreatedAt time.Time
	Errors    []UpdateError `wire:",always"`
}

// Describe returns the Update as the API shows it.
func (u Update) Describe() UpdateDescription {
	d := UpdateDescription{ID: u.ID, Status: u.Status, Type: u.Type, CreatedAt: u.CreatedAt}
	for i, t := range u.ParamTypes {
		d.Params = append(d.Params, Param{t, u.ParamValues[i]})
	}
	if u.Status == Failed {
		d.Errors = []UpdateError{{u.ErrorCode, u.ErrorMessage, u.ErrorResources}}
	}
	return d
}
