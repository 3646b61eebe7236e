package kms

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/store"
)

// grant lets one principal use a key for some operations, whatever the key's policy omits.
type grant struct {
	ID             string    `db:"id"`
	KeyID          string    `db:"key_id"`
	Name           string    `db:"name"`
	CreatedAt      time.Time `db:"created_at"`
	IssuingAccount string    `db:"issuing_account"`
	// A principal's id is that of its user or role, so that a later namesake gains nothing. For the others it is the ARN.
	Grantee   string `db:"grantee"`
	GranteeID string `db:"grantee_id"`
	Retiree   string `db:"retiree"`
	RetireeID string `db:"retiree_id"`

	Operations    []string          `db:"operations"`
	ContextEquals map[string]string `db:"context_equals"`
	ContextSubset map[string]string `db:"context_subset"`
}

var grants = store.NewTable[grant]("kms_grants", "id")

// grantOperations are those that a grant on a symmetric encryption key can hold.
var grantOperations = []string{
	"Decrypt", "Encrypt", "GenerateDataKey", "GenerateDataKeyWithoutPlaintext", "GenerateDataKeyPair", "GenerateDataKeyPairWithoutPlaintext",
	"ReEncryptFrom", "ReEncryptTo", "CreateGrant", "RetireGrant", "DescribeKey",
}

func (g grant) allows(u use) bool {
	switch {
	case !slices.Contains(g.Operations, u.action):
		return false
	case u.delegated != nil:
		return g.covers(*u.delegated)
	case u.action == "DescribeKey": // it has no encryption context to constrain
		return true
	}
	return contains(u.context, g.ContextSubset) && (len(g.ContextEquals) == 0 || maps.Equal(u.context, g.ContextEquals))
}

// covers reports whether a grantee may pass on the child: it allows nothing that g does not.
func (g grant) covers(child grant) bool {
	for _, operation := range child.Operations {
		if !slices.Contains(g.Operations, operation) {
			return false
		}
	}
	if len(g.ContextEquals) > 0 {
		return maps.Equal(child.ContextEquals, g.ContextEquals)
	}
	return contains(child.ContextSubset, g.ContextSubset) || contains(child.ContextEquals, g.ContextSubset)
}

func contains(whole, part map[string]string) bool {
	for name, want := range part {
		if value, ok := whole[name]; !ok || value != want {
			return false
		}
	}
	return true
}

// repeats reports whether g is a retry of the request that made the older grant.
func (g grant) repeats(older grant) bool {
	return g.Name != "" && g.Name == older.Name && g.GranteeID == older.GranteeID && g.RetireeID == older.RetireeID &&
		slices.Equal(g.Operations, older.Operations) && maps.Equal(g.ContextEquals, older.ContextEquals) && maps.Equal(g.ContextSubset, older.ContextSubset)
}

const grantTokenPrefix = "grant:"

func (g grant) token() string {
	return base64.RawURLEncoding.EncodeToString([]byte(grantTokenPrefix + g.ID))
}

func parseGrantToken(token string) (grantID string, err error) {
	raw, err := base64.RawURLEncoding.DecodeString(token)
	id, ok := strings.CutPrefix(string(raw), grantTokenPrefix)
	if err != nil || !ok || strings.Trim(id, "0123456789abcdef") != "" {
		return "", invalidGrantToken.Errorf("The grant token was not issued by CreateGrant.")
	}
	return id, nil
}

// GrantTokens hurry new grants on AWS. Here a grant holds from its commit, so they are only checked.
type GrantTokens struct{ GrantTokens []string }

func (t GrantTokens) check() error {
	if len(t.GrantTokens) > 10 {
		return invalid.Errorf("GrantTokens may have at most 10 items.")
	}
	for _, token := range t.GrantTokens {
		if _, err := parseGrantToken(token); err != nil {
			return err
		}
	}
	return nil
}
