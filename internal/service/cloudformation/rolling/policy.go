// Package rolling reads an Auto Scaling group's UpdatePolicy, and decides each step of a rolling update. It has no effects.
package rolling

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/lazy"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

// GroupType is the one resource type that takes an UpdatePolicy.
const GroupType = "AWS::AutoScaling::AutoScalingGroup"

const (
	maxBatch = 100
	maxPause = time.Hour
)

// Policy says what happens to a group's instances when what they are launched from changes.
type Policy struct {
	Replace bool // a new group is made, which takes precedence
	Roll    bool // the instances are replaced in batches

	Batch        int
	MinInService int
	Pause        time.Duration
	Suspend      []string
}

type document struct {
	AutoScalingReplacingUpdate struct{ WillReplace bool }
	AutoScalingRollingUpdate   *struct {
		MaxBatchSize                  *int
		MinInstancesInService         int
		MinSuccessfulInstancesPercent *int
		PauseTime                     string
		SuspendProcesses              []string
		WaitOnResourceSignals         bool
	}
	// This only matters to a group with scheduled actions, and none can have one.
	AutoScalingScheduledAction struct{ IgnoreUnmodifiedGroupSizeProperties bool }
}

// Parse reads the evaluated UpdatePolicy of a resource, which may be nil.
func Parse(resourceType string, policy map[string]any) (Policy, error) {
	if len(policy) == 0 {
		return Policy{}, nil
	}
	if resourceType != GroupType {
		return Policy{}, api.InvalidParameter.Errorf("An %s takes no UpdatePolicy.", resourceType)
	}
	var d document
	if refusal, ok := errors.AsType[*api.Error](resource.Decode(policy, &d)); ok {
		return Policy{}, api.InvalidParameter.Errorf("The UpdatePolicy is not valid: %s", refusal.Message)
	}
	p, r := Policy{Replace: d.AutoScalingReplacingUpdate.WillReplace}, d.AutoScalingRollingUpdate
	if r == nil {
		return p, nil
	}
	if r.WaitOnResourceSignals || r.MinSuccessfulInstancesPercent != nil {
		return Policy{}, api.NotBuilt("WaitOnResourceSignals and MinSuccessfulInstancesPercent, since its machines run no cfn-signal")
	}
	p.Roll, p.Batch, p.MinInService, p.Suspend = !p.Replace, *cmp.Or(r.MaxBatchSize, new(1)), r.MinInstancesInService, r.SuspendProcesses
	if p.Batch < 1 || p.Batch > maxBatch || p.MinInService < 0 {
		return Policy{}, api.InvalidParameter.Errorf("MaxBatchSize must be from 1 to %d, and MinInstancesInService cannot be negative.", maxBatch)
	}
	var err error
	p.Pause, err = pauseOf(cmp.Or(r.PauseTime, "PT0S"))
	return p, err
}

var isoDuration = lazy.Regexp(`^PT(\d+H)?(\d+M)?(\d+S)?$`)

func pauseOf(text string) (time.Duration, error) {
	pause, err := time.ParseDuration(strings.ToLower(strings.TrimPrefix(text, "PT")))
	if !isoDuration.MatchString(text) || err != nil || pause > maxPause {
		return 0, api.InvalidParameter.Errorf("PauseTime must be of the form PT#H#M#S, and at most one hour, not %.50q.", text)
	}
	return pause, nil
}

// Triggers returns those of the changed properties that bring the policy into play.
func Triggers(changed []string) []string {
	return slices.DeleteFunc(slices.Clone(changed), func(name string) bool {
		return name != "LaunchTemplate" && name != "MixedInstancesPolicy" && name != "VPCZoneIdentifier"
	})
}
