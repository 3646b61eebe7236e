package server

import (
	"context"
	"slices"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/store"
)

// describeSpares goes by the programs, as a spare has no network. The last of them start once the API server is ready.
func (b backend) describeSpares(ctx context.Context) (described []operator.Spare, _ error) {
	all, err := store.Load(ctx, b.db, cluster.Spares)
	for _, s := range all {
		programs, _ := b.agent.Programs(ctx, s.MemberID)
		ready := len(programs) > 0 && !slices.ContainsFunc(programs, func(p fleet.ProgramStatus) bool { return !p.Running })
		described = append(described, operator.Spare{ID: s.MemberID, Version: s.Version, ServiceCIDR: s.ServiceCIDR.String(), Ready: ready})
	}
	return described, err
}
