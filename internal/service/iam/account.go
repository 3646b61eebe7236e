package iam

import (
	"errors"
	"regexp"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

var accountID = regexp.MustCompile(`^[0-9]{12}$`)

// RootKey is the access key with which the operator acts as an account's root.
type RootKey struct {
	AccessKeyID string
	Secret      string
}

// CreateAccount makes an empty account and its random root key.
func (*Service) CreateAccount(tx *store.Tx, id string, now time.Time) (RootKey, error) {
	if !accountID.MatchString(id) {
		return RootKey{}, api.InvalidParameter.Errorf("An account id is 12 digits, and %.40q is not.", id)
	}
	if _, err := entities.Get(tx, id); err == nil {
		return RootKey{}, alreadyExists.Errorf("The account %s already exists.", id)
	} else if !errors.Is(err, store.ErrNotFound) {
		return RootKey{}, err
	}
	root := entity{ID: id, Account: id, Kind: rootKind, ARN: rootARN(id), Created: now.Truncate(time.Second)}
	if err := entities.Insert(tx, root); err != nil {
		return RootKey{}, err
	}
	key := newAccessKey(root, root.Created)
	key.Operator = true
	return RootKey{key.ID, key.Secret}, accessKeys.Insert(tx, key)
}

// RootKey returns the key that CreateAccount made, or store.ErrNotFound if there is no such account.
func (*Service) RootKey(tx *store.Tx, account string) (RootKey, error) {
	key, err := accessKeys.One(tx, "WHERE owner_id = $1 AND operator", account)
	return RootKey{key.ID, key.Secret}, err
}
