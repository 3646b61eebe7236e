package ec2

import (
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
)

type imageView struct {
	ImageID, Name, Description, ImageLocation, CreationDate, State string
	OwnerID, ImageOwnerAlias, Architecture, ImageType              string
	PlatformDetails, RootDeviceName, RootDeviceType                string
	VirtualizationType, Hypervisor                                 string
	Public, ENASupport                                             bool
	BlockDeviceMappings                                            []BlockDevice
}

// showImage shows a custom image as the caller's own, which is how their code would look for it.
func showImage(i Image, account string) imageView {
	v := imageView{
		ImageID: i.ID, Name: i.Name, Description: "Slipway worker for Kubernetes " + i.Minor + ", standing in for " + i.AMIType,
		ImageLocation: "amazon/" + i.Name, CreationDate: i.Created.Format("2006-01-02T15:04:05.000Z"), State: "available",
		OwnerID: imageOwner, ImageOwnerAlias: "amazon", Architecture: i.Arch, ImageType: "machine",
		PlatformDetails: "Linux/UNIX", RootDeviceName: rootDevice, RootDeviceType: "ebs",
		VirtualizationType: "hvm", Hypervisor: "xen", Public: true, ENASupport: true, BlockDeviceMappings: RootVolume(20),
	}
	switch {
	case i.AMIType == CustomAMIType:
		v.OwnerID, v.ImageOwnerAlias, v.ImageLocation, v.Public = account, "", account+"/"+i.Name, false
		v.Description = "Slipway worker for Kubernetes " + i.Minor + ", registered by the operator"
	case strings.HasPrefix(i.AMIType, "BOTTLEROCKET"):
		v.OwnerID = bottlerocketOwner
	}
	return v
}

func (v imageView) key() string { return v.ImageID }

func (v imageView) attributes() filter.Attributes {
	return withTags(nil, filter.Attributes{
		"image-id": {v.ImageID}, "name": {v.Name}, "description": {v.Description}, "creation-date": {v.CreationDate},
		"state": {v.State}, "owner-id": {v.OwnerID}, "owner-alias": ifSet(v.ImageOwnerAlias), "architecture": {v.Architecture},
		"image-type": {v.ImageType}, "root-device-name": {v.RootDeviceName}, "root-device-type": {v.RootDeviceType},
		"virtualization-type": {v.VirtualizationType}, "hypervisor": {v.Hypervisor},
		"is-public": boolText(v.Public), "ena-support": boolText(v.ENASupport),
	})
}

type describeImagesInput struct {
	query
	ImageIDs, Owners, ExecutableUsers  []string
	IncludeDeprecated, IncludeDisabled bool // add none, since no image is either
}

// covers reports whether an image has one of the owners, and is shared with one of the users, that the request names.
func (in describeImagesInput) covers(v imageView, account string) bool {
	owns := func(owner string) bool {
		return owner == v.OwnerID || owner == "amazon" && v.Public || owner == "self" && v.OwnerID == account
	}
	return (len(in.Owners) == 0 || slices.ContainsFunc(in.Owners, owns)) &&
		(len(in.ExecutableUsers) == 0 || v.Public && slices.Contains(in.ExecutableUsers, "all"))
}

func (in describeImagesInput) views(c *api.Call) ([]imageView, error) {
	custom, err := customImages.All(c.Tx, "")
	images := append(NodeImages(c.Scope.Region), mapped(custom, CustomImage.Image)...)
	for _, id := range in.ImageIDs {
		if err == nil && !slices.ContainsFunc(images, func(i Image) bool { return i.ID == id }) {
			err = imageKind.missing(id)
		}
	}
	views := mapped(images, func(i Image) imageView { return showImage(i, c.Scope.Account) })
	return slices.DeleteFunc(views, func(v imageView) bool {
		return !in.covers(v, c.Scope.Account) || len(in.ImageIDs) > 0 && !slices.Contains(in.ImageIDs, v.ImageID)
	}), err
}

type describeImagesOutput struct {
	Images    []imageView `wire:",always"`
	NextToken string
}

func describeImages(c *api.Call, in describeImagesInput) (out describeImagesOutput, err error) {
	out.Images, out.NextToken, err = listing[imageView]{action: "DescribeImages", load: in.views}.page(c, in.query)
	return out, err
}
