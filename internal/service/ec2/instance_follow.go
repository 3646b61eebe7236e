package ec2

import (
	"context"
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/store"
)

// lingering is how long a terminated instance can still be described.
const lingering = time.Hour

// Why an instance ended, each after AWS's code for it.
const (
	userShutdown   = "Client.UserInitiatedShutdown: User initiated shutdown"
	machineRemoved = "Server.InternalError: The instance's machine was destroyed"
	spotReclaimed  = "Server.SpotInstanceTermination: Spot instance termination"
)

// Run keeps each instance's state in step with its machine until ctx ends.
func (s *Service) Run(ctx context.Context) {
	reconcile.New(reconcile.Config{
		Name: "ec2-instances", DB: s.config.DB, Log: s.config.Log,
		Keys:      func(tx *store.Tx) ([]string, error) { return store.Values[string](tx, "SELECT id FROM ec2_instances") },
		Reconcile: s.follow,
		Topics:    []store.Topic{fleet.MachineWanted, fleet.MachineReported, instanceInterrupted},
	}).Run(ctx)
}

// sighting is an instance and what the fleet says of its machine.
type sighting struct {
	instance Instance
	desired  fleet.Desire // empty once the machine is gone
	status   fleet.Status
}

func sight(tx *store.Tx, id string) (seen sighting, err error) {
	if seen.instance, err = instances.Get(tx, id); err != nil {
		return seen, err
	}
	m, err := fleet.GetMachine(tx, id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return seen, err
	}
	seen.desired = m.Desired
	seen.status, err = fleet.GetStatus(tx, id)
	return seen, err
}

// next is the state that the instance should be in, and why.
func (seen sighting) next() (State, string) {
	i := seen.instance
	reason := machineRemoved
	if i.ending() {
		reason = i.StateReason
	}
	switch {
	case seen.desired == "":
		return Terminated, reason
	case seen.desired == fleet.Destroy:
		return ShuttingDown, reason
	case seen.status.Phase == fleet.Running:
		return Running, ""
	}
	return i.State, seen.status.Problem
}

func (seen sighting) settled(now time.Time) bool {
	state, reason := seen.next()
	return state == seen.instance.State && reason == seen.instance.StateReason && !seen.instance.expired(now) && !seen.instance.overdue(now)
}

func (i Instance) expired(now time.Time) bool {
	return i.State == Terminated && !now.Before(i.Ended.Add(lingering))
}

// follow writes only if there is a change to make. The controller's regular round finds
// the instances that have lingered long enough.
func (s *Service) follow(ctx context.Context, id string) (time.Duration, error) {
	seen, err := store.Load(ctx, s.config.DB, func(tx *store.Tx) (sighting, error) { return sight(tx, id) })
	if err == nil && !seen.settled(s.config.Clock.Now()) {
		err = s.config.DB.Write(ctx, func(tx *store.Tx) error { return s.advance(tx, id, s.config.Clock.Now()) })
	}
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil // not every machine is an instance
	}
	if err == nil && seen.instance.warned() {
		return max(seen.instance.ReclaimAt.Sub(s.config.Clock.Now()), time.Millisecond), nil
	}
	return 0, err
}

func (s *Service) advance(tx *store.Tx, id string, now time.Time) error {
	seen, err := sight(tx, id)
	if err != nil {
		return err
	}
	tx.Notify(InstanceChanged, id)
	i := seen.instance
	if i.expired(now) {
		return instances.remove(tx, "WHERE id = $1", id)
	}
	if i.State, i.StateReason = seen.next(); i.State == Terminated && i.Ended.IsZero() {
		// Until its machine was gone, it could still send from these addresses.
		if err := removeInterface(tx, i.InterfaceID); err != nil {
			return err
		}
		i.Ended = now
	}
	if i.overdue(now) {
		if err := fleet.SetDesire(tx, id, fleet.Destroy); err != nil {
			return err
		}
		i.State, i.StateReason = ShuttingDown, spotReclaimed
	}
	if i.State != Running || i.StateReason == "" {
		i.ImpairedSince = time.Time{}
	} else if i.ImpairedSince.IsZero() {
		i.ImpairedSince = now
	}
	if i.State != seen.instance.State {
		if err := s.announce(tx, i, now); err != nil {
			return err
		}
	}
	return instances.Update(tx, i)
}
