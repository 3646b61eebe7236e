package iam

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// endedKey remembers for a while why a key no longer works.
type endedKey struct {
	ID     string    `db:"id"`
	Reason string    `db:"reason"` // completes "The access key ID"
	Ended  time.Time `db:"ended"`
}

var endedKeys = store.NewTable[endedKey]("iam_ended_keys", "id")

// Credential returns the secret and the principal behind a key that works now. A temporary key
// needs its session token. Its refusals are api.UnknownKey and api.ExpiredToken, each with an explanation.
func (*Service) Credential(tx *store.Tx, accessKeyID, sessionToken string, now time.Time) (api.Credential, error) {
	if !IsTemporary(accessKeyID) {
		credential, err := longTermCredential(tx, accessKeyID)
		if err == nil && sessionToken != "" {
			return api.Credential{}, unknownKey(accessKeyID, "is a long-term key, but the request also carries a session token. Unset AWS_SESSION_TOKEN")
		}
		return credential, err
	}
	row, err := sessionByID(tx, accessKeyID)
	switch {
	case err != nil:
		return api.Credential{}, err
	case sessionToken == "":
		return api.Credential{}, unknownKey(accessKeyID, "is temporary, but the request carries no session token")
	case subtle.ConstantTimeCompare(digest(sessionToken), row.TokenDigest) != 1:
		return api.Credential{}, unknownKey(accessKeyID, "was issued with a different session token from the one in the request")
	}
	return row.credential(tx, now)
}

// Current is Credential for a key whose holder has already proved itself.
func (*Service) Current(tx *store.Tx, accessKeyID string, now time.Time) (api.Principal, error) {
	if !IsTemporary(accessKeyID) {
		credential, err := longTermCredential(tx, accessKeyID)
		return credential.Principal, err
	}
	row, err := sessionByID(tx, accessKeyID)
	if err != nil {
		return api.Principal{}, err
	}
	credential, err := row.credential(tx, now)
	return credential.Principal, err
}

// IsTemporary reports whether an access key id has the form of a session's.
func IsTemporary(accessKeyID string) bool { return strings.HasPrefix(accessKeyID, sessionKeyPrefix) }

func longTermCredential(tx *store.Tx, id string) (api.Credential, error) {
	key, err := accessKeys.Get(tx, id)
	if err != nil {
		return api.Credential{}, explainMissingKey(tx, id, err)
	}
	owner, err := entities.Get(tx, key.OwnerID)
	if err != nil {
		return api.Credential{}, err
	}
	if key.Status != keyActive {
		return api.Credential{}, unknownKey(id, "of "+owner.ARN+" is inactive. `aws iam update-access-key --status Active` turns it on again")
	}
	return api.Credential{Secret: key.Secret, Principal: owner.principal(id)}, nil
}

// principal is a user or a root acting as itself.
func (e entity) principal(accessKeyID string) api.Principal {
	return api.Principal{
		Kind: principalKinds[e.Kind], Account: e.Account, ARN: e.ARN, UserID: e.ID,
		EntityID: e.ID, EntityARN: e.ARN, AccessKeyID: accessKeyID,
	}
}

func sessionByID(tx *store.Tx, id string) (session, error) {
	row, err := sessions.Get(tx, id)
	if err != nil {
		return session{}, explainMissingKey(tx, id, err)
	}
	return row, nil
}

func (row session) credential(tx *store.Tx, now time.Time) (api.Credential, error) {
	owner, err := entities.Get(tx, row.OwnerID)
	if err != nil {
		return api.Credential{}, err
	}
	principal := row.principal(owner)
	if !now.Before(row.Expires) {
		refusal := api.ExpiredToken.Errorf("The security token included in the request is expired")
		refusal.Explanation = fmt.Sprintf("The session %s, with access key %s, expired at %s. By the service clock it is now %s.",
			principal.ARN, row.ID, formatTime(row.Expires), formatTime(now))
		return api.Credential{}, refusal
	}
	return api.Credential{Secret: row.Secret, Principal: principal}, nil
}

// explainMissingKey turns the failure to read a key's row into a refusal, unless the store is at fault.
func explainMissingKey(tx *store.Tx, id string, failure error) error {
	if keyIDRule.Check("", id) != nil || strings.ToUpper(id) != id {
		// It may be a secret in the wrong variable, so it is not repeated.
		return unknownKey("in the request", "does not have the form of one. `slipway env` prints the operator's key")
	}
	if !errors.Is(failure, store.ErrNotFound) {
		return failure
	}
	ended, err := endedKeys.Get(tx, id)
	if errors.Is(err, store.ErrNotFound) {
		return unknownKey(id, "was not issued by this server, or ended more than a day ago. `slipway env` prints the operator's key")
	}
	if err != nil {
		return err
	}
	return unknownKey(id, ended.Reason+" at "+formatTime(ended.Ended))
}

func unknownKey(id, reason string) error {
	refusal := api.UnknownKey.Errorf("The security token included in the request is invalid.")
	refusal.Explanation = "The access key " + id + " " + reason + "."
	return refusal
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }
