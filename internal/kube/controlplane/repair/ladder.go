package repair

import (
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

const (
	// claimTime is how long a host has to take an order.
	claimTime = 8 * time.Second
	// retryPause keeps an order that fails at once from being repeated without a break.
	retryPause = time.Second
)

// Plane is a control plane at one moment. Its members' records have been through Note.
type Plane struct {
	Size    int
	Members []Member     // none is Retired or Fenced
	Order   *fleet.Order // the one under way, if any
	// WatchedSince is when this executor began. Time before that, when nobody may have looked, counts against no member.
	WatchedSince time.Time
}

// Action is a kind of step.
type Action int

// The actions.
const (
	Wait    Action = iota
	Issue          // write an order of Kind about Member, to be applied on Via
	Settle         // remove the order, which is done, and give Member the role that follows from Kind
	Drop           // remove the order, which failed or ran out of time
	Recruit        // add a Joining member
	Drain          // send Member's callers elsewhere
	Tell           // give Member the wanted spec
	Return         // end Member's roll
)

// Step is the one thing to do next. It is stored in one transaction with its effect on the record.
type Step struct {
	Action Action
	Member string
	Kind   fleet.OrderKind
	Via    string
}

// Next climbs the ladder: it restarts a member in place, and replaces it if that fails or if it is gone.
// It has no step that can lose a write. Without a quorum it therefore only waits.
func (p Plane) Next(now time.Time) Step {
	if p.Order != nil {
		return p.followOrder(now)
	}
	for _, decide := range []func(time.Time) Step{p.finishRoll, p.repair, p.grow, p.roll} {
		if step := decide(now); step.Action != Wait {
			return step
		}
	}
	return Step{}
}

func (p Plane) followOrder(now time.Time) Step {
	step := Step{Member: p.Order.Subject, Kind: p.Order.Kind}
	if over, problem := Outcome(*p.Order, p.WatchedSince, now); over && problem == "" {
		step.Action = Settle
	} else if over {
		step.Action = Drop
	}
	return step
}

// Outcome says whether an order may be removed, and its problem unless it is done.
func Outcome(o fleet.Order, watchedSince, now time.Time) (over bool, problem string) {
	switch age := (Plane{WatchedSince: watchedSince}).since(o.IssuedAt, now); o.State {
	case fleet.OrderDone:
		return true, ""
	case fleet.OrderFailed:
		return age >= retryPause, o.Problem
	case fleet.OrderPending:
		return age >= claimTime, "the host of " + o.MachineID + " did not take the order"
	default:
		return age >= claimTime+o.Kind.Timeout(), "the host of " + o.MachineID + " did not finish the order"
	}
}

// since mistrusts a time from before this executor, or from its future: another host's clock may have set it.
func (p Plane) since(t, now time.Time) time.Duration {
	if t.Before(p.WatchedSince) || t.After(now) {
		t = p.WatchedSince
	}
	return now.Sub(t)
}

func (p Plane) repair(now time.Time) Step {
	for _, m := range p.Members {
		overdue := !m.Answers && !m.Installing && p.since(m.FailingSince, now) >= FirstPatience && p.hadTimeToBoot(m, now)
		switch dead := m.Gone || m.Role == Leaving || overdue && (m.Role != Voter || m.Restarts >= MaxRestarts); {
		case m.Role == Joining:
		case dead && p.canLose(m):
			return p.order(fleet.RemovePeer, m, now)
		case !dead && overdue && p.canLose(m):
			return Step{Action: Issue, Kind: fleet.RestartMachine, Member: m.ID, Via: m.ID}
		}
	}
	return Step{}
}

func (p Plane) hadTimeToBoot(m Member, now time.Time) bool {
	return m.ActedAt.IsZero() || p.since(m.ActedAt, now) >= BootPatience
}

// canLose reports whether the others that answer are a quorum of today's voters without m.
// Whoever does not answer counts as down, and whoever may have a vote as having one.
func (p Plane) canLose(m Member) bool {
	voters, up := 0, 0
	for _, other := range p.Members {
		// A learner that was promoted unnoticed raises the quorum, unless it is the one to go.
		if other.Role == Voter || other.ID != m.ID && other.Role != Joining {
			voters++
		}
		if other.ID != m.ID && other.Role == Voter && other.up() {
			up++
		}
	}
	return up > voters/2
}

// grow brings in one member at a time, and none while another is leaving.
func (p Plane) grow(now time.Time) Step {
	if _, leaving := p.find(func(m Member) bool { return m.Role == Leaving || m.Gone }); leaving {
		return Step{}
	}
	_, quorum := p.find(func(m Member) bool { return m.Role == Voter && m.up() })
	switch m, found := p.find(func(m Member) bool { return m.Role != Voter }); {
	case !found && quorum && len(p.Members) < p.Size:
		return Step{Action: Recruit}
	case found && m.Role == Joining:
		return p.order(fleet.AddLearner, m, now)
	case found && m.Booted:
		return p.order(fleet.PromoteLearner, m, now)
	}
	return Step{}
}

// order goes through another member: of those whose hosts take orders, the one that has answered longest.
func (p Plane) order(kind fleet.OrderKind, about Member, now time.Time) Step {
	step := Step{}
	for _, m := range p.Members {
		if m.ID != about.ID && m.Role == Voter && m.up() && !m.Unattended && !m.AnsweringSince.After(now) {
			step, now = Step{Action: Issue, Kind: kind, Member: about.ID, Via: m.ID}, m.AnsweringSince
		}
	}
	return step
}

func (p Plane) finishRoll(time.Time) Step {
	m, found := p.find(func(m Member) bool {
		return m.Roll == Told && m.Complete && !m.Outdated || m.Roll == Draining && (!m.Outdated || !p.othersServe(m))
	})
	if !found {
		return Step{}
	}
	return Step{Action: Return, Member: m.ID}
}

// roll changes a member only while the set is full and all the others serve.
func (p Plane) roll(now time.Time) Step {
	switch m, found := p.find(func(m Member) bool { return m.Role == Voter && m.Outdated && !m.Gone && p.othersServe(m) }); {
	case !found:
	case p.Size == 1 || m.Roll == Told || m.Roll == Draining && p.since(m.ActedAt, now) >= drainTime:
		return Step{Action: Tell, Member: m.ID}
	case m.Roll == NotRolling:
		return Step{Action: Drain, Member: m.ID}
	}
	return Step{}
}

func (p Plane) othersServe(m Member) bool {
	_, lacking := p.find(func(other Member) bool { return other.ID != m.ID && other.Standing != Serving })
	return len(p.Members) == p.Size && !lacking
}

func (p Plane) find(match func(Member) bool) (Member, bool) {
	if i := slices.IndexFunc(p.Members, match); i >= 0 {
		return p.Members[i], true
	}
	return Member{}, false
}

// After returns the record of the step's member as the step leaves it.
func (r Record) After(s Step, now time.Time) Record {
	before := r
	switch {
	case s.Action == Issue && s.Kind == fleet.RestartMachine:
		r.Restarts++
	case s.Action == Issue && s.Kind == fleet.RemovePeer:
		r.Role, r.Roll, r.Standing = Leaving, NotRolling, Down
	case s.Action == Settle && s.Kind == fleet.RemovePeer:
		r.Role = Retired
	case s.Action == Settle && s.Kind == fleet.AddLearner:
		r.Role = Learner
	case s.Action == Settle && s.Kind == fleet.PromoteLearner:
		r.Role = Voter
	case s.Action == Drain:
		r.Roll, r.Standing = Draining, Resting
	case s.Action == Tell:
		r.Roll, r.ActedAt = Told, now
	case s.Action == Return && r.Roll == Told:
		r.Roll, r.AnsweringSince = NotRolling, now // no probe may have seen it restart
	case s.Action == Return:
		r.Roll = NotRolling
	}
	if r != before {
		r.ActedAt = now
	}
	return r
}
