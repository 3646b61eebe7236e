package catalog

import (
	"cmp"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

type launchTemplate struct {
	LaunchTemplateName string             `cfn:",name"`
	LaunchTemplateData launchTemplateData `cfn:",required"`
	VersionDescription string
	TagSpecifications  []tagSpecification
}

type launchTemplateData struct {
	ImageID, InstanceType, KeyName, UserData string
	InstanceInitiatedShutdownBehavior        string
	SecurityGroupIDs                         []string
	IamInstanceProfile                       *struct{ Arn, Name string }
	EbsOptimized                             *bool
	DisableAPIStop, DisableAPITermination    *bool
	Monitoring, EnclaveOptions               *toggle
	CreditSpecification                      *struct{ CPUCredits string }
	MetadataOptions                          *metadataOptions
	HibernationOptions                       *struct{ Configured *bool }
	MaintenanceOptions                       *struct{ AutoRecovery string }
	Placement                                *struct{ AvailabilityZone, Tenancy string }
	InstanceMarketOptions                    *struct{ MarketType string }
	CapacityReservationSpecification         *struct{ CapacityReservationPreference string }
	BlockDeviceMappings                      []blockDevice
	NetworkInterfaces                        []networkInterface
	TagSpecifications                        []tagSpecification
}

type toggle struct{ Enabled *bool }

type metadataOptions struct {
	HTTPEndpoint, HTTPTokens, HTTPProtocolIpv6, InstanceMetadataTags string
	HTTPPutResponseHopLimit                                          *int
}

type blockDevice struct {
	DeviceName, VirtualName string
	NoDevice                *string
	Ebs                     *struct {
		VolumeType, KmsKeyID           string
		VolumeSize, Iops, Throughput   *int
		Encrypted, DeleteOnTermination *bool
	}
}

type networkInterface struct {
	DeviceIndex, NetworkCardIndex                 *int
	InterfaceType, Description, SubnetID          string
	Groups                                        []string
	AssociatePublicIPAddress, DeleteOnTermination *bool
}

const templateResource = "launch-template"

func (p launchTemplate) tags() (tags tagList, err error) {
	for _, s := range p.TagSpecifications {
		if s.ResourceType != templateResource {
			return nil, resource.InvalidRequest.Errorf("A launch template's own TagSpecifications take the ResourceType %s, not %q.", templateResource, s.ResourceType)
		}
		tags = append(tags, s.Tags...)
	}
	return tags, nil
}

func launchTemplateType() resource.Definition {
	return resource.Declaration[launchTemplate]{
		Name: "AWS::EC2::LaunchTemplate", Attributes: []string{"LaunchTemplateId", "LatestVersionNumber", "DefaultVersionNumber"}, MaxName: 128,
		Missing: []string{"InvalidLaunchTemplateId.NotFound"},
		Create: func(r *run, p launchTemplate) (string, error) {
			tags, err := p.tags()
			if err != nil {
				return "", err
			}
			p.TagSpecifications = ec2Tags(r, templateResource, tags)
			return getText(r, "ec2:CreateLaunchTemplate", p, "LaunchTemplate", "LaunchTemplateId")
		},
		Read: readLaunchTemplate,
		Update: func(r *run, old, p launchTemplate) error {
			oldTags, oldErr := old.tags()
			tags, err := p.tags()
			b := batch{r: r, err: cmp.Or(err, oldErr, retagEC2(r, r.ID, oldTags, tags))}
			b.when(!resource.Same(old.LaunchTemplateData, p.LaunchTemplateData) || old.VersionDescription != p.VersionDescription, "ec2:CreateLaunchTemplateVersion",
				in{"LaunchTemplateId": r.ID, "LaunchTemplateData": p.LaunchTemplateData, "VersionDescription": p.VersionDescription})
			return b.err
		},
		Delete: deletion[launchTemplate]("ec2:DeleteLaunchTemplate", "LaunchTemplateId"),
		List:   listing[launchTemplate]("ec2:DescribeLaunchTemplates", "LaunchTemplates", "LaunchTemplateId"),
	}
}

func readLaunchTemplate(r *run, _ launchTemplate) (found resource.Found[launchTemplate], err error) {
	t, err := one[struct {
		LatestVersionNumber, DefaultVersionNumber int
		Tags                                      tagList
	}](r, "ec2:DescribeLaunchTemplates", in{"LaunchTemplateIds": []string{r.ID}}, "LaunchTemplates")
	if err != nil {
		return found, err
	}
	found.Properties, err = one[launchTemplate](r, "ec2:DescribeLaunchTemplateVersions", in{"LaunchTemplateId": r.ID, "Versions": []string{"$Latest"}}, "LaunchTemplateVersions")
	if len(t.Tags) > 0 {
		found.Properties.TagSpecifications = []tagSpecification{{templateResource, t.Tags}}
	}
	found.Attributes = resource.Attributes{"LaunchTemplateId": r.ID, "LatestVersionNumber": t.LatestVersionNumber, "DefaultVersionNumber": t.DefaultVersionNumber}
	return found, err
}
