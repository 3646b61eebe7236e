package eksapi

import (
	"errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Create makes a resource once for each client token. A replay returns what load finds under the
// id that create returned the first time, unless that has been deleted (store.ErrNotFound) since.
// Call it after authorizing and before any check of names or quotas.
func Create[T any](c *api.Call, token api.ClientToken, load func(id string) (T, error), create func() (T, string, error)) (T, error) {
	var none T
	replay, err := replayOf(c, token)
	if err != nil {
		return none, err
	}
	if replay.ID != "" {
		original, err := load(replay.ID)
		if err == nil && !replay.SameArguments {
			return none, InvalidParameter.Errorf("The clientRequestToken %q was already used with other parameters.", token.Token)
		}
		if !errors.Is(err, store.ErrNotFound) {
			return original, err
		}
	}
	created, id, err := create()
	if err != nil {
		return none, err
	}
	return created, c.Remember(token, id)
}

// Change makes a change once for each client token and set of arguments. A replay changes nothing
// and returns what load finds under the id that change returned the first time.
func Change[T any](c *api.Call, token api.ClientToken, load func(id string) (T, error), change func() (T, string, error)) (T, error) {
	var none T
	replay, err := replayOf(c, token)
	if err != nil {
		return none, err
	}
	if replay.SameArguments {
		if original, err := load(replay.ID); !errors.Is(err, store.ErrNotFound) {
			return original, err
		}
	}
	changed, id, err := change()
	if err != nil {
		return none, err
	}
	return changed, c.Remember(token, id)
}

// ChangeByUpdate is Change for a change that is an Update record.
func ChangeByUpdate(c *api.Call, token api.ClientToken, change func() (Update, error)) (UpdateOutput, error) {
	u, err := Change(c, token,
		func(id string) (Update, error) { return GetUpdate(c.Tx, id) },
		func() (Update, string, error) {
			u, err := change()
			return u, u.ID, err
		})
	return UpdateOutput{u.Describe()}, err
}

func replayOf(c *api.Call, token api.ClientToken) (api.Replay, error) {
	if n := len(token.Token); n > 0 && (n < 33 || n > 126) {
		return api.Replay{}, InvalidParameter.Errorf("The client request token parameter must be between 33 and 126 characters.")
	}
	return c.Replay(token)
}
