// Package rollout decides how a node group's workers are replaced. It does no I/O: stored state,
// observations and the time come in as values, and the caller stores each Plan before it acts.
package rollout

import (
	"slices"
	"time"
)

// EvictionTimeout is how long the pods of one node have to leave it.
const EvictionTimeout = 15 * time.Minute

// maxBudget is the most nodes that EKS takes out at once.
const maxBudget = 100

// Phase is how far a rollout has come.
type Phase string

// The phases of a rollout. One that keeps to its size starts with Replacing.
const (
	Surging   Phase = "surging"   // waits for the extra workers, and cordons nothing
	Replacing Phase = "replacing" // retires the outdated workers, and then the extra ones
	Unwinding Phase = "unwinding" // has failed, and only gives back what it borrowed
)

// State is all that a rollout remembers.
type State struct {
	Phase  Phase `db:"phase"`
	Force  bool  `db:"forced"`
	Budget int   `db:"budget"` // how many slots there are
	Surge  int   `db:"surge"`  // how many extra workers it wants

	// The group returns to these sizes.
	BaseDesired int `db:"base_desired"`
	BaseMax     int `db:"base_max"`

	// These are the group's as the last plan left them, so any difference is somebody else's doing.
	Desired   int `db:"desired"`
	Increases int `db:"increases"`

	GivingBack bool `db:"giving_back"`

	Slots []Slot
}

// Slot reserves a worker for retirement. It is held until nothing is left of the worker.
type Slot struct {
	WorkerID   string    `db:"instance_id"`
	Deadline   time.Time `db:"deadline"`
	EmptySince time.Time `db:"empty_since"`
}

// Sizes is an Auto Scaling group's bounds and desired capacity.
type Sizes struct{ Min, Max, Desired int }

// Group is what one pass sees of a node group.
type Group struct {
	Sizes
	Increases int // how often anybody else has raised the desired capacity
	Workers   []Worker
	Obstacle  *Failure // why the group cannot get the workers that it lacks, if that is so
}

// Worker is one instance, or the Node that is left of it.
type Worker struct {
	ID, Zone string
	Outdated bool
	Ready    bool
	Leaving  bool // it is being terminated

	JoinBy  time.Time // by when it must be Ready, if it is not
	Refused bool      // its host cannot start it

	Pods    int  // those that a drain would move
	Drained bool // it is cordoned, and a drain has just found nothing to wait for
}

// Failure is why a rollout gave up.
type Failure struct {
	Code, Message string
	Resources     []string
}

// The codes of the failures that a rollout finds by itself.
const (
	NodeCreationFailure = "NodeCreationFailure"
	PodEvictionFailure  = "PodEvictionFailure"
)

// Plan is one step. The caller applies all of it in one transaction, and only if the Auto Scaling
// group is still as it was seen.
type Plan struct {
	State
	Sizes     Sizes
	Terminate string   // a worker's id, if any
	Failure   *Failure // set in the step that fails the update
	Done      bool     // the state can be forgotten; unless it is Unwinding, the update has succeeded
}

// Options is what a node group and its update ask of a rollout.
type Options struct {
	Minimal bool
	Force   bool
	Zones   int // that the group's subnets are in

	// One of these is set.
	MaxUnavailable, MaxUnavailablePercentage int
}

// Begin starts a rollout. It takes over the debt of one that is still Unwinding, if there is one.
func Begin(o Options, g Group, unwinding *State) State {
	s := State{Phase: Replacing, Force: o.Force, BaseDesired: g.Desired, BaseMax: g.Max, Desired: g.Desired, Increases: g.Increases}
	if unwinding != nil {
		earlier := unwinding.following(g)
		s.BaseDesired, s.BaseMax = earlier.BaseDesired, earlier.BaseMax
	}
	s.Budget = min(max(o.MaxUnavailable, (s.BaseDesired*o.MaxUnavailablePercentage+99)/100, 1), maxBudget)
	if !o.Minimal {
		s.Phase, s.Surge = Surging, max(2*o.Zones, s.Budget)
	}
	return s
}

// Reserved reports whether a worker holds a slot. Only then may its pods be evicted.
func (s State) Reserved(id string) bool {
	_, held := s.slot(id)
	return held
}

// Cordons reports whether a worker should be closed to new pods and to load balancers.
func (s State) Cordons(w Worker) bool {
	return s.Reserved(w.ID) || s.Phase == Replacing && w.Outdated
}

// following takes in what others have done to the group's sizes. What they add is theirs to keep,
// and once the rollout has begun to give back, so is all that it still holds.
func (s State) following(g Group) State {
	if s.GivingBack && g.Increases != s.Increases {
		s.BaseDesired, s.BaseMax = g.Desired, g.Max
	} else if g.Desired > s.Desired {
		s.BaseDesired += g.Desired - s.Desired
	}
	s.BaseDesired = max(min(s.BaseDesired, g.Desired), g.Min)
	s.Desired, s.Increases = g.Desired, g.Increases
	return s
}

func (g Group) worker(id string) (Worker, bool) {
	i := slices.IndexFunc(g.Workers, func(w Worker) bool { return w.ID == id })
	if i < 0 {
		return Worker{}, false
	}
	return g.Workers[i], true
}

// staying lists the workers that are not Leaving and that match.
func (g Group) staying(match func(Worker) bool) []Worker {
	return slices.DeleteFunc(slices.Clone(g.Workers), func(w Worker) bool { return w.Leaving || !match(w) })
}

func anyWorker(Worker) bool  { return true }
func outdated(w Worker) bool { return w.Outdated }
func joining(w Worker) bool  { return !w.Outdated && !w.Ready }

// full reports whether Auto Scaling has nothing to launch or to remove, and every new worker is Ready.
func (g Group) full() bool {
	return len(g.staying(anyWorker)) == g.Desired && len(g.staying(joining)) == 0
}

func (g Group) anyLeaving() bool { return len(g.staying(anyWorker)) < len(g.Workers) }

func byZone(workers []Worker) map[string]int {
	counts := map[string]int{}
	for _, w := range workers {
		counts[w.Zone]++
	}
	return counts
}
