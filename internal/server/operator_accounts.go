package server

import (
	"context"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/service/teardown"
	"github.com/slipway-k8s/slipway/internal/store"
)

func (b backend) Accounts(ctx context.Context) ([]operator.Account, error) {
	all, err := store.Load(ctx, b.db, b.iam.Accounts)
	var accounts []operator.Account
	for _, a := range all {
		accounts = append(accounts, operator.Account{ID: a.Root.Account, Created: a.Created})
	}
	return accounts, err
}

func (b backend) CloseAccount(ctx context.Context, id string) (left []string, err error) {
	if id == firstAccount {
		return nil, operator.Refusef("account %s is the server's own; `slipway down --purge` deletes it with everything else", id)
	}
	root, err := store.Load(ctx, b.db, func(tx *store.Tx) (api.Principal, error) {
		accounts, err := b.iam.Accounts(tx)
		for _, a := range accounts {
			if a.Root.Account == id {
				return a.Root, nil
			}
		}
		if err == nil {
			err = operator.Refusef("there is no account %.40q; `slipway account list` shows them", id)
		}
		return api.Principal{}, err
	})
	if err != nil {
		return nil, err
	}
	left, err = b.teardown.Step(ctx, root, func(tx *store.Tx) error { return b.iam.CloseAccount(tx, id, b.clock.Now()) })
	return left, refusal(err)
}

func (s *server) wireTeardown() { s.teardown = teardown.New(s.db, s.calls, s.apis) }
