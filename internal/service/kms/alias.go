package kms

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/lazy"
	"github.com/slipway-k8s/slipway/internal/store"
)

const aliasPrefix = "alias/"

var aliasSyntax = lazy.Regexp(`^alias/[a-zA-Z0-9/_-]{1,250}$`)

// Alias is another name for a key.
type Alias struct {
	Scope     api.Scope `db:"scope" wire:"-"`
	Name      string    `db:"name" wire:"AliasName"`
	ID        string    `db:"id" wire:"-"` // tells it from an earlier alias of the same name
	KeyID     string    `db:"key_id" wire:"TargetKeyId"`
	CreatedAt time.Time `db:"created_at" wire:"CreationDate"`
	UpdatedAt time.Time `db:"updated_at" wire:"LastUpdatedDate"`
}

var aliases = store.NewTable[Alias]("kms_aliases", "scope", "name")

// AliasRef names an alias.
type AliasRef struct {
	AliasName string `wire:",required"`
}

// AliasInput is the request of CreateAlias and UpdateAlias.
type AliasInput struct {
	AliasRef
	TargetKeyID string `wire:",required"`
}

// openAlias authorizes an action on an alias's name, and returns the alias or store.ErrNotFound.
func openAlias(c *api.Call, action string, ref AliasRef) (Alias, error) {
	if err := c.Authorize("kms:"+action, c.Scope.ARN(serviceName, ref.AliasName)); err != nil {
		return Alias{}, err
	}
	if !aliasSyntax.MatchString(ref.AliasName) {
		return Alias{}, invalidAliasName.Errorf("The alias %.300q must be alias/ and then 1 to 250 letters, digits or /_-.", ref.AliasName)
	}
	if strings.HasPrefix(ref.AliasName, aliasPrefix+"aws/") {
		return Alias{}, invalidAliasName.Errorf("The prefix alias/aws/ is reserved for AWS managed keys.")
	}
	if err := eraseDeleted(c); err != nil {
		return Alias{}, err
	}
	return aliases.Get(c.Tx, c.Scope, ref.AliasName)
}

// existingAlias also needs the permission of the alias's current key.
func (s *Service) existingAlias(c *api.Call, action string, ref AliasRef) (Alias, error) {
	a, err := openAlias(c, action, ref)
	if errors.Is(err, store.ErrNotFound) {
		return a, NotFound.Errorf("Alias %s is not found.", c.Scope.ARN(serviceName, ref.AliasName))
	} else if err != nil {
		return a, err
	}
	_, err = s.manage(c, action, KeyRef{a.KeyID})
	return a, err
}

func (s *Service) point(c *api.Call, action string, a Alias, target string) error {
	k, err := s.manage(c, action, KeyRef{target})
	if err := cmp.Or(err, k.checkKept()); err != nil {
		return err
	}
	others, err := aliases.Count(c.Tx, "WHERE key_id = $1 AND name <> $2", k.ID, a.Name)
	if err := cmp.Or(err, aliasQuota.Check(c.Tx, others+1, limitExceeded)); err != nil {
		return err
	}
	a.KeyID, a.UpdatedAt = k.ID, c.Now
	return aliases.Put(c.Tx, a)
}

// CreateAlias gives a key another name.
func (s *Service) CreateAlias(c *api.Call, in AliasInput) (out api.None, err error) {
	if _, err := openAlias(c, "CreateAlias", in.AliasRef); err == nil {
		return out, alreadyExists.Errorf("An alias with the name %s already exists", c.Scope.ARN(serviceName, in.AliasName))
	} else if !errors.Is(err, store.ErrNotFound) {
		return out, err
	}
	return out, s.point(c, "CreateAlias", Alias{Scope: c.Scope, Name: in.AliasName, ID: uuid.NewString(), CreatedAt: c.Now}, in.TargetKeyID)
}

// UpdateAlias points an alias at another key.
func (s *Service) UpdateAlias(c *api.Call, in AliasInput) (out api.None, err error) {
	a, err := s.existingAlias(c, "UpdateAlias", in.AliasRef)
	if err != nil {
		return out, err
	}
	return out, s.point(c, "UpdateAlias", a, in.TargetKeyID)
}

// DeleteAlias removes an alias and leaves its key.
func (s *Service) DeleteAlias(c *api.Call, in AliasRef) (out api.None, err error) {
	a, err := s.existingAlias(c, "DeleteAlias", in)
	if err != nil {
		return out, err
	}
	return out, aliases.Delete(c.Tx, a.Scope, a.Name)
}

type (
	// ListAliasesInput is ListAliases's request.
	ListAliasesInput struct {
		KeyID string
		Paging
	}
	// ListedAlias is an alias on the wire.
	ListedAlias struct {
		Alias
		AliasARN    string
		Incarnation string `wire:"-"`
	}
	// ListAliasesOutput is ListAliases's reply.
	ListAliasesOutput struct {
		Aliases []ListedAlias
		Continuation
	}
)

// ListAliases returns the scope's aliases, or those of one key.
func (*Service) ListAliases(c *api.Call, in ListAliasesInput) (out ListAliasesOutput, err error) {
	if err := c.Authorize("kms:ListAliases", "*"); err != nil {
		return out, err
	}
	var only key
	if in.KeyID != "" {
		_, resource, err := locate(c, in.KeyID)
		if err != nil {
			return out, err
		}
		if only, err = find(c, c.Scope, resource); err != nil {
			return out, err
		}
	}
	all, err := aliases.All(c.Tx, "WHERE key_id IN (SELECT id FROM kms_keys WHERE "+undeleted+" AND scope = $2 AND $3 IN ('', id))", c.Now, c.Scope, only.ID)
	if err != nil {
		return out, err
	}
	for _, a := range all {
		out.Aliases = append(out.Aliases, ListedAlias{a, a.Scope.ARN(serviceName, a.Name), a.ID})
	}
	out.Aliases, out.Continuation, err = page(c, "ListAliases/"+only.ID, in.Paging, 50, 100, out.Aliases, func(a ListedAlias) string { return a.Name })
	return out, err
}
