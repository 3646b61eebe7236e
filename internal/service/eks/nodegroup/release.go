package nodegroup

import (
	"cmp"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

// release is what only a version update can change about a group's workers.
type release struct {
	Version        string `db:"version"`
	ReleaseVersion string `db:"release_version"`
	ImageID        string `db:"image_id"`
	SourceVersion  int    `db:"source_version"` // of the user's launch template, if there is one
}

// releaseRow says what one version of the group's own launch template launches. Versions that
// differ only in labels and taints share a release, and no worker is replaced for those.
type releaseRow struct {
	NodegroupID     string `db:"nodegroup_id"`
	TemplateVersion int    `db:"template_version"`
	release
}

var releaseRows = store.NewTable[releaseRow]("eks_nodegroup_releases", "nodegroup_id", "template_version")

// releasesOf keys a group's releases by template version.
func releasesOf(tx *store.Tx, id string) (map[int]release, error) {
	rows, err := releaseRows.All(tx, "WHERE nodegroup_id = $1", id)
	releases := map[int]release{}
	for _, row := range rows {
		releases[row.TemplateVersion] = row.release
	}
	return releases, err
}

func (r release) same(other release) bool {
	return r.ImageID == other.ImageID && r.SourceVersion == other.SourceVersion
}

// imageChoice is what a request says about its workers' image.
type imageChoice struct{ Version, ReleaseVersion string }

// choose gives the group the release that a request and the user's launch template, which may be zero, ask for.
func (s *Service) choose(c *api.Call, g group, choice imageChoice, clusterVersion string, source ec2.TemplateVersion) (group, error) {
	var image ec2.Image
	var err error
	if source.Data.ImageID == "" {
		image, err = choice.eksImage(c.Scope.Region, cmp.Or(g.AMIType, defaultAMIType), clusterVersion)
	} else {
		image, err = s.templateImage(c, g.AMIType, choice, source.Data.ImageID)
	}
	if err != nil {
		return g, err
	}
	if image.Minor > clusterVersion {
		return g, newerThanCluster(image.Minor, clusterVersion)
	}
	g.AMIType, g.release = image.AMIType, release{image.Minor, image.ReleaseVersion, image.ID, source.Version}
	if g.InstanceTypes, err = instanceTypes(g.InstanceTypes, source.Data); err != nil {
		return g, err
	}
	return g, cmp.Or(checkInstanceTypes(g.InstanceTypes, source.Data, image), s.checkPrograms(image.Minor))
}

func newerThanCluster(version, clusterVersion string) error {
	return eksapi.InvalidParameter.Errorf("Requested Nodegroup Kubernetes version %.32s is newer than the cluster's version %s. Update the cluster first.", version, clusterVersion)
}

func (choice imageChoice) eksImage(region, amiType, clusterVersion string) (ec2.Image, error) {
	version := cmp.Or(choice.Version, clusterVersion)
	image, ok := ec2.NodeImage(region, version, amiType)
	_, provided := pinned.Minor(version)
	switch {
	case amiType == ec2.CustomAMIType:
		return image, eksapi.InvalidParameter.Errorf("The amiType CUSTOM needs a launch template that specifies an image id.")
	case !provided:
		return image, eksapi.InvalidParameter.Errorf("Requested Nodegroup Kubernetes version %.32q is invalid; the cluster's version is %s.", version, clusterVersion)
	case !ok && (amiType == "AL2_x86_64" || amiType == "AL2_ARM_64"):
		return image, eksapi.InvalidParameter.Errorf("AMI Type %s is only supported for kubernetes versions 1.32 or earlier", amiType)
	case !ok:
		return image, api.NotBuilt("the amiType %s", amiType)
	case choice.ReleaseVersion != "" && choice.ReleaseVersion != image.ReleaseVersion:
		return image, eksapi.InvalidParameter.Errorf("Requested release version %.64s is not valid for kubernetes version %s. Slipway provides %s.",
			choice.ReleaseVersion, version, image.ReleaseVersion)
	}
	return image, nil
}

// templateImage treats whatever image a launch template names as a custom one, as EKS does.
func (s *Service) templateImage(c *api.Call, amiType string, choice imageChoice, id string) (ec2.Image, error) {
	switch {
	case amiType != "" && amiType != ec2.CustomAMIType:
		return ec2.Image{}, eksapi.InvalidParameter.Errorf("You cannot specify an AMI Type other than CUSTOM, when specifying an image id in your launch template. The node group's is %s.", amiType)
	case choice != imageChoice{}:
		return ec2.Image{}, eksapi.InvalidParameter.Errorf("You cannot specify the field version or releaseVersion when using a launch template with an image id.")
	}
	image, err := s.EC2.Image(c, id)
	image.AMIType, image.ReleaseVersion = ec2.CustomAMIType, image.ID
	return image, eksapi.Restate(err, "")
}

// instanceTypes returns the group's own types, of which it has none if its launch template has one.
func instanceTypes(own []string, source ec2.TemplateData) ([]string, error) {
	switch {
	case len(own) > maxInstanceTypes:
		return nil, eksapi.InvalidParameter.Errorf("instanceTypes takes at most %d types.", maxInstanceTypes)
	case len(own) > 0 && source.InstanceType != "":
		return nil, eksapi.InvalidParameter.Errorf("Cannot specify instance types in both the launch template and the node group.")
	case len(own) == 0 && source.InstanceType == "":
		return []string{defaultInstanceType}, nil
	}
	return own, nil
}

func checkInstanceTypes(names []string, source ec2.TemplateData, image ec2.Image) error {
	if len(names) == 0 {
		names = []string{source.InstanceType}
	}
	for _, name := range names {
		t, ok := ec2.LookupInstanceType(name)
		if !ok {
			return eksapi.InvalidParameter.Errorf("The instance type %.64q does not exist, or Slipway does not offer it; `aws ec2 describe-instance-types` lists those that it does.", name)
		}
		if t.Arch != image.Arch {
			return eksapi.InvalidParameter.Errorf("[%s] is not a valid instance type for requested amiType %s: it is %s, and the image is %s.", name, image.AMIType, t.Arch, image.Arch)
		}
	}
	return nil
}

func (s *Service) checkPrograms(minor string) error {
	k, _ := pinned.Minor(minor)
	for _, component := range k.WorkerComponents() {
		if err := s.Obtainable(component); err != nil {
			return eksapi.InvalidParameter.Errorf("Nodes of Kubernetes version %s cannot be provided: %s", minor, err)
		}
	}
	return nil
}
