package cloudtrail

import (
	"errors"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

type description struct {
	settings
	HomeRegion                                   string
	HasCustomEventSelectors, HasInsightSelectors bool
}

func (t trail) describe() description {
	return description{settings: t.settings(), HomeRegion: t.Region, HasCustomEventSelectors: t.customized()}
}

type getOutput struct{ Trail description }

func getTrail(c *api.Call, in nameInput) (getOutput, error) {
	t, err := open(c, "GetTrail", in.Name)
	return getOutput{t.describe()}, err
}

type describeInput struct {
	TrailNameList       []string
	IncludeShadowTrails *bool
}

type describeOutput struct {
	TrailList []description `wire:",always"`
}

func describeTrails(c *api.Call, in describeInput) (out describeOutput, err error) {
	if err := c.Authorize("cloudtrail:DescribeTrails", "*"); err != nil {
		return out, err
	}
	var wanted []string
	for _, ref := range in.TrailNameList {
		id, err := named(c.Scope, ref)
		if err != nil {
			return out, err
		}
		wanted = append(wanted, id.arn())
	}
	shadows := in.IncludeShadowTrails == nil || *in.IncludeShadowTrails
	all, err := trails.All(c.Tx, "WHERE account = $1 ORDER BY name, region", c.Scope.Account)
	for _, t := range all {
		if (t.Region == c.Scope.Region || shadows && t.MultiRegion) && (wanted == nil || slices.Contains(wanted, t.arn())) {
			out.TrailList = append(out.TrailList, t.describe())
		}
	}
	return out, err
}

type listOutput struct {
	Trails []trailInfo `wire:",always"`
}

type trailInfo struct{ Name, TrailARN, HomeRegion string }

// listTrails has one page, since the quota keeps it short.
func listTrails(c *api.Call, _ api.None) (out listOutput, err error) {
	if err := c.Authorize("cloudtrail:ListTrails", "*"); err != nil {
		return out, err
	}
	all, err := trails.All(c.Tx, "WHERE account = $1 ORDER BY name, region", c.Scope.Account)
	for _, t := range all {
		out.Trails = append(out.Trails, trailInfo{t.Name, t.arn(), t.Region})
	}
	return out, err
}

type statusOutput struct {
	IsLogging                                             bool
	LatestDeliveryError                                   string
	LatestDeliveryTime, StartLoggingTime, StopLoggingTime time.Time

	LatestDeliveryAttemptTime, LatestDeliveryAttemptSucceeded string `wire:",always"`
	TimeLoggingStarted, TimeLoggingStopped                    string `wire:",always"`
}

func getTrailStatus(c *api.Call, in nameInput) (out statusOutput, err error) {
	t, err := open(c, "GetTrailStatus", in.Name)
	if err != nil {
		return out, err
	}
	d, err := latestDelivery(c.Tx, t.ID)
	return statusOutput{
		IsLogging: t.Logging, LatestDeliveryError: d.Failure, LatestDeliveryTime: d.Succeeded, StartLoggingTime: t.Started, StopLoggingTime: t.Stopped,
		LatestDeliveryAttemptTime: stamp(d.Attempted), LatestDeliveryAttemptSucceeded: stamp(d.Succeeded),
		TimeLoggingStarted: stamp(t.Started), TimeLoggingStopped: stamp(t.Stopped),
	}, err
}

func latestDelivery(tx *store.Tx, trailID string) (delivery, error) {
	d, err := deliveries.Get(tx, trailID)
	if errors.Is(err, store.ErrNotFound) {
		return delivery{TrailID: trailID}, nil
	}
	return d, err
}

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
