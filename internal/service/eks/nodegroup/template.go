package nodegroup

import (
	"cmp"
	"strconv"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/eks/node"
)

// templateReference names a version of the user's launch template, which the group's own is copied from.
type templateReference struct{ ID, Name, Version string }

func (g group) source() *templateReference {
	if g.SourceID == "" {
		return nil
	}
	return &templateReference{g.SourceID, g.SourceName, strconv.Itoa(g.SourceVersion)}
}

// openSource finds the template that a request names, which its caller must be allowed to launch.
func (s *Service) openSource(c *api.Call, ref *templateReference) (ec2.TemplateVersion, error) {
	if ref == nil {
		return ec2.TemplateVersion{}, nil
	}
	if (ref.ID == "") == (ref.Name == "") {
		return ec2.TemplateVersion{}, eksapi.InvalidParameter.Errorf("Either provide launch template ID or launch template name in the request.")
	}
	source, err := s.EC2.ResolveTemplate(c, ref.ID+ref.Name, ref.Version)
	if denial := c.Authorize("ec2:RunInstances", c.Scope.ARN("ec2", "launch-template/"+cmp.Or(source.TemplateID, "*"))); denial != nil {
		return source, denial
	}
	if err != nil {
		return source, eksapi.Restate(err, "")
	}
	return source, checkSource(source.Data)
}

// checkSource refuses the settings that EKS keeps for itself.
func checkSource(d ec2.TemplateData) error {
	var setting string
	switch {
	case d.InstanceProfile != "":
		setting = "an instance profile; the nodeRole is used"
	case d.SubnetID() != "":
		setting = "a subnet; the node group's subnets are used"
	case d.MarketType != "":
		setting = "InstanceMarketOptions; use capacityType"
	case d.ShutdownBehavior != "" && d.ShutdownBehavior != "terminate":
		setting = "a shutdown behavior other than terminate"
	case d.HibernationConfigured != nil && *d.HibernationConfigured:
		setting = "hibernation"
	default:
		return nil
	}
	return eksapi.InvalidParameter.Errorf("A node group's launch template must not specify %s.", setting)
}

// sourceOf reads the version of the user's template that the group runs, which is zero if it has none.
func (s *Service) sourceOf(c *api.Call, g group) (ec2.TemplateVersion, error) {
	if g.SourceID == "" {
		return ec2.TemplateVersion{}, nil
	}
	return s.EC2.ResolveTemplate(c, g.SourceID, strconv.Itoa(g.SourceVersion))
}

// templateData is what the group's own launch template should hold.
func (s *Service) templateData(c *api.Call, cl cluster.Cluster, g group) (ec2.TemplateData, error) {
	source, err := s.sourceOf(c, g)
	if err != nil {
		return source.Data, err
	}
	d := source.Data
	d.ImageID, d.InstanceProfile = g.ImageID, g.resourceName()
	if d.InstanceType == "" {
		d.InstanceType = g.InstanceTypes[0]
	}
	if len(d.SecurityGroups()) == 0 {
		d.GroupIDs = []string{cl.ClusterGroupID}
	}
	if len(d.BlockDeviceMappings) == 0 {
		d.BlockDeviceMappings = ec2.RootVolume(cmp.Or(g.DiskSize, defaultDiskSize))
	}
	if g.SourceID == "" {
		d.MetadataOptions = defaultMetadata(g.AMIType)
	}
	if g.AMIType == ec2.CustomAMIType {
		return d, nil // joining the cluster is up to the user's own user data
	}
	if d.UserData, err = node.MergeUserData(d.UserData, g.AMIType, cl, g.registration()); err != nil {
		return d, eksapi.InvalidParameter.Errorf("The launch template's user data cannot be used: %s.", err)
	}
	if len(d.UserData) > ec2.MaxUserData {
		return d, eksapi.InvalidParameter.Errorf("With the labels and taints there are %d bytes of user data, and EC2 takes at most %d.", len(d.UserData), ec2.MaxUserData)
	}
	return d, nil
}

// reviseTemplate has later instances launch with the group's release, labels and taints as they are in g.
func (s *Service) reviseTemplate(c *api.Call, cl cluster.Cluster, g group) error {
	data, err := s.templateData(c, cl, g)
	if err != nil {
		return err
	}
	version, err := s.EC2.AddManagedVersion(c, g.TemplateID, data)
	if err != nil {
		return err
	}
	if err := releaseRows.Insert(c.Tx, releaseRow{g.ID, version, g.release}); err != nil {
		return err
	}
	return s.Scaling.SetTemplateVersion(c, g.ScalingGroupID, version)
}
