package ec2

import (
	"cmp"
	"errors"
	"maps"
	"net/netip"
	"strconv"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/store"
)

// InstanceChanged is notified with an instance's id when it is launched, changes or vanishes.
const InstanceChanged store.Topic = "ec2-instance"

// State is where an instance is in its life.
type State string

// The states of an instance, in order.
const (
	Pending      State = "pending"
	Running      State = "running"
	ShuttingDown State = "shutting-down"
	Terminated   State = "terminated"
)

// Instance is a worker as EC2 knows it. Its machine has the same id.
type Instance struct {
	ID    string    `db:"id"`
	Scope api.Scope `db:"scope"`
	State State     `db:"state"`
	// StateReason says what keeps the host from running the machine, or why the instance ended.
	StateReason string `db:"state_reason"`

	Type               string   `db:"instance_type"`
	ImageID            string   `db:"image_id"`
	Minor              string   `db:"minor"` // the image's Kubernetes version
	InstanceProfileID  string   `db:"profile_id"`
	InstanceProfileARN string   `db:"profile_arn"`
	UserData           UserData `db:"user_data"`
	TemplateID         string   `db:"template_id"`
	TemplateVersion    int      `db:"template_version"`
	Spot               bool     `db:"spot"`
	Options

	// These stay set on a terminated instance, whose addresses another may have by then.
	VPCID          string       `db:"vpc_id"`
	SubnetID       string       `db:"subnet_id"`
	Zone           string       `db:"zone"`
	InterfaceID    string       `db:"interface_id"`
	PrivateDNSName string       `db:"private_dns_name"`
	Address        netip.Addr   `db:"address"`
	PodAddresses   []netip.Addr `db:"pod_addresses"`

	Launched time.Time `db:"launched"`
	Ended    time.Time `db:"ended"` // when it became Terminated
}

var instances = newResources[Instance](instanceKind)

// Instance returns an instance of any scope, or store.ErrNotFound.
func (*Service) Instance(tx *store.Tx, id string) (Instance, error) { return instances.Get(tx, id) }

// LaunchRequest asks for one instance from a launch template.
type LaunchRequest struct {
	TemplateID   string
	Version      int
	InstanceType string // overrides the template's, if set
	SubnetID     string
	Spot         bool
	Tags         map[string]string // may have reserved keys
}

// Launch makes an instance and its machine, with an address for each pod that it may run.
// A refusal is an *api.Error, and writes nothing.
func (s *Service) Launch(c *api.Call, r LaunchRequest) (i Instance, err error) {
	err = c.Tx.Savepoint(func() error {
		if i, err = s.addInstance(c, r); err != nil {
			return err
		}
		owner, spec, err := s.config.Booter.Boot(c, i)
		if err != nil {
			return err
		}
		c.Tx.Notify(InstanceChanged, i.ID)
		m := fleet.Machine{ID: i.ID, Kind: fleet.Worker, Owner: owner, Network: i.VPCID, Address: i.Address, PodAddresses: i.PodAddresses}
		return fleet.CreateMachine(c.Tx, m, spec)
	})
	if err != nil {
		return Instance{}, err
	}
	return i, nil
}

func (s *Service) addInstance(c *api.Call, r LaunchRequest) (Instance, error) {
	version, err := s.ResolveTemplate(c, r.TemplateID, strconv.Itoa(r.Version))
	if err != nil {
		return Instance{}, err
	}
	template := version.Data
	image, err := s.Image(c, template.ImageID)
	if err != nil {
		return Instance{}, err
	}
	t, err := typeForImage(cmp.Or(r.InstanceType, template.InstanceType), image)
	if err != nil {
		return Instance{}, err
	}
	i := Instance{
		ID: instanceKind.newID(), Scope: c.Scope, State: Pending, Type: t.Name, ImageID: image.ID, Minor: image.Minor, UserData: template.UserData,
		TemplateID: r.TemplateID, TemplateVersion: r.Version, Spot: r.Spot, SubnetID: r.SubnetID, Launched: c.Now, Options: template.Options,
	}
	if i.InstanceProfileID, i.InstanceProfileARN, err = s.profile(c, template.InstanceProfile); err != nil {
		return Instance{}, err
	}
	nic, err := addInterface(c, Interface{SubnetID: r.SubnetID, GroupIDs: template.SecurityGroups(), InstanceID: i.ID}, t.MaxPods()-hostNetworkPods)
	if err != nil {
		return Instance{}, err
	}
	i.InterfaceID, i.VPCID, i.Zone, i.Address, i.PodAddresses = nic.ID, nic.VPCID, nic.Zone, nic.Address, nic.Secondary
	i.PrivateDNSName = privateDNSName(c.Scope.Region, i.Address)
	tags := tagSet{"aws:ec2launchtemplate:id": r.TemplateID, "aws:ec2launchtemplate:version": strconv.Itoa(r.Version)}
	maps.Copy(tags, r.Tags)
	return i, instances.add(c, i.ID, i, tags)
}

// typeForImage finds an instance type that can run the image.
func typeForImage(name string, image Image) (InstanceType, error) {
	t, ok := LookupInstanceType(name)
	if !ok {
		return t, unknownInstanceType(name)
	}
	if image.Arch != t.Arch {
		return t, invalidValue.Errorf("The architecture '%s' of the instance type %s does not match the architecture '%s' of the image %s.", t.Arch, name, image.Arch, image.ID)
	}
	return t, nil
}

func (s *Service) profile(c *api.Call, name string) (id, arn string, err error) {
	if name == "" {
		return "", "", nil
	}
	p, err := s.config.Profiles.InstanceProfile(c.Tx, c.Scope.Account, name)
	if _, refused := errors.AsType[*api.Error](err); refused || errors.Is(err, store.ErrNotFound) {
		return "", "", invalidValue.Errorf("Value (%s) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name", name)
	}
	return p.ID, p.ARN, err
}

// Terminate begins to end an instance. It returns nil if that has begun, or the instance is gone.
func (*Service) Terminate(c *api.Call, id string) error {
	i, err := instances.lookUp(c, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = terminate(c.Tx, i)
	return err
}

// terminate returns the state that it leaves the instance in.
func terminate(tx *store.Tx, i Instance) (State, error) {
	if i.ending() {
		return i.State, nil
	}
	if err := fleet.SetDesire(tx, i.ID, fleet.Destroy); err != nil {
		return "", err
	}
	i.State, i.StateReason = ShuttingDown, userShutdown
	tx.Notify(InstanceChanged, i.ID)
	return i.State, instances.Update(tx, i)
}

func (i Instance) ending() bool { return i.State == ShuttingDown || i.State == Terminated }
