package autoscaling

import (
	"cmp"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/service/ec2"
)

// The wait after a refused launch doubles between these.
const (
	firstRetry = 5 * time.Second
	lastRetry  = 5 * time.Minute
)

// sighting is a group with its members, oldest first.
type sighting struct {
	group   groupRow
	members []sightedMember
	refresh *refresh // nil unless one has yet to end
}

type sightedMember struct {
	memberRow
	state   ec2.State // Terminated also once EC2 has forgotten it
	actions []action  // soonest deadline first
}

// step is one change to a group, made in one transaction.
type step interface{ isStep() }

type (
	// rest changes nothing. A positive duration says when to look again.
	rest struct{ duration time.Duration }
	// enterService follows an instance that has begun to run.
	enterService struct{ member memberRow }
	// expire ends a lifecycle action that has run out of time.
	expire struct{ action action }
	// letGo follows a member that no hook holds any more.
	letGo struct{ member memberRow }
	// replaceUnhealthy follows an instance that was ended behind the group's back, or declared unhealthy.
	replaceUnhealthy struct{ member memberRow }
	// release follows an instance that has finished terminating.
	release struct{ member memberRow }
	// scaleOut launches one instance, in the first of the places that takes it.
	scaleOut struct {
		places []placement
		from   int
		spot   bool
	}
	scaleIn struct {
		member memberRow
		from   int
	}
	// replaceStale takes a member out of service for a refresh.
	replaceStale struct {
		refresh refresh
		member  memberRow
	}
	endRefresh struct {
		refresh refresh
		status  refreshStatus
		reason  string
	}
	// forgetSetback follows a group that no longer needs the launch that was refused.
	forgetSetback struct{}
	removeGroup   struct{}
)

func (rest) isStep()             {}
func (enterService) isStep()     {}
func (replaceUnhealthy) isStep() {}
func (expire) isStep()           {}
func (letGo) isStep()            {}
func (release) isStep()          {}
func (scaleOut) isStep()         {}
func (scaleIn) isStep()          {}
func (replaceStale) isStep()     {}
func (endRefresh) isStep()       {}
func (forgetSetback) isStep()    {}
func (removeGroup) isStep()      {}

// next returns the one step that moves the group forward. What has happened is recorded
// before capacity is judged, so that an instance which has died is never counted.
func (seen sighting) next(now time.Time) step {
	for _, m := range seen.members {
		if s := m.catchUp(seen.group, now); s != nil {
			return s
		}
	}
	active, strays := seen.serving()
	if s := seen.refreshStep(active, now); s != nil {
		return s
	}
	g := seen.group
	g.Desired += seen.surge(active)
	switch short := len(active) < g.Desired; {
	case short && g.runs(launchProcess) && !now.Before(g.RetryAt):
		return scaleOut{emptiestFirst(g, active), len(active), g.needsSpot(active)}
	case short:
		return seen.rest(now)
	case g.Deleting && len(seen.members) == 0:
		return removeGroup{}
	case g.Failures > 0:
		return forgetSetback{}
	}
	if m, ok := g.surplus(active, strays); ok {
		return scaleIn{m, len(active) + len(strays)}
	}
	return seen.rest(now)
}

func (g groupRow) runs(process string) bool { return !slices.Contains(g.Suspended, process) }

// serving returns the members that are not leaving. Strays are in a subnet that the group no longer has.
func (seen sighting) serving() (active, strays []memberRow) {
	for _, m := range seen.members {
		switch {
		case m.LifecycleState == Terminating:
		case slices.Contains(seen.group.SubnetIDs, m.SubnetID):
			active = append(active, m.memberRow)
		default:
			strays = append(strays, m.memberRow)
		}
	}
	return active, strays
}

// rest lasts until the next retry, the next action's deadline, or what a refresh waits for.
func (seen sighting) rest(now time.Time) rest {
	waits := []time.Duration{seen.group.RetryAt.Sub(now)}
	for _, m := range seen.members {
		for _, a := range m.actions {
			waits = append(waits, a.Deadline.Sub(now))
		}
	}
	for _, t := range seen.refreshTimes() {
		waits = append(waits, t.Sub(now))
	}
	if waits = slices.DeleteFunc(waits, func(d time.Duration) bool { return d <= 0 }); len(waits) == 0 {
		return rest{}
	}
	return rest{slices.Min(waits)}
}

