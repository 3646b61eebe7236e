package ec2

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
)

const (
	imageOwner = "602401143452" // the account that publishes EKS's images
	rootDevice = "/dev/xvda"
)

// Image stands for one of EKS's node images. Only its Kubernetes version changes what a worker runs.
type Image struct {
	ID, Name       string
	Minor          string // such as "1.33"
	AMIType        string // as CreateNodegroup takes it
	ReleaseVersion string
	Arch           string // "x86_64" or "arm64"
	Created        time.Time
}

var imageFlavours = []struct {
	amiType, arch string
	name          string // with the minor version and the date to fill in
	lastMinor     string // empty while AWS still publishes it
}{
	{"AL2023_x86_64_STANDARD", x86, "amazon-eks-node-al2023-x86_64-standard-%s-v%s", ""},
	{"AL2023_ARM_64_STANDARD", arm, "amazon-eks-node-al2023-arm64-standard-%s-v%s", ""},
	{"BOTTLEROCKET_x86_64", x86, "bottlerocket-aws-k8s-%s-x86_64-v%s", ""},
	{"BOTTLEROCKET_ARM_64", arm, "bottlerocket-aws-k8s-%s-aarch64-v%s", ""},
	{"AL2_x86_64", x86, "amazon-eks-node-%s-v%s", "1.32"},
	{"AL2_ARM_64", arm, "amazon-eks-arm64-node-%s-v%s", "1.32"},
}

func imagesOf(region string) []Image {
	var images []Image
	for _, k := range pinned.Minors() {
		date := k.Released.Format("20060102")
		for _, f := range imageFlavours {
			if f.lastMinor != "" && k.Minor > f.lastMinor {
				continue
			}
			// The id leaves out the patch version, so that stored templates outlive an upgrade of Slipway.
			sum := sha256.Sum256([]byte(region + "/" + k.Minor + "/" + f.amiType))
			images = append(images, Image{
				ID: imageKind.prefix + "0" + hex.EncodeToString(sum[:8]), Name: fmt.Sprintf(f.name, k.Minor, date),
				Minor: k.Minor, AMIType: f.amiType, ReleaseVersion: k.Patch + "-" + date, Arch: f.arch, Created: k.Released,
			})
		}
	}
	return images
}

// NodeImage finds a Region's image for a Kubernetes version and an AMI type.
func NodeImage(region, minor, amiType string) (Image, bool) {
	return findImage(region, func(i Image) bool { return i.Minor == minor && i.AMIType == amiType })
}

// LookupImage finds a Region's image by its id.
func LookupImage(region, id string) (Image, bool) {
	return findImage(region, func(i Image) bool { return i.ID == id })
}

func findImage(region string, wanted func(Image) bool) (Image, bool) {
	for _, i := range imagesOf(region) {
		if wanted(i) {
			return i, true
		}
	}
	return Image{}, false
}

type imageView struct {
	ImageID, Name, Description, ImageLocation, CreationDate, State string
	OwnerID, ImageOwnerAlias, Architecture, ImageType              string
	PlatformDetails, RootDeviceName, RootDeviceType                string
	VirtualizationType, Hypervisor                                 string
	Public, ENASupport                                             bool
	BlockDeviceMappings                                            []BlockDevice
}

func showImage(i Image) imageView {
	return imageView{
		ImageID: i.ID, Name: i.Name, Description: "Slipway worker for Kubernetes " + i.Minor + ", standing in for " + i.AMIType,
		ImageLocation: "amazon/" + i.Name, CreationDate: i.Created.Format("2006-01-02T15:04:05.000Z"), State: "available",
		OwnerID: imageOwner, ImageOwnerAlias: "amazon", Architecture: i.Arch, ImageType: "machine",
		PlatformDetails: "Linux/UNIX", RootDeviceName: rootDevice, RootDeviceType: "ebs",
		VirtualizationType: "hvm", Hypervisor: "xen", Public: true, ENASupport: true, BlockDeviceMappings: RootVolume(20),
	}
}

func (v imageView) key() string { return v.ImageID }

func (v imageView) attributes() filter.Attributes {
	return withTags(nil, filter.Attributes{
		"image-id": {v.ImageID}, "name": {v.Name}, "description": {v.Description}, "creation-date": {v.CreationDate},
		"state": {v.State}, "owner-id": {v.OwnerID}, "owner-alias": {v.ImageOwnerAlias}, "architecture": {v.Architecture},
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

// wantsOurs reports whether the request covers Amazon's public images, which are all that there are.
func (in describeImagesInput) wantsOurs() bool {
	owned := len(in.Owners) == 0 || slices.Contains(in.Owners, "amazon") || slices.Contains(in.Owners, imageOwner)
	return owned && (len(in.ExecutableUsers) == 0 || slices.Contains(in.ExecutableUsers, "all"))
}

type describeImagesOutput struct {
	Images    []imageView `wire:",always"`
	NextToken string
}

func describeImages(c *api.Call, in describeImagesInput) (out describeImagesOutput, err error) {
	out.Images, out.NextToken, err = listing[imageView]{
		action: "DescribeImages", ids: in.ImageIDs, missing: imageKind.missing,
		load: func(c *api.Call) ([]imageView, error) { return mapped(imagesOf(c.Scope.Region), showImage), nil },
	}.page(c, in.query)
	if !in.wantsOurs() {
		out = describeImagesOutput{}
	}
	return out, err
}
