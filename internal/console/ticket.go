package console

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds sign-in links and sessions, so that every server of an installation honours them.
var Schema = store.Schema{Name: "console", Files: migrations}

// These are real time, which `slipway clock advance` does not move.
const (
	linkLifetime    = 5 * time.Minute
	sessionLifetime = 12 * time.Hour
)

type ticketKind string

const (
	linkTicket    ticketKind = "link"
	sessionTicket ticketKind = "session"
)

// ticket is what is stored of a secret that a browser holds.
type ticket struct {
	Digest  string     `db:"digest"`
	Kind    ticketKind `db:"kind"`
	Expires time.Time  `db:"expires"`
}

var tickets = store.NewTable[ticket]("console_tickets", "digest")

func digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func issue(tx *store.Tx, kind ticketKind, lifetime time.Duration) (secret string, err error) {
	now, err := tx.Now()
	if err != nil {
		return "", err
	}
	secret = rand.Text()
	return secret, errors.Join(tickets.DeleteAll(tx, "WHERE expires <= $1", now), tickets.Insert(tx, ticket{digest(secret), kind, now.Add(lifetime)}))
}

func valid(tx *store.Tx, kind ticketKind, secret string) (bool, error) {
	now, err := tx.Now()
	if err != nil {
		return false, err
	}
	n, err := tickets.Count(tx, "WHERE digest = $1 AND kind = $2 AND expires > $3", digest(secret), kind, now)
	return n > 0, err
}

// NewLink returns the path and query of a link that signs one browser in.
func NewLink(ctx context.Context, db *store.DB) (string, error) {
	var secret string
	err := db.Write(ctx, func(tx *store.Tx) (err error) {
		secret, err = issue(tx, linkTicket, linkLifetime)
		return err
	})
	return Prefix + "sign-in?token=" + secret, err
}

// redeem trades a link for a session, or returns "" if the link is used up, expired or unknown.
func redeem(ctx context.Context, db *store.DB, link string) (session string, err error) {
	// A guess must not make the database's one writer wait.
	if ok, err := store.Load(ctx, db, func(tx *store.Tx) (bool, error) { return valid(tx, linkTicket, link) }); err != nil || !ok {
		return "", err
	}
	err = db.Write(ctx, func(tx *store.Tx) (err error) {
		if err := tx.ExecOne("DELETE FROM console_tickets WHERE digest = $1", digest(link)); err != nil {
			return err
		}
		session, err = issue(tx, sessionTicket, sessionLifetime)
		return err
	})
	if errors.Is(err, store.ErrNotFound) {
		return "", nil
	}
	return session, err
}
