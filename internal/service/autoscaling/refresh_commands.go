package autoscaling

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/schemas"
	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	rolling         = "Rolling"
	cancelledByUser = "Cancelled due to user request."
)

var (
	refreshInProgress = api.CodeOf(schemas.InstanceRefreshInProgressFault)
	noActiveRefresh   = api.CodeOf(schemas.ActiveInstanceRefreshNotFoundFault)
)

type refreshPreferences struct {
	MinHealthyPercentage, MaxHealthyPercentage, InstanceWarmup *int
	SkipMatching, AutoRollback                                 bool
	ScaleInProtectedInstances, StandbyInstances                string
}

func (in refreshPreferences) policy(g groupRow) (refreshPolicy, error) {
	p := refreshPolicy{
		MinHealthyPercentage: valueOr(in.MinHealthyPercentage, 90), MaxHealthyPercentage: valueOr(in.MaxHealthyPercentage, 100),
		InstanceWarmup: valueOr(cmp.Or(in.InstanceWarmup, g.Warmup), g.GracePeriod), SkipMatching: in.SkipMatching,
		ScaleInProtectedInstances: cmp.Or(in.ScaleInProtectedInstances, awaitProtected), StandbyInstances: cmp.Or(in.StandbyInstances, "Wait"),
	}
	switch least, most := p.MinHealthyPercentage, p.MaxHealthyPercentage; {
	case in.AutoRollback:
		return p, api.NotBuilt("an instance refresh with AutoRollback")
	case in.MaxHealthyPercentage != nil && in.MinHealthyPercentage == nil:
		return p, api.InvalidParameter.Errorf("MaxHealthyPercentage needs a MinHealthyPercentage.")
	case least < 0 || least > 100 || most < 100 || most-least > 100:
		return p, api.InvalidParameter.Errorf("MinHealthyPercentage must be from 0 to 100 and MaxHealthyPercentage from 100 to 200, at most 100 apart.")
	case p.InstanceWarmup < 0:
		return p, api.InvalidParameter.Errorf("InstanceWarmup must not be negative.")
	case !slices.Contains([]string{refreshProtected, ignoreProtected, awaitProtected}, p.ScaleInProtectedInstances):
		return p, api.InvalidParameter.Errorf("ScaleInProtectedInstances must be Refresh, Ignore or Wait.")
	}
	return p, nil
}

type startRefreshInput struct {
	groupCommand
	Strategy    string
	Preferences refreshPreferences
}

type refreshOutput struct{ InstanceRefreshID string }

func (in startRefreshInput) check(tx *store.Tx, g groupRow) error {
	switch open, err := openRefresh(tx, g.ID); {
	case err != nil:
		return err
	case g.Deleting:
		return api.InvalidParameter.Errorf("AutoScalingGroup %s is pending delete.", g.Name)
	case g.Owner != "":
		return api.NotBuilt("an instance refresh of a managed node group; use UpdateNodegroupVersion")
	case cmp.Or(in.Strategy, rolling) != rolling:
		return api.NotBuilt("the instance refresh strategy %.40s", in.Strategy)
	case open != nil:
		return refreshInProgress.Errorf("The instance refresh %s of %s is still %s.", open.ID, g.Name, open.Status)
	}
	return nil
}

func (s *Service) startRefresh(c *api.Call, in startRefreshInput) (out refreshOutput, err error) {
	g, err := in.permitted(c, "StartInstanceRefresh")
	if err != nil {
		return out, err
	}
	policy, err := in.Preferences.policy(g)
	if err := cmp.Or(err, in.check(c.Tx, g)); err != nil {
		return out, err
	}
	rows, err := s.markStale(c, g, policy.SkipMatching)
	if err != nil {
		return out, err
	}
	if err := refreshes.DeleteAll(c.Tx, "WHERE group_id = $1 AND started < $2", g.ID, c.Now.Add(-history)); err != nil {
		return out, err
	}
	r := refresh{
		ID: uuid.NewString(), GroupID: g.ID, Status: refreshRunning, refreshPolicy: policy,
		Total: len(policy.outstanding(rows)), Started: c.Now, Advanced: c.Now,
	}
	c.Tx.Notify(groupWanted, g.ID)
	return refreshOutput{r.ID}, refreshes.Insert(c.Tx, r)
}

