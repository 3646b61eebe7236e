package kms

import (
	"errors"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/store"
)

// KeyRef names a key by its id or ARN. Operations that use a key also take an alias or an alias's ARN.
type KeyRef struct {
	KeyID string `wire:",required"`
}

// use is one operation on a key, as its policy and grants see it.
type use struct {
	action  string
	context map[string]string // the encryption context
	keys    []api.Key
	// shared operations take aliases and work across accounts. The others manage a key.
	shared bool
	// delegated is the grant that CreateGrant would make.
	delegated *grant
}

// locate splits a reference into its scope and "key/ID" or "alias/NAME".
func locate(c *api.Call, ref string) (api.Scope, string, error) {
	switch {
	case strings.HasPrefix(ref, aliasPrefix):
		return c.Scope, ref, nil
	case !strings.HasPrefix(ref, "arn:"):
		return c.Scope, "key/" + ref, nil
	}
	parsed, err := arn.Parse(ref)
	if err != nil || parsed.Service != serviceName || parsed.Partition != api.Partition || parsed.AccountID == "" {
		return c.Scope, "", invalidARN.Errorf("%.200s is not the ARN of a key or an alias.", ref)
	}
	if parsed.Region != c.Scope.Region {
		return c.Scope, "", NotFound.Errorf("Invalid arn %.64s: the request was sent to %s.", parsed.Region, c.Scope.Region)
	}
	return api.NewScope(parsed.AccountID, parsed.Region), parsed.Resource, nil
}

func find(c *api.Call, scope api.Scope, resource string) (key, error) {
	missing := NotFound.Errorf("Key '%.300s' does not exist", scope.ARN(serviceName, resource))
	id := strings.TrimPrefix(resource, "key/")
	if strings.HasPrefix(resource, aliasPrefix) {
		missing = NotFound.Errorf("Alias %.300s is not found.", scope.ARN(serviceName, resource))
		a, err := aliases.Get(c.Tx, scope, resource)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return key{}, err
		}
		id = a.KeyID
	} else if uuid.Validate(id) != nil {
		return key{}, NotFound.Errorf("Invalid keyId '%.200s'", id)
	}
	k, err := keys.One(c.Tx, "WHERE "+undeleted+" AND id = $2 AND scope = $3", c.Now, id, scope)
	if errors.Is(err, store.ErrNotFound) {
		return k, missing
	}
	return k, err
}

// open finds a key and authorizes a use of it. Only a caller who could have used a missing key learns that it is missing.
func (s *Service) open(c *api.Call, ref string, u use) (key, error) {
	scope, resource, err := locate(c, ref)
	if err != nil {
		return key{}, err
	}
	if strings.HasPrefix(resource, aliasPrefix) {
		if !u.shared {
			return key{}, invalidARN.Errorf("Key Aliases are not supported for this operation.")
		}
		u.keys = append(u.keys, api.NewKey("kms:RequestAlias", resource))
	}
	k, err := find(c, scope, resource)
	if NotFound.Is(err) {
		if denial := c.Authorize("kms:"+u.action, scope.ARN(serviceName, resource)); denial != nil {
			return k, denial
		}
	}
	if err != nil {
		return k, err
	}
	return k, s.authorize(c, k, u)
}

// manage opens a key for an operation that takes no alias.
func (s *Service) manage(c *api.Call, action string, ref KeyRef, keys ...api.Key) (key, error) {
	return s.open(c, ref.KeyID, use{action: action, keys: keys})
}

// acrossAccounts are the operations, besides the shared ones, that work on another account's key.
var acrossAccounts = []string{"CreateGrant", "ListGrants", "RevokeGrant", "GetKeyRotationStatus"}

// authorize decides by the key's policy, its grants and the caller's own policies. Unlike other
// resources' policies, a key's must admit even the callers of its own account.
func (s *Service) authorize(c *api.Call, k key, u use) error {
	c.NeedsNoPermission()
	if k.Scope.Account != c.Caller.Account && !u.shared && !slices.Contains(acrossAccounts, u.action) {
		message := "User: " + c.Caller.ARN + " is not authorized to perform: kms:" + u.action + " on resource: " + k.arn()
		return api.Denied(message+" because the operation does not work across accounts", "Only account "+k.Scope.Account+" can manage its key, whatever the key policy says.")
	}
	names, err := store.Values[string](c.Tx, "SELECT name FROM kms_aliases WHERE key_id = $1", k.ID)
	if err != nil {
		return err
	}
	held, err := grants.All(c.Tx, "WHERE key_id = $1 AND grantee_id IN ($2, $3)", k.ID, c.Caller.EntityID, c.Caller.ARN)
	if err != nil {
		return err
	}
	conditions := slices.Concat(u.keys, api.ResourceTagKeys(k.Tags), contextKeys(u.context), kindKeys(c), []api.Key{api.NewKey("kms:ResourceAliases", names...)})
	return s.iam.AuthorizeResource(c, iam.ResourceAccess{
		Access:     api.Access{Action: "kms:" + u.action, Resource: k.arn(), Keys: conditions},
		PolicyName: "the key policy of " + k.arn(), Policy: k.Policy, Bindings: k.Bindings, PolicyDecides: true,
		Granted: slices.ContainsFunc(held, func(g grant) bool { return g.allows(u) }),
	})
}

func kindKeys(c *api.Call) []api.Key {
	return []api.Key{
		api.NewKey("kms:CallerAccount", c.Caller.Account), api.NewKey("kms:KeySpec", symmetric), api.NewKey("kms:KeyUsage", forEncryption),
		api.NewKey("kms:KeyOrigin", madeByKMS), api.NewKey("kms:MultiRegion", "false"),
	}
}

func contextKeys(context map[string]string) []api.Key {
	names := make([]string, 0, len(context))
	for name := range context {
		names = append(names, name)
	}
	return append(api.TagKeys("kms:EncryptionContext:", context), api.NewKey("kms:EncryptionContextKeys", names...))
}
