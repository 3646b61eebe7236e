package ec2

import (
	"encoding/base64"
	"errors"
	"reflect"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// MaxUserData is the most bytes of user data that a template holds.
const MaxUserData = 16 << 10

// UserData is what an instance reads as it starts. It may hold any bytes, and is base64 as text.
type UserData string

// MarshalText writes base64.
func (u UserData) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, []byte(u)), nil
}

// UnmarshalText reads base64.
func (u *UserData) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return errors.New("user data must be encoded in base64")
	}
	*u = UserData(raw)
	return nil
}

// TemplateData is what one version of a template launches. As on AWS, what it names is looked up
// at each launch. A zero field was not given.
type TemplateData struct {
	ImageID         string   `db:"image_id"`
	InstanceType    string   `db:"instance_type"`
	InstanceProfile string   `db:"instance_profile" wire:"-"` // its name or ARN
	UserData        UserData `db:"user_data"`
	GroupIDs        []string `db:"group_ids" wire:"SecurityGroupIds"`
	Options

	BlockDeviceMappings []BlockDevice
	NetworkInterfaces   []InterfaceRequest // at most one
	TagSpecifications   []TagSpecification
}

// BlockDevice describes a volume. It is shown, and a worker's disk stays a directory of the host.
type BlockDevice struct {
	DeviceName  string  `db:"device_name"`
	VirtualName string  `db:"virtual_name"`
	NoDevice    *string `db:"no_device"`
	EBS         `wire:"Ebs,omitzero"`
}

// EBS is the volume behind a BlockDevice.
type EBS struct {
	VolumeSize          int    `db:"volume_size" wire:",omitzero"` // in GiB
	VolumeType          string `db:"volume_type"`
	IOPS                int    `db:"iops" wire:",omitzero"`
	Throughput          int    `db:"throughput" wire:",omitzero"`
	Encrypted           *bool  `db:"encrypted"`
	KMSKeyID            string `db:"kms_key_id"`
	DeleteOnTermination *bool  `db:"delete_on_termination"`
}

// RootVolume is the mappings of an instance with one disk, and none if the size is zero.
func RootVolume(sizeGiB int) []BlockDevice {
	if sizeGiB == 0 {
		return nil
	}
	return []BlockDevice{{DeviceName: rootDevice, EBS: EBS{VolumeSize: sizeGiB, VolumeType: "gp3", DeleteOnTermination: new(true)}}}
}

// InterfaceRequest describes an instance's network interface.
type InterfaceRequest struct {
	DeviceIndex              *int     `db:"device_index"`
	NetworkCardIndex         *int     `db:"card_index"`
	InterfaceType            string   `db:"interface_type"`
	Description              string   `db:"description"`
	SubnetID                 string   `db:"subnet_id"`
	Groups                   []string `db:"group_ids"`
	AssociatePublicIPAddress *bool    `db:"public_address"`
	DeleteOnTermination      *bool    `db:"delete_on_termination"`
}

// TagSpecification is the tags of one type of resource that a launch makes.
type TagSpecification struct {
	ResourceType string
	Tags         []tag
}

// SecurityGroups returns the groups that the data names, whether for the instance or for its interface.
func (d TemplateData) SecurityGroups() []string {
	return slices.Concat(d.GroupIDs, d.nic().Groups)
}

// SubnetID returns the subnet that the data names, if any.
func (d TemplateData) SubnetID() string { return d.nic().SubnetID }

func (d TemplateData) nic() InterfaceRequest { return firstOrZero(d.NetworkInterfaces) }

func (d TemplateData) tagsFor(k kind) tagSet {
	var tags []tag
	for _, spec := range d.TagSpecifications {
		if spec.ResourceType == k.name {
			tags = append(tags, spec.Tags...)
		}
	}
	return setOf(tags)
}

