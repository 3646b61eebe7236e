package cluster

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/pki"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	// spareLife bounds how much older than its cluster a control plane's first objects and log lines can be.
	spareLife = time.Hour
	// refillPause leaves the processors to the cluster that has just taken a spare, and to its first callers.
	refillPause = 2 * time.Second
)

// Stock says how many spares to keep, and of what kind.
type Stock struct {
	Count       int
	Version     string
	ServiceCIDR netip.Prefix
}

// spareSeen is a spare with what was observed of it.
type spareSeen struct {
	Spare
	broken bool // its machine was terminated, one of its programs has died, or the server's address has changed
}

// review returns the spares that have to go, and how many are then missing.
func (want Stock) review(all []spareSeen, now time.Time) (unfit []Spare, missing int) {
	missing = want.Count
	for _, s := range all {
		if missing == 0 || s.broken || s.Version != want.Version || s.ServiceCIDR != want.ServiceCIDR || now.Sub(s.StartedAt) >= spareLife {
			unfit = append(unfit, s.Spare)
		} else {
			missing--
		}
	}
	return unfit, missing
}

// pool keeps the stock of spares.
type pool struct {
	Config
	stocked  bool      // whether it has been full since the server started
	refillAt time.Time // zero unless a spare is missing
}

// Run keeps spares and a signing key ready for new clusters until ctx ends.
func (s *Service) Run(ctx context.Context) {
	s.ahead.keys.prepare()
	config := reconcile.Config{
		Name: "spares", DB: s.config.DB, Log: s.config.Log, Reconcile: (&pool{Config: s.config}).reconcile,
		Keys: func(*store.Tx) ([]string, error) { return []string{"stock"}, nil },
	}
	if s.config.Spares.Count > 0 {
		config.Subscriptions = []reconcile.Subscription{{Topic: spareTaken}, {Topic: fleet.MachineReported}}
	}
	reconcile.New(config).Run(ctx)
}

func (p *pool) reconcile(ctx context.Context, _ string) (time.Duration, error) {
	all, err := p.look(ctx)
	if err != nil {
		return 0, err
	}
	unfit, missing := p.Spares.review(all, time.Now())
	for _, s := range unfit {
		if err := p.DB.Write(ctx, s.discard); err != nil {
			return 0, err
		}
	}
	if missing > 0 && p.stocked && p.refillAt.IsZero() {
		p.refillAt = time.Now().Add(refillPause)
	}
	if pause := time.Until(p.refillAt); pause > 0 {
		return pause, nil
	}
	for range missing {
		if err := p.add(ctx); err != nil {
			return 0, err
		}
	}
	p.stocked, p.refillAt = true, time.Time{}
	return 0, nil
}

func (p *pool) look(ctx context.Context) ([]spareSeen, error) {
	seen, err := store.Load(ctx, p.DB, func(tx *store.Tx) (seen []spareSeen, _ error) {
		all, err := Spares(tx)
		for _, s := range all {
			wanted, machineErr := shouldRun(tx, s.MemberID)
			seen, err = append(seen, spareSeen{s, !wanted || s.Issuer != p.issuerOf(s.ClusterID)}), errors.Join(err, machineErr)
		}
		return seen, err
	})
	for i, s := range seen {
		programs, _ := p.Hosts.Programs(ctx, s.MemberID) // a host that cannot tell is no evidence against a spare
		if dead := slices.IndexFunc(programs, func(p fleet.ProgramStatus) bool { return p.Exits > 0 }); dead >= 0 {
			p.Log.Warn("replacing a spare whose program has died", "machine", s.MemberID, "program", programs[dead].Name, "error", programs[dead].LastLine)
			seen[i].broken = true
		}
	}
	return seen, err
}

func (p *pool) add(ctx context.Context) error {
	id, err1 := p.newIdentity()
	key, err2 := pki.NewSigningKey()
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	s := Spare{identity: id, MemberID: newMemberID(), Version: p.Spares.Version, ServiceCIDR: p.Spares.ServiceCIDR, SigningKey: key, StartedAt: time.Now()}
	return p.DB.Write(ctx, s.start)
}
