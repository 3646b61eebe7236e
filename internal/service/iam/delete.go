package iam

import (
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// dependent is something that must go before an entity can be deleted.
type dependent struct {
	remedy string // in AWS's words
	names  string // a query that takes the entity's id
}

const (
	containerNames = "SELECT name FROM iam_entities JOIN iam_memberships ON id = container_id WHERE member_id = $1"
	memberNames    = "SELECT name FROM iam_entities JOIN iam_memberships ON id = member_id WHERE container_id = $1"
)

var (
	attachedDependent = dependent{"detach all policies", "SELECT policy_arn FROM iam_attachments WHERE holder_id = $1 AND purpose = 'PermissionsPolicy'"}
	inlineDependent   = dependent{"delete policies", "SELECT name FROM iam_inline_policies WHERE holder_id = $1"}
)

var dependents = map[kind][]dependent{
	userKind: {
		{"remove users from group", containerNames},
		{"delete access keys", "SELECT id FROM iam_access_keys WHERE owner_id = $1"},
		attachedDependent, inlineDependent,
	},
	groupKind:   {{"remove users from group", memberNames}, attachedDependent, inlineDependent},
	roleKind:    {{"remove roles from instance profile", containerNames}, attachedDependent, inlineDependent},
	profileKind: {{"remove roles from instance profile", memberNames}},
	policyKind: {
		{"detach the policy from all entities", `
			SELECT holder.arn FROM iam_entities policy
			JOIN iam_attachments a ON a.account = policy.account AND a.policy_arn = policy.arn
			JOIN iam_entities holder ON holder.id = a.holder_id WHERE policy.id = $1`},
		{"delete all versions but the default", `
			SELECT 'v' || number FROM iam_policy_versions JOIN iam_policies ON entity_id = policy_id
			WHERE policy_id = $1 AND number <> default_version`},
	},
}

// deleteEntity is the command that deletes any kind of entity.
func deleteEntity[In interface{ target() ref }](s *Service) func(*api.Call, In) (api.None, error) {
	return func(c *api.Call, in In) (api.None, error) {
		e, err := s.findOwn(c, "Delete*", in.target())
		if err != nil {
			return api.None{}, err
		}
		if err := e.modifiable(); err != nil {
			return api.None{}, err
		}
		return api.None{}, remove(c, e)
	}
}

// remove deletes an entity on which nothing depends, and ends its sessions.
func remove(c *api.Call, e entity) error {
	for _, d := range dependents[e.Kind] {
		names, err := store.Values[string](c.Tx, d.names+" ORDER BY 1 LIMIT 10", e.ID)
		if err != nil {
			return err
		}
		if len(names) > 0 {
			return deleteConflict.Errorf("Cannot delete entity, must %s first. In the way of deleting the %s: %s.", d.remedy, e, strings.Join(names, ", "))
		}
	}
	if err := endSessionsOf(c, e); err != nil {
		return err
	}
	return entities.Delete(c.Tx, e.ID)
}
