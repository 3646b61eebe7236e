package ec2

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

const (
	imageOwner        = "602401143452" // the account that publishes EKS's images
	bottlerocketOwner = "092701018921"
	rootDevice        = "/dev/xvda"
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

// NodeImages lists the images that a Region has without any being registered.
func NodeImages(region string) []Image {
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
	for _, i := range NodeImages(region) {
		if wanted(i) {
			return i, true
		}
	}
	return Image{}, false
}
