package autoscaling

import (
	"errors"
	"fmt"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// LifecycleState is where an instance is in its group.
type LifecycleState string

// The states of a member, in order. It leaves the group once it is terminated.
const (
	Pending     LifecycleState = "Pending"
	InService   LifecycleState = "InService"
	Terminating LifecycleState = "Terminating"
)

// Member is one of a group's instances. While a lifecycle hook holds it, it stays Pending or Terminating.
type Member struct {
	InstanceID      string         `db:"instance_id"`
	LifecycleState  LifecycleState `db:"lifecycle_state"`
	SubnetID        string         `db:"subnet_id"`
	Zone            string         `db:"zone"`
	TemplateVersion int            `db:"template_version"`
	Launched        time.Time      `db:"launched"`
}

type memberRow struct {
	Member
	GroupID      string `db:"group_id"`
	Healthy      bool   `db:"healthy"`
	Held         bool   `db:"held"`      // by lifecycle hooks
	Protected    bool   `db:"protected"` // from scaling in
	Spot         bool   `db:"spot"`
	InstanceType string `db:"instance_type"`
	ActivityID   string `db:"activity_id"` // of its launch, and later of its termination

	Served time.Time `db:"served"` // when it entered service
	Stale  bool      `db:"stale"`  // whether the group's latest refresh is to replace it
}

// placement is where an instance goes.
type placement struct {
	SubnetID string `db:"subnet_id" json:"Subnet ID"`
	Zone     string `db:"zone" json:"Availability Zone"`
}

var members = store.NewTable[memberRow]("autoscaling_members", "instance_id")

func membersOf(tx *store.Tx, groupID string) ([]memberRow, error) {
	return members.All(tx, "WHERE group_id = $1 ORDER BY launched, instance_id", groupID)
}

// TerminateMember ends one of a group's instances. With decrement it lowers the desired capacity,
// which must stay at or above the minimum; without, the instance is replaced. It does nothing,
// and so lowers nothing, if the instance is already terminating or has left the group.
func (s *Service) TerminateMember(c *api.Call, id, instanceID string, decrement bool) error {
	g, m, err := findMember(c, instanceID)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil || g.ID != id || m.LifecycleState == Terminating {
		return err
	}
	_, err = s.terminateOnRequest(c, g, m, decrement)
	return err
}

// findMember returns store.ErrNotFound unless the instance is in a group of the caller's scope.
func findMember(c *api.Call, instanceID string) (groupRow, memberRow, error) {
	m, err := members.Get(c.Tx, instanceID)
	if err != nil {
		return groupRow{}, m, err
	}
	g, err := groupByID(c, m.GroupID)
	return g, m, err
}

func (s *Service) terminateOnRequest(c *api.Call, g groupRow, m memberRow, decrement bool) (activity, error) {
	cause := fmt.Sprintf("instance %s was taken out of service in response to a user request", m.InstanceID)
	if decrement {
		if g.Desired <= g.Min {
			return activity{}, api.InvalidParameter.Errorf("Currently, desiredSize equals minSize (%d). Terminating instance without replacement will "+
				"violate group's min size constraint. Either set shouldDecrementDesiredCapacity flag to false or lower group's min size.", g.Min)
		}
		cause += fmt.Sprintf(", shrinking the capacity from %d to %d", g.Desired, g.Desired-1)
		g.Desired--
	}
	if err := g.want(c.Tx); err != nil {
		return activity{}, err
	}
	return s.terminate(c, g, m, cause)
}

// terminate takes a member out of service.
func (s *Service) terminate(c *api.Call, g groupRow, m memberRow, cause string) (activity, error) {
	if m.LifecycleState == Pending {
		if err := finishActivity(c, m.ActivityID, cancelled, "The instance was terminated before it was in service."); err != nil {
			return activity{}, err
		}
	}
	a := newActivity(c, g, placement{m.SubnetID, m.Zone}, "Terminating EC2 instance: "+m.InstanceID, cause)
	if err := a.add(c.Tx); err != nil {
		return activity{}, err
	}
	m.LifecycleState, m.ActivityID = Terminating, a.ID
	return a, s.transit(c, m, terminating)
}
