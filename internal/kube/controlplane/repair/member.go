// Package repair decides, one step at a time, how a control plane gets back to a full set of members
// that all run the wanted spec. It does no I/O: time and observations come in as values.
package repair

import "time"

// Role is where a member stands with etcd.
type Role string

// The roles. A new member goes down this list, and may skip to Leaving from any before it.
const (
	Joining Role = "joining" // has an address and no machine; etcd may not know it yet
	Learner Role = "learner" // copies the data; etcd may already have promoted it
	Voter   Role = "voter"
	Leaving Role = "leaving" // declared dead; etcd may still count its vote
	Retired Role = "retired" // out of etcd; its machine is being destroyed
	Fenced  Role = "fenced"  // stopped for a restore, whatever it was; its disk is kept until that has succeeded
)

// Roll is how far a member is with taking a new spec.
type Roll string

// The stages of a roll.
const (
	NotRolling Roll = ""
	Draining   Roll = "draining" // callers are being sent elsewhere
	Told       Roll = "told"     // it has the new spec, and is not back yet
)

// Standing says whether callers should use a member.
type Standing string

// The standings.
const (
	Serving Standing = "serving"
	Resting Standing = "resting" // it answers or is shutting down in order, and should get no new callers
	Down    Standing = "down"
)

const (
	// warmUp covers the seconds in which a started API server is ready and still answers 429.
	warmUp = 2 * time.Second
	// drainTime lets proxies learn that a member is about to restart.
	drainTime = time.Second
	// shutdownTime is how long a member that was told to restart may take to finish its requests.
	shutdownTime = 4 * time.Second
	// FirstPatience is how long a member may fail its probes before it is restarted.
	FirstPatience = 30 * time.Second
	// BootPatience is how long a member has to answer after it was started, restarted or told.
	BootPatience = time.Minute
	// MaxRestarts is how many restarts may fail before a member is declared dead.
	MaxRestarts = 2
	// forgiveAfter is how long a member has to answer before its restarts no longer count.
	forgiveAfter = 10 * time.Minute
)

// Record is what is stored about a member. Its times are real, and of the executor's host.
type Record struct {
	Role     Role     `db:"role"`
	Roll     Roll     `db:"roll"`
	Standing Standing `db:"standing"`
	Restarts int      `db:"restarts"`

	ActedAt        time.Time `db:"acted_at"` // when it last got a role, a stage of a roll or a restart
	FailingSince   time.Time `db:"failing_since"`
	AnsweringSince time.Time `db:"answering_since"`
}

// Member is a record with what was just observed.
type Member struct {
	ID string
	Record

	// Answers says that its API server is ready, which proves that its etcd is part of a quorum.
	// A member that does not answer may be anything: slow, cut off, paused or dead.
	Answers bool
	// Gone is the only proof of death: its disk is destroyed, or its host is lost.
	Gone bool
	// Unattended says that its host's server is away, so that no order can go through it.
	Unattended bool
	// Booted says that its host runs it with the spec that it was last given.
	Booted bool
	// Installing says that its host is fetching components, which takes as long as it takes.
	Installing bool
	// Complete says that it is booted, answers, and runs all its programs.
	Complete bool
	// Outdated says that its spec is not the wanted one.
	Outdated bool
}

// Note returns the record with its clocks and standing brought up to date.
func (m Member) Note(now time.Time) Record {
	r := m.Record
	if m.up() {
		if r.Role == Learner {
			r.Role = Voter // a learner cannot answer, so its promotion took effect, whatever was reported
		}
		r.FailingSince, r.AnsweringSince = time.Time{}, started(r.AnsweringSince, now)
		if now.Sub(r.AnsweringSince) >= forgiveAfter {
			r.Restarts = 0
		}
	} else {
		r.FailingSince, r.AnsweringSince = started(r.FailingSince, now), time.Time{}
	}
	switch {
	case r.Role != Voter || m.Gone:
		r.Standing = Down
	case !m.Answers && (r.Roll != Told || now.Sub(r.FailingSince) >= shutdownTime):
		r.Standing = Down
	case r.Roll != NotRolling || now.Sub(r.AnsweringSince) < warmUp:
		r.Standing = Resting
	default:
		r.Standing = Serving
	}
	// A fetch stops the clock. It is wound back only now and then, since each change is a write.
	if m.Installing && now.Sub(r.ActedAt) > BootPatience/4 {
		r.ActedAt = now
	}
	return r
}

// started also restarts a clock that another host set to what is still the future here.
func started(since, now time.Time) time.Time {
	if since.IsZero() || since.After(now) {
		return now
	}
	return since
}

func (m Member) up() bool { return m.Answers && !m.Gone }

// Settled is the record of a voter that is known to serve.
func Settled(now time.Time) Record {
	return Record{Role: Voter, Standing: Serving, AnsweringSince: now.Add(-warmUp)}
}
