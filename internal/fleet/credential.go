package fleet

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/slipway-k8s/slipway/internal/store"
)

type credentialRow struct {
	MachineID string    `db:"machine_id"`
	Digest    string    `db:"digest"`
	IssuedAt  time.Time `db:"issued_at"`
}

var credentials = store.NewTable[credentialRow]("machine_credentials", "machine_id")

// IssueCredential returns the bearer token for a machine's next boot, and revokes the last boot's.
// Only its digest is stored.
func IssueCredential(tx *store.Tx, id string) (string, error) {
	m, err := machines.Get(tx, id)
	if err != nil {
		return "", err
	}
	if m.Desired != Run {
		return "", fmt.Errorf("machine %s gets no credential, as it should %s", id, m.Desired)
	}
	token := rand.Text() + rand.Text()
	return token, credentials.Put(tx, credentialRow{id, digest(token), time.Now()})
}

// Authenticate returns the machine whose current boot holds the token, or store.ErrNotFound.
func Authenticate(tx *store.Tx, token string) (Machine, error) {
	return machines.One(tx, "WHERE id = (SELECT machine_id FROM machine_credentials WHERE digest = $1)", digest(token))
}

// BootedAt returns the real time at which a machine's latest boot began, or store.ErrNotFound
// if it has had none or should not run.
func BootedAt(tx *store.Tx, id string) (time.Time, error) {
	row, err := credentials.Get(tx, id)
	return row.IssuedAt, err
}

func digest(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}
