package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane/repair"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	// memberTimeout is how long one of several members has to answer. With memberPoll, it bounds how long callers hang on one that is paused.
	memberTimeout = 1500 * time.Millisecond
	memberPoll    = 500 * time.Millisecond
)

var errGone = errors.New("its machine is gone")

// plane is one look at a control plane.
type plane struct {
	members []sighting // those that are neither retired nor fenced
	retired []Member   // those of the retired whose machines are gone
	order   *fleet.Order
	locked  issue // why no spec can be made, if none can
}

// sighting is one member's row with what was observed of it.
type sighting struct {
	Member
	seen       observation
	answers    bool
	silent     bool // its probe ran out of time, so its connection may be dead
	gone       bool
	acted      bool // its host has reported on the latest wish; until then, what answers may be the boot before it
	outdated   bool
	unattended bool // its host has no live server
}

func (s sighting) complete() bool { return s.acted && !s.gone && s.seen.healthy() }

func (s sighting) forRepair() repair.Member {
	return repair.Member{
		ID: s.ID, Record: s.Record, Answers: s.answers, Gone: s.gone, Unattended: s.unattended, Outdated: s.outdated, Complete: s.complete(),
		Booted: s.acted && s.seen.machine.Phase == fleet.Running, Installing: s.seen.machine.Phase == fleet.Installing,
	}
}

// current reports whether no member has a spec left to take. Whoever joins later gets the wanted one.
func (p plane) current() bool {
	return !slices.ContainsFunc(p.members, func(s sighting) bool { return s.outdated || s.Roll != repair.NotRolling })
}

// whole reports whether every member is there, current and well.
func (p plane) whole(cl Cluster) bool {
	return len(p.members) == cl.Members && p.current() && !slices.ContainsFunc(p.members, func(s sighting) bool { return !s.Serves() || !s.complete() })
}

// look reads the rows, and then asks all the members at once.
func (r *reconciler) look(ctx context.Context, cl Cluster) (plane, error) {
	p, err := store.Load(ctx, r.executor.DB, func(tx *store.Tx) (plane, error) { return r.readPlane(tx, cl) })
	if err != nil {
		return p, err
	}
	patience := memberTimeout
	if !slices.ContainsFunc(p.members, func(s sighting) bool { return s.Serves() }) || cl.Status == Creating {
		patience *= 2 // there is nobody to send callers to instead, and the host may just be slow
	}
	var asking sync.WaitGroup
	for i := range p.members {
		s := &p.members[i]
		if cl.Replicated() {
			asking.Go(func() { r.askOneOfSeveral(ctx, s, patience) })
		} else {
			r.askOnlyMember(ctx, s)
		}
	}
	asking.Wait()
	r.probes.keep(func(id string) bool {
		return slices.ContainsFunc(p.members, func(s sighting) bool { return s.ID == id && !s.silent })
	})
	return p, ctx.Err()
}

func (r *reconciler) readPlane(tx *store.Tx, cl Cluster) (p plane, err error) {
	all, err1 := allMembers(tx, cl.ID)
	forward, err2 := fleet.GetForward(tx, cl.ID)
	orders, err3 := fleet.OrdersOf(tx, cl.ID)
	common, err4 := r.wanted(tx, cl)
	if why, refused := obstacleOf(err4); refused {
		p.locked, err4 = why, nil
	}
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return p, err
	}
	if i := slices.IndexFunc(orders, func(o fleet.Order) bool { return o.SnapshotID == "" }); i >= 0 {
		p.order = &orders[i]
	}
	for _, m := range all {
		s, exists, err := readSighting(tx, m)
		digest, digestErr := m.describe(common).Digest()
		switch {
		case err != nil || digestErr != nil:
			return p, errors.Join(err, digestErr)
		case m.Role == repair.Retired && !exists:
			p.retired = append(p.retired, m)
		case m.Role != repair.Retired && m.Role != repair.Fenced:
			if cl.Status == Creating && !s.acted && s.seen.machine.Phase == fleet.Running {
				s.seen.machine.Phase = fleet.Pending // that report is on the spare that it was
			}
			s.seen.forward, s.outdated = forward, p.locked == issue{} && m.Role != repair.Joining && digest != m.SpecDigest
			p.members = append(p.members, s)
		}
	}
	return p, nil
}

func readSighting(tx *store.Tx, m Member) (s sighting, exists bool, err error) {
	s = sighting{Member: m, seen: observation{member: m.ID}}
	machine, err := fleet.GetMachine(tx, m.ID)
	if errors.Is(err, store.ErrNotFound) {
		s.gone, s.seen.machine.Problem = m.Role != repair.Joining, errGone.Error()
		return s, false, nil
	} else if err != nil {
		return s, false, err
	}
	if s.unattended, err = fleet.Unattended(tx, machine); err != nil {
		return s, true, err
	}
	s.seen.machine, err = fleet.GetStatus(tx, m.ID)
	s.acted = s.seen.machine.Generation == machine.Generation
	s.gone = machine.Desired == fleet.Destroy || s.seen.machine.Phase == fleet.Lost
	return s, true, err
}

func (r *reconciler) askOnlyMember(ctx context.Context, s *sighting) {
	if s.seen.machine.Phase == fleet.Running {
		s.seen.notReady = controlplane.Ready(ctx, r.executor.Kube)
		s.answers = s.seen.notReady == nil
		r.askHost(ctx, s)
	}
}

// askOneOfSeveral asks whatever the host reports: an old boot serves on while the next is fetched.
func (r *reconciler) askOneOfSeveral(ctx context.Context, s *sighting, patience time.Duration) {
	if s.gone || s.Role == repair.Joining || s.seen.machine.Phase == fleet.Pending {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	kube, err := r.probes.of(ctx, r.Clients, s.Member)
	if err == nil {
		err = controlplane.Ready(ctx, kube)
	}
	s.seen.notReady, s.answers, s.silent = err, err == nil, ctx.Err() != nil
	if !s.silent {
		r.askHost(ctx, s)
	}
}

func (r *reconciler) askHost(ctx context.Context, s *sighting) {
	var err error
	if s.seen.programs, err = r.Hosts.Programs(ctx, s.ID); err != nil {
		s.seen.notReady = errors.Join(s.seen.notReady, err)
	}
}

// probes keeps a connection to each member. They go through the webhooks, as a user's call does.
type probes struct{ byMember sync.Map }

type probe struct {
	kube       *client.Client
	disconnect func()
}

func (p *probes) of(ctx context.Context, clients Clients, m Member) (*client.Client, error) {
	if known, ok := p.byMember.Load(m.ID); ok {
		return known.(probe).kube, nil
	}
	kube, disconnect, err := clients.Member(ctx, m.ClusterID, m.API())
	if err == nil {
		p.byMember.Store(m.ID, probe{kube, disconnect})
	}
	return kube, err
}

func (p *probes) keep(wanted func(memberID string) bool) {
	for id, known := range p.byMember.Range {
		if !wanted(id.(string)) {
			known.(probe).disconnect()
			p.byMember.Delete(id)
		}
	}
}
