package autoscaling

import (
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Spec describes a group that a service makes for its own use.
type Spec struct {
	Name            string            `db:"name"`
	Owner           string            `db:"owner"` // the key of OwnerChanged
	TemplateID      string            `db:"template_id"`
	TemplateName    string            `db:"template_name"`
	TemplateVersion int               `db:"template_version"`
	InstanceTypes   []string          `db:"instance_types"` // capacity never runs out, so the first is used; with none, the template's
	SubnetIDs       []string          `db:"subnet_ids"`
	Spot            bool              `db:"spot"`
	Min             int               `db:"min_size"`
	Max             int               `db:"max_size"`
	Desired         int               `db:"desired"`
	Tags            map[string]string `db:"tags"` // of the group and of each instance
}

// Failure is EC2's reason for refusing a launch.
type Failure struct {
	Code    string `db:"failure_code"`
	Message string `db:"failure_message"`
}

// setback is a run of refused launches.
type setback struct {
	Failure
	Failures int       `db:"failures"`
	RetryAt  time.Time `db:"retry_at"`
}

type groupRow struct {
	ID    string    `db:"id"`
	Scope api.Scope `db:"scope"`
	Spec
	Zones     []string  `db:"zones"` // of each of SubnetIDs
	Created   time.Time `db:"created"`
	Deleting  bool      `db:"deleting"`
	Increases int       `db:"increases"`
	setback
}

var groups = store.NewTable[groupRow]("autoscaling_groups", "id")

func groupARN(scope api.Scope, id, name string) string {
	return scope.ARN("autoscaling", "autoScalingGroup:"+id+":autoScalingGroupName/"+name)
}

func (g groupRow) save(tx *store.Tx) error {
	tx.Notify(OwnerChanged, g.Owner)
	return groups.Put(tx, g)
}

// Group is a group as its owner sees it.
type Group struct {
	ID, Name          string
	Min, Max, Desired int
	TemplateVersion   int // of later launches
	// Increases grows whenever anybody but Resize raises the desired capacity.
	Increases   int
	Instances   []Member // oldest first
	LastFailure *Failure // set while the group is short because launches are refused
}

// Group returns a group of any scope, or store.ErrNotFound once it is gone.
func (*Service) Group(tx *store.Tx, id string) (Group, error) {
	g, err := groups.Get(tx, id)
	if err != nil {
		return Group{}, err
	}
	rows, err := membersOf(tx, id)
	group := Group{ID: g.ID, Name: g.Name, Min: g.Min, Max: g.Max, Desired: g.Desired, TemplateVersion: g.TemplateVersion, Increases: g.Increases}
	for _, m := range rows {
		group.Instances = append(group.Instances, m.Member)
	}
	if g.Failures > 0 {
		group.LastFailure = &g.Failure
	}
	return group, err
}

// CreateManaged makes a group. Its instances are launched after the commit.
func (s *Service) CreateManaged(c *api.Call, spec Spec) (Group, error) {
	if err := checkSizes(spec.Min, spec.Max, spec.Desired); err != nil {
		return Group{}, err
	}
	zones, err := s.zonesOf(c, spec.SubnetIDs)
	if err != nil {
		return Group{}, err
	}
	if err := checkRoomFor(c, spec.Name); err != nil {
		return Group{}, err
	}
	g := groupRow{ID: uuid.NewString(), Scope: c.Scope, Spec: spec, Zones: zones, Created: c.Now}
	if err := g.want(c.Tx); err != nil {
		return Group{}, err
	}
	return s.Group(c.Tx, g.ID)
}

func checkSizes(least, most, desired int) error {
	if least < 0 || desired < least || desired > most {
		return api.InvalidParameter.Errorf("Desired capacity:%d must be between the specified min size:%d and max size:%d, and none may be negative.", desired, least, most)
	}
	return nil
}

func (s *Service) zonesOf(c *api.Call, subnetIDs []string) ([]string, error) {
	if len(subnetIDs) == 0 {
		return nil, api.InvalidParameter.Errorf("A group needs at least one subnet.")
	}
	zones := make([]string, len(subnetIDs))
	for i, id := range subnetIDs {
		subnet, err := s.config.EC2.Subnet(c.Tx, id)
		if errors.Is(err, store.ErrNotFound) || err == nil && subnet.Scope != c.Scope {
			return nil, api.InvalidParameter.Errorf("The subnet ID '%s' does not exist", id)
		}
		if err != nil {
			return nil, err
		}
		zones[i] = subnet.Zone
	}
	return zones, nil
}

func checkRoomFor(c *api.Call, name string) error {
	switch _, err := groupNamed(c, name); {
	case err == nil:
		return alreadyExists.Errorf("A group with the name %s already exists", name)
	case !errors.Is(err, store.ErrNotFound):
		return err
	}
	n, err := groups.Count(c.Tx, "WHERE scope = $1", c.Scope)
	if err != nil {
		return err
	}
	return groupQuota.Check(c.Tx, n+1, limitExceeded)
}

// Resize sets a group's sizes. It returns store.ErrNotFound if the group is gone.
func (*Service) Resize(c *api.Call, id string, least, most, desired int) error {
	g, err := groupByID(c, id)
	if err != nil {
		return err
	}
	return g.resize(c.Tx, least, most, desired)
}

func (g groupRow) resize(tx *store.Tx, least, most, desired int) error {
	if g.Deleting {
		return activityActive.Errorf("AutoScalingGroup %s is pending delete.", g.Name)
	}
	if err := checkSizes(least, most, desired); err != nil {
		return err
	}
	if least == g.Min && most == g.Max && desired == g.Desired {
		return nil
	}
	g.Min, g.Max, g.Desired, g.setback = least, most, desired, setback{}
	return g.want(tx)
}

// DeleteManaged ends a group's instances, after which the group goes. It is safe to repeat, also then.
func (*Service) DeleteManaged(c *api.Call, id string) error {
	g, err := groupByID(c, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil || g.Deleting {
		return err
	}
	g.Deleting, g.Min, g.Max, g.Desired = true, 0, 0, 0
	return g.want(c.Tx)
}

// want saves a change that the reconciler must act on.
func (g groupRow) want(tx *store.Tx) error {
	tx.Notify(groupWanted, g.ID)
	return g.save(tx)
}

func groupByID(c *api.Call, id string) (groupRow, error) {
	return groups.One(c.Tx, "WHERE scope = $1 AND id = $2", c.Scope, id)
}

func groupNamed(c *api.Call, name string) (groupRow, error) {
	return groups.One(c.Tx, "WHERE scope = $1 AND name = $2", c.Scope, name)
}