// catchUp is the step that brings a member in line with its instance and its hooks, or nil.
func (m sightedMember) catchUp(g groupRow, now time.Time) step {
	dead := g.runs(healthProcess) && (m.state == ec2.ShuttingDown || m.state == ec2.Terminated)
	switch {
	case m.LifecycleState != Terminating && (dead || !m.Healthy) && g.runs(replaceProcess) && g.runs(terminateProcess):
		return replaceUnhealthy{m.memberRow}
	case m.Held && len(m.actions) == 0:
		return letGo{m.memberRow}
	case m.Held && !now.Before(m.actions[0].Deadline):
		return expire{m.actions[0]}
	case m.Held:
		return nil
	case m.LifecycleState == Terminating && m.state == ec2.Terminated:
		return release{m.memberRow}
	case m.LifecycleState == Pending && m.state == ec2.Running:
		return enterService{m.memberRow}
	}
	return nil
}

// needsSpot reports whether the group has its share of On-Demand instances without the next one.
func (g groupRow) needsSpot(active []memberRow) bool {
	onDemand := 0
	for _, m := range active {
		if !m.Spot {
			onDemand++
		}
	}
	return g.Mixed && onDemand >= g.onDemandAmong(len(active)+1)
}

// surplus returns a member that a group at or over its capacity can do without.
// A stray goes only once its replacements are in service.
func (g groupRow) surplus(active, strays []memberRow) (memberRow, bool) {
	var candidates []memberRow
	if len(active) > g.Desired {
		candidates = g.unprotected(active)
	}
	if len(candidates) == 0 && !slices.ContainsFunc(active, func(m memberRow) bool { return m.LifecycleState == Pending }) {
		candidates = g.unprotected(strays)
	}
	if len(candidates) == 0 || !g.runs(terminateProcess) {
		return memberRow{}, false
	}
	return g.firstToGo(candidates, active), true
}

func (g groupRow) unprotected(rows []memberRow) []memberRow {
	return slices.DeleteFunc(slices.Clone(rows), func(m memberRow) bool { return m.Protected && !g.Deleting })
}

func census(active []memberRow) (byZone, bySubnet map[string]int) {
	byZone, bySubnet = map[string]int{}, map[string]int{}
	for _, m := range active {
		byZone[m.Zone]++
		bySubnet[m.SubnetID]++
	}
	return byZone, bySubnet
}

// emptiestFirst orders a group's subnets by how few members their zones, and then they, have.
func emptiestFirst(g groupRow, active []memberRow) []placement {
	places := make([]placement, len(g.SubnetIDs))
	for i, id := range g.SubnetIDs {
		places[i] = placement{id, g.Zones[i]}
	}
	byZone, bySubnet := census(active)
	slices.SortStableFunc(places, func(a, b placement) int {
		return cmp.Or(byZone[a.Zone]-byZone[b.Zone], bySubnet[a.SubnetID]-bySubnet[b.SubnetID])
	})
	return places
}

func olderTemplate(a, b memberRow) int { return a.TemplateVersion - b.TemplateVersion }
func olderInstance(a, b memberRow) int { return a.Launched.Compare(b.Launched) }
func newerInstance(a, b memberRow) int { return b.Launched.Compare(a.Launched) }
func noPreference(_, _ memberRow) int  { return 0 }

// terminationPolicies orders members, first to go first. Nothing here has a launch configuration, a price or a billing hour.
var terminationPolicies = map[string]func(a, b memberRow) int{
	"Default": olderTemplate, "OldestLaunchTemplate": olderTemplate, "OldestInstance": olderInstance, "NewestInstance": newerInstance,
	"OldestLaunchConfiguration": noPreference, "AllocationStrategy": noPreference, "ClosestToNextInstanceHour": noPreference,
}

// firstToGo looks at the fullest zone, and there follows the group's policies.
// Where AWS then looks at the billing hour, it takes the newest instance, which runs the least.
func (g groupRow) firstToGo(candidates, active []memberRow) memberRow {
	byZone, _ := census(active)
	return slices.MinFunc(candidates, func(a, b memberRow) int {
		order := byZone[b.Zone] - byZone[a.Zone]
		for _, name := range g.TerminationPolicies {
			order = cmp.Or(order, terminationPolicies[name](a, b))
		}
		return cmp.Or(order, newerInstance(a, b))
	})
}

// after is the setback once one more launch has been refused.
func (s setback) after(failure Failure, now time.Time) setback {
	const enoughDoublings = 10
	wait := min(firstRetry<<min(s.Failures, enoughDoublings), lastRetry)
	return setback{Failure: failure, Failures: s.Failures + 1, RetryAt: now.Add(wait)}
}
