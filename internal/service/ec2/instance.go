package ec2

import (
	"errors"
	"net/netip"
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

	ReservationID string    `db:"reservation_id"`
	LaunchIndex   int       `db:"launch_index"` // within the reservation
	Launched      time.Time `db:"launched"`
	Ended         time.Time `db:"ended"`          // when it became Terminated
	ReclaimAt     time.Time `db:"reclaim_at"`     // when an interrupted Spot instance's notice runs out
	ImpairedSince time.Time `db:"impaired_since"` // set while it is Running and its machine is not
}

var instances = newResources[Instance](instanceKind)

// Instance returns an instance of any scope, or store.ErrNotFound.
func (*Service) Instance(tx *store.Tx, id string) (Instance, error) { return instances.Get(tx, id) }

// Terminate begins to end an instance. It returns nil if that has begun, or the instance is gone.
func (s *Service) Terminate(c *api.Call, id string) error {
	i, err := instances.lookUp(c, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = s.terminate(c, i)
	return err
}

// terminate returns the state that it leaves the instance in.
func (s *Service) terminate(c *api.Call, i Instance) (State, error) {
	if i.ending() {
		return i.State, nil
	}
	if err := fleet.SetDesire(c.Tx, i.ID, fleet.Destroy); err != nil {
		return "", err
	}
	i.State, i.StateReason = ShuttingDown, userShutdown
	c.Tx.Notify(InstanceChanged, i.ID)
	if err := s.announce(c.Tx, i, c.Now); err != nil {
		return "", err
	}
	return i.State, instances.Update(c.Tx, i)
}

func (i Instance) zoneID() string {
	z, _ := chooseZone(i.Scope.Region, i.Zone, "") // its subnet was made in that zone
	return z.ZoneID
}

func (i Instance) ending() bool { return i.State == ShuttingDown || i.State == Terminated }
