package access

import (
	"context"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/awsauth"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
)

// AdmitFargateRole is AdmitNodeRole for a pod execution role, whose entry is FARGATE_LINUX.
func (s *Service) AdmitFargateRole(c *api.Call, cl cluster.Cluster, roleARN string) error {
	return s.admitRole(c, cl, roleARN, fargateLinux, byFargate)
}

// DismissFargateRole removes the entry that AdmitFargateRole made, and no other.
// Call it once no profile of the cluster has the role.
func (*Service) DismissFargateRole(tx *store.Tx, cl cluster.Cluster, roleARN string) error {
	return dismissRole(tx, cl, roleARN, byFargate)
}

// MapFargateRole is MapNodeRole for a pod execution role.
func (*Service) MapFargateRole(ctx context.Context, e *executor.Executor, cl cluster.Cluster, roleARN string) error {
	return mapRole(ctx, e, cl, fargateMapping(roleARN))
}

// UnmapFargateRole undoes MapFargateRole.
func (*Service) UnmapFargateRole(ctx context.Context, e *executor.Executor, cl cluster.Cluster, roleARN string) error {
	return unmapRole(ctx, e, cl, fargateMapping(roleARN))
}

func fargateMapping(roleARN string) awsauth.Mapping {
	return awsauth.Mapping{ARN: awsauth.Canonical(roleARN), Username: sessionUser, Groups: nodeTypes[fargateLinux].groups}
}
