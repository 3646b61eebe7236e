package ec2

import (
	"errors"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/lazy"
	"github.com/slipway-k8s/slipway/internal/store"
)

const defaultGroupName = "default"

// groupText is what AWS takes as a group's name or description, or a rule's description.
var groupText = lazy.Regexp(`^[a-zA-Z0-9 ._\-:/()#,@\[\]+=&;{}!$*]{0,255}$`)

// SecurityGroup is a named set of rules in a VPC.
type SecurityGroup struct {
	ID          string    `db:"id"`
	Scope       api.Scope `db:"scope"`
	VPCID       string    `db:"vpc_id"`
	Name        string    `db:"name"`
	Description string    `db:"description"`
}

var groups = newResources[SecurityGroup](groupKind)

// ReadSecurityGroups authorizes the caller for ec2:DescribeSecurityGroups and returns these
// groups of its scope, in the order given. An unknown id is refused with GroupNotFound.
func (*Service) ReadSecurityGroups(c *api.Call, ids []string) ([]SecurityGroup, error) {
	return groups.read(c, "DescribeSecurityGroups", ids)
}

// ManagedGroup is a security group that a service makes for its own use.
type ManagedGroup struct {
	VPCID, Name, Description string
	Tags                     map[string]string // may have reserved keys
}

// CreateManagedGroup makes a group that lets all traffic in from itself, and all traffic out.
func (*Service) CreateManagedGroup(c *api.Call, m ManagedGroup) (id string, err error) {
	g := SecurityGroup{groupKind.newID(), c.Scope, m.VPCID, m.Name, m.Description}
	if err := checkNewGroup(c, g); err != nil {
		return "", err
	}
	return g.ID, c.Tx.Savepoint(func() error { return addGroup(c, g, m.Tags, allInFrom(g.ID), allOut) })
}

// DeleteManagedGroup returns nil once the group is gone, and DependencyViolation while it is in use.
func (*Service) DeleteManagedGroup(c *api.Call, id string) error {
	g, err := groups.lookUp(c, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return removeUnusedGroup(c.Tx, g)
}

func checkGroupText(what, text string) error {
	if !groupText.MatchString(text) {
		return invalidValue.Errorf("Invalid %s. It has at most 255 characters from this set: a-zA-Z0-9. _-:/()#,@[]+=&;{}!$*", what)
	}
	return nil
}

func checkNewGroup(c *api.Call, g SecurityGroup) error {
	if err := vpcKind.mustExist(c, g.VPCID); err != nil {
		return err
	}
	switch other, err := groupNamed(c, g.VPCID, g.Name); {
	case err == nil:
		return code("InvalidGroup.Duplicate").Errorf("The security group '%s' already exists for VPC '%s': %s", g.Name, g.VPCID, other.ID)
	case !GroupNotFound.Is(err):
		return err
	}
	return checkRoom(c.Tx, groupQuota, "SecurityGroupLimitExceeded", groups.Table, "scope", c.Scope)
}

// groupNamed finds a group by its name, in which AWS ignores case.
func groupNamed(c *api.Call, vpcID, name string) (SecurityGroup, error) {
	g, err := groups.One(c.Tx, "WHERE scope = $1 AND vpc_id = $2 AND LOWER(name) = $3", c.Scope, vpcID, strings.ToLower(name))
	if errors.Is(err, store.ErrNotFound) {
		return g, GroupNotFound.Errorf("The security group '%.255s' does not exist in VPC '%s'", name, vpcID)
	}
	return g, err
}

func addGroup(c *api.Call, g SecurityGroup, tags tagSet, allowed ...traffic) error {
	publish(c.Tx, g.VPCID)
	if err := groups.add(c, g.ID, g, tags); err != nil {
		return err
	}
	for _, t := range allowed {
		id := ruleKind.newID()
		if t == allOut {
			id = companionID(ruleKind.prefix, g.ID) // by which a stack tells it from an equal rule that someone has added
		}
		if err := rules.Insert(c.Tx, rule{ID: id, Scope: c.Scope, GroupID: g.ID, traffic: t}); err != nil {
			return err
		}
	}
	return nil
}

func removeUnusedGroup(tx *store.Tx, g SecurityGroup) error {
	users, err := store.Values[string](tx,
		"SELECT DISTINCT 'a rule of ' || group_id FROM ec2_rules WHERE peer_group_id = $1 AND group_id <> $1 ORDER BY 1", g.ID)
	if err != nil {
		return err
	}
	nearby, err := interfaces.All(tx, "WHERE vpc_id = $1 ORDER BY id", g.VPCID)
	if err != nil {
		return err
	}
	for _, i := range nearby {
		if slices.Contains(i.GroupIDs, g.ID) {
			users = append(users, i.label())
		}
	}
	if err := groupKind.inUse(g.ID, users); err != nil {
		return err
	}
	publish(tx, g.VPCID)
	return removeGroups(tx, "WHERE id = $1", g.ID)
}

// removeGroups deletes the groups that a WHERE clause selects, with their rules.
func removeGroups(tx *store.Tx, where string, args ...any) error {
	if err := rules.remove(tx, "WHERE group_id IN (SELECT id FROM ec2_security_groups "+where+")", args...); err != nil {
		return err
	}
	return groups.remove(tx, where, args...)
}
