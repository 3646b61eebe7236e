package fleet

import (
	"cmp"
	"slices"

	"github.com/slipway-k8s/slipway/internal/store"
)

// machineMiB is the free memory without which a host refuses to boot a machine.
const machineMiB = 400

// candidate is a host, with how many machines it has, and how many of them are like the one to be placed.
type candidate struct {
	Host
	machines, alike int
}

// Place returns the host that an owner's next machine of a kind goes to. With no hosts, it is the zero Host.
func Place(tx *store.Tx, owner string, kind Kind) (Host, error) {
	all, err := AllHosts(tx)
	if err != nil || len(all) == 0 {
		return Host{}, err
	}
	if len(all) == 1 {
		return all[0], nil
	}
	running, err := machines.All(tx, "WHERE desired = $1", Run)
	return choose(all, running, owner, kind), err
}

// choose prefers, in this order, a host that can act, one with room, one whose loss would take the
// fewest of the machine's kin with it, and the one with the most free memory for each of its machines.
func choose(all []Host, running []Machine, owner string, kind Kind) Host {
	candidates := make([]candidate, len(all))
	for i, h := range all {
		c := candidate{Host: h}
		for _, m := range running {
			if m.Host == h.Name {
				c.machines++
				if m.Owner == owner && m.Kind == kind {
					c.alike++
				}
			}
		}
		candidates[i] = c
	}
	return slices.MinFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.handicap(), b.handicap()), cmp.Compare(a.alike, b.alike), cmp.Compare(b.share(), a.share()))
	}).Host
}

func (c candidate) handicap() int {
	switch {
	case c.State == HostLost:
		return 4
	case c.State == HostSilent:
		return 3
	case c.Draining:
		return 2
	case c.FreeMiB < machineMiB:
		return 1
	}
	return 0
}

// share counts the machines because a host reports its free memory some time after it has booted one.
func (c candidate) share() int64 { return c.FreeMiB / int64(c.machines+1) }
