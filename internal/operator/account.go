package operator

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// Account is what `slipway account list --json` prints for one. Scripts depend on its names.
type Account struct {
	ID      string    `json:"id"`
	Created time.Time `json:"created"`
}

// AccountRegistry is the part of a Backend that lists and closes accounts.
type AccountRegistry interface {
	// Accounts lists the open accounts, oldest first.
	Accounts(ctx context.Context) ([]Account, error)

	// CloseAccount begins to delete what runs in an account, and describes what is left. Call it
	// until nothing is: that call has closed the account.
	CloseAccount(ctx context.Context, id string) (left []string, err error)
}

// Accounts lists the open accounts.
func (c *Client) Accounts(ctx context.Context) ([]Account, error) {
	return call[[]Account](ctx, c, http.MethodGet, "accounts", nil, nil)
}

// CloseAccount takes one step towards closing an account, and describes what is left.
func (c *Client) CloseAccount(ctx context.Context, id string) ([]string, error) {
	return call[[]string](ctx, c, http.MethodPost, "accounts/close", url.Values{"id": {id}}, nil)
}

func (s server) accounts(r *http.Request) ([]Account, error) { return s.backend.Accounts(r.Context()) }

func (s server) closeAccount(r *http.Request) ([]string, error) {
	left, err := s.backend.CloseAccount(r.Context(), arg(r, "id"))
	return list(left), err
}
