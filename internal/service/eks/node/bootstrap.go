package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/kube/pki"
	"github.com/slipway-k8s/slipway/internal/kube/worker"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	// bootstrapPodAddresses fills most of a /26.
	bootstrapPodAddresses = 48
	// hostNetworkPods need no address: the CNI's and kube-proxy's.
	hostNetworkPods = 2
)

// bootstrapWorker is a cluster's worker that is no EC2 instance and belongs to no node group.
type bootstrapWorker struct {
	ClusterID   string `db:"cluster_id"`
	MachineID   string `db:"machine_id"`
	NodeName    string `db:"node_name"`
	InterfaceID string `db:"interface_id"`
}

var bootstrapWorkers = store.NewTable[bootstrapWorker]("eks_bootstrap_workers", "cluster_id")

// BootstrapWorkerTask keeps the cluster's bootstrap worker. It runs from the cluster's creation to the end
// of its deletion, and also without Config.BootstrapWorker, since an earlier server may have made one.
func (s *Service) BootstrapWorkerTask(ctx context.Context, e *executor.Executor) {
	reconcile.New(reconcile.Config{
		Name: "bootstrap-worker", DB: e.DB, Log: e.Log,
		Keys:          func(*store.Tx) ([]string, error) { return []string{e.ClusterID}, nil },
		Reconcile:     func(ctx context.Context, _ string) (time.Duration, error) { return 0, s.keepBootstrapWorker(ctx, e) },
		Subscriptions: []reconcile.Subscription{{Topic: cluster.Changed, Key: e.ClusterID}, {Topic: fleet.OwnerReported, Key: e.ClusterID}},
	}).Run(ctx)
}

type bootstrapState struct {
	cluster cluster.Cluster
	worker  bootstrapWorker // zero if there is none
	machine fleet.Machine   // zero once it is destroyed
}

func readBootstrapState(tx *store.Tx, clusterID string) (seen bootstrapState, err error) {
	if seen.cluster, err = cluster.Get(tx, clusterID); err == nil {
		seen.worker, err = bootstrapWorkers.Get(tx, clusterID)
	}
	if err == nil {
		seen.machine, err = fleet.GetMachine(tx, seen.worker.MachineID)
	}
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return seen, err
}

// keepBootstrapWorker leaves the machine of a cluster that fails or is deleted to the cluster's own reconciler.
func (s *Service) keepBootstrapWorker(ctx context.Context, e *executor.Executor) error {
	seen, err := store.Load(ctx, e.DB, func(tx *store.Tx) (bootstrapState, error) { return readBootstrapState(tx, e.ClusterID) })
	if err != nil || seen.machine.ID != "" {
		return err
	}
	if seen.worker.MachineID != "" {
		if err := s.releaseBootstrapWorker(ctx, e, seen); err != nil {
			return err
		}
	}
	if !s.config.BootstrapWorker || !seen.cluster.Serving() {
		return nil
	}
	return e.Write(ctx, func(tx *store.Tx) error {
		cl, err := cluster.Get(tx, e.ClusterID)
		if errors.Is(err, store.ErrNotFound) || err == nil && !cl.Serving() {
			return executor.ErrOutdated
		}
		if err != nil {
			return err
		}
		return s.launchBootstrapWorker(s.config.Calls.AsService(tx, eksapi.ServicePrincipal, cl.Scope), cl)
	})
}

func (s *Service) releaseBootstrapWorker(ctx context.Context, e *executor.Executor, seen bootstrapState) error {
	if seen.cluster.Serving() {
		nodes := client.Nodes.In(e.Kube, "")
		n, err := nodes.Get(ctx, seen.worker.NodeName)
		if err == nil {
			err = nodes.Delete(ctx, n.Name, n.UID)
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("deleting the node %s: %w", seen.worker.NodeName, err)
		}
	}
	return e.Write(ctx, func(tx *store.Tx) error {
		c := s.config.Calls.AsService(tx, eksapi.ServicePrincipal, seen.cluster.Scope)
		return errors.Join(s.config.EC2.DeleteManagedInterface(c, seen.worker.InterfaceID), bootstrapWorkers.Delete(tx, e.ClusterID))
	})
}

func (s *Service) launchBootstrapWorker(c *api.Call, cl cluster.Cluster) error {
	eni, err := s.attach(c, cl)
	if err != nil {
		return fmt.Errorf("giving the bootstrap worker its addresses: %w", err)
	}
	b := bootstrapWorker{ClusterID: cl.ID, MachineID: "w-" + api.RandomHex(17), NodeName: eni.PrivateDNSName(), InterfaceID: eni.ID}
	w, err := s.config.Booter.worker(c.Tx, cl, placement{b.NodeName, eni.Zone, eni.Address, eni.Secondary})
	if err != nil {
		return err
	}
	w.Kubernetes, w.Size, w.MaxPods = cl.Kubernetes(), w.Host, len(eni.Secondary)+hostNetworkPods
	if w.Identity, err = issueIdentity(c.Tx, cl.ID, b.NodeName); err != nil {
		return err
	}
	spec, err := worker.Spec(w)
	if err != nil {
		return err
	}
	if err := bootstrapWorkers.Insert(c.Tx, b); err != nil {
		return err
	}
	m := fleet.Machine{ID: b.MachineID, Kind: fleet.Worker, Owner: cl.ID, Network: cl.VPCID, Address: eni.Address, PodAddresses: eni.Secondary}
	return fleet.CreateMachine(c.Tx, m, spec)
}

// attach takes addresses from the first of the cluster's subnets that has enough, and fewer if none has.
func (s *Service) attach(c *api.Call, cl cluster.Cluster) (eni ec2.Interface, err error) {
	for pods := bootstrapPodAddresses; pods > 0; pods /= 2 {
		for _, subnet := range cl.SubnetIDs {
			eni, err = s.config.EC2.CreateManagedInterface(c, ec2.ManagedInterface{
				SubnetID: subnet, Description: "Bootstrap worker of " + cl.Name, GroupIDs: []string{cl.ClusterGroupID}, Secondary: pods, NeedsNoRoute: true,
			})
			if _, refused := errors.AsType[*api.Error](err); !refused {
				return eni, err
			}
		}
	}
	return eni, err
}

func issueIdentity(tx *store.Tx, clusterID, nodeName string) (*worker.Identity, error) {
	authority, err := cluster.Authority(tx, clusterID)
	if err != nil {
		return nil, err
	}
	pair, err := authority.Issue(pki.Request{CommonName: userPrefix + nodeName, Organizations: []string{nodesGroup}, Client: true})
	return &worker.Identity{Cert: pair.Cert, Key: pair.Key}, err
}
