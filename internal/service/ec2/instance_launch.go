package ec2

import (
	"cmp"
	"errors"
	"maps"
	"net/netip"
	"strconv"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/store"
)

// LaunchRequest asks for one instance from a launch template.
type LaunchRequest struct {
	TemplateID   string
	Version      int
	InstanceType string // overrides the template's, if set
	SubnetID     string // overrides the template's subnet and zone
	Spot         bool
	Tags         map[string]string // may have reserved keys
}

// launch is one instance to make. Its data is the template's, if it has one, with what overrides that.
type launch struct {
	TemplateVersion
	subnetID      string
	tags          tagSet // over those of the data
	reservationID string
	index         int
}

func (s *Service) launchOf(c *api.Call, r LaunchRequest) (launch, error) {
	v, err := s.ResolveTemplate(c, r.TemplateID, strconv.Itoa(r.Version))
	v.Data.InstanceType, v.Data.AvailabilityZone = cmp.Or(r.InstanceType, v.Data.InstanceType), ""
	if r.Spot {
		v.Data.MarketType = spotMarket
	}
	return launch{TemplateVersion: v, subnetID: r.SubnetID, tags: r.Tags, reservationID: newReservationID()}, err
}

func newReservationID() string { return companionID("r-", instanceKind.newID()) }

// Launch makes an instance and its machine, with an address for each pod that it may run.
// A refusal is an *api.Error, and writes nothing.
func (s *Service) Launch(c *api.Call, r LaunchRequest) (Instance, error) {
	l, err := s.launchOf(c, r)
	if err != nil {
		return Instance{}, err
	}
	return s.start(c, l)
}

var errRehearsed = errors.New("the launch was only a rehearsal")

// CheckLaunch authorizes the caller to launch this, role included, and refuses as Launch would.
// It writes nothing, and passes a subnet that is only full.
func (s *Service) CheckLaunch(c *api.Call, r LaunchRequest) error {
	l, err := s.launchOf(c, r)
	if err != nil {
		return err
	}
	if err := s.permitLaunch(c, l); err != nil {
		return err
	}
	err = c.Tx.Savepoint(func() error {
		_, err := s.start(c, l)
		return cmp.Or(err, errRehearsed)
	})
	if errors.Is(err, errRehearsed) || InsufficientFreeAddresses.Is(err) {
		return nil
	}
	return err
}

func (s *Service) permitLaunch(c *api.Call, l launch) error {
	keys := append(api.RequestTagKeys(l.Data.tagsFor(instanceKind)),
		api.NewKey("ec2:InstanceType", l.Data.InstanceType), api.NewKey("ec2:MetadataHttpTokens", Instance{Options: l.Data.Options}.Metadata().HTTPTokens))
	made := func(k kind) target { return k.target("*", api.RequestTagKeys(l.Data.tagsFor(k))...) }
	targets := []target{instanceKind.target("*", keys...), made(interfaceKind), made(volumeKind), subnetKind.target(cmp.Or(l.subnetID, "*"))}
	// AWS judges a Spot request only if it gets tags.
	if l.Data.MarketType == spotMarket && len(l.Data.tagsFor(spotRequestKind)) > 0 {
		targets = append(targets, made(spotRequestKind))
	}
	for _, id := range l.Data.SecurityGroups() {
		targets = append(targets, groupKind.target(id))
	}
	if l.TemplateID != "" {
		targets = append(targets, templateKind.target(l.TemplateID))
	}
	if err := (request{}).permit(c, "RunInstances", targets...); err != nil {
		return err
	}
	if err := permitImage(c, "RunInstances", l.Data.ImageID); err != nil {
		return err
	}
	profile, err := s.profile(c, l.Data.InstanceProfile)
	if err != nil || profile.RoleARN == "" {
		return err
	}
	return c.Authorize("iam:PassRole", profile.RoleARN, api.NewKey("iam:PassedToService", "ec2.amazonaws.com"))
}

// permitImage authorizes an action on an image, whose ARN has no account.
func permitImage(c *api.Call, action, id string) error {
	return c.Authorize("ec2:"+action, imageKind.arn(api.NewScope("", c.Scope.Region), id), api.NewKey("ec2:Region", c.Scope.Region))
}

func (s *Service) start(c *api.Call, l launch) (i Instance, err error) {
	err = c.Tx.Savepoint(func() error {
		if i, err = s.addInstance(c, l); err != nil {
			return err
		}
		owner, spec, err := s.config.Booter.Boot(c, i)
		if err != nil {
			return err
		}
		c.Tx.Notify(InstanceChanged, i.ID)
		if err := s.announce(c.Tx, i, c.Now); err != nil {
			return err
		}
		m := fleet.Machine{ID: i.ID, Kind: fleet.Worker, Owner: owner, Network: i.VPCID, Address: i.Address, PodAddresses: i.PodAddresses}
		return fleet.CreateMachine(c.Tx, m, spec)
	})
	if err != nil {
		return Instance{}, err
	}
	return i, nil
}

