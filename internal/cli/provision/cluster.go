package provision

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/smithy-go"
)

// Cluster is what a client needs to know of a cluster. Endpoint and CA are set once it is ready.
type Cluster struct {
	Version  string
	Subnets  []string
	Endpoint string
	CA       []byte
}

// Find returns the cluster if it exists. It waits for one that is being deleted to go.
func (s *Stack) Find(ctx context.Context) (c Cluster, found bool, err error) {
	err = poll(ctx, func() (bool, error) {
		described, err := s.describeCluster(ctx)
		if isNotFound(err) {
			return true, nil
		}
		if err != nil {
			return false, explain(err)
		}
		if described.Status == types.ClusterStatusDeleting {
			return false, s.clusterTrouble(described)
		}
		c, err = clusterOf(described)
		found = true
		return true, err
	})
	return c, found, err
}

// CreateCluster asks for the cluster, and does not wait for it.
func (s *Stack) CreateCluster(ctx context.Context, version string, subnets []string) error {
	_, err := s.eks.CreateCluster(ctx, &eks.CreateClusterInput{
		Name:               &s.name,
		Version:            &version,
		RoleArn:            s.roleARN(clusterRole),
		ResourcesVpcConfig: &types.VpcConfigRequest{SubnetIds: subnets},
		AccessConfig:       &types.CreateAccessConfigRequest{AuthenticationMode: types.AuthenticationModeApiAndConfigMap},
	})
	if errors.As(err, new(*types.ResourceInUseException)) {
		return nil
	}
	return explain(err)
}

// AwaitCluster returns once the cluster has been created, or with its health issues if that failed.
func (s *Stack) AwaitCluster(ctx context.Context) (c Cluster, err error) {
	err = poll(ctx, func() (bool, error) {
		described, err := s.describeCluster(ctx)
		if err != nil {
			return false, explain(err)
		}
		switch described.Status {
		case types.ClusterStatusActive, types.ClusterStatusUpdating:
			c, err = clusterOf(described)
			return true, err
		case types.ClusterStatusFailed:
			return false, fmt.Errorf("cluster %s is FAILED; delete it with `aws eks delete-cluster --name %[1]s` and run the command again%s",
				s.name, clusterIssues(described))
		default:
			return false, nil
		}
	})
	return c, err
}

func (s *Stack) describeCluster(ctx context.Context) (*types.Cluster, error) {
	out, err := s.eks.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &s.name})
	if err != nil {
		return nil, err
	}
	return out.Cluster, nil
}

// clusterTrouble reports a deletion that needs the user's help.
func (s *Stack) clusterTrouble(c *types.Cluster) error {
	if issues := clusterIssues(c); issues != "" {
		return fmt.Errorf("cluster %s is still %s%s", s.name, c.Status, issues)
	}
	return nil
}

func clusterOf(described *types.Cluster) (c Cluster, err error) {
	c = Cluster{Version: aws.ToString(described.Version), Endpoint: aws.ToString(described.Endpoint)}
	if vpc := described.ResourcesVpcConfig; vpc != nil {
		c.Subnets = vpc.SubnetIds
	}
	if ca := described.CertificateAuthority; ca != nil {
		c.CA, err = base64.StdEncoding.DecodeString(aws.ToString(ca.Data))
	}
	return c, err
}

func clusterIssues(c *types.Cluster) string {
	var text strings.Builder
	if c.Health != nil {
		for _, issue := range c.Health.Issues {
			text.WriteString(issueLine(issue.Code, issue.Message))
		}
	}
	return text.String()
}

func issueLine[Code ~string](code Code, message *string) string {
	return fmt.Sprintf("\n  %s: %s", code, aws.ToString(message))
}

func isNotFound(err error) bool { return errors.As(err, new(*types.ResourceNotFoundException)) }

// explain keeps the server's sentence and drops the SDK's account of the exchange.
func explain(err error) error {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal
	}
	return err
}
