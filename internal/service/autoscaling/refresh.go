package autoscaling

import (
	"fmt"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

type refreshStatus string

const (
	refreshRunning    refreshStatus = "InProgress"
	refreshCancelling refreshStatus = "Cancelling"
	refreshCancelled  refreshStatus = "Cancelled"
	refreshSuccessful refreshStatus = "Successful"
	refreshFailed     refreshStatus = "Failed"
)

// What a refresh does about an instance that is protected from scaling in.
const (
	refreshProtected = "Refresh"
	ignoreProtected  = "Ignore"
	awaitProtected   = "Wait"
)

// refreshPatience is how long a refresh may replace nothing, beyond the warm-up, before it fails.
const refreshPatience = time.Hour

// refreshPolicy is a refresh's preferences with the defaults filled in.
type refreshPolicy struct {
	MinHealthyPercentage      int    `db:"min_healthy"`
	MaxHealthyPercentage      int    `db:"max_healthy"`
	InstanceWarmup            int    `db:"warmup"` // seconds
	SkipMatching              bool   `db:"skip_matching"`
	ScaleInProtectedInstances string `db:"protected"`
	StandbyInstances          string `db:"standby"` // only shown, as no instance can be in standby
}

// refresh replaces the members that were marked Stale when it began.
type refresh struct {
	ID      string        `db:"id"`
	GroupID string        `db:"group_id"`
	Status  refreshStatus `db:"status"`
	Reason  string        `db:"reason"`
	refreshPolicy
	Total     int       `db:"total"`
	Remaining int       `db:"remaining"` // set when it ends; until then the members tell
	Started   time.Time `db:"started"`
	Advanced  time.Time `db:"advanced"` // when it last took a member out of service
	Ended     time.Time `db:"ended"`
}

var refreshes = store.NewTable[refresh]("autoscaling_refreshes", "id")

// openRefresh returns the group's refresh that has not ended, or nil.
func openRefresh(tx *store.Tx, groupID string) (*refresh, error) {
	open, err := refreshes.All(tx, "WHERE group_id = $1 AND ended = 0", groupID)
	if len(open) == 0 {
		return nil, err
	}
	return &open[0], err
}

func (p refreshPolicy) warmup() time.Duration { return time.Duration(p.InstanceWarmup) * time.Second }

// bounds is how few members may be ready, and how many may be in service or pending. Where the percentages
// leave no room to replace one, a minimum of 100 launches first and any other terminates first.
func (p refreshPolicy) bounds(desired int) (least, most int) {
	least, most = (desired*p.MinHealthyPercentage+99)/100, (desired*p.MaxHealthyPercentage+99)/100
	switch {
	case least < most || desired == 0:
		return least, most
	case p.MinHealthyPercentage == 100:
		return least, most + 1
	}
	return least - 1, most
}

// outstanding returns the members that the refresh has yet to take out of service.
func (p refreshPolicy) outstanding(rows []memberRow) []memberRow {
	return slices.DeleteFunc(slices.Clone(rows), func(m memberRow) bool {
		return !m.Stale || m.LifecycleState == Terminating || m.Protected && p.ScaleInProtectedInstances == ignoreProtected
	})
}

// warmAt is when a member that is in service counts as ready. Only replacements warm up.
func (r refresh) warmAt(m memberRow) time.Time {
	if m.Stale || m.Served.Before(r.Started) {
		return time.Time{}
	}
	return m.Served.Add(r.warmup())
}

func (r refresh) ready(m memberRow, now time.Time) bool {
	return m.LifecycleState == InService && !now.Before(r.warmAt(m))
}

func (r refresh) deadline() time.Time { return r.Advanced.Add(r.warmup() + refreshPatience) }

// refreshing reports whether a refresh may launch and terminate now.
func (seen sighting) refreshing() bool {
	return seen.refresh != nil && seen.refresh.Status == refreshRunning && !seen.group.Deleting && seen.group.runs(refreshProcess)
}

// surge is how many members a refresh wants beyond the desired capacity.
func (seen sighting) surge(active []memberRow) int {
	if !seen.refreshing() {
		return 0
	}
	_, most := seen.refresh.bounds(seen.group.Desired)
	return min(most-seen.group.Desired, len(seen.refresh.outstanding(active)))
}

// refreshStep is the step that moves a refresh forward, or nil.
func (seen sighting) refreshStep(active []memberRow, now time.Time) step {
	r, g := seen.refresh, seen.group
	if r != nil && r.Status == refreshCancelling && !slices.ContainsFunc(seen.members, sightedMember.inTransit) {
		return endRefresh{*r, refreshCancelled, cancelledByUser}
	}
	if !seen.refreshing() {
		return nil
	}
	ready := len(slices.DeleteFunc(slices.Clone(active), func(m memberRow) bool { return !r.ready(m, now) }))
	stale := r.outstanding(active)
	if len(stale) == 0 && ready >= g.Desired {
		return endRefresh{*r, refreshSuccessful, ""}
	}
	least, _ := r.bounds(g.Desired)
	for _, m := range stale {
		spare := ready > least || !r.ready(m, now)
		if spare && g.runs(terminateProcess) && g.runs(launchProcess) && (!m.Protected || r.ScaleInProtectedInstances == refreshProtected) {
			return replaceStale{*r, m}
		}
	}
	if now.Before(r.deadline()) {
		return nil
	}
	return endRefresh{*r, refreshFailed, "The instance refresh made no progress for an hour. " + g.obstacle(stale)}
}

func (m sightedMember) inTransit() bool { return m.LifecycleState != InService }

// obstacle says what a refresh was waiting for.
func (g groupRow) obstacle(stale []memberRow) string {
	protected := slices.IndexFunc(stale, func(m memberRow) bool { return m.Protected })
	switch {
	case g.Failures > 0:
		return "A launch was refused: " + g.Message
	case !g.runs(launchProcess) || !g.runs(terminateProcess):
		return "The Launch or Terminate process is suspended."
	case protected >= 0:
		return fmt.Sprintf("The instance %s is protected from scale in.", stale[protected].InstanceID)
	}
	return "A new instance did not enter service."
}

// refreshTimes lists the moments at which a refresh may have a step that it has not now.
func (seen sighting) refreshTimes() []time.Time {
	if !seen.refreshing() {
		return nil
	}
	times := []time.Time{seen.refresh.deadline()}
	for _, m := range seen.members {
		times = append(times, seen.refresh.warmAt(m.memberRow))
	}
	return times
}

func (s *Service) replaceStale(c *api.Call, g groupRow, step replaceStale) error {
	step.refresh.Advanced = c.Now
	if err := refreshes.Update(c.Tx, step.refresh); err != nil {
		return err
	}
	_, err := s.terminate(c, g, step.member, "an instance was taken out of service in response to an instance refresh")
	return err
}

func (r refresh) end(c *api.Call, status refreshStatus, reason string) error {
	rows, err := membersOf(c.Tx, r.GroupID)
	if err != nil {
		return err
	}
	r.Status, r.Reason, r.Remaining, r.Ended = status, reason, len(r.outstanding(rows)), c.Now
	return refreshes.Update(c.Tx, r)
}
