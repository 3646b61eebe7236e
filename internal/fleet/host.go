package fleet

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/slipway-k8s/slipway/internal/store"
)

// HostChanged is notified with a host's name when it joins, leaves, or changes its state or address.
const HostChanged store.Topic = "host-changed"

// MaxHosts is how many hosts an installation can have. A host's number is the last byte of some addresses.
const MaxHosts = 250

// HostState is what the other hosts last concluded about one.
type HostState string

// The states of a host.
const (
	HostLive   HostState = "live"
	HostSilent HostState = "silent" // its server does not answer, and its machines may be running
	HostLost   HostState = "lost"   // nor do its machines answer
)

// Host is one data directory, with its server and its machines.
type Host struct {
	Name   string `db:"name"`
	Number int    `db:"number"`     // from 1 to MaxHosts
	Key    string `db:"public_key"` // identifies the data directory, and authenticates its tunnel

	Advertised netip.AddrPort `db:"advertised"` // where its tunnel listens; zero on a host that is alone
	Listening  netip.AddrPort `db:"listening"`  // where a client on it reaches its server
	Capacity

	State       HostState `db:"state"`
	Draining    bool      `db:"draining"`
	AssumedDead time.Time `db:"assumed_dead"` // when the operator gave their word, if they have
}

// Capacity is a host's size, and what it last had free.
type Capacity struct {
	MilliCPU  int64 `db:"milli_cpu"`
	MemoryMiB int64 `db:"memory_mib"`
	FreeMiB   int64 `db:"free_mib"`
}

var hosts = store.NewTable[Host]("hosts", "name")

// GetHost returns a host, or store.ErrNotFound.
func GetHost(tx *store.Tx, name string) (Host, error) { return hosts.Get(tx, name) }

// AllHosts lists the hosts by number.
func AllHosts(tx *store.Tx) ([]Host, error) { return hosts.All(tx, "ORDER BY number") }

// Join records that a host's server has started, and returns its row. A host is known by its key.
// A new one gets the name that it asks for, with its number added if that is taken.
func Join(tx *store.Tx, h Host) (Host, error) {
	all, err := AllHosts(tx)
	if err != nil {
		return h, err
	}
	if i := slices.IndexFunc(all, func(other Host) bool { return other.Key == h.Key }); i >= 0 {
		h.Name, h.Number, h.Draining = all[i].Name, all[i].Number, all[i].Draining
	} else {
		for h.Number = 1; slices.ContainsFunc(all, func(other Host) bool { return other.Number == h.Number }); {
			h.Number++
		}
		for slices.ContainsFunc(all, func(other Host) bool { return other.Name == h.Name }) {
			h.Name += "-" + strconv.Itoa(h.Number)
		}
	}
	if h.Number > MaxHosts {
		return h, fmt.Errorf("an installation has %d hosts at most; `slipway host remove` forgets one that is gone", MaxHosts)
	}
	h.State, h.AssumedDead = HostLive, time.Time{}
	return h, saveHost(tx, h)
}

func saveHost(tx *store.Tx, h Host) error {
	tx.Notify(HostChanged, h.Name)
	return hosts.Put(tx, h)
}

// ReportFree stores how much memory a host has free.
func ReportFree(tx *store.Tx, name string, mib int64) error {
	return tx.Exec("UPDATE hosts SET free_mib = $2 WHERE name = $1", name, mib)
}

// SetDraining says whether a host is to be emptied. It then gets no new machines, and the owners of those that it has are told.
func SetDraining(tx *store.Tx, name string, draining bool) error {
	h, err := GetHost(tx, name)
	if err != nil {
		return err
	}
	held, err := MachinesOn(tx, name)
	for _, m := range held {
		notifyReported(tx, m)
	}
	h.Draining = draining
	return errors.Join(err, saveHost(tx, h))
}

// Vacating reports whether a machine's host is being drained, so that its owner should replace it.
// It is not while no other host can take the replacement, which would come back here and be replaced without end.
func Vacating(tx *store.Tx, m Machine) (bool, error) {
	n, err := hosts.Count(tx, "WHERE name = $1 AND draining AND EXISTS (SELECT 1 FROM hosts WHERE state = $2 AND NOT draining)", m.Host, HostLive)
	return n > 0, err
}

// Unattended reports whether a machine's host has no live server. The machine may be running, but nobody takes its orders.
func Unattended(tx *store.Tx, m Machine) (bool, error) {
	n, err := hosts.Count(tx, "WHERE name = $1 AND state <> $2", m.Host, HostLive)
	return n > 0, err
}

// MachinesOn lists a host's machines by id.
func MachinesOn(tx *store.Tx, host string) ([]Machine, error) {
	return machines.All(tx, "WHERE host = $1 ORDER BY id", host)
}
