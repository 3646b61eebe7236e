package server

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/store"
)

// statusTimeout is how long `status` waits for one cluster's API server.
const statusTimeout = 3 * time.Second

// Status reads the rows, and then asks all the clusters at once how their machines are.
func (b backend) Status(ctx context.Context) (operator.Status, error) {
	var all []cluster.Cluster
	var described []operator.Cluster
	var balancers []operator.LoadBalancer
	err := b.db.Read(ctx, func(tx *store.Tx) (err error) {
		if balancers, err = b.describeBalancers(tx); err != nil {
			return err
		}
		all, err = cluster.All(tx)
		described = make([]operator.Cluster, len(all))
		for i := 0; i < len(all) && err == nil; i++ {
			described[i], err = b.describe(tx, all[i])
		}
		return err
	})
	if err != nil {
		return operator.Status{}, err
	}
	var probes sync.WaitGroup
	for i, cl := range all {
		if cl.Serving() {
			probes.Go(func() { b.probe(ctx, cl.ID, &described[i]) })
		}
	}
	probes.Wait()
	spares, err := b.describeSpares(ctx)
	return operator.Status{Clusters: described, LoadBalancers: balancers, Spares: spares}, err
}

func (b backend) describe(tx *store.Tx, cl cluster.Cluster) (operator.Cluster, error) {
	d := operator.Cluster{
		Name: cl.Name, Status: string(cl.Status), Account: cl.Scope.Account, Region: cl.Scope.Region, Version: cl.Version, Endpoint: cl.Endpoint,
		Members: []operator.Member{}, Nodes: []operator.Node{},
	}
	lease, err := reconcile.GetLease(tx, cl.ID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return d, err
	}
	d.Executor = operator.Executor{Host: lease.Host, Epoch: lease.Epoch, DroppedReports: lease.Dropped}
	members, err := cluster.Members(tx, cl.ID)
	if err != nil {
		return d, err
	}
	for _, m := range members {
		machine, err := fleet.GetMachine(tx, m.ID)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return d, err
		}
		d.Members = append(d.Members, operator.Member{ID: m.ID, Host: machine.Host})
	}
	workers, err := b.nodes.Workers(tx, cl.ID)
	for _, w := range workers {
		d.Nodes = append(d.Nodes, operator.Node{ID: w.ID, Name: w.NodeName, Nodegroup: w.Nodegroup, Address: w.Address.String()})
	}
	return d, err
}

// probe marks what the cluster itself says is healthy. Whatever it cannot learn stays unhealthy.
func (b backend) probe(ctx context.Context, id string, d *operator.Cluster) {
	kube, disconnect := b.probeMembers(ctx, id, d.Members)
	if kube == nil {
		return
	}
	defer disconnect()
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	nodes, err1 := client.Nodes.In(kube, "").List(ctx, metav1.ListOptions{})
	leases, err2 := client.Leases.In(kube, corev1.NamespaceNodeLease).List(ctx, metav1.ListOptions{})
	pods, err3 := client.Pods.In(kube, metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: servicePodsOnly})
	if errors.Join(err1, err2, err3) != nil {
		return
	}
	booted := b.boots(ctx, d.Nodes)
	ready := booted.readyNodes(nodes, leases)
	for i, n := range d.Nodes {
		d.Nodes[i].Ready = ready[n.Name]
	}
	d.Awaited = booted.awaited(pods)
}

// boots asks the host before the store, where a stopped machine still has the time of its last boot.
func (b backend) boots(ctx context.Context, nodes []operator.Node) boots {
	booted := boots{}
	for _, n := range nodes {
		programs, _ := b.agent.Programs(ctx, n.ID)
		if !slices.ContainsFunc(programs, func(p fleet.ProgramStatus) bool { return p.Running }) {
			continue
		}
		if at, err := store.Load(ctx, b.db, func(tx *store.Tx) (time.Time, error) { return fleet.BootedAt(tx, n.ID) }); err == nil {
			booted[n.Name] = at
		}
	}
	return booted
}
