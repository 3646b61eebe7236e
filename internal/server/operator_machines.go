package server

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/machine"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/store"
)

// logTail is how much of each program's log `machine logs` shows.
const logTail = 256 << 10

func (b backend) Machines(ctx context.Context) ([]operator.Machine, error) {
	return store.Load(ctx, b.db, func(tx *store.Tx) ([]operator.Machine, error) {
		all, err := fleet.Machines(tx)
		if err != nil {
			return nil, err
		}
		listed := make([]operator.Machine, len(all))
		for i, m := range all {
			status, err := fleet.GetStatus(tx, m.ID)
			if err != nil {
				return nil, err
			}
			owner, err := cluster.Get(tx, m.Owner)
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return nil, err
			}
			listed[i] = operator.Machine{
				ID: m.ID, Host: m.Host, Kind: string(m.Kind), Cluster: owner.Name, VPC: m.Network,
				Phase: string(status.Phase), Problem: status.Problem,
			}
			if m.Address.IsValid() {
				listed[i].Address = m.Address.String()
			}
		}
		return listed, nil
	})
}

func runningWorkers(tx *store.Tx, host string) ([]string, error) {
	all, err := fleet.MachinesOn(tx, host)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, m := range all {
		status, err := fleet.GetStatus(tx, m.ID)
		if err != nil {
			return nil, err
		}
		if m.Kind == fleet.Worker && m.Desired == fleet.Run && status.Phase == fleet.Running {
			ids = append(ids, m.ID)
		}
	}
	return ids, nil
}

func (b backend) findMachine(ctx context.Context, id string) (fleet.Machine, error) {
	m, err := store.Load(ctx, b.db, func(tx *store.Tx) (fleet.Machine, error) { return fleet.GetMachine(tx, id) })
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrBadText) {
		err = operator.Refusef("there is no machine %q; `slipway machine list` shows them", id)
	}
	return m, err
}

func (b backend) MachineLogs(ctx context.Context, id, program string) ([]operator.ProgramLog, error) {
	if _, err := b.findMachine(ctx, id); err != nil {
		return nil, err
	}
	spec, err := store.Load(ctx, b.db, func(tx *store.Tx) (fleet.Spec, error) { return fleet.GetSpec(tx, id) })
	if err != nil {
		return nil, err
	}
	var names []string
	for _, p := range spec.Programs {
		names = append(names, p.Name)
	}
	if program != "" {
		if !slices.Contains(names, program) {
			return nil, operator.Refusef("machine %s has no program %q; it runs %s", id, program, strings.Join(names, ", "))
		}
		names = []string{program}
	}
	logs := make([]operator.ProgramLog, len(names))
	for i, name := range names {
		output, err := b.agent.Log(ctx, id, name, logTail)
		if err != nil {
			return nil, err
		}
		logs[i] = operator.ProgramLog{Program: name, Output: string(output)}
	}
	return logs, nil
}

func (b backend) ActOnMachine(ctx context.Context, id string, action operator.Action) error {
	m, err := b.findMachine(ctx, id)
	if err != nil {
		return err
	}
	switch action {
	case operator.Kill:
		err = b.agent.Kill(ctx, id)
	case operator.Pause:
		err = b.agent.Pause(ctx, id)
	case operator.Resume:
		err = b.agent.Resume(ctx, id)
	case operator.Terminate:
		err = b.terminate(ctx, m)
	case operator.Interrupt:
		err = b.interrupt(ctx, id)
	}
	if errors.Is(err, machine.ErrNotRunning) {
		return operator.Refusef("machine %s is not running", id)
	}
	return err
}

func (b backend) interrupt(ctx context.Context, id string) error {
	err := b.db.Write(ctx, func(tx *store.Tx) error { return b.ec2.Interrupt(tx, id) })
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return operator.Refusef("%s", refusal.Message)
	}
	return err
}

// terminate destroys a machine. Whatever launched it sees it go, and replaces it.
func (b backend) terminate(ctx context.Context, m fleet.Machine) error {
	return b.db.Write(ctx, func(tx *store.Tx) error {
		if m.Kind == fleet.Member && m.Network != "" { // a spare has none, and holds nothing
			if cl, err := cluster.Get(tx, m.Owner); err != nil {
				return err
			} else if !cl.Replicated() {
				return operator.Refusef("%s is its cluster's only member, and its disk is the only copy of the cluster's objects; use `machine kill`, or delete the cluster", m.ID)
			}
		}
		return fleet.SetDesire(tx, m.ID, fleet.Destroy)
	})
}
