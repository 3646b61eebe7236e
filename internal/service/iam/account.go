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
func (s *Service) CreateAccount(tx *store.Tx, id string, now time.Time) (RootKey, error) {
	if !accountID.MatchString(id) {
		return RootKey{}, api.InvalidParameter.Errorf("An account id is 12 digits, and %.40q is not.", id)
	}
	if _, err := entities.Get(tx, id); err == nil {
		if _, err := s.RootKey(tx, id); errors.Is(err, store.ErrNotFound) {
			return RootKey{}, alreadyExists.Errorf("The account %s was deleted, and its id cannot be used again.", id)
		}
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

// Account is an account that has not been closed.
type Account struct {
	Root    api.Principal
	Created time.Time
}

// Accounts lists them, oldest first.
func (*Service) Accounts(tx *store.Tx) ([]Account, error) {
	roots, err := entities.All(tx, "WHERE id IN (SELECT owner_id FROM iam_access_keys WHERE operator) ORDER BY created, id")
	var accounts []Account
	for _, root := range roots {
		accounts = append(accounts, Account{root.principal(""), root.Created})
	}
	return accounts, err
}

// CloseAccount ends an account's keys and sessions, and deletes its users, roles and policies.
// The root stays, so that no later account has the id and sees what other services still hold for it.
func (*Service) CloseAccount(tx *store.Tx, id string, now time.Time) error {
	const inAccount = " IN (SELECT id FROM iam_entities WHERE account = $1)"
	keys, err := store.Values[string](tx,
		"SELECT id FROM iam_access_keys WHERE owner_id"+inAccount+" UNION SELECT id FROM iam_sessions WHERE owner_id"+inAccount, id)
	if err != nil {
		return err
	}
	for _, key := range keys {
		if err := endedKeys.Insert(tx, endedKey{key, "belonged to account " + id + ", which was deleted", now}); err != nil {
			return err
		}
	}
	for _, rows := range []string{
		"iam_sessions WHERE owner_id" + inAccount, "iam_access_keys WHERE owner_id" + inAccount,
		"iam_memberships WHERE member_id" + inAccount, "iam_inline_policies WHERE holder_id" + inAccount,
		"iam_deletion_tasks WHERE account = $1", "iam_entities WHERE account = $1 AND id <> account",
	} {
		if err := tx.Exec("DELETE FROM "+rows, id); err != nil {
			return err
		}
	}
	return nil
}

// Background authorizes work that goes on after its request, such as a stack's. No key is checked
// there, so it also denies the root of an account that has been closed since.
func (s *Service) Background() api.Authorizer { return background{s} }

type background struct{ iam *Service }

func (b background) Authorize(c *api.Call, a api.Access) error {
	if c.Caller.Kind == api.Root {
		if _, err := b.iam.RootKey(c.Tx, c.Caller.Account); errors.Is(err, store.ErrNotFound) {
			return api.Denied(notAuthorized(c.Caller, a), "The account "+c.Caller.Account+" has been deleted.")
		} else if err != nil {
			return err
		}
	}
	return b.iam.Authorize(c, a)
}
