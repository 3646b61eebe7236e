package iam

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam/param"
	"github.com/slipway-k8s/slipway/internal/store"
)

// entity is what everything with a name in IAM has. Rows refer to it by its id, which is never reused.
type entity struct {
	ID      string            `db:"id"`
	Account string            `db:"account"`
	Kind    kind              `db:"kind"`
	Name    string            `db:"name"`
	Folded  string            `db:"folded_name"` // unique within the account and kind
	Path    string            `db:"path"`
	ARN     string            `db:"arn"`
	Tags    map[string]string `db:"tags"`
	Created time.Time         `db:"created"`
}

var entities = store.NewTable[entity]("iam_entities", "id")

// Entity is an account's root, a user or a role.
type Entity struct {
	Kind          api.PrincipalKind // Root, User, or AssumedRole for a role
	ID            string
	ARN           string
	Account       string
	Name          string
	Path          string
	ServiceLinked bool
}

var principalKinds = map[kind]api.PrincipalKind{rootKind: api.Root, userKind: api.User, roleKind: api.AssumedRole}

// Entity returns the root, user or role with exactly this ARN, path included, or store.ErrNotFound.
func (*Service) Entity(tx *store.Tx, arn string) (Entity, error) {
	e, err := entityByARN(tx, arn, rootKind, userKind, roleKind)
	return e.public(), err
}

func (e entity) public() Entity {
	return Entity{
		Kind: principalKinds[e.Kind], ID: e.ID, ARN: e.ARN, Account: e.Account, Name: e.Name, Path: e.Path,
		ServiceLinked: e.serviceLinked(),
	}
}

func (e entity) serviceLinked() bool {
	return e.Kind == roleKind && strings.HasPrefix(e.Path, linkedPath)
}

func (e entity) String() string { return kinds[e.Kind].noun + " " + e.Name }

// modifiable refuses a change to what only AWS may change.
func (e entity) modifiable() error {
	if e.serviceLinked() {
		return unmodifiable.Errorf("Cannot perform the operation on the protected role '%s' - this role is only modifiable by AWS", e.Name)
	}
	return nil
}

func entityByARN(tx *store.Tx, arn string, allowed ...kind) (entity, error) {
	e, err := entities.One(tx, "WHERE arn = $1", arn)
	if err == nil && !slices.Contains(allowed, e.Kind) {
		return entity{}, store.ErrNotFound
	}
	return e, err
}

func entityByName(tx *store.Tx, account string, k kind, name string) (entity, error) {
	return entities.One(tx, "WHERE account = $1 AND kind = $2 AND folded_name = $3", account, k, strings.ToLower(name))
}

// newEntity checks a name and a path, and makes an entity that is not yet stored.
func newEntity(c *api.Call, k kind, path, name string) (entity, error) {
	e := entity{ID: k.newID(), Account: c.Scope.Account, Kind: k, Created: stamp(c)}
	return e.named(cmp.Or(path, "/"), name)
}

func (e entity) named(path, name string) (entity, error) {
	e.Name, e.Folded, e.Path, e.ARN = name, strings.ToLower(name), path, e.Kind.arn(e.Account, path, name)
	return e, cmp.Or(e.Kind.checkName(name), pathRule.Check("path", path))
}

// stamp is the call's time in whole seconds, as IAM reports times.
func stamp(c *api.Call) time.Time { return c.Now.Truncate(time.Second) }

// create stores a new entity with its tags, if the caller may.
func create(c *api.Call, e entity, tags []param.Tag, keys ...api.Key) (entity, error) {
	e, err := authorizeCreate(c, e, tags, keys...)
	if err != nil {
		return entity{}, err
	}
	return e, insert(c.Tx, e)
}

// authorizeCreate returns the entity with its tags, if the caller may create it so.
func authorizeCreate(c *api.Call, e entity, tags []param.Tag, keys ...api.Key) (entity, error) {
	var err error
	if e.Tags, err = param.TagMap(tags, invalidInput); err != nil {
		return entity{}, err
	}
	tagKeys := api.RequestTagKeys(e.Tags)
	if err := c.Authorize(e.Kind.action("Create*"), e.ARN, append(keys, tagKeys...)...); err != nil {
		return entity{}, err
	}
	if len(tags) > 0 {
		// The new entity counts as having its tags already. Karpenter's policy for AWS depends on that.
		if err := c.Authorize(e.Kind.action("Tag*"), e.ARN, append(tagKeys, api.ResourceTagKeys(e.Tags)...)...); err != nil {
			return entity{}, err
		}
	}
	return e, nil
}

func insert(tx *store.Tx, e entity) error {
	if err := checkNameFree(tx, e); err != nil {
		return err
	}
	// Service-linked roles count towards the quota, but may pass it.
	if !e.serviceLinked() {
		if err := api.CheckRoom(tx, kinds[e.Kind].count, limitExceeded, entities, "WHERE account = $1 AND kind = $2", e.Account, e.Kind); err != nil {
			return err
		}
	}
	return entities.Insert(tx, e)
}

func checkNameFree(tx *store.Tx, e entity) error {
	other, err := entityByName(tx, e.Account, e.Kind, e.Folded)
	switch {
	case errors.Is(err, store.ErrNotFound), err == nil && other.ID == e.ID:
		return nil
	case err != nil:
		return err
	case e.Kind == policyKind:
		return alreadyExists.Errorf("A policy called %s already exists. Duplicate names are not allowed.", other.Name)
	case e.Kind == providerKind:
		return alreadyExists.Errorf("Provider with url https://%s already exists.", other.Name)
	case e.Kind == profileKind:
		return alreadyExists.Errorf("Instance Profile %s already exists.", other.Name)
	}
	return alreadyExists.Errorf("%s with name %s already exists.", kinds[e.Kind].title, other.Name)
}

// rename gives a user or a group a new name or path. The caller needs the action on both ARNs.
func (s *Service) rename(c *api.Call, target ref, newPath, newName string) error {
	e, err := s.find(c, "Update*", target)
	if err != nil {
		return err
	}
	if e, err = e.named(cmp.Or(newPath, e.Path), cmp.Or(newName, e.Name)); err != nil {
		return err
	}
	if err := c.Authorize(e.Kind.action("Update*"), e.ARN, e.tagKeys()...); err != nil {
		return err
	}
	if err := checkNameFree(c.Tx, e); err != nil {
		return err
	}
	return entities.Update(c.Tx, e)
}

func (e entity) tagKeys() []api.Key {
	keys := api.ResourceTagKeys(e.Tags)
	if e.Kind == userKind || e.Kind == roleKind {
		keys = append(keys, api.TagKeys("iam:ResourceTag/", e.Tags)...)
	}
	return keys
}
