package autoscaling

import (
	"errors"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Spec describes a group that a service makes for its own use.
type Spec struct {
	Name                     string
	Owner                    string // the key of OwnerChanged
	TemplateID, TemplateName string
	TemplateVersion          int
	InstanceTypes            []string // capacity never runs out, so the first is used; with none, the template's
	SubnetIDs                []string
	Spot                     bool
	Min, Max, Desired        int
	Tags                     map[string]string // of the group and of each instance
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
	ID            string    `db:"id"`
	Scope         api.Scope `db:"scope"`
	Name          string    `db:"name"`
	Owner         string    `db:"owner"` // empty for a user's own group
	LinkedRoleARN string    `db:"linked_role_arn"`
	Created       time.Time `db:"created"`
	Deleting      bool      `db:"deleting"`

	Min       int `db:"min_size"`
	Max       int `db:"max_size"`
	Desired   int `db:"desired"`
	Increases int `db:"increases"`

	templateChoice
	Mixed         bool     `db:"mixed"` // whether it has a mixed instances policy
	InstanceTypes []string `db:"instance_types"`
	Distribution
	SubnetIDs []string          `db:"subnet_ids"`
	Zones     []string          `db:"zones"` // of each of SubnetIDs
	Tags      map[string]string `db:"tags"`
	LocalTags []string          `db:"local_tags"` // the keys that instances do not get

	TerminationPolicies []string `db:"termination_policies"`
	ProtectNew          bool     `db:"protect_new"`
	Suspended           []string `db:"suspended"`

	// These are only shown.
	CapacityType      string `db:"capacity_type"`
	Cooldown          int    `db:"cooldown"`
	GracePeriod       int    `db:"grace_period"`
	Warmup            *int   `db:"warmup"`
	CapacityRebalance *bool  `db:"capacity_rebalance"`

	setback
}

func newGroup(c *api.Call, name string) groupRow {
	return groupRow{ID: uuid.NewString(), Scope: c.Scope, Name: name, Created: c.Now, TerminationPolicies: []string{"Default"}, Cooldown: 300}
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
	group := Group{ID: g.ID, Name: g.Name, Min: g.Min, Max: g.Max, Desired: g.Desired, Increases: g.Increases}
	group.TemplateVersion, _ = strconv.Atoi(g.Version) // an owner's group always has a number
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
	g := newGroup(c, spec.Name)
	g.Owner, g.Tags, g.SubnetIDs, g.Zones = spec.Owner, spec.Tags, spec.SubnetIDs, zones
	g.Min, g.Max, g.Desired = spec.Min, spec.Max, spec.Desired
	g.templateChoice = templateChoice{spec.TemplateID, spec.TemplateName, strconv.Itoa(spec.TemplateVersion)}
	g.Mixed, g.InstanceTypes, g.Distribution = len(spec.InstanceTypes) > 0 || spec.Spot, spec.InstanceTypes, allOnDemand
	if spec.Spot {
		g.OnDemandPercentageAboveBaseCapacity, g.SpotAllocationStrategy = new(0), "price-capacity-optimized"
	}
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
		return g.pendingDelete()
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
	return g.beginDeletion(c.Tx)
}

// beginDeletion resumes every process, since none may keep an instance now.
func (g groupRow) beginDeletion(tx *store.Tx) error {
	g.Deleting, g.Min, g.Max, g.Desired, g.Suspended = true, 0, 0, 0, nil
	return g.want(tx)
}

func (g groupRow) pendingDelete() error {
	return activityActive.Errorf("AutoScalingGroup %s is pending delete.", g.Name)
}

// RoleUsers returns the ARN of each group of an account that uses a service-linked role.
func (*Service) RoleUsers(tx *store.Tx, account string) (arns []string, err error) {
	all, err := groups.All(tx, "WHERE linked_role_arn <> '' ORDER BY id")
	for _, g := range all {
		if g.Scope.Account == account {
			arns = append(arns, groupARN(g.Scope, g.ID, g.Name))
		}
	}
	return arns, err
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
