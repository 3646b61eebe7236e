package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	pause       = time.Minute
	joinTimeout = 15 * time.Minute
)

// sim plays the store, Auto Scaling and Kubernetes around a rollout.
type sim struct {
	Group
	state    State
	now      time.Time
	zones    []string
	fullZone string // takes no launch
	launched int

	done    bool
	failure *Failure
	log     []string
}

// newSim has one Ready, outdated worker with one pod for each letter of placed, which is its zone.
func newSim(o Options, placed string, most int) *sim {
	s := &sim{now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), zones: strings.Split("abc", "")[:o.Zones]}
	s.Sizes = Sizes{Desired: len(placed), Max: most}
	for i, zone := range placed {
		s.Workers = append(s.Workers, Worker{ID: fmt.Sprint("old", i+1), Zone: string(zone), Outdated: true, Ready: true, Pods: 1})
	}
	s.state = Begin(o, s.Group, nil)
	return s
}

func (s *sim) at(id string) *Worker {
	return &s.Workers[slices.IndexFunc(s.Workers, func(w Worker) bool { return w.ID == id })]
}

func (s *sim) note(format string, args ...any) { s.log = append(s.log, fmt.Sprintf(format, args...)) }

func (s *sim) next() Plan { return s.state.Next(s.Group, s.now, pause) }

// apply commits a plan.
func (s *sim) apply(p Plan) {
	if p.Phase == Replacing && s.state.Phase == Surging {
		s.note("cordon")
	}
	for _, slot := range p.Slots {
		if !s.state.Reserved(slot.WorkerID) {
			s.note("reserve %s", slot.WorkerID)
		}
	}
	if p.Terminate != "" {
		s.at(p.Terminate).Leaving = true
		s.note("terminate %s", p.Terminate)
	}
	if p.Sizes != s.Sizes {
		s.note("%d/%d", p.Sizes.Desired, p.Sizes.Max)
	}
	if p.Failure != nil {
		s.failure = p.Failure
		s.note("%s %s", p.Failure.Code, p.Failure.Resources)
	}
	if p.Done {
		s.note("done")
	}
	s.state, s.Sizes, s.done = p.State, p.Sizes, p.Done
	for i, w := range s.Workers {
		s.Workers[i].Drained = w.Drained && s.state.Reserved(w.ID)
	}
}

// plan repeats passes until one changes nothing.
func (s *sim) plan() {
	for before := -1; before != len(s.log) && !s.done; {
		before = len(s.log)
		s.apply(s.next())
	}
}

// scale is one step of Auto Scaling, and reports whether there was one.
func (s *sim) scale() bool {
	staying := s.staying(anyWorker)
	switch counts := byZone(staying); {
	case len(staying) > s.Desired:
		s.at(staying[0].ID).Leaving = true
	case len(staying) < s.Desired:
		open := slices.DeleteFunc(slices.Clone(s.zones), func(zone string) bool { return zone == s.fullZone })
		s.launched++
		s.Workers = append(s.Workers, Worker{
			ID: fmt.Sprint("new", s.launched), Outdated: s.state.Phase == Unwinding, JoinBy: s.now.Add(joinTimeout),
			Zone: slices.MinFunc(open, func(a, b string) int { return counts[a] - counts[b] }),
		})
	default:
		return false
	}
	return true
}

func (s *sim) launch() {
	for more := true; more; {
		more = s.scale()
	}
}

func (s *sim) join(w *Worker) { w.Ready, w.JoinBy = true, time.Time{} }

func (s *sim) drain(w *Worker) {
	if s.state.Reserved(w.ID) {
		w.Drained, w.Pods = true, 0
	}
}

func (s *sim) each(do func(*Worker)) {
	for i := range s.Workers {
		do(&s.Workers[i])
	}
}

func (s *sim) sweep() {
	s.Workers = slices.DeleteFunc(s.Workers, func(w Worker) bool { return w.Leaving })
}

func (s *sim) wait(d time.Duration) {
	s.now = s.now.Add(d)
	s.plan()
}

func (s *sim) setDesired(desired int) {
	if desired > s.Desired {
		s.Increases++
	}
	s.Desired = desired
}

// round lets everything go well once.
func (s *sim) round() {
	s.sweep()
	s.launch()
	s.each(s.join)
	s.each(s.drain)
	s.wait(pause)
}

// until runs rounds until the transcript has a line, and reports whether it came.
func (s *sim) until(line string) bool {
	for range 200 {
		if slices.Contains(s.log, line) {
			return true
		}
		s.round()
	}
	return false
}
