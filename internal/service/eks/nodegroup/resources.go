package nodegroup

import (
	"errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/autoscaling"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/store"
)

// acquire makes the group's launch template and Auto Scaling group.
func (s *Service) acquire(c *api.Call, cl cluster.Cluster, g group) error {
	data, err := s.templateData(c, cl, g)
	if err != nil {
		return err
	}
	template, err := s.EC2.CreateManagedTemplate(c, g.resourceName(), data, map[string]string{"eks:cluster-name": cl.Name, "eks:nodegroup-name": g.Name})
	if err != nil {
		return err
	}
	scalingGroup, err := s.Scaling.CreateManaged(c, autoscaling.Spec{
		Name: g.scalingGroupName(), Owner: cl.ID,
		TemplateID: template.ID, TemplateName: template.Name, TemplateVersion: template.Version,
		InstanceTypes: g.InstanceTypes, SubnetIDs: g.SubnetIDs, Spot: g.CapacityType == spot,
		Min: g.MinSize, Max: g.MaxSize, Desired: g.DesiredSize,
		Tags: map[string]string{
			"eks:cluster-name":                     cl.Name,
			"eks:nodegroup-name":                   g.Name,
			"k8s.io/cluster-autoscaler/enabled":    "true",
			"k8s.io/cluster-autoscaler/" + cl.Name: "owned",
			"kubernetes.io/cluster/" + cl.Name:     "owned",
		},
	})
	if err != nil {
		return err
	}
	g.TemplateID, g.ScalingGroupID = template.ID, scalingGroup.ID
	return errors.Join(save(c.Tx, g), releaseRows.Insert(c.Tx, releaseRow{g.ID, template.Version, g.release}))
}

// resize also writes off what a failed rollout has yet to give back: the user has said what the sizes are.
func (s *Service) resize(c *api.Call, g group) error {
	if err := rollouts.Delete(c.Tx, g.ID); err != nil {
		return err
	}
	return s.Scaling.Resize(c, g.ScalingGroupID, g.MinSize, g.MaxSize, g.DesiredSize)
}

// liveScaling shows what was changed through Auto Scaling, as by the Cluster Autoscaler.
func (s *Service) liveScaling(tx *store.Tx, g group) (scaling, error) {
	if !g.provisioned() || g.Status == deleting {
		return g.scaling, nil
	}
	live, err := s.Scaling.Group(tx, g.ScalingGroupID)
	return scaling{live.Min, live.Max, live.Desired}, err
}

// discard removes what is left once the Auto Scaling group has gone.
func (s *Service) discard(c *api.Call, g group) error {
	return errors.Join(s.EC2.DeleteManagedTemplate(c, g.TemplateID), s.IAM.DeleteServiceInstanceProfile(c, g.resourceName()))
}

// launchCodes has EKS's health issue for those of EC2's refusals that have one of their own.
var launchCodes = map[string]string{
	ec2.InsufficientFreeAddresses.Name: insufficientFreeAddresses,
	ec2.SubnetNotFound.Name:            "Ec2SubnetNotFound",
	ec2.GroupNotFound.Name:             "Ec2SecurityGroupNotFound",
	ec2.TemplateVersionNotFound.Name:   "Ec2LaunchTemplateNotFound",
	ec2.TemplateNotFound.Name:          "Ec2LaunchTemplateNotFound",
}

func (g group) launchIssue(code, message string) issue {
	i := issue{Code: launchFailures, Message: "Could not launch instances. " + message, ResourceIDs: []string{g.scalingGroupName()}}
	if own, ok := launchCodes[code]; ok {
		i.Code = own
	}
	return i
}
