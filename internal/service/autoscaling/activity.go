package autoscaling

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// history is how long activities are kept, as on AWS. They outlive their group.
const history = 6 * 7 * 24 * time.Hour

type activityStatus string

const (
	inProgress activityStatus = "InProgress"
	successful activityStatus = "Successful"
	failed     activityStatus = "Failed"
	cancelled  activityStatus = "Cancelled"
)

// activity records one launch or termination.
type activity struct {
	ID          string    `db:"id"`
	Scope       api.Scope `db:"scope"`
	GroupID     string    `db:"group_id"`
	GroupName   string    `db:"group_name"`
	Description string    `db:"description"`
	Cause       string    `db:"cause"`
	placement
	Status        activityStatus `db:"status"`
	StatusMessage string         `db:"status_message"`
	Started       time.Time      `db:"started"`
	Ended         time.Time      `db:"ended"`
}

var activities = store.NewTable[activity]("autoscaling_activities", "id")

func newActivity(c *api.Call, g groupRow, place placement, description, cause string) activity {
	return activity{
		ID: uuid.NewString(), Scope: g.Scope, GroupID: g.ID, GroupName: g.Name, placement: place, Status: inProgress, Started: c.Now,
		Description: description, Cause: "At " + c.Now.Format(time.RFC3339) + " " + cause + ".",
	}
}

func (a activity) add(tx *store.Tx) error {
	if err := activities.DeleteAll(tx, "WHERE scope = $1 AND started < $2", a.Scope, a.Started.Add(-history)); err != nil {
		return err
	}
	return activities.Insert(tx, a)
}

func finishActivity(c *api.Call, id string, status activityStatus, message string) error {
	return c.Tx.Exec("UPDATE autoscaling_activities SET status = $2, status_message = $3, ended = $4 WHERE id = $1", id, status, message, c.Now)
}

type activityView struct {
	ActivityID, AutoScalingGroupName, AutoScalingGroupARN, AutoScalingGroupState string
	Description, Cause, StatusMessage, Details                                   string
	StatusCode                                                                   activityStatus
	Progress                                                                     int
	StartTime, EndTime                                                           time.Time
}

func (a activity) view() activityView {
	details, _ := json.Marshal(a.placement) // two strings cannot fail
	v := activityView{
		ActivityID: a.ID, AutoScalingGroupName: a.GroupName, AutoScalingGroupARN: groupARN(a.Scope, a.GroupID, a.GroupName),
		Description: a.Description, Cause: a.Cause, StatusMessage: a.StatusMessage, Details: string(details),
		StatusCode: a.Status, StartTime: a.Started, EndTime: a.Ended,
	}
	if !a.Ended.IsZero() {
		v.Progress = 100
	}
	return v
}

func (v activityView) newestFirst() string {
	return fmt.Sprintf("%019d %s", math.MaxInt64-v.StartTime.UnixMicro(), v.ActivityID)
}

type describeActivitiesInput struct {
	paging
	ActivityIDs          []string
	AutoScalingGroupName string
	IncludeDeletedGroups bool
}

type describeActivitiesOutput struct {
	Activities []activityView
	NextToken  string
}

func describeActivities(c *api.Call, in describeActivitiesInput) (out describeActivitiesOutput, err error) {
	l, err := in.begin(c, "DescribeScalingActivities", 100, 100, in.ActivityIDs, in.AutoScalingGroupName, in.IncludeDeletedGroups)
	if err != nil {
		return out, err
	}
	live, err := store.Values[string](c.Tx, "SELECT id FROM autoscaling_groups WHERE scope = $1", c.Scope)
	if err != nil {
		return out, err
	}
	rows, err := activities.All(c.Tx, "WHERE scope = $1 AND started >= $2 AND (group_name = $3 OR $3 = '')", c.Scope, c.Now.Add(-history), in.AutoScalingGroupName)
	if err != nil {
		return out, err
	}
	var views []activityView
	for _, a := range rows {
		v, deleted := a.view(), !slices.Contains(live, a.GroupID)
		if deleted {
			v.AutoScalingGroupState = "Deleted"
		}
		if asksFor(in.ActivityIDs, a.ID) && (!deleted || in.IncludeDeletedGroups) {
			views = append(views, v)
		}
	}
	out.Activities, out.NextToken, err = api.Page(c.Scope, l, views, activityView.newestFirst)
	return out, err
}
