package fleet

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/store"
)

// How long a connection to one target may take. The last that is tried has nobody to make way for.
const (
	dialTimeout     = 700 * time.Millisecond
	lastDialTimeout = 2 * time.Second
)

// Health names those of a forward's targets that callers should avoid.
type Health struct {
	Resting []netip.AddrPort `db:"resting"` // these keep their connections, and get new ones only if no other takes them
	Down    []netip.AddrPort `db:"down"`    // these also lose their connections
}

// SetForwardHealth says which targets to avoid, if there is such a forward.
func SetForwardHealth(tx *store.Tx, id string, h Health) error {
	tx.Notify(ForwardWanted, id)
	return tx.Exec("UPDATE forwards SET resting = $2, down = $3 WHERE id = $1", id, h.Resting, h.Down)
}

func (h Health) rank(target netip.AddrPort) int {
	switch {
	case slices.Contains(h.Down, target):
		return 2
	case slices.Contains(h.Resting, target):
		return 1
	}
	return 0
}

// Abandoned reports whether a connection to the target should be given up for another of the targets.
// When all are down it is not: the probes may be what is broken.
func (h Health) Abandoned(targets []netip.AddrPort, target netip.AddrPort) bool {
	usable := func(t netip.AddrPort) bool { return slices.Contains(targets, t) && !slices.Contains(h.Down, t) }
	return target.IsValid() && !usable(target) && slices.ContainsFunc(targets, usable)
}

// Dial connects to the healthiest target that accepts, choosing among equals at random.
func (h Health) Dial(ctx context.Context, targets []netip.AddrPort, dial func(context.Context, netip.AddrPort) (net.Conn, error)) (net.Conn, netip.AddrPort, error) {
	order := slices.DeleteFunc(slices.Clone(targets), func(t netip.AddrPort) bool { return h.Abandoned(targets, t) })
	rand.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	slices.SortStableFunc(order, func(a, b netip.AddrPort) int { return h.rank(a) - h.rank(b) })
	err := errors.New("the cluster has no control-plane member")
	for i, target := range order {
		timeout := dialTimeout
		if i == len(order)-1 {
			timeout = lastDialTimeout
		}
		attempt, cancel := context.WithTimeout(ctx, timeout)
		var conn net.Conn
		conn, err = dial(attempt, target)
		cancel()
		if err == nil {
			return conn, target, nil
		}
	}
	return nil, netip.AddrPort{}, err
}
