package kms

import (
	"errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Envelope is a data key that another service keeps for one of its resources. A KMS key wraps it,
// and it opens only while that key is enabled and the grant that came with it stands.
type Envelope struct {
	KeyARN  string `db:"key_arn"`
	GrantID string `db:"grant_id"`
	Wrapped []byte `db:"wrapped_key"`
}

// GrantRevoked is why an Envelope does not open once its grant is gone.
var GrantRevoked = api.Code{Name: "GrantRevoked", Status: api.AccessDenied.Status}

// NewEnvelope makes a 32-byte data key for a role's use. The caller needs DescribeKey and CreateGrant on the key.
func (s *Service) NewEnvelope(c *api.Call, keyRef, roleARN, grantName string) (Envelope, error) {
	k, err := s.open(c, keyRef, use{action: "DescribeKey", shared: true})
	if err != nil {
		return Envelope{}, err
	}
	made, err := s.CreateGrant(c, CreateGrantInput{KeyRef: KeyRef{k.arn()}, GranteePrincipal: roleARN, Name: grantName, Operations: []string{"Encrypt", "Decrypt"}})
	if err != nil {
		return Envelope{}, err
	}
	version, _ := k.rotation(c.Now)
	wrapped, err := k.seal(version, randomBytes(32), nil)
	return Envelope{k.arn(), made.GrantID, wrapped}, err
}

// OpenEnvelope returns the data key, or NotFound, Disabled, InvalidState or GrantRevoked.
func (*Service) OpenEnvelope(c *api.Call, e Envelope) ([]byte, error) {
	scope, resource, err := locate(c, e.KeyARN)
	if err != nil {
		return nil, err
	}
	k, err := find(c, scope, resource)
	if err != nil {
		return nil, err
	}
	if err := k.checkUsable(); err != nil {
		return nil, err
	}
	if _, err := grants.Get(c.Tx, e.GrantID); errors.Is(err, store.ErrNotFound) {
		return nil, GrantRevoked.Errorf("The grant %s on %s has been revoked.", e.GrantID, e.KeyARN)
	} else if err != nil {
		return nil, err
	}
	text, err := parseCiphertext(e.Wrapped)
	if err != nil {
		return nil, err
	}
	return k.unseal(text, nil)
}

// DiscardEnvelope retires an envelope's grant.
func (*Service) DiscardEnvelope(tx *store.Tx, e Envelope) error { return grants.Delete(tx, e.GrantID) }
