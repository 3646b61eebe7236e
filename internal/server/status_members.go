package server

import (
	"context"
	"slices"
	"sync"

	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/store"
)

// probeMembers marks the members that take callers and answer now, and returns a client of one of them, or nil.
func (b backend) probeMembers(ctx context.Context, id string, listed []operator.Member) (healthy *client.Client, disconnect func()) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	all, _ := store.Load(ctx, b.db, func(tx *store.Tx) ([]cluster.Member, error) { return cluster.Members(tx, id) })
	var probes sync.WaitGroup
	var first sync.Once
	for _, m := range all {
		i := slices.IndexFunc(listed, func(l operator.Member) bool { return l.ID == m.ID })
		if i < 0 || !m.Serves() {
			continue
		}
		probes.Go(func() {
			kube, hangUp, err := b.clients.Member(ctx, id, m.API())
			if err != nil {
				return
			}
			if listed[i].Healthy = controlplane.Ready(ctx, kube) == nil; listed[i].Healthy {
				first.Do(func() { healthy, disconnect, hangUp = kube, hangUp, func() {} })
			}
			hangUp()
		})
	}
	probes.Wait()
	return healthy, disconnect
}
