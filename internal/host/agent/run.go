package agent

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/machine"
	"github.com/slipway-k8s/slipway/internal/host/network"
	"github.com/slipway-k8s/slipway/internal/store"
)

// run brings about a running machine with the wished spec, keeping the current boot if it can.
func (m *machines) run(ctx context.Context, s *slot, w wish) (fleet.Phase, error) {
	w.spec.Files = append(w.spec.Files, fleet.File{Path: fleet.ServerCAPath, Mode: 0o644, Content: m.config.ServerCA})
	if err := m.attach(ctx, s); err != nil {
		return "", err
	}
	keep, err := m.canKeepBoot(ctx, s, w)
	if err != nil {
		return "", err
	}
	if keep {
		s.dropInstall()
		// A machine that ends meanwhile has not failed: it boots again below.
		err := m.driver.Apply(ctx, s.id, w.spec)
		if s.instance.Network != w.Network {
			if err == nil {
				err = m.plug(ctx, s, w)
			}
			if err == nil || ctx.Err() != nil {
				return fleet.Running, err
			}
			m.config.Log.Warn("a machine could not be plugged in as it ran, so it boots again", "machine", s.id, "error", err)
		} else if !errors.Is(err, machine.ErrNotRunning) {
			return fleet.Running, err
		}
	}
	// The old boot serves until the new one's layers are at hand.
	root, ready, err := m.gather(ctx, s, w.spec.Components)
	if !ready || err != nil {
		return fleet.Installing, err
	}
	return fleet.Running, m.boot(ctx, s, w, root)
}

// attach makes s.instance the machine's current boot, or nil if it has none worth keeping.
func (m *machines) attach(ctx context.Context, s *slot) error {
	if s.instance != nil {
		select {
		case <-s.instance.Done:
			m.config.Log.Warn("a machine ended unasked", "machine", s.id)
			s.dropInstance()
		default:
			return nil
		}
	}
	instance, err := m.driver.Attach(s.id)
	if errors.Is(err, machine.ErrNotRunning) {
		return nil
	}
	if err != nil {
		return err
	}
	if instance.Network != "" {
		_, err = m.vpcs.join(ctx, instance.Network, s.id, instance.Router)
	}
	if err != nil {
		instance.Close()
		if errors.Is(err, errOtherRouter) {
			return nil
		}
		return err
	}
	m.hold(s, instance)
	return nil
}

func (m *machines) hold(s *slot, instance *machine.Instance) {
	s.instance, s.network = instance, instance.Network
	m.background.Go(func() {
		<-instance.Done
		m.controller.Wake(s.id)
	})
}

// canKeepBoot also checks the credential: a stop revokes it even if it is called off before the host acts.
func (m *machines) canKeepBoot(ctx context.Context, s *slot, w wish) (bool, error) {
	if s.instance == nil {
		return false, nil
	}
	if s.instance.Network == "" {
		w.Address = netip.Addr{} // it can still be given one
	}
	if s.instance.Shape != shape(w) {
		return false, nil
	}
	err := m.config.DB.Read(ctx, func(tx *store.Tx) error {
		_, err := fleet.Authenticate(tx, s.instance.Credential)
		return err
	})
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// shape stands for what a running machine cannot change. The base layer is left out, so that an
// upgrade of Slipway restarts nothing.
func shape(w wish) string {
	components := make([]string, len(w.spec.Components))
	for i, c := range w.spec.Components {
		components[i] = c.String()
	}
	slices.Sort(components)
	if w.Kind == fleet.Member {
		components = append(components, memberNeeds)
	}
	return fmt.Sprint(w.spec.Hostname, " ", components, w.Address, w.PodAddresses)
}

// memberNeeds names what a member's spec asks of the slipway in its base layer. One booted without it boots again.
const memberNeeds = "controller-credential"

// enter opens a machine's VPC with its rules in force, and says how to connect the machine. Without a VPC, router is nil.
func (m *machines) enter(ctx context.Context, s *slot, w wish) (router *os.File, connect func(*os.File) error, err error) {
	if w.Network == "" {
		return nil, network.Isolate, nil
	}
	joined, err := m.vpcs.join(ctx, w.Network, s.id, nil)
	if err != nil {
		return nil, nil, err
	}
	s.network = w.Network
	connect = func(namespace *os.File) error { return joined.Connect(w.Machine, namespace) }
	return joined.Namespace(), connect, m.vpcs.enforce(ctx, w.Network)
}

// plug gives a running machine its first network.
func (m *machines) plug(ctx context.Context, s *slot, w wish) error {
	router, connect, err := m.enter(ctx, s, w)
	if err != nil {
		return err
	}
	labels := machine.Labels{Network: w.Network, Credential: s.instance.Credential, Shape: shape(w)}
	if err := m.driver.Plug(s.id, labels, router, connect); err != nil {
		return err
	}
	s.instance.Labels = labels
	m.config.Log.Info("machine plugged in", "machine", s.id, "address", w.Address, "network", w.Network)
	return nil
}

func (m *machines) boot(ctx context.Context, s *slot, w wish, root layers) error {
	if err := m.driver.Stop(ctx, s.id); err != nil {
		return err
	}
	s.dropInstance()
	router, connect, err := m.enter(ctx, s, w)
	if err != nil {
		return err
	}
	labels := machine.Labels{Network: w.Network, Shape: shape(w)}
	err = m.config.DB.Write(ctx, func(tx *store.Tx) (err error) {
		// Until it has a credential, a machine can be moved to another host.
		if _, err := ownMachine(tx, w.Host, s.id); err != nil {
			return err
		}
		labels.Credential, err = fleet.IssueCredential(tx, s.id)
		return err
	})
	if err != nil {
		return err
	}
	instance, err := m.driver.Boot(ctx, s.id, machine.Boot{
		Spec: w.spec, Labels: labels, Base: root.base, Layers: root.components,
		Router: router, Connect: connect, Favoured: w.Kind == fleet.Member,
	})
	if err != nil {
		return err
	}
	m.hold(s, instance)
	m.config.Log.Info("machine booted", "machine", s.id, "address", w.Address, "network", w.Network)
	return nil
}
