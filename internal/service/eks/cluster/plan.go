package cluster

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

const (
	// creationTime is how long a control plane has to become ready once its components are present.
	creationTime = 15 * time.Minute
	// maxExits is how often a program may die before a new cluster is given up.
	maxExits = 3
	// electionTime is how long all members may be silent before that is an issue.
	electionTime = 3 * time.Second
)

// The health issue codes that Slipway reports.
const (
	issueInternal    = "InternalFailure"
	issueUnreachable = "ClusterUnreachable"
	issueConflict    = "ConfigurationConflict"
	issueAddresses   = "InsufficientFreeAddresses"
	issueNotFound    = "ResourceNotFound"
)

// issue is a cluster's health. The zero issue means that all is well.
type issue struct{ code, message string }

// observation is what is known of a control plane at one moment.
type observation struct {
	member   string
	machine  fleet.Status
	forward  fleet.Forward
	programs []fleet.ProgramStatus
	notReady error // why the API server cannot be used yet, or nil
}

type stepKind int

const (
	wait stepKind = iota
	startDeadline
	stopDeadline
	activate
	fail
)

type step struct {
	kind  stepKind
	issue issue // why it fails
}

// nextStep moves a creation forward. A control plane that is ready wins over a deadline that has passed.
func nextStep(seen observation, deadline, now time.Time) step {
	if seen.machine.Phase == fleet.Failed {
		return step{fail, issue{issueInternal, seen.diagnosis()}}
	}
	if seen.machine.Phase != fleet.Running && deadline.IsZero() {
		return step{kind: wait}
	}
	if seen.machine.Phase == fleet.Installing {
		return step{kind: stopDeadline} // the cache lost a component, and a fetch takes as long as it takes
	}
	if seen.healthy() {
		return step{kind: activate}
	}
	if seen.crashing() {
		return step{fail, issue{issueInternal, seen.diagnosis()}}
	}
	if deadline.IsZero() {
		return step{kind: startDeadline}
	}
	if now.After(deadline) {
		return step{fail, issue{issueUnreachable, fmt.Sprintf("The control plane was not ready within %s. %s", creationTime, seen.diagnosis())}}
	}
	return step{kind: wait}
}

// binding drops a deadline that passed before this executor began. No server drove the work then,
// and the machine may be booting only now.
func binding(deadline, began time.Time) time.Time {
	if deadline.Before(began) {
		return time.Time{}
	}
	return deadline
}

// pollWhileStarting adds about a hundredth to a wait, so that a quick start stays quick and a stuck one is cheap.
func pollWhileStarting(cl Cluster, deadline, now time.Time) time.Duration {
	if cl.Replicated() {
		return memberPoll / 2 // each look asks them all
	}
	waited := creationTime - deadline.Sub(now)
	return min(max(waited/100, startingPoll), unhealthyPoll)
}

func (o observation) healthy() bool {
	for _, p := range o.programs {
		if !p.Running {
			return false
		}
	}
	return o.machine.Phase == fleet.Running && o.notReady == nil && o.forward.Port != 0 && o.forward.Problem == ""
}

func (o observation) health() issue {
	if o.healthy() {
		return issue{}
	}
	return issue{issueUnreachable, o.diagnosis()}
}

// slowestFounder is what a creation waits for, or fails by. A lost member is passed over while the others are a quorum: it is replaced later.
func (p plane) slowestFounder() observation {
	left := slices.DeleteFunc(slices.Clone(p.members), func(s sighting) bool { return s.gone })
	if len(left) <= len(p.members)/2 {
		return observation{member: p.members[0].ID, machine: fleet.Status{Phase: fleet.Failed, Problem: "most of the control plane was lost before it was ready"}}
	}
	for _, behind := range []func(observation) bool{
		func(o observation) bool { return o.machine.Phase == fleet.Failed },
		func(o observation) bool { return o.machine.Phase != fleet.Running },
		func(o observation) bool { return !o.healthy() && o.crashing() },
		func(o observation) bool { return o.notReady != nil },
		func(o observation) bool { return !o.healthy() },
	} {
		if i := slices.IndexFunc(left, func(s sighting) bool { return behind(s.seen) }); i >= 0 {
			return left[i].seen
		}
	}
	return left[0].seen
}

// health is the issue to show on a cluster that has been ACTIVE. As on AWS, one member's trouble is none while others serve.
func (p plane) health(cl Cluster, now time.Time) issue {
	first := p.members[0].seen
	if !cl.Replicated() || first.forward.Problem != "" {
		return first.health()
	}
	var causes []string
	for _, s := range p.members {
		if s.answers || now.Sub(s.FailingSince) < electionTime {
			return issue{}
		}
		causes = append(causes, strings.TrimSuffix(s.seen.diagnosis(), ".")+".")
	}
	return issue{issueUnreachable, fmt.Sprintf("No member answers, so etcd may have lost its quorum. %s If the members cannot be brought back, "+
		"run `slipway cluster reform %s` or `slipway snapshot restore %[2]s`.", strings.Join(causes, " "), cl.Name)}
}

func (o observation) crashing() bool {
	return slices.ContainsFunc(o.programs, func(p fleet.ProgramStatus) bool { return p.Exits >= maxExits })
}

// diagnosis names the deepest cause. Programs come in the order in which they need each other,
// so the first one that is down explains the later ones.
func (o observation) diagnosis() string {
	if o.machine.Problem != "" {
		return fmt.Sprintf("Member %s cannot run: %s", o.member, o.machine.Problem)
	}
	for _, p := range o.programs {
		if p.Exits >= maxExits && o.notReady != nil || p.Exits > 0 && !p.Running {
			return fmt.Sprintf("%s on member %s ended with %s: %s (see `slipway machine logs %[2]s`)", p.Name, o.member, p.LastExit, p.LastLine)
		}
	}
	switch {
	case o.forward.Problem != "":
		return "The cluster's endpoint does not listen: " + o.forward.Problem
	case o.machine.Phase != fleet.Running:
		return fmt.Sprintf("Member %s is %s.", o.member, o.machine.Phase)
	case o.notReady != nil:
		return fmt.Sprintf("The API server on member %s is not ready: %s", o.member, o.notReady)
	}
	return fmt.Sprintf("Member %s is still starting.", o.member)
}
