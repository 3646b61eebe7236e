package repair

import (
	"fmt"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

type failer interface {
	Fatalf(format string, args ...any)
}

// machine is the truth about a member, which the ladder sees only through probes.
type machine struct {
	id       string
	record   Record
	launched bool
	paused   bool
	wedged   bool // paused, and a restart does not help
	gone     bool
	unheard  bool // its probes fail although it works
	orphaned bool // its host's server is away
	spec     int
	inEtcd   bool
	votes    bool
}

func (m *machine) alive() bool { return m.launched && !m.paused && !m.wedged && !m.gone }

// simulation is a control plane whose etcd, unlike the real one, accepts changes that cost its quorum.
type simulation struct {
	t        failer
	now      time.Time
	watched  time.Time
	machines []*machine
	spec     int
	order    *fleet.Order
	serial   int
	closed   map[string]bool // the orders that were settled or dropped
	steps    []Step
}

func newSimulation(t failer) *simulation {
	s := &simulation{t: t, now: time.Unix(1e9, 0), closed: map[string]bool{}}
	s.watched = s.now
	for range 3 {
		s.machines = append(s.machines, &machine{id: s.name(), record: Settled(s.now), launched: true, inEtcd: true, votes: true})
	}
	return s
}

func (s *simulation) name() string {
	s.serial++
	return fmt.Sprint(s.serial)
}

func (s *simulation) machine(id string) *machine {
	return s.machines[slices.IndexFunc(s.machines, func(m *machine) bool { return m.id == id })]
}

// quorumWithout says whether etcd would have a quorum if one more member were off.
func (s *simulation) quorumWithout(id string) bool {
	voters, up := 0, 0
	for _, m := range s.machines {
		if m.votes {
			if voters++; m.alive() && m.id != id {
				up++
			}
		}
	}
	return up > voters/2
}

func (s *simulation) quorum() bool { return s.quorumWithout("") }

func (s *simulation) look() Plane {
	p := Plane{Size: 3, Order: s.order, WatchedSince: s.watched}
	for _, m := range s.machines {
		answers := m.alive() && m.votes && s.quorum() && !m.unheard
		seen := Member{ID: m.id, Record: m.record, Answers: answers, Gone: m.gone, Booted: m.launched, Complete: answers, Outdated: m.launched && m.spec != s.spec}
		seen.Unattended = m.orphaned
		m.record = seen.Note(s.now)
		seen.Record = m.record
		p.Members = append(p.Members, seen)
	}
	return p
}

// pass is one pass of the reconciler. It checks the step against the truth.
func (s *simulation) pass() {
	step := s.look().Next(s.now)
	if step.Action == Wait {
		return
	}
	s.steps = append(s.steps, step)
	s.check(step)
	switch step.Action {
	case Recruit:
		s.machines = append(s.machines, &machine{id: s.name(), record: Record{Role: Joining, Standing: Down, ActedAt: s.now}})
		return
	case Issue:
		s.order = &fleet.Order{ID: s.name(), Kind: step.Kind, Subject: step.Member, MachineID: step.Via, IssuedAt: s.now, State: fleet.OrderPending}
	case Settle, Drop:
		s.closed[s.order.ID], s.order = true, nil
	}
	m := s.machine(step.Member)
	m.record = m.record.After(step, s.now)
	if step.Action == Tell || step.Action == Settle && step.Kind == fleet.AddLearner {
		m.launched, m.spec = true, s.spec
	}
	if m.record.Role == Retired {
		if m.inEtcd {
			s.t.Fatalf("member %s is destroyed while etcd still counts on it", m.id)
		}
		s.machines = slices.DeleteFunc(s.machines, func(o *machine) bool { return o == m })
	}
}

func (s *simulation) check(step Step) {
	closes := step.Action == Settle || step.Action == Drop
	switch {
	case closes != (s.order != nil):
		s.t.Fatalf("%+v while the order is %+v", step, s.order)
	case closes && s.closed[s.order.ID]:
		s.t.Fatalf("order %s is acted on twice", s.order.ID)
	case step.Action == Settle && s.order.State != fleet.OrderDone:
		s.t.Fatalf("an order that is %s is taken as done", s.order.State)
	case step.Action == Recruit && len(s.machines) >= 3:
		s.t.Fatalf("a fourth member")
	case (step.Action == Issue || step.Action == Recruit || step.Action == Tell) && !s.quorum():
		s.t.Fatalf("%+v without a quorum", step)
	}
	if removes := step.Action == Issue && step.Kind == fleet.RemovePeer; removes || step.Action == Tell || step.Action == Issue && step.Kind == fleet.RestartMachine {
		m := s.machine(step.Member)
		// Removing a member that has a vote without the ladder knowing yet also lowers the quorum.
		if !s.quorumWithout(m.id) && (!removes || m.record.Role == Voter || !s.quorumAfterRemoving(m)) {
			s.t.Fatalf("%+v costs the quorum", step)
		}
		if removes && m.record.Role == Voter && !m.gone && m.record.Restarts < MaxRestarts {
			s.t.Fatalf("member %s is declared dead on failed probes, after %d restarts", m.id, m.record.Restarts)
		}
	}
}

func (s *simulation) quorumAfterRemoving(m *machine) bool {
	defer func(votes bool) { m.votes = votes }(m.votes)
	m.votes = false
	return s.quorum()
}

// apply is the host's part. With lostReply, the order takes effect and is reported as failed.
func (s *simulation) apply(lostReply bool) {
	o := s.order
	if o == nil || o.State != fleet.OrderPending || s.machine(o.MachineID).orphaned {
		return
	}
	o.State, o.Problem = fleet.OrderFailed, "failed"
	switch m := s.machine(o.Subject); {
	case o.Kind == fleet.RestartMachine:
		m.paused = false
	case !s.quorum() || !s.machine(o.MachineID).alive():
		return
	case o.Kind == fleet.AddLearner:
		m.inEtcd = true
	case o.Kind == fleet.PromoteLearner && m.alive() && m.inEtcd:
		m.votes = true
	case o.Kind == fleet.RemovePeer:
		m.inEtcd, m.votes = false, false
	default:
		return
	}
	if !lostReply {
		o.State, o.Problem = fleet.OrderDone, ""
	}
}

// run lets time pass with an executor and hosts that work.
func (s *simulation) run(d time.Duration) {
	for end := s.now.Add(d); s.now.Before(end); s.now = s.now.Add(time.Second) {
		s.pass()
		s.apply(false)
	}
}

func (s *simulation) whole() bool {
	return len(s.machines) == 3 && !slices.ContainsFunc(s.machines, func(m *machine) bool {
		return m.record.Standing != Serving || m.spec != s.spec || !m.votes || !m.alive()
	})
}

func (s *simulation) orders() (kinds []fleet.OrderKind) {
	for _, step := range s.steps {
		if step.Action == Issue {
			kinds = append(kinds, step.Kind)
		}
	}
	return kinds
}
