package provision

import (
	"context"
	"fmt"
	"net/url"

	"github.com/slipway-k8s/slipway/internal/aws/awsclient"
)

// role is shared by all clusters: a cluster's name can be longer than a role's.
type role struct {
	name     string
	trusts   string
	policies []string
}

var (
	clusterRole = role{"slipway-cluster", "eks.amazonaws.com", []string{"AmazonEKSClusterPolicy"}}
	nodeRole    = role{"slipway-node", "ec2.amazonaws.com", []string{
		"AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryReadOnly",
	}}
)

const trustPolicy = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":%q},"Action":"sts:AssumeRole"}]}`

// Roles makes the roles of the cluster and of its nodes, with AWS's managed policies.
func (s *Stack) Roles(ctx context.Context) error {
	for _, r := range []role{clusterRole, nodeRole} {
		create := url.Values{"RoleName": {r.name}, "AssumeRolePolicyDocument": {fmt.Sprintf(trustPolicy, r.trusts)}}
		if err := tolerate("EntityAlreadyExists", s.iam(ctx, "CreateRole", create)); err != nil {
			return err
		}
		for _, policy := range r.policies {
			attach := url.Values{"RoleName": {r.name}, "PolicyArn": {"arn:aws:iam::aws:policy/" + policy}}
			if err := s.iam(ctx, "AttachRolePolicy", attach); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Stack) roleARN(r role) *string { return new("arn:aws:iam::" + s.account + ":role/" + r.name) }

func (s *Stack) iam(ctx context.Context, action string, params url.Values) error {
	return s.query.Query(ctx, "iam", awsclient.IAMVersion, action, params, nil)
}
