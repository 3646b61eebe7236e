package autoscaling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/store"
)

// groupWanted is notified with the id of a group that may have a step to take.
const groupWanted store.Topic = "autoscaling-group"

// Principal is the service's name in IAM.
const Principal = "autoscaling.amazonaws.com"

// Run keeps every group at its desired capacity until ctx ends.
func (s *Service) Run(ctx context.Context) {
	reconcile.New(reconcile.Config{
		Name: "autoscaling-groups", DB: s.config.DB, Log: s.config.Log,
		Keys: func(tx *store.Tx) ([]string, error) {
			return store.Values[string](tx, "SELECT id FROM autoscaling_groups")
		},
		Reconcile:     s.reconcile,
		Topics:        []store.Topic{groupWanted},
		Subscriptions: []reconcile.Subscription{{Topic: ec2.InstanceChanged}},
	}).Run(ctx)
}

// reconcile looks before it writes, since a change of any instance wakes every group.
func (s *Service) reconcile(ctx context.Context, id string) (time.Duration, error) {
	seen, err := store.Load(ctx, s.config.DB, func(tx *store.Tx) (sighting, error) { return s.sight(tx, id) })
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	if r, resting := seen.next(s.config.Clock.Now()).(rest); resting {
		return r.duration, nil
	}
	return 0, s.config.DB.Write(ctx, func(tx *store.Tx) error {
		seen, err := s.sight(tx, id)
		if err != nil {
			return err
		}
		tx.Notify(groupWanted, id)
		tx.Notify(OwnerChanged, seen.group.Owner)
		c := s.config.Calls.AsService(tx, Principal, seen.group.Scope)
		return s.take(c, seen.group, seen.next(c.Now))
	})
}

func (s *Service) sight(tx *store.Tx, id string) (seen sighting, err error) {
	if seen.group, err = groups.Get(tx, id); err != nil {
		return seen, err
	}
	if seen.refresh, err = openRefresh(tx, id); err != nil {
		return seen, err
	}
	rows, err := membersOf(tx, id)
	if err != nil {
		return seen, err
	}
	for _, m := range rows {
		i, err := s.config.EC2.Instance(tx, m.InstanceID)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return seen, err
		}
		sighted := sightedMember{memberRow: m, state: cmp.Or(i.State, ec2.Terminated)}
		if m.Held {
			if sighted.actions, err = actions.All(tx, "WHERE instance_id = $1 ORDER BY deadline, hook_name", m.InstanceID); err != nil {
				return seen, err
			}
		}
		seen.members = append(seen.members, sighted)
	}
	return seen, nil
}

func (s *Service) take(c *api.Call, g groupRow, next step) (err error) {
	switch next := next.(type) {
	case enterService:
		err = s.transit(c, next.member, launching)
	case expire:
		err = s.timeOut(c, g, next.action)
	case letGo:
		err = s.proceed(c, next.member)
	case release:
		if err = members.Delete(c.Tx, next.member.InstanceID); err == nil {
			err = finishActivity(c, next.member.ActivityID, successful, "")
		}
	case replaceUnhealthy:
		next.member.Healthy = false
		_, err = s.terminate(c, g, next.member, "an instance was taken out of service in response to a health check that found it terminated or unhealthy")
	case scaleIn:
		_, err = s.terminate(c, g, next.member, fmt.Sprintf("an instance was taken out of service %s, shrinking the capacity from %d to %d", forCapacity, next.from, g.Desired))
	case scaleOut:
		err = s.scaleOut(c, g, next)
	case replaceStale:
		err = s.replaceStale(c, g, next)
	case endRefresh:
		err = next.refresh.end(c, next.status, next.reason)
	case forgetSetback:
		g.setback = setback{}
		err = g.save(c.Tx)
	case removeGroup:
		err = groups.Delete(c.Tx, g.ID)
	}
	return err
}

const forCapacity = "in response to a difference between desired and actual capacity"

// scaleOut tries each place in turn. If all refuse, it records the first refusal.
func (s *Service) scaleOut(c *api.Call, g groupRow, step scaleOut) error {
	cause := fmt.Sprintf("an instance was started %s, increasing the capacity from %d to %d", forCapacity, step.from, g.Desired)
	if step.from >= g.Desired {
		cause = "an instance was launched in response to an instance refresh"
	}
	var first *api.Error
	for _, place := range step.places {
		i, err := s.launch(c, g, place, step.spot)
		if err == nil {
			return addMember(c, g, i, cause)
		}
		refusal, refused := errors.AsType[*api.Error](err)
		if !refused {
			return fmt.Errorf("launching an instance of %s: %w", g.Name, err)
		}
		first = cmp.Or(first, refusal)
	}
	message := first.Message + " Launching EC2 instance failed."
	a := newActivity(c, g, step.places[0], "Launching a new EC2 instance.  Status Reason: "+message, cause)
	a.Status, a.StatusMessage, a.Ended = failed, message, c.Now
	if err := a.add(c.Tx); err != nil {
		return err
	}
	g.setback = g.after(Failure{first.Code.Name, first.Message}, c.Now)
	return g.save(c.Tx)
}

// launchRequest resolves $Latest and $Default as they are now.
func (s *Service) launchRequest(c *api.Call, g groupRow) (ec2.LaunchRequest, error) {
	v, err := s.config.EC2.ResolveTemplate(c, g.TemplateID, g.Version)
	r := ec2.LaunchRequest{TemplateID: g.TemplateID, Version: v.Version, Tags: g.instanceTags()}
	if len(g.InstanceTypes) > 0 {
		r.InstanceType = g.InstanceTypes[0]
	}
	return r, err
}

func (s *Service) launch(c *api.Call, g groupRow, place placement, spot bool) (ec2.Instance, error) {
	r, err := s.launchRequest(c, g)
	if err != nil {
		return ec2.Instance{}, err
	}
	r.SubnetID, r.Spot = place.SubnetID, spot
	return s.config.EC2.Launch(c, r)
}

func addMember(c *api.Call, g groupRow, i ec2.Instance, cause string) error {
	place := placement{i.SubnetID, i.Zone}
	a := newActivity(c, g, place, "Launching a new EC2 instance: "+i.ID, cause)
	if err := a.add(c.Tx); err != nil {
		return err
	}
	g.setback = setback{}
	if err := g.save(c.Tx); err != nil {
		return err
	}
	return members.Insert(c.Tx, memberRow{
		Member: Member{i.ID, Pending, i.SubnetID, i.Zone, i.TemplateVersion, i.Launched}, GroupID: g.ID, Healthy: true,
		InstanceType: i.Type, Spot: i.Spot, Protected: g.ProtectNew, ActivityID: a.ID,
	})
}