// markStale marks the members to replace, and returns all of them.
func (s *Service) markStale(c *api.Call, g groupRow, skipMatching bool) ([]memberRow, error) {
	wanted, err := s.launchRequest(c, g)
	if err != nil {
		return nil, invalidTemplate(err)
	}
	rows, err := membersOf(c.Tx, g.ID)
	if err != nil {
		return nil, err
	}
	for n, m := range rows {
		i, err := s.config.EC2.Instance(c.Tx, m.InstanceID)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		matches := i.TemplateID == wanted.TemplateID && i.TemplateVersion == wanted.Version && asksFor(g.InstanceTypes, i.Type)
		rows[n].Stale = !skipMatching || !matches
		if err := members.Update(c.Tx, rows[n]); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

type cancelRefreshInput struct {
	groupCommand
	WaitForTransitioningInstances *bool
}

func cancelRefresh(c *api.Call, in cancelRefreshInput) (out refreshOutput, err error) {
	g, err := in.permitted(c, "CancelInstanceRefresh")
	if err != nil {
		return out, err
	}
	r, err := openRefresh(c.Tx, g.ID)
	if r == nil {
		return out, cmp.Or[error](err, noActiveRefresh.Errorf("No in progress or pending Instance Refresh found for Auto Scaling group %s", g.Name))
	}
	c.Tx.Notify(groupWanted, g.ID)
	if !valueOr(in.WaitForTransitioningInstances, true) {
		return refreshOutput{r.ID}, r.end(c, refreshCancelled, cancelledByUser)
	}
	r.Status = refreshCancelling
	return refreshOutput{r.ID}, refreshes.Update(c.Tx, *r)
}

type refreshView struct {
	InstanceRefreshID, AutoScalingGroupName, Strategy, StatusReason string
	Status                                                          refreshStatus
	StartTime, EndTime                                              time.Time
	PercentageComplete, InstancesToUpdate                           int
	Preferences                                                     struct {
		refreshPolicy
		AutoRollback bool
	}
}

// view stays short of 100 percent until the last replacement is ready.
func (r refresh) view(g groupRow, rows []memberRow) refreshView {
	v := refreshView{
		InstanceRefreshID: r.ID, AutoScalingGroupName: g.Name, Strategy: rolling, Status: r.Status, StatusReason: r.Reason,
		StartTime: r.Started, EndTime: r.Ended, InstancesToUpdate: r.Remaining, PercentageComplete: 100,
	}
	v.Preferences.refreshPolicy = r.refreshPolicy
	if r.Ended.IsZero() {
		v.InstancesToUpdate = len(r.outstanding(rows))
	}
	if r.Status != refreshSuccessful {
		v.PercentageComplete = min(99, 100*max(0, r.Total-v.InstancesToUpdate)/max(1, r.Total))
	}
	return v
}

func (v refreshView) newestFirst() string {
	return fmt.Sprintf("%019d %s", math.MaxInt64-v.StartTime.UnixMicro(), v.InstanceRefreshID)
}

type describeRefreshesInput struct {
	groupListing
	InstanceRefreshIDs []string
}

type describeRefreshesOutput struct {
	InstanceRefreshes []refreshView `wire:",always"`
	NextToken         string
}

func describeRefreshes(c *api.Call, in describeRefreshesInput) (out describeRefreshesOutput, err error) {
	l, err := in.begin(c, "DescribeInstanceRefreshes", 50, 100, in.AutoScalingGroupName, in.InstanceRefreshIDs)
	g, missing := in.find(c)
	if err := cmp.Or(err, missing); err != nil {
		return out, err
	}
	rows, err := membersOf(c.Tx, g.ID)
	if err != nil {
		return out, err
	}
	all, err := refreshes.All(c.Tx, "WHERE group_id = $1", g.ID)
	if err != nil {
		return out, err
	}
	var views []refreshView
	for _, r := range all {
		if asksFor(in.InstanceRefreshIDs, r.ID) {
			views = append(views, r.view(g, rows))
		}
	}
	out.InstanceRefreshes, out.NextToken, err = api.Page(c.Scope, l, views, refreshView.newestFirst)
	return out, err
}
