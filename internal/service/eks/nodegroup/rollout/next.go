package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// planner builds one Plan.
type planner struct {
	Plan
	group Group
	now   time.Time
	pause time.Duration
}

// Next returns the one step that moves the rollout forward. A drained worker is kept for the
// length of pause, in which its connections can close.
func (s State) Next(g Group, now time.Time, pause time.Duration) Plan {
	raised := s.GivingBack && g.Increases != s.Increases
	p := planner{Plan{State: s.following(g), Sizes: g.Sizes}, g, now, pause}
	p.updateSlots()
	switch {
	case p.Phase == Unwinding:
		p.unwind()
	case raised && len(g.staying(outdated)) == 0:
		p.Done = true
	case p.failure() != nil:
		p.fail(p.failure())
	case p.Phase == Surging:
		p.surge()
	default:
		p.replace()
	}
	p.Desired = p.Sizes.Desired
	return p.Plan
}

// borrowed is how much of the desired capacity is the rollout's.
func (p *planner) borrowed() int { return p.group.Desired - p.BaseDesired }

// updateSlots frees the slots of workers that are gone, and of new ones that are to stay after all.
func (p *planner) updateSlots() {
	var held []Slot
	for _, slot := range p.Slots {
		w, exists := p.group.worker(slot.WorkerID)
		if !exists || !w.Leaving && !p.mustGo(w) && p.borrowed() == 0 {
			continue
		}
		if !w.Drained {
			slot.EmptySince = time.Time{} // a pod can land just after the cordon
		} else if slot.EmptySince.IsZero() {
			slot.EmptySince = p.now
		}
		held = append(held, slot)
	}
	p.Slots = held
}

func (p *planner) mustGo(w Worker) bool { return w.Outdated && p.Phase != Unwinding }

func (p *planner) failure() *Failure {
	if p.group.Obstacle != nil {
		return p.group.Obstacle
	}
	if lost := p.group.staying(p.lost); len(lost) > 0 {
		return &Failure{NodeCreationFailure, "Couldn't proceed with upgrade process as new nodes are not joining the node group.", ids(lost)}
	}
	if stuck := p.group.staying(p.stuck); len(stuck) > 0 && !p.Force {
		return &Failure{PodEvictionFailure, "Reached max retries while trying to evict pods from nodes in the node group.", ids(stuck)}
	}
	return nil
}

func (p *planner) fail(why *Failure) {
	p.Failure, p.Phase, p.Force, p.GivingBack, p.Slots = why, Unwinding, false, true, nil
}

// lost reports a new worker that will not join.
func (p *planner) lost(w Worker) bool {
	return joining(w) && (w.Refused || !w.JoinBy.IsZero() && !p.now.Before(w.JoinBy))
}

// stuck reports a worker whose pods have outstayed its slot's deadline.
func (p *planner) stuck(w Worker) bool {
	return !w.Drained && slices.ContainsFunc(p.Slots, func(s Slot) bool { return s.WorkerID == w.ID && !p.now.Before(s.Deadline) })
}

func (p *planner) surge() {
	switch {
	case len(p.group.staying(outdated)) == 0:
		p.Phase = Replacing
	case p.borrowed() < p.Surge:
		p.grow(p.Surge - p.borrowed())
	case p.group.full():
		p.coverZones()
	}
}

func (p *planner) grow(by int) {
	p.Sizes.Desired += by
	p.Sizes.Max = max(p.Sizes.Max, p.Sizes.Desired, p.BaseMax+p.Sizes.Desired-p.BaseDesired)
}

// coverZones ends the surge once every zone with outdated workers has a new one. Auto Scaling fills
// the emptiest zone first, so a crowded one takes more launches, and one that it passes over has no room.
func (p *planner) coverZones() {
	all, fresh := byZone(p.group.staying(anyWorker)), byZone(p.group.staying(func(w Worker) bool { return !w.Outdated }))
	bare := p.group.staying(func(w Worker) bool { return fresh[w.Zone] == 0 })
	if len(bare) == 0 {
		p.Phase = Replacing
		return
	}
	for zone := range fresh {
		if all[zone] > all[bare[0].Zone]+1 {
			p.fail(&Failure{NodeCreationFailure, fmt.Sprintf("No new node could be launched in %s.", bare[0].Zone), ids(bare[:1])})
			return
		}
	}
	p.grow(1)
}

func (p *planner) replace() {
	old := p.group.staying(outdated)
	p.GivingBack = p.GivingBack || len(old) == 0
	switch {
	case p.retire(len(old) <= p.borrowed()) || !p.group.full():
	case len(old) > 0:
		p.reserve(old, p.Budget)
	case p.group.anyLeaving():
	case p.borrowed() > 0:
		p.reserve(p.group.staying(anyWorker), 1)
	default:
		p.finish()
	}
}

// retire terminates one worker whose drain is over. One that needs no replacement gives its place
// back as it goes, which spares launching a worker only to remove it again.
func (p *planner) retire(giveBack bool) bool {
	if giveBack && (p.group.anyLeaving() || p.Phase != Unwinding && !p.group.full()) {
		return false
	}
	for _, slot := range p.Slots {
		w, _ := p.group.worker(slot.WorkerID)
		rested := w.Drained && !p.now.Before(slot.EmptySince.Add(p.pause))
		if !w.Leaving && (rested || p.Force && p.stuck(w)) {
			p.terminate(w, giveBack)
			return true
		}
	}
	return false
}

func (p *planner) terminate(w Worker, giveBack bool) {
	p.Terminate = w.ID
	if giveBack {
		p.shrink()
	}
}

func (p *planner) shrink() {
	p.GivingBack = true
	p.Sizes.Desired--
	if p.Sizes.Max > p.BaseMax {
		p.Sizes.Max--
	}
}

// reserve fills the free slots. Workers that are not Ready go first: they are unavailable already,
// so no Ready one is taken out while they are outside the budget.
func (p *planner) reserve(candidates []Worker, slots int) {
	inZone := byZone(p.group.staying(anyWorker))
	slices.SortStableFunc(candidates, func(a, b Worker) int {
		return cmp.Or(last(a.Ready, b.Ready), last(a.Outdated, b.Outdated), inZone[b.Zone]-inZone[a.Zone], a.Pods-b.Pods)
	})
	for _, w := range candidates {
		if len(p.Slots) < slots && !p.Reserved(w.ID) {
			p.Slots = append(p.Slots, Slot{WorkerID: w.ID, Deadline: p.now.Add(EvictionTimeout)})
		}
	}
}

// unwind chooses who goes. A plain scale-in would take the old workers, with the pods that would not leave.
func (p *planner) unwind() {
	staying := p.group.staying(anyWorker)
	useless := p.group.staying(func(w Worker) bool { return p.lost(w) || joining(w) && w.Pods == 0 })
	switch {
	case len(staying) > p.group.Desired:
	case len(staying) < p.group.Desired && p.borrowed() > 0:
		p.shrink()
	case len(useless) > 0:
		p.terminate(useless[0], p.borrowed() > 0)
	case p.borrowed() == 0 || len(p.group.staying(p.stuck)) > 0:
		p.finish()
	case !p.retire(true) && !p.group.anyLeaving():
		p.reserve(staying, 1)
	}
}

func (p *planner) finish() {
	p.Done = true
	p.Sizes.Max = min(p.Sizes.Max, max(p.BaseMax, p.Sizes.Desired))
}

// last orders what is true after what is false.
func last(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func ids(workers []Worker) []string {
	var all []string
	for _, w := range workers {
		all = append(all, w.ID)
	}
	return all
}
