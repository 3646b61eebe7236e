package agent

import (
	"context"
	"errors"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/store"
)

// calls are what one agent asks of another.
type calls struct {
	programs            Call[string, []fleet.ProgramStatus]
	log                 Call[logRequest, []byte]
	logFrom             Call[logRequest, fleet.LogChunk]
	kill, pause, resume Call[string, struct{}]
	hasDatabase         Call[struct{}, struct{}]
}

type logRequest struct {
	Machine, Program string
	From             fleet.LogPosition
	Limit            int64
}

func (a *Agent) offerCalls() {
	action := func(name string, act func(context.Context, string) error) Call[string, struct{}] {
		return Offer(a, name, func(ctx context.Context, id string) (struct{}, error) { return struct{}{}, act(ctx, id) })
	}
	a.calls = calls{
		programs: Offer(a, "programs", func(_ context.Context, id string) ([]fleet.ProgramStatus, error) { return a.driver.Programs(id) }),
		log: Offer(a, "log", func(_ context.Context, r logRequest) ([]byte, error) {
			return a.driver.Log(r.Machine, r.Program, r.Limit)
		}),
		logFrom: Offer(a, "log-from", func(_ context.Context, r logRequest) (fleet.LogChunk, error) {
			return a.driver.LogFrom(r.Machine, r.Program, r.From, r.Limit)
		}),
		kill:   action("kill", a.driver.Kill),
		pause:  action("pause", a.driver.Pause),
		resume: action("resume", func(_ context.Context, id string) error { return a.driver.Resume(id) }),
		hasDatabase: Offer(a, "has-database", func(ctx context.Context, _ struct{}) (struct{}, error) {
			_, err := store.Load(ctx, a.config.DB, (*store.Tx).Now)
			return struct{}{}, err
		}),
	}
}

// Reaches reports whether a host's server answers this one through the tunnel.
func (a *Agent) Reaches(ctx context.Context, host string) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, err := a.calls.hasDatabase.On(ctx, host, struct{}{})
	return !errors.Is(err, ErrNoAnswer)
}
