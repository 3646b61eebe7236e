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
}

type sightedMember struct {
	memberRow
	state ec2.State // Terminated also once EC2 has forgotten it
}

// step is one change to a group, made in one transaction.
type step interface{ isStep() }

type (
	// rest changes nothing. A positive duration says when to look again.
	rest struct{ duration time.Duration }
	// enterService follows an instance that has begun to run.
	enterService struct{ member memberRow }
	// replaceUnhealthy follows an instance that was ended behind the group's back.
	replaceUnhealthy struct{ member memberRow }
	// release follows an instance that has finished terminating.
	release struct{ member memberRow }
	// scaleOut launches one instance, in the first of the places that takes it.
	scaleOut struct {
		places []placement
		from   int
	}
	scaleIn struct {
		member memberRow
		from   int
	}
	// forgetSetback follows a group that no longer needs the launch that was refused.
	forgetSetback struct{}
	removeGroup   struct{}
)

func (rest) isStep()             {}
func (enterService) isStep()     {}
func (replaceUnhealthy) isStep() {}
func (release) isStep()          {}
func (scaleOut) isStep()         {}
func (scaleIn) isStep()          {}
func (forgetSetback) isStep()    {}
func (removeGroup) isStep()      {}

// next returns the one step that moves the group forward. What has happened is recorded
// before capacity is judged, so that an instance which has died is never counted.
func (seen sighting) next(now time.Time) step {
	var active []memberRow
	for _, m := range seen.members {
		if s := m.catchUp(); s != nil {
			return s
		}
		if m.LifecycleState != Terminating {
			active = append(active, m.memberRow)
		}
	}
	switch g := seen.group; {
	case len(active) > g.Desired:
		return scaleIn{firstToGo(active), len(active)}
	case len(active) < g.Desired && now.Before(g.RetryAt):
		return rest{g.RetryAt.Sub(now)}
	case len(active) < g.Desired:
		return scaleOut{emptiestFirst(g, active), len(active)}
	case g.Deleting && len(seen.members) == 0:
		return removeGroup{}
	case g.Failures > 0:
		return forgetSetback{}
	}
	return rest{}
}

// catchUp is the step that brings a member in line with its instance, or nil.
func (m sightedMember) catchUp() step {
	switch {
	case m.LifecycleState == Terminating && m.state == ec2.Terminated:
		return release{m.memberRow}
	case m.LifecycleState != Terminating && (m.state == ec2.ShuttingDown || m.state == ec2.Terminated):
		return replaceUnhealthy{m.memberRow}
	case m.LifecycleState == Pending && m.state == ec2.Running:
		return enterService{m.memberRow}
	}
	return nil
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

// firstToGo follows AWS's default policy: the fullest zone, then the oldest template version.
// Where AWS then looks at the billing hour, it takes the newest instance, which runs the least.
func firstToGo(active []memberRow) memberRow {
	byZone, _ := census(active)
	return slices.MinFunc(active, func(a, b memberRow) int {
		return cmp.Or(byZone[b.Zone]-byZone[a.Zone], a.TemplateVersion-b.TemplateVersion, b.Launched.Compare(a.Launched))
	})
}

// after is the setback once one more launch has been refused.
func (s setback) after(failure Failure, now time.Time) setback {
	const enoughDoublings = 10
	wait := min(firstRetry<<min(s.Failures, enoughDoublings), lastRetry)
	return setback{Failure: failure, Failures: s.Failures + 1, RetryAt: now.Add(wait)}
}
