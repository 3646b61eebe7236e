package kms

import (
	"cmp"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

const maxDescription = 8192

// CreateKeyInput is CreateKey's request.
type CreateKeyInput struct {
	Description                    string
	Policy                         string
	BypassPolicyLockoutSafetyCheck bool
	KeySpec, CustomerMasterKeySpec string
	KeyUsage, Origin               string
	MultiRegion                    bool
	Tags                           []Tag
}

// KeyOutput is the reply of CreateKey and DescribeKey.
type KeyOutput struct{ KeyMetadata Metadata }

func (in CreateKeyInput) check() error {
	switch spec := cmp.Or(in.KeySpec, in.CustomerMasterKeySpec, symmetric); {
	case spec != symmetric:
		return api.NotBuilt("asymmetric and HMAC keys (KeySpec %s)", spec)
	case cmp.Or(in.KeyUsage, forEncryption) != forEncryption:
		return invalid.Errorf("KeyUsage %s is not compatible with KeySpec %s.", in.KeyUsage, symmetric)
	case cmp.Or(in.Origin, madeByKMS) != madeByKMS:
		return api.NotBuilt("imported or external key material (Origin %s)", in.Origin)
	case in.MultiRegion:
		return api.NotBuilt("multi-Region keys (MultiRegion)")
	}
	return checkDescription(in.Description)
}

func checkDescription(text string) error {
	if len(text) > maxDescription {
		return invalid.Errorf("Description is longer than %d characters.", maxDescription)
	}
	return nil
}

// CreateKey makes a symmetric encryption key.
func (s *Service) CreateKey(c *api.Call, in CreateKeyInput) (out KeyOutput, err error) {
	tags := tagMap(in.Tags)
	conditions := append(append(kindKeys(c), api.RequestTagKeys(tags)...), bypassKey(in.BypassPolicyLockoutSafetyCheck))
	if err := c.Authorize("kms:CreateKey", "*", conditions...); err != nil {
		return out, err
	}
	if len(tags) > 0 {
		if err := c.Authorize("kms:TagResource", "*", conditions...); err != nil {
			return out, err
		}
	}
	if err := cmp.Or(in.check(), eraseDeleted(c)); err != nil {
		return out, err
	}
	count, err := keys.Count(c.Tx, "WHERE scope = $1", c.Scope)
	if err := cmp.Or(err, keyQuota.Check(c.Tx, count+1, limitExceeded)); err != nil {
		return out, err
	}
	k := key{ID: uuid.NewString(), Scope: c.Scope, CreatedAt: c.Now, Description: in.Description, Enabled: true, Secret: randomBytes(32)}
	if k.Tags, err = api.MergeTags(nil, tags, invalidTag, limitExceeded); err != nil {
		return out, err
	}
	if err := s.setPolicy(c, &k, cmp.Or(in.Policy, defaultPolicy(c.Scope.Account)), in.BypassPolicyLockoutSafetyCheck || in.Policy == ""); err != nil {
		return out, err
	}
	return KeyOutput{k.metadata(c.Now)}, keys.Insert(c.Tx, k)
}

// DescribeKeyInput is DescribeKey's request.
type DescribeKeyInput struct {
	KeyRef
	GrantTokens
}

// DescribeKey returns one key.
func (s *Service) DescribeKey(c *api.Call, in DescribeKeyInput) (KeyOutput, error) {
	k, err := s.open(c, in.KeyID, use{action: "DescribeKey", shared: true})
	if err := cmp.Or(err, in.check()); err != nil {
		return KeyOutput{}, err
	}
	return KeyOutput{k.metadata(c.Now)}, nil
}

type (
	// ListedKey is a key in a listing.
	ListedKey struct{ KeyID, KeyARN string }
	// ListKeysOutput is ListKeys's reply.
	ListKeysOutput struct {
		Keys []ListedKey
		Continuation
	}
)

// ListKeys returns the scope's keys, those pending deletion too.
func (*Service) ListKeys(c *api.Call, in Paging) (out ListKeysOutput, err error) {
	if err := c.Authorize("kms:ListKeys", "*"); err != nil {
		return out, err
	}
	ids, err := store.Values[string](c.Tx, "SELECT id FROM kms_keys WHERE "+undeleted+" AND scope = $2", c.Now, c.Scope)
	if err != nil {
		return out, err
	}
	for _, id := range ids {
		out.Keys = append(out.Keys, ListedKey{id, key{ID: id, Scope: c.Scope}.arn()})
	}
	out.Keys, out.Continuation, err = page(c, "ListKeys", in, 100, 1000, out.Keys, func(k ListedKey) string { return k.KeyID })
	return out, err
}

// change applies an edit to a key that is not pending deletion.
func (s *Service) change(c *api.Call, action string, ref KeyRef, edit func(*key) error, conditions ...api.Key) (api.None, error) {
	k, err := s.manage(c, action, ref, conditions...)
	if err := cmp.Or(err, k.checkKept()); err != nil {
		return api.None{}, err
	}
	if err := edit(&k); err != nil {
		return api.None{}, err
	}
	return api.None{}, keys.Update(c.Tx, k)
}

// UpdateDescriptionInput is UpdateKeyDescription's request.
type UpdateDescriptionInput struct {
	KeyRef
	Description string
}

// UpdateKeyDescription replaces a key's description.
func (s *Service) UpdateKeyDescription(c *api.Call, in UpdateDescriptionInput) (api.None, error) {
	return s.change(c, "UpdateKeyDescription", in.KeyRef, func(k *key) error {
		k.Description = in.Description
		return checkDescription(in.Description)
	})
}

// EnableKey lets a key encrypt and decrypt.
func (s *Service) EnableKey(c *api.Call, in KeyRef) (api.None, error) {
	return s.change(c, "EnableKey", in, func(k *key) error { k.Enabled = true; return nil })
}

// DisableKey stops a key from encrypting and decrypting.
func (s *Service) DisableKey(c *api.Call, in KeyRef) (api.None, error) {
	return s.change(c, "DisableKey", in, func(k *key) error { k.Enabled = false; return nil })
}

type (
	// ScheduleDeletionInput is ScheduleKeyDeletion's request.
	ScheduleDeletionInput struct {
		KeyRef
		PendingWindowInDays *int
	}
	// ScheduleDeletionOutput is ScheduleKeyDeletion's reply.
	ScheduleDeletionOutput struct {
		KeyID               string
		KeyState            State
		DeletionDate        time.Time
		PendingWindowInDays int
	}
)

// ScheduleKeyDeletion disables a key, and deletes it after a waiting period.
func (s *Service) ScheduleKeyDeletion(c *api.Call, in ScheduleDeletionInput) (out ScheduleDeletionOutput, err error) {
	days := *cmp.Or(in.PendingWindowInDays, new(30))
	_, err = s.change(c, "ScheduleKeyDeletion", in.KeyRef, func(k *key) error {
		if days < 7 || days > 30 {
			return invalid.Errorf("PendingWindowInDays must be between 7 and 30")
		}
		k.Enabled, k.DeletionAt = false, c.Now.Add(time.Duration(days)*day)
		out = ScheduleDeletionOutput{k.arn(), k.state(), k.DeletionAt, days}
		return nil
	}, api.NewKey("kms:ScheduleKeyDeletionPendingWindowInDays", strconv.Itoa(days)))
	return out, err
}

// CancelKeyDeletion keeps a key, which stays disabled.
func (s *Service) CancelKeyDeletion(c *api.Call, in KeyRef) (KeyRef, error) {
	k, err := s.manage(c, "CancelKeyDeletion", in)
	if err != nil {
		return KeyRef{}, err
	}
	if k.state() != StatePendingDeletion {
		return KeyRef{}, InvalidState.Errorf("%s is not pending deletion.", k.arn())
	}
	k.DeletionAt = time.Time{}
	return KeyRef{k.arn()}, keys.Update(c.Tx, k)
}
