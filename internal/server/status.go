package server

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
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
	err := b.db.Read(ctx, func(tx *store.Tx) (err error) {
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
	return operator.Status{Clusters: described}, nil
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
		d.Members = append(d.Members, operator.Member{ID: m.ID, Host: b.installation.hostName})
	}
	workers, err := b.nodes.Workers(tx, cl.ID)
	for _, w := range workers {
		d.Nodes = append(d.Nodes, operator.Node{ID: w.ID, Name: w.NodeName, Nodegroup: w.Nodegroup, Address: w.Address.String()})
	}
	return d, err
}

// probe marks what the cluster itself says is healthy. Whatever it cannot learn stays unhealthy.
func (b backend) probe(ctx context.Context, id string, d *operator.Cluster) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	kube, err := b.clients.Observer(ctx, id)
	if err != nil || controlplane.Ready(ctx, kube) != nil {
		return
	}
	for i := range d.Members {
		d.Members[i].Healthy = true
	}
	nodes, _ := client.Nodes.In(kube, "").List(ctx, metav1.ListOptions{})
	ready := map[string]bool{}
	for _, n := range nodes {
		for _, condition := range n.Status.Conditions {
			if condition.Type == corev1.NodeReady {
				ready[n.Name] = condition.Status == corev1.ConditionTrue
			}
		}
	}
	for i, n := range d.Nodes {
		d.Nodes[i].Ready = ready[n.Name]
	}
}
