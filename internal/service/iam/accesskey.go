package iam

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam/param"
	"github.com/slipway-k8s/slipway/internal/store"
)

type keyStatus string

const (
	keyActive   keyStatus = "Active"
	keyInactive keyStatus = "Inactive"
)

// accessKey is a long-term key of a user or a root.
type accessKey struct {
	ID       string    `db:"id"`
	OwnerID  string    `db:"owner_id"`
	Secret   string    `db:"secret"`
	Status   keyStatus `db:"status"`
	Operator bool      `db:"operator"` // whether it is the key that came with the account
	Created  time.Time `db:"created"`
}

var accessKeys = store.NewTable[accessKey]("iam_access_keys", "id")

var keyIDRule = param.NewText(16, 128, `[\w]+`)

func newAccessKey(owner entity, now time.Time) accessKey {
	return accessKey{ID: "AKIA" + rand.Text()[:16], OwnerID: owner.ID, Secret: randomBase64(30), Status: keyActive, Created: now}
}

func randomBase64(bytes int) string {
	raw := make([]byte, bytes)
	rand.Read(raw) //nolint:errcheck // it never fails
	return base64.StdEncoding.EncodeToString(raw)
}

type keyView struct {
	UserName, AccessKeyID string
	Status                keyStatus
	CreateDate            time.Time
}

type createAccessKeyOutput struct {
	AccessKey struct {
		keyView
		SecretAccessKey string
	}
}

func (s *Service) createAccessKey(c *api.Call, in userOrSelf) (out createAccessKeyOutput, err error) {
	owner, err := s.findUserOrSelf(c, "CreateAccessKey", in)
	if err != nil {
		return out, err
	}
	n, err := accessKeys.Count(c.Tx, "WHERE owner_id = $1", owner.ID)
	if err != nil {
		return out, err
	}
	if err := accessKeysQuota.Check(c.Tx, n+1, limitExceeded); err != nil {
		return out, err
	}
	key := newAccessKey(owner, stamp(c))
	out.AccessKey.keyView, out.AccessKey.SecretAccessKey = keyView{owner.Name, key.ID, key.Status, key.Created}, key.Secret
	return out, accessKeys.Insert(c.Tx, key)
}

type listAccessKeysOutput struct {
	pageOutput
	AccessKeyMetadata []keyView
}

func (s *Service) listAccessKeys(c *api.Call, in userListInput) (out listAccessKeysOutput, err error) {
	owner, err := s.findUserOrSelf(c, "ListAccessKeys", in.userOrSelf)
	if err != nil {
		return out, err
	}
	keys, err := accessKeys.All(c.Tx, "WHERE owner_id = $1", owner.ID)
	if err != nil {
		return out, err
	}
	views := make([]keyView, len(keys))
	for i, key := range keys {
		views[i] = keyView{owner.Name, key.ID, key.Status, key.Created}
	}
	out.AccessKeyMetadata, out.pageOutput, err = page(c, "keys/"+owner.ID, in.pageInput, views, func(v keyView) string { return v.AccessKeyID })
	return out, err
}

type accessKeyInput struct {
	userOrSelf
	AccessKeyID string `wire:",required"`
}

// findKey returns a key that the caller may change, and its owner.
func (s *Service) findKey(c *api.Call, action string, in accessKeyInput) (accessKey, entity, error) {
	if err := keyIDRule.CheckUnquoted("accessKeyId", in.AccessKeyID); err != nil {
		return accessKey{}, entity{}, err
	}
	owner, err := s.findUserOrSelf(c, action, in.userOrSelf)
	if err != nil {
		return accessKey{}, entity{}, err
	}
	key, err := accessKeys.One(c.Tx, "WHERE id = $1 AND owner_id = $2", in.AccessKeyID, owner.ID)
	if errors.Is(err, store.ErrNotFound) {
		err = noSuchEntity.Errorf("The Access Key with id %s cannot be found.", in.AccessKeyID)
	} else if key.Operator {
		// There is no console from which a root without a key could make another.
		err = invalidInput.Errorf("The access key %s is the one that Slipway's operator uses for this account, and cannot be changed or deleted.", key.ID)
	}
	return key, owner, err
}

type updateAccessKeyInput struct {
	accessKeyInput
	Status keyStatus `wire:",required"`
}

func (s *Service) updateAccessKey(c *api.Call, in updateAccessKeyInput) (api.None, error) {
	if in.Status != keyActive && in.Status != keyInactive {
		return api.None{}, param.Violation("status", string(in.Status), "satisfy enum value set: [Active, Inactive]")
	}
	key, _, err := s.findKey(c, "UpdateAccessKey", in.accessKeyInput)
	if err != nil {
		return api.None{}, err
	}
	key.Status = in.Status
	return api.None{}, accessKeys.Update(c.Tx, key)
}

func (s *Service) deleteAccessKey(c *api.Call, in accessKeyInput) (api.None, error) {
	key, owner, err := s.findKey(c, "DeleteAccessKey", in)
	if err != nil {
		return api.None{}, err
	}
	if err := endedKeys.Insert(c.Tx, endedKey{key.ID, "of " + owner.ARN + " was deleted", c.Now}); err != nil {
		return api.None{}, err
	}
	return api.None{}, accessKeys.Delete(c.Tx, key.ID)
}
