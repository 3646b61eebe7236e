package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Timeline is what a rollout has done and what it waits for. It is kept for people: no decision reads it.
type Timeline struct {
	Lanes   []Lane    `db:"lanes"`
	Waits   []Wait    `db:"waits"`
	EndedAt time.Time `db:"ended_at"`
}

// Lane is when one worker was first seen at each stage. A stage that it has not reached is zero.
type Lane struct {
	WorkerID string `json:"worker"`
	Node     string `json:"node,omitempty"`
	Zone     string `json:"zone"`
	Outdated bool   `json:"outdated"`

	Launched   time.Time `json:"launched,omitzero"`
	Ready      time.Time `json:"ready,omitzero"`
	Cordoned   time.Time `json:"cordoned,omitzero"`
	Draining   time.Time `json:"draining,omitzero"`
	Drained    time.Time `json:"drained,omitzero"`
	Released   time.Time `json:"released,omitzero"`   // when its cordon was called off
	Terminated time.Time `json:"terminated,omitzero"` // when it was told to end
	Gone       time.Time `json:"gone,omitzero"`
}

// Wait is one thing that keeps a rollout from its next step.
type Wait struct {
	For      string    `json:"for"` // completes "waiting for"
	Detail   string    `json:"detail,omitempty"`
	Deadline time.Time `json:"deadline,omitzero"`
}

// Sighting is what a pass knows of a worker beyond what it plans by.
type Sighting struct {
	Node     string
	Launched time.Time
	Cordoned bool
	Reason   string // why it has not joined or is not empty
}

// Equal reports whether storing one in place of the other would change nothing.
func (t Timeline) Equal(other Timeline) bool {
	return slices.Equal(t.Lanes, other.Lanes) && slices.Equal(t.Waits, other.Waits) && t.EndedAt.Equal(other.EndedAt)
}

// After returns the timeline once the plan that was made for g is applied.
func (t Timeline) After(p Plan, g Group, seen map[string]Sighting, now time.Time, pause time.Duration) Timeline {
	t.Lanes = slices.Clone(t.Lanes)
	for _, w := range g.Workers {
		i := slices.IndexFunc(t.Lanes, func(l Lane) bool { return l.WorkerID == w.ID })
		if i < 0 && w.Leaving {
			continue
		}
		if i < 0 {
			i = len(t.Lanes)
			t.Lanes = append(t.Lanes, Lane{WorkerID: w.ID, Zone: w.Zone, Outdated: w.Outdated, Launched: stamp(seen[w.ID].Launched)})
		}
		t.Lanes[i].follow(p, w, seen[w.ID], now)
	}
	for i := range t.Lanes {
		_, exists := g.worker(t.Lanes[i].WorkerID)
		note(&t.Lanes[i].Terminated, !exists, now)
		note(&t.Lanes[i].Gone, !exists, now)
	}
	if t.Waits = nil; !p.Done {
		t.Waits = p.waits(g, seen, pause)
	}
	note(&t.EndedAt, p.Done, now)
	return t
}

func (l *Lane) follow(p Plan, w Worker, seen Sighting, now time.Time) {
	l.Node = cmp.Or(seen.Node, l.Node)
	note(&l.Ready, w.Ready, now)
	note(&l.Cordoned, seen.Cordoned, now)
	note(&l.Terminated, w.Leaving || p.Terminate == w.ID, now)
	if note(&l.Released, !l.Cordoned.IsZero() && l.Terminated.IsZero(), now); p.Cordons(w) {
		l.Released = time.Time{}
	}
	if slot, held := p.slot(w.ID); held && !w.Leaving {
		note(&l.Draining, true, now)
		l.Drained = stamp(slot.EmptySince)
	}
}

func (p Plan) waits(g Group, seen map[string]Sighting, pause time.Duration) (all []Wait) {
	staying := 0
	for _, w := range g.Workers {
		slot, held := p.slot(w.ID)
		name, reason := cmp.Or(seen[w.ID].Node, w.ID), seen[w.ID].Reason
		if w.Leaving || p.Terminate == w.ID {
			all = append(all, Wait{For: name + " to terminate"})
			continue
		}
		switch staying++; {
		case held && !w.Drained:
			all = append(all, Wait{"the pods to leave " + name, reason, stamp(slot.Deadline)})
		case held:
			all = append(all, Wait{For: "connections to " + name + " to close", Deadline: stamp(slot.EmptySince.Add(pause))})
		case joining(w):
			all = append(all, Wait{name + " to join and become Ready", reason, stamp(w.JoinBy)})
		}
	}
	if staying != p.Sizes.Desired {
		all = append(all, Wait{For: fmt.Sprintf("Auto Scaling to go from %d to %d instances", staying, p.Sizes.Desired)})
	}
	return all
}

func (s State) slot(id string) (Slot, bool) {
	i := slices.IndexFunc(s.Slots, func(slot Slot) bool { return slot.WorkerID == id })
	if i < 0 {
		return Slot{}, false
	}
	return s.Slots[i], true
}

// note keeps the first time at which something held.
func note(first *time.Time, holds bool, now time.Time) {
	if holds && first.IsZero() {
		*first = stamp(now)
	}
}

// stamp gives a time the form in which it comes back from the store, so that the two compare equal.
func stamp(t time.Time) time.Time { return t.Truncate(time.Millisecond).UTC() }
