package ec2

import "github.com/slipway-k8s/slipway/internal/aws/api"

// once makes a resource by calling add with a new id, unless the client token has made one already.
func (r resources[T]) once(c *api.Call, token api.ClientToken, add func(id string) error) (made T, err error) {
	const maxToken = 64
	if len(token.Token) > maxToken {
		return made, invalidValue.Errorf("ClientToken is longer than %d characters.", maxToken)
	}
	switch replay, err := c.Replay(token); {
	case err != nil:
		return made, err
	case replay.SameArguments:
		return r.find(c, replay.ID)
	case replay.ID != "":
		return made, code("IdempotentParameterMismatch").Errorf("The client token was already used with other parameters, for %s.", replay.ID)
	}
	id := r.kind.newID()
	if err := add(id); err != nil {
		return made, err
	}
	if err := c.Remember(token, id); err != nil {
		return made, err
	}
	return r.find(c, id)
}
