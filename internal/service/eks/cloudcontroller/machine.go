package cloudcontroller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/servicecontroller"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
)

// MachineTask keeps a wanted controller's machine. It runs to the end of the cluster's deletion, which waits for its interface.
func (s Service) MachineTask(ctx context.Context, e *executor.Executor) {
	reconcile.New(reconcile.Config{
		Name: "cloud-controller", DB: e.DB, Log: e.Log,
		Keys:      func(*store.Tx) ([]string, error) { return []string{e.ClusterID}, nil },
		Reconcile: func(ctx context.Context, _ string) (time.Duration, error) { return 0, s.keep(ctx, e) },
		Subscriptions: []reconcile.Subscription{
			{Topic: wanted, Key: e.ClusterID}, {Topic: cluster.Changed, Key: e.ClusterID}, {Topic: fleet.OwnerReported, Key: e.ClusterID}, {Topic: fleet.HostChanged},
		},
	}).Run(ctx)
}

type state struct {
	controller // zero if none is wanted
	cluster    cluster.Cluster
	machine    fleet.Machine // zero if there is none
	vacating   bool
}

func readState(tx *store.Tx, clusterID string) (seen state, err error) {
	if seen.controller, err = controllers.Get(tx, clusterID); err == nil {
		seen.cluster, err = cluster.Get(tx, clusterID)
	}
	if err == nil {
		seen.machine, err = fleet.GetMachine(tx, seen.MachineID)
	}
	if err == nil {
		seen.vacating, err = fleet.Vacating(tx, seen.machine)
	}
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return seen, err
}

type step int

const (
	wait    step = iota
	launch       // a machine
	retire       // the machine, so that another takes its place
	release      // the interface of a machine that has gone
)

// next leaves the machine of a cluster that is deleted to the cluster's own reconciler.
func (seen state) next() step {
	switch {
	case seen.machine.Desired == fleet.Run && (seen.vacating || seen.Version != pinned.CloudProviderRelease.Version):
		return retire
	case seen.machine.ID != "":
		return wait
	case seen.InterfaceID != "":
		return release
	case seen.cluster.Serving():
		return launch
	}
	return wait
}

func (s Service) keep(ctx context.Context, e *executor.Executor) error {
	seen, err := store.Load(ctx, e.DB, func(tx *store.Tx) (state, error) { return readState(tx, e.ClusterID) })
	if err != nil || seen.next() == wait {
		return err
	}
	return e.Write(ctx, func(tx *store.Tx) error {
		seen, err := readState(tx, e.ClusterID)
		if err != nil {
			return err
		}
		c := s.Calls.AsService(tx, eksapi.ServicePrincipal, seen.cluster.Scope)
		switch seen.next() {
		case launch:
			return s.launch(c, seen.cluster)
		case retire:
			return fleet.SetDesire(tx, seen.MachineID, fleet.Destroy)
		case release:
			tx.Notify(wanted, e.ClusterID)
			return errors.Join(s.EC2.DeleteManagedInterface(c, seen.InterfaceID), controllers.Update(tx, controller{ClusterID: e.ClusterID}))
		default:
			return nil
		}
	})
}

func (s Service) launch(c *api.Call, cl cluster.Cluster) error {
	eni, err := s.attach(c, cl)
	if err != nil {
		return fmt.Errorf("giving the service controller an address: %w", err)
	}
	authority, err := cluster.Authority(c.Tx, cl.ID)
	if err != nil {
		return err
	}
	spec, err := servicecontroller.Spec(servicecontroller.Config{
		Cluster: cl.Name, Region: cl.Scope.Region, VPCID: cl.VPCID, APIHost: cl.InternalHost(), Authority: authority,
	})
	if err != nil {
		return err
	}
	m := fleet.Machine{ID: "c-" + api.RandomHex(17), Kind: fleet.Controller, Owner: cl.ID, Network: cl.VPCID, Address: eni.Address}
	return errors.Join(controllers.Update(c.Tx, controller{cl.ID, m.ID, eni.ID, pinned.CloudProviderRelease.Version}), fleet.CreateMachine(c.Tx, m, spec))
}

// attach takes an address from the first of the cluster's subnets that has one.
func (s Service) attach(c *api.Call, cl cluster.Cluster) (eni ec2.Interface, err error) {
	for _, subnet := range cl.SubnetIDs {
		eni, err = s.EC2.CreateManagedInterface(c, ec2.ManagedInterface{
			SubnetID: subnet, Description: "Service controller of " + cl.Name, GroupIDs: []string{cl.ClusterGroupID}, NeedsNoRoute: true,
		})
		if _, refused := errors.AsType[*api.Error](err); !refused {
			break
		}
	}
	return eni, err
}
