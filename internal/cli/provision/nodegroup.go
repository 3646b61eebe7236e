package provision

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
)

// NodegroupName names the one node group of a stack.
const NodegroupName = "default"

// Nodegroup makes the node group with this many nodes, and waits until it is ACTIVE. One that
// exists is scaled only if resize is set. It returns the size that the group is meant to have.
func (s *Stack) Nodegroup(ctx context.Context, subnets []string, nodes int32, resize bool) (int32, error) {
	if nodes == 0 {
		// An empty group is not worth making, and would block the cluster's deletion.
		if _, err := s.describeNodegroup(ctx); isNotFound(err) {
			return 0, nil
		}
	}
	_, err := s.eks.CreateNodegroup(ctx, &eks.CreateNodegroupInput{
		ClusterName:   &s.name,
		NodegroupName: new(NodegroupName),
		NodeRole:      s.roleARN(nodeRole),
		Subnets:       subnets,
		ScalingConfig: scaling(nodes),
	})
	if err != nil && !errors.As(err, new(*types.ResourceInUseException)) {
		return 0, explain(err)
	}
	size, err := s.awaitNodegroup(ctx)
	if err != nil || !resize || size == nodes {
		return size, err
	}
	update := &eks.UpdateNodegroupConfigInput{ClusterName: &s.name, NodegroupName: new(NodegroupName), ScalingConfig: scaling(nodes)}
	if _, err := s.eks.UpdateNodegroupConfig(ctx, update); err != nil {
		return 0, explain(err)
	}
	return s.awaitNodegroup(ctx)
}

// CheckNodegroup returns the node group's health issues as an error.
func (s *Stack) CheckNodegroup(ctx context.Context) error {
	group, err := s.describeNodegroup(ctx)
	if err != nil {
		return err
	}
	return nodegroupTrouble(group)
}

func scaling(nodes int32) *types.NodegroupScalingConfig {
	return &types.NodegroupScalingConfig{MinSize: new(int32(0)), DesiredSize: &nodes, MaxSize: new(max(nodes, 1))}
}

func (s *Stack) awaitNodegroup(ctx context.Context) (size int32, err error) {
	err = poll(ctx, func() (bool, error) {
		group, err := s.describeNodegroup(ctx)
		if err != nil {
			return false, err
		}
		switch group.Status {
		case types.NodegroupStatusCreating, types.NodegroupStatusUpdating:
			return false, nodegroupTrouble(group)
		case types.NodegroupStatusActive, types.NodegroupStatusDegraded: // a smaller size may be the cure
			size = aws.ToInt32(group.ScalingConfig.DesiredSize)
			return true, nil
		default:
			return false, fmt.Errorf("node group %s is %s; once `aws eks delete-nodegroup --cluster-name %s --nodegroup-name %[1]s` has removed it, run the command again%[4]s",
				NodegroupName, group.Status, s.name, nodegroupIssues(group))
		}
	})
	return size, err
}

func (s *Stack) describeNodegroup(ctx context.Context) (*types.Nodegroup, error) {
	out, err := s.eks.DescribeNodegroup(ctx, &eks.DescribeNodegroupInput{ClusterName: &s.name, NodegroupName: new(NodegroupName)})
	if err != nil {
		return nil, explain(err)
	}
	return out.Nodegroup, nil
}

func nodegroupTrouble(group *types.Nodegroup) error {
	if issues := nodegroupIssues(group); issues != "" {
		return fmt.Errorf("node group %s is %s and unhealthy%s", NodegroupName, group.Status, issues)
	}
	return nil
}

func nodegroupIssues(group *types.Nodegroup) string {
	var text strings.Builder
	if group.Health != nil {
		for _, issue := range group.Health.Issues {
			text.WriteString(issueLine(issue.Code, issue.Message))
		}
	}
	return text.String()
}
