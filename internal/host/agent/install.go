package agent

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

// cachedWithin is how long a reconcile waits for layers before it reports that they are being installed.
const cachedWithin = 500 * time.Millisecond

// layers are the directories that make up a machine's root.
type layers struct {
	base       string
	components []string
}

// install gathers layers apart from the reconcile, which must stay free to stop or destroy the machine.
type install struct {
	components []pinned.Component
	cancel     context.CancelFunc
	done       chan struct{}
	wake       sync.Once
	layers     layers
	err        error
}

// gather returns the machine's layers if they are ready. If not, the machine is woken when they are.
// A failure stands for as long as the next attempt runs, so that services get to see it.
func (m *machines) gather(ctx context.Context, s *slot, components []pinned.Component) (root layers, ready bool, err error) {
	if s.install == nil || !slices.Equal(s.install.components, components) {
		s.dropInstall()
		s.install = m.startInstall(ctx, components)
	}
	in := s.install
	select {
	case <-in.done:
		s.dropInstall()
		s.installErr = in.err
		return in.layers, true, in.err
	case <-time.After(cachedWithin):
		in.wake.Do(func() {
			m.background.Go(func() {
				<-in.done
				m.controller.Wake(s.id)
			})
		})
		return layers{}, false, s.installErr
	}
}

func (m *machines) startInstall(ctx context.Context, components []pinned.Component) *install {
	ctx, cancel := context.WithCancel(ctx)
	in := &install{components: components, cancel: cancel, done: make(chan struct{})}
	m.background.Go(func() {
		defer close(in.done)
		in.layers, in.err = ensure(ctx, m.config.Components, components)
	})
	return in
}

func (s *slot) dropInstall() {
	if s.install != nil {
		s.install.cancel()
		s.install = nil
	}
}

func ensure(ctx context.Context, source Components, components []pinned.Component) (layers, error) {
	root := layers{components: make([]string, len(components))}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		if root.base, err = source.Base(ctx); err != nil {
			return fmt.Errorf("making the base layer: %w", err)
		}
		return nil
	})
	for i, c := range components {
		group.Go(func() (err error) {
			if root.components[i], err = source.Ensure(ctx, c); err != nil {
				return fmt.Errorf("installing %s: %w", c, err)
			}
			return nil
		})
	}
	err := group.Wait()
	return root, err
}
