package server

import (
	"context"
	"errors"

	"github.com/slipway-k8s/slipway/internal/console"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane/repair"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

func (s consoleSource) Clusters(ctx context.Context) ([]console.Cluster, error) {
	return store.Load(ctx, s.db, func(tx *store.Tx) ([]console.Cluster, error) {
		all, err := cluster.All(tx)
		listed := make([]console.Cluster, len(all))
		for i := 0; i < len(all) && err == nil; i++ {
			listed[i], err = s.storedCluster(tx, all[i])
		}
		return listed, err
	})
}

func (s consoleSource) Cluster(ctx context.Context, id string) (console.Cluster, error) {
	return store.Load(ctx, s.db, func(tx *store.Tx) (console.Cluster, error) {
		cl, err := cluster.Get(tx, id)
		if err != nil {
			return console.Cluster{}, err
		}
		c, err := s.storedCluster(tx, cl)
		if err != nil {
			return c, err
		}
		lease, err := reconcile.GetLease(tx, id)
		if unlessMissing(err) != nil {
			return c, err
		}
		c.Executor = lease.Host
		c.Tags, err = eksapi.Tags(tx, cl.ARN())
		return c, unlessMissing(err)
	})
}

func unlessMissing(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

func (s consoleSource) storedCluster(tx *store.Tx, cl cluster.Cluster) (c console.Cluster, err error) {
	c = console.Cluster{
		ID: cl.ID, Name: cl.Name, Account: cl.Scope.Account, Region: cl.Scope.Region,
		Version: cl.Version, Endpoint: cl.Endpoint, VPC: cl.VPCID, State: console.StateOf(string(cl.Status)),
	}
	if cl.IssueCode != "" {
		c.Issue = cl.IssueCode + ": " + cl.IssueMessage
	}
	if c.Members, err = storedMembers(tx, cl); err != nil {
		return c, err
	}
	if c.Nodes, err = s.storedNodes(tx, cl.ID); err != nil {
		return c, err
	}
	groups, err := s.nodegroups.Summaries(tx, cl.ID)
	for _, g := range groups {
		c.Nodegroups = append(c.Nodegroups, console.Nodegroup{
			Name: g.Name, Release: g.Release, State: console.StateOf(g.Status), Min: g.Min, Max: g.Max, Desired: g.Desired, Rolling: g.Rolling, Issues: g.Issues,
		})
	}
	return c, err
}

func storedMembers(tx *store.Tx, cl cluster.Cluster) ([]console.Member, error) {
	all, err := cluster.Members(tx, cl.ID)
	if err != nil {
		return nil, err
	}
	var members []console.Member
	for _, m := range all {
		machine, err1 := fleet.GetMachine(tx, m.ID)
		status, err2 := fleet.GetStatus(tx, m.ID)
		if err := errors.Join(unlessMissing(err1), err2); err != nil {
			return nil, err
		}
		members = append(members, console.Member{
			ID: m.ID, Zone: m.Zone, Host: machine.Host, Address: m.Address.String(), State: memberState(cl, m, status.Phase), Problem: status.Problem,
		})
	}
	return members, nil
}

func memberState(cl cluster.Cluster, m cluster.Member, phase fleet.Phase) console.State {
	switch {
	case m.Role != repair.Voter:
		return console.StateOf(string(m.Role))
	case phase != fleet.Running:
		return console.StateOf(string(phase))
	case cl.Status == cluster.Creating:
		return console.State{Tone: console.Busy, Label: "Starting"}
	case m.Roll != repair.NotRolling || m.Standing == repair.Resting:
		return console.State{Tone: console.Busy, Label: "Restarting"}
	case m.Standing == repair.Down:
		return notAnswering
	}
	return console.StateOf(string(phase))
}

func (s consoleSource) storedNodes(tx *store.Tx, clusterID string) ([]console.Node, error) {
	workers, err := s.nodes.Workers(tx, clusterID)
	if err != nil {
		return nil, err
	}
	var nodes []console.Node
	for _, w := range workers {
		instance, err1 := s.ec2.Instance(tx, w.ID) // Fargate's workers are no instances
		status, err2 := fleet.GetStatus(tx, w.ID)
		if err := errors.Join(unlessMissing(err1), err2); err != nil {
			return nil, err
		}
		nodes = append(nodes, console.Node{
			ID: w.ID, Name: w.NodeName, Zone: instance.Zone, Nodegroup: w.Nodegroup, InstanceType: instance.Type,
			State: console.StateOf(string(status.Phase)), Problem: status.Problem,
		})
	}
	return nodes, nil
}
