package cluster

import (
	"errors"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/sts"
)

// maxSubnets bounds the work that one request can ask for.
const maxSubnets = 200

// readNetwork checks a cluster's subnets and security groups, which it reads as the cluster's role.
func (s *Service) readNetwork(c *api.Call, name, roleARN string, config VPCConfig) (ec2.VPC, error) {
	if len(config.SubnetIDs) == 0 {
		return ec2.VPC{}, eksapi.InvalidParameter.Errorf("Subnet Id is required")
	}
	if len(config.SubnetIDs) > maxSubnets {
		return ec2.VPC{}, eksapi.InvalidParameter.Errorf("resourcesVpcConfig.subnetIds takes at most %d subnets.", maxSubnets)
	}
	if err := groupQuota.Check(c.Tx, len(config.SecurityGroupIDs), eksapi.InvalidParameter); err != nil {
		return ec2.VPC{}, err
	}
	session, err := s.config.Sessions.AssumeForService(c, sts.ServiceRequest{
		Service: eksapi.ServicePrincipal, RoleARN: roleARN, SessionName: "EKS", SourceARN: ARN(c.Scope, name),
	})
	if err != nil {
		return ec2.VPC{}, eksapi.Reword(err, "Role with arn: "+roleARN+", could not be assumed because it does not exist or the trusted entity is not correct. It must trust "+eksapi.ServicePrincipal+".")
	}
	var subnets []ec2.Subnet
	var groups []ec2.SecurityGroup
	err = c.As(session.Principal, func(c *api.Call) (err error) {
		if subnets, err = s.config.Network.ReadSubnets(c, config.SubnetIDs); err == nil && len(config.SecurityGroupIDs) > 0 {
			groups, err = s.config.Network.ReadSecurityGroups(c, config.SecurityGroupIDs)
		}
		return err
	})
	if err != nil {
		return ec2.VPC{}, restateRead(err)
	}
	if err := errors.Join(checkPlacement(subnets, groups), s.config.Sessions.EndSession(c.Tx, session.AccessKeyID)); err != nil {
		return ec2.VPC{}, err
	}
	return s.config.Network.VPC(c.Tx, subnets[0].VPCID)
}

func checkPlacement(subnets []ec2.Subnet, groups []ec2.SecurityGroup) error {
	first := subnets[0]
	for _, subnet := range subnets {
		if subnet.VPCID != first.VPCID {
			return eksapi.InvalidParameter.Errorf("Subnets specified must belong to the same VPC: %s is in %s and %s is in %s.", first.ID, first.VPCID, subnet.ID, subnet.VPCID)
		}
	}
	if !slices.ContainsFunc(subnets, func(s ec2.Subnet) bool { return s.Zone != first.Zone }) {
		return eksapi.InvalidParameter.Errorf("Subnets specified must be in at least two different AZs")
	}
	for _, group := range groups {
		if group.VPCID != first.VPCID {
			return eksapi.InvalidParameter.Errorf("Security group(s) [%s] are not in the same VPC as the subnets (%s).", group.ID, first.VPCID)
		}
	}
	return nil
}

func restateRead(err error) error {
	refusal, ok := errors.AsType[*api.Error](err)
	switch {
	case !ok:
		return err
	case refusal.Code == api.AccessDenied:
		return eksapi.Reword(err, "The provided role doesn't have the Amazon EKS Managed Policies associated with it. "+
			"Please ensure the following policy is attached: arn:aws:iam::aws:policy/AmazonEKSClusterPolicy. "+refusal.Message)
	default:
		return eksapi.Reword(err, refusal.Message+" (Service: AmazonEC2; Error Code: "+refusal.Code.Name+")")
	}
}
