package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/service/eks/nodegroup/rollout"
)

// Rollout is one replacement of a node group's workers. Its times are the service clock's.
type Rollout struct {
	ID, Nodegroup string // the id is its Update's
	From, To      string
	Minimal       bool
	Active        bool   // also after a failure, while it gives back what it borrowed
	Failure       string // empty unless its Update has failed
	Began, Now    time.Time
	rollout.Timeline
}

// State is how the rollout stands.
func (r Rollout) State() State {
	switch {
	case r.Failure != "":
		return State{Bad, "Failed"}
	case r.Active:
		return State{Busy, "In progress"}
	}
	return State{Good, "Successful"}
}

// end is where the time axis stops.
func (r Rollout) end() time.Time {
	if r.Active {
		return r.Now
	}
	if events := r.Events(); r.EndedAt.IsZero() && len(events) > 0 {
		return events[len(events)-1].At // another rollout took over
	}
	return cmp.Or(r.EndedAt, r.Began)
}

// Elapsed is how long the rollout has taken.
func (r Rollout) Elapsed() time.Duration { return r.end().Sub(r.Began) }

// Left is the time until a deadline.
func (r Rollout) Left(deadline time.Time) time.Duration { return deadline.Sub(r.Now) }

func (r Rollout) launched(l rollout.Lane) bool {
	return !l.Launched.Before(r.Began.Truncate(time.Millisecond))
}

// Stage is one of surge, cordon, drain and terminate.
type Stage struct {
	Name, Progress string
	State          State
}

// Stages counts the workers that have passed each stage.
func (r Rollout) Stages() []Stage {
	var fresh, ready, old, cordoned, drained, gone int
	var draining, terminating bool
	for _, l := range r.Lanes {
		if l.Outdated {
			old, cordoned, drained, gone = old+1, cordoned+reached(l.Cordoned, l.Terminated), drained+reached(l.Drained, l.Terminated), gone+reached(l.Gone)
			draining, terminating = draining || !l.Draining.IsZero(), terminating || !l.Terminated.IsZero()
		} else {
			fresh, ready = fresh+1, ready+reached(l.Ready)
		}
	}
	of := func(n, total int, what string) string { return fmt.Sprintf("%d of %d %s", n, total, what) }
	stages := []Stage{
		{"Surge", of(ready, fresh, "new nodes Ready"), r.stageState(true, cordoned > 0)},
		{"Cordon", of(cordoned, old, "old nodes closed"), r.stageState(cordoned > 0, old > 0 && cordoned == old)},
		{"Drain", of(drained, old, "emptied"), r.stageState(draining, old > 0 && drained == old)},
		{"Terminate", of(gone, old, "gone"), r.stageState(terminating, false)},
	}
	if r.Minimal {
		stages[0].Progress, stages[0].State = "The MINIMAL strategy has none", State{Idle, "Skipped"}
	}
	return stages
}

// reached is 1 if any of the times is set.
func reached(times ...time.Time) int {
	if cmp.Or(times...).IsZero() {
		return 0
	}
	return 1
}

func (r Rollout) stageState(begun, done bool) State {
	switch {
	case done || !r.Active && r.Failure == "":
		return State{Good, "Done"}
	case !begun:
		return State{Idle, "Not begun"}
	case r.Failure != "":
		return State{Bad, "Stopped"}
	}
	return State{Busy, "Under way"}
}

// mark is the start of a stretch of a worker's life.
type mark struct {
	at    time.Time
	kind  string // a class of the style sheet; empty where the life ends
	state State
	event string // empty for what is no news
}

// marks are in the order of their times.
func (r Rollout) marks(l rollout.Lane) []mark {
	serving, gone := mark{r.Began, "new", State{Good, "Up to date"}, ""}, State{Idle, "Given back"}
	if l.Outdated {
		serving.kind, serving.state, gone.Label = "old", State{Idle, "Outdated"}, "Gone"
	}
	all := []mark{serving}
	if r.launched(l) {
		all = []mark{{l.Launched, "surge", State{Busy, "Joining"}, "was launched"}, {l.Ready, serving.kind, serving.state, "is Ready"}}
	}
	all = append(all,
		mark{l.Cordoned, "cordon", State{Warn, "Cordoned"}, "was cordoned"},
		mark{l.Draining, "drain", State{Busy, "Draining"}, "began to drain"},
		mark{l.Drained, "drain", State{Busy, "Drained"}, "is empty"},
		mark{l.Released, serving.kind, State{Idle, "Kept"}, "was uncordoned"},
		mark{l.Terminated, "terminate", State{Busy, "Terminating"}, "was told to terminate"},
		mark{l.Gone, "", gone, "is gone"})
	all = slices.DeleteFunc(all, func(m mark) bool { return m.at.IsZero() })
	// An extra worker is reserved just before it is cordoned.
	for i := 1; i < len(all); i++ {
		if all[i].at.Before(all[i-1].at) {
			all[i].at = all[i-1].at
		}
	}
	return all
}

// Track is one worker's row of the chart.
type Track struct {
	ID, Name, Zone string
	State          State
	Bars           []Bar
}

// Bar is a stretch of a track. It starts and extends by percentages of the rollout's time.
type Bar struct {
	Kind, Label string
	X, Width    float64
}

// Tracks has the outdated workers first, in the order in which they are drained.
func (r Rollout) Tracks() []Track {
	end := r.end()
	position := func(t time.Time) float64 {
		return min(100, max(0, 100*t.Sub(r.Began).Seconds()/max(end.Sub(r.Began).Seconds(), 0.001)))
	}
	order := func(l rollout.Lane) time.Time {
		if l.Outdated {
			return cmp.Or(l.Draining, end)
		}
		return end.Add(time.Second)
	}
	var tracks []Track
	for _, l := range slices.SortedStableFunc(slices.Values(r.Lanes), func(a, b rollout.Lane) int { return order(a).Compare(order(b)) }) {
		t := Track{ID: l.WorkerID, Name: cmp.Or(shortNode(l.Node), l.WorkerID), Zone: l.Zone}
		marks := append(r.marks(l), mark{at: end})
		for i, m := range marks[:len(marks)-1] {
			if t.State = m.state; m.kind != "" {
				until := marks[i+1].at
				t.Bars = append(t.Bars, Bar{m.kind, m.state.Label + " for " + span(until.Sub(m.at)), position(m.at), max(0, position(until)-position(m.at))})
			}
		}
		tracks = append(tracks, t)
	}
	return tracks
}

// Event is a line of the rollout's story.
type Event struct {
	At           time.Time
	Worker, What string
}

// Events lists what has happened, the earliest first.
func (r Rollout) Events() (events []Event) {
	for _, l := range r.Lanes {
		for _, m := range r.marks(l) {
			if m.event != "" {
				events = append(events, Event{m.at, cmp.Or(shortNode(l.Node), l.WorkerID), m.event})
			}
		}
	}
	slices.SortStableFunc(events, func(a, b Event) int { return a.At.Compare(b.At) })
	return events
}