func (s *Service) addInstance(c *api.Call, l launch) (Instance, error) {
	image, t, err := s.hardware(c, l.Data)
	if err != nil {
		return Instance{}, err
	}
	profile, err := s.profile(c, l.Data.InstanceProfile)
	if err != nil {
		return Instance{}, err
	}
	i := Instance{
		ID: instanceKind.newID(), Scope: c.Scope, State: Pending, Type: t.Name, ImageID: image.ID, Minor: image.Minor,
		InstanceProfileID: profile.ID, InstanceProfileARN: profile.ARN, UserData: l.Data.UserData, Options: l.Data.Options,
		TemplateID: l.TemplateID, TemplateVersion: l.Version, Spot: l.Data.MarketType == spotMarket,
		SubnetID: l.subnetID, ReservationID: l.reservationID, LaunchIndex: l.index, Launched: c.Now,
	}
	nic, err := l.addInterface(c, i.ID, t.MaxPods()-hostNetworkPods)
	if err != nil {
		return Instance{}, err
	}
	i.InterfaceID, i.VPCID, i.Zone, i.Address, i.PodAddresses = nic.ID, nic.VPCID, nic.Zone, nic.Address, nic.Secondary
	i.PrivateDNSName = privateDNSName(c.Scope.Region, i.Address)
	return i, instances.add(c, i.ID, i, l.instanceTags())
}

func (l launch) instanceTags() tagSet {
	tags := l.Data.tagsFor(instanceKind)
	if l.TemplateID != "" {
		tags["aws:ec2launchtemplate:id"], tags["aws:ec2launchtemplate:version"] = l.TemplateID, strconv.Itoa(l.Version)
	}
	maps.Copy(tags, l.tags)
	return tags
}

func (l launch) addInterface(c *api.Call, instanceID string, podAddresses int) (Interface, error) {
	wanted := l.Data.nic()
	nic, err := addInterface(c, Interface{SubnetID: l.subnetID, Description: wanted.Description, GroupIDs: l.Data.SecurityGroups(), InstanceID: instanceID}, podAddresses)
	if err != nil {
		return nic, err
	}
	if zone := l.Data.AvailabilityZone; zone != "" && zone != nic.Zone {
		return nic, invalidValue.Errorf("Value (%.40s) for parameter availabilityZone is invalid. Subnet '%s' is in the availability zone %s", zone, nic.SubnetID, nic.Zone)
	}
	if public := wanted.AssociatePublicIPAddress; public != nil && *public != nic.PublicAddress.IsValid() {
		if nic.PublicAddress = (netip.Addr{}); *public {
			nic.PublicAddress, err = newPublicAddress(c.Tx)
		}
		if err == nil {
			err = interfaces.Update(c.Tx, nic)
		}
	}
	if err != nil {
		return nic, err
	}
	return nic, putTags(c, nic.ID, l.Data.tagsFor(interfaceKind))
}

// hardware finds the image, and an instance type that can run it.
func (s *Service) hardware(c *api.Call, d TemplateData) (image Image, t InstanceType, err error) {
	if d.ImageID == "" || d.InstanceType == "" {
		return image, t, missingParameter.Errorf("An instance needs an ImageId and an InstanceType, from the request or its launch template.")
	}
	if image, err = s.Image(c, d.ImageID); err != nil {
		return image, t, err
	}
	t, ok := LookupInstanceType(d.InstanceType)
	if !ok {
		return image, t, unknownInstanceType(d.InstanceType)
	}
	if image.Arch != t.Arch {
		err = invalidValue.Errorf("The architecture '%s' of the instance type %s does not match the architecture '%s' of the image %s.", t.Arch, t.Name, image.Arch, image.ID)
	}
	return image, t, err
}

// profile returns the zero profile if none is named.
func (s *Service) profile(c *api.Call, nameOrARN string) (iam.InstanceProfile, error) {
	if nameOrARN == "" {
		return iam.InstanceProfile{}, nil
	}
	p, err := s.config.Profiles.InstanceProfile(c.Tx, c.Scope.Account, nameOrARN)
	if _, refused := errors.AsType[*api.Error](err); refused || errors.Is(err, store.ErrNotFound) {
		return p, invalidValue.Errorf("Value (%.200s) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name", nameOrARN)
	}
	return p, err
}
