package iam

import (
	"crypto/rand"
	"crypto/sha256"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	sessionKeyPrefix = "ASIA"
	// keptAfterEnd is how long a refusal can still say that a key expired or was deleted.
	keptAfterEnd  = 24 * time.Hour
	sweepInterval = time.Minute
)

// Terms is what a session carries besides its keys.
type Terms struct {
	// Kind is AssumedRole, FederatedUser, or for a session that acts as its owner, User or Root.
	Kind           api.PrincipalKind   `db:"kind"`
	OwnerID        string              `db:"owner_id"` // the role, or the user or root that asked
	Name           string              `db:"name"`
	SourceIdentity string              `db:"source_identity"`
	Tags           map[string]string   `db:"tags"`
	TransitiveTags []string            `db:"transitive_tags"` // keys of Tags, spelled as there
	Policy         string              `db:"policy"`
	PolicyARNs     []string            `db:"policy_arns"`
	ProviderKeys   map[string][]string `db:"provider_keys"` // condition keys from a web identity
	Expires        time.Time           `db:"expires"`
}

type session struct {
	ID          string    `db:"id"`
	Secret      string    `db:"secret"`
	TokenDigest []byte    `db:"token_digest"`
	Issued      time.Time `db:"issued"`
	Terms
}

var sessions = store.NewTable[session]("iam_sessions", "id")

// Session is a set of temporary credentials.
type Session struct {
	Principal   api.Principal
	AccessKeyID string
	Secret      string
	Token       string
	Expires     time.Time
}

// StartSession stores a session that STS has decided to issue. It checks the session's policies, and nothing else.
func (s *Service) StartSession(c *api.Call, terms Terms) (Session, error) {
	owner, err := entities.Get(c.Tx, terms.OwnerID)
	if err != nil {
		return Session{}, err
	}
	if err := s.checkSessionPolicies(c.Tx, owner.Account, terms); err != nil {
		return Session{}, err
	}
	if err := s.sweep(c.Tx, c.Now); err != nil {
		return Session{}, err
	}
	if owner.Kind == roleKind {
		if err := noteRoleUse(c, owner); err != nil {
			return Session{}, err
		}
	}
	token := randomBase64(96)
	row := session{ID: sessionKeyPrefix + rand.Text()[:16], Secret: randomBase64(30), TokenDigest: digest(token), Issued: c.Now, Terms: terms}
	return Session{row.principal(owner), row.ID, row.Secret, token, row.Expires}, sessions.Insert(c.Tx, row)
}

// SessionTerms returns what a session carries, or store.ErrNotFound.
func (*Service) SessionTerms(tx *store.Tx, accessKeyID string) (Terms, error) {
	row, err := sessions.Get(tx, accessKeyID)
	return row.Terms, err
}

// EndSession deletes a session, if it exists.
func (*Service) EndSession(tx *store.Tx, accessKeyID string) error {
	return sessions.Delete(tx, accessKeyID)
}

func (row session) principal(owner entity) api.Principal {
	p, scope := owner.principal(row.ID), api.NewScope(owner.Account, "")
	p.Kind, p.SessionName, p.SessionIssued, p.SourceIdentity = row.Kind, row.Name, row.Issued, row.SourceIdentity
	switch row.Kind {
	case api.AssumedRole:
		p.ARN, p.UserID = scope.ARN("sts", "assumed-role/"+owner.Name+"/"+row.Name), owner.ID+":"+row.Name
	case api.FederatedUser:
		p.ARN, p.UserID = scope.ARN("sts", "federated-user/"+row.Name), owner.Account+":"+row.Name
		p.EntityARN, p.EntityID = p.ARN, p.UserID
	}
	return p
}

func digest(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

func endSessionsOf(c *api.Call, owner entity) error {
	ids, err := store.Values[string](c.Tx, "SELECT id FROM iam_sessions WHERE owner_id = $1", owner.ID)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if err := endedKeys.Insert(c.Tx, endedKey{id, "belonged to a session of " + owner.ARN + ", which was deleted", c.Now}); err != nil {
			return err
		}
	}
	return sessions.DeleteAll(c.Tx, "WHERE owner_id = $1", owner.ID)
}

// sweep forgets keys that ended long ago. It runs as sessions are added, which bounds the tables, but
// not each time, since on PostgreSQL concurrent sweeps collide. A sweep that is rolled back is only late.
func (s *Service) sweep(tx *store.Tx, now time.Time) error {
	if now.Sub(time.Unix(s.lastSweep.Load(), 0)) < sweepInterval {
		return nil
	}
	s.lastSweep.Store(now.Unix())
	horizon := now.Add(-keptAfterEnd)
	if err := sessions.DeleteAll(tx, "WHERE expires < $1", horizon); err != nil {
		return err
	}
	return endedKeys.DeleteAll(tx, "WHERE ended < $1", horizon)
}