// overlaid is d with every field that over sets in place of its own.
func (d TemplateData) overlaid(over TemplateData) TemplateData {
	overlay(reflect.ValueOf(&d).Elem(), reflect.ValueOf(over))
	return d
}

func overlay(base, over reflect.Value) {
	for i := range over.NumField() {
		switch field := over.Field(i); {
		case field.Kind() == reflect.Struct:
			overlay(base.Field(i), field)
		case !field.IsZero():
			base.Field(i).Set(field)
		}
	}
}

// dataView is TemplateData as requests and replies carry it.
type dataView struct {
	TemplateData
	KeyName            string
	IAMInstanceProfile struct{ Name, ARN string } `wire:",omitzero"`
}

func (d TemplateData) view() dataView {
	v := dataView{TemplateData: d}
	if arn.IsARN(d.InstanceProfile) {
		v.IAMInstanceProfile.ARN = d.InstanceProfile
	} else {
		v.IAMInstanceProfile.Name = d.InstanceProfile
	}
	return v
}

func (v dataView) data() (TemplateData, error) {
	profile := v.IAMInstanceProfile
	if profile.Name != "" && profile.ARN != "" {
		return TemplateData{}, invalidCombination.Errorf("Specify either the Name or the Arn of IamInstanceProfile, not both.")
	}
	if v.KeyName != "" {
		return TemplateData{}, noKeyPair(v.KeyName)
	}
	v.InstanceProfile = profile.Name + profile.ARN
	return v.TemplateData, nil
}

func (d TemplateData) check() error {
	if len(d.UserData) > MaxUserData {
		return code("InvalidUserData.Malformed").Errorf("User data is limited to %d bytes.", MaxUserData)
	}
	for _, check := range []func() error{d.Options.check, d.checkInterfaces, d.checkDevices, d.checkTagSpecifications} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func (d TemplateData) checkInterfaces() error {
	isSet := func(index *int) bool { return index != nil && *index != 0 }
	switch nic := d.nic(); {
	case len(d.NetworkInterfaces) > 1 || isSet(nic.DeviceIndex) || isSet(nic.NetworkCardIndex):
		return api.NotBuilt("NetworkInterfaces other than an instance's first")
	case nic.InterfaceType != "" && nic.InterfaceType != "interface":
		return api.NotBuilt("the InterfaceType %.40s", nic.InterfaceType)
	case nic.DeleteOnTermination != nil && !*nic.DeleteOnTermination:
		return api.NotBuilt("a network interface that outlives its instance (DeleteOnTermination=false)")
	case len(nic.Groups) > 0 && len(d.GroupIDs) > 0:
		return invalidCombination.Errorf("Network interfaces and an instance-level security groups may not be specified on the same request")
	}
	return nil
}

func (d TemplateData) checkDevices() error {
	const largestVolume = 64 << 10
	seen := map[string]bool{}
	for _, device := range d.BlockDeviceMappings {
		switch {
		case device.DeviceName == "" || seen[device.DeviceName]:
			return code("InvalidBlockDeviceMapping").Errorf("Each block device mapping needs a DeviceName of its own, and '%.100s' is none.", device.DeviceName)
		case device.VolumeSize < 0 || device.VolumeSize > largestVolume:
			return code("InvalidBlockDeviceMapping").Errorf("The VolumeSize of %.100s must be from 1 to %d GiB.", device.DeviceName, largestVolume)
		}
		seen[device.DeviceName] = true
	}
	return nil
}

func (d TemplateData) checkTagSpecifications() error {
	made := []string{instanceKind.name, interfaceKind.name, volumeKind.name, spotRequestKind.name}
	for _, spec := range d.TagSpecifications {
		if !slices.Contains(made, spec.ResourceType) {
			return invalidValue.Errorf("'%.100s' is not a valid taggable resource type for this operation.", spec.ResourceType)
		}
		if err := checkTags(spec.Tags); err != nil {
			return err
		}
	}
	return nil
}
