package api

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/slipway-k8s/slipway/internal/store"
)

type tokenUse struct {
	Scope       Scope  `db:"scope"`
	Operation   string `db:"operation"`
	Token       string `db:"token"`
	Fingerprint string `db:"fingerprint"`
	ResultID    string `db:"result_id"`
}

var tokenUses = store.NewTable[tokenUse]("client_tokens", "scope", "operation", "token", "fingerprint")

// ClientToken is a request's idempotency token. With an empty Token, nothing is found or kept.
type ClientToken struct {
	Operation string
	Token     string
	Arguments any // the whole input; it is compared by its JSON form
}

// Replay says what an earlier use of a client token made.
type Replay struct {
	ID            string // of the resource or update; "" if the token is new
	SameArguments bool
}

// Replay looks for an earlier use of the token, and prefers one with the same arguments.
func (c *Call) Replay(t ClientToken) (Replay, error) {
	if t.Token == "" {
		return Replay{}, nil
	}
	fingerprint, err := t.fingerprint()
	if err != nil {
		return Replay{}, err
	}
	uses, err := tokenUses.All(c.Tx, "WHERE scope = $1 AND operation = $2 AND token = $3 ORDER BY fingerprint", c.Scope, t.Operation, t.Token)
	if err != nil || len(uses) == 0 {
		return Replay{}, err
	}
	for _, use := range uses {
		if use.Fingerprint == fingerprint {
			return Replay{ID: use.ResultID, SameArguments: true}, nil
		}
	}
	return Replay{ID: uses[0].ResultID}, nil
}

// Remember records what this use of the token made.
func (c *Call) Remember(t ClientToken, id string) error {
	if t.Token == "" {
		return nil
	}
	fingerprint, err := t.fingerprint()
	if err != nil {
		return err
	}
	return tokenUses.Put(c.Tx, tokenUse{c.Scope, t.Operation, t.Token, fingerprint, id})
}

func (t ClientToken) fingerprint() (string, error) {
	text, err := json.Marshal(t.Arguments)
	if err != nil {
		return "", err
	}
	var arguments any
	if err := json.Unmarshal(text, &arguments); err != nil {
		return "", err
	}
	text, err = json.Marshal(withoutUnset(arguments))
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:]), err
}

// withoutUnset drops null and empty members, so that a field which a later release adds
// to an input does not change the fingerprints already stored.
func withoutUnset(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			if member == nil || member == "" {
				delete(value, name)
			} else {
				value[name] = withoutUnset(member)
			}
		}
	case []any:
		for i, item := range value {
			value[i] = withoutUnset(item)
		}
	}
	return value
}
