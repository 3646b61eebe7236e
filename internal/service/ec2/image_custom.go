package ec2

import (
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/lazy"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/store"
)

// CustomAMIType is the AMI type of an image that the operator registered.
const CustomAMIType = "CUSTOM"

// CustomImage is a node image that the operator registered. Every account has it, in every Region.
type CustomImage struct {
	ID        string    `db:"id"`
	Name      string    `db:"name"`
	Minor     string    `db:"minor"`
	Arch      string    `db:"arch"`
	Preloaded []string  `db:"preloaded"` // references of loaded container images
	Created   time.Time `db:"created"`
}

var (
	customImages = store.NewTable[CustomImage]("ec2_custom_images", "id")
	imageName    = lazy.Regexp(`^[a-zA-Z0-9()\[\] ./'@_-]{3,128}$`)
)

// RegisterImage stores a custom image under a new id. It refuses with an *api.Error.
func (*Service) RegisterImage(tx *store.Tx, i CustomImage) (CustomImage, error) {
	if !imageName.MatchString(i.Name) {
		return i, code("InvalidAMIName.Malformed").Errorf("An image's name has 3 to 128 letters, digits, spaces and ()[]./-'@_, unlike %.140q.", i.Name)
	}
	if _, provided := pinned.Minor(i.Minor); !provided {
		return i, invalidValue.Errorf("Slipway has no Kubernetes %.20q. It has %v.", i.Minor, mapped(pinned.Minors(), func(k pinned.Kubernetes) string { return k.Minor }))
	}
	if i.Arch != x86 && i.Arch != arm {
		return i, invalidValue.Errorf("The architecture must be %s or %s, not %.20q.", x86, arm, i.Arch)
	}
	switch other, err := customImages.One(tx, "WHERE name = $1", i.Name); {
	case err == nil:
		return i, code("InvalidAMIName.Duplicate").Errorf("The name %s is already in use by %s.", i.Name, other.ID)
	case !errors.Is(err, store.ErrNotFound):
		return i, err
	}
	i.ID = imageKind.newID()
	return i, customImages.Insert(tx, i)
}

// CustomImages lists the registered images, oldest first.
func (*Service) CustomImages(tx *store.Tx) ([]CustomImage, error) {
	return customImages.All(tx, "ORDER BY created, id")
}

// Image describes a custom image as the others are. Its release version is that of the kubelet that it runs.
func (i CustomImage) Image() Image {
	k, _ := pinned.Minor(i.Minor)
	return Image{
		ID: i.ID, Name: i.Name, Minor: i.Minor, AMIType: CustomAMIType, Arch: i.Arch, Created: i.Created,
		ReleaseVersion: k.Patch + "-" + i.Created.Format("20060102"),
	}
}

// Image finds one of the Region's node images or a custom one. It refuses with an *api.Error.
func (*Service) Image(c *api.Call, id string) (Image, error) {
	if image, ok := LookupImage(c.Scope.Region, id); ok {
		return image, nil
	}
	custom, err := customImages.Get(c.Tx, id)
	if errors.Is(err, store.ErrNotFound) {
		return Image{}, imageKind.notFound.Errorf("The image id '[%.100s]' does not exist. Slipway runs only Kubernetes nodes: "+
			"use a node image from DescribeImages or from the SSM parameters under /aws/service/eks/optimized-ami.", id)
	}
	return custom.Image(), err
}
