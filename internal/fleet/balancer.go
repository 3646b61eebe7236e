package fleet

import (
	"errors"
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/slipway-k8s/slipway/internal/store"
)

// Balancer passes TCP connections to the healthy machines of its pools. Every host runs every balancer.
// A change of one is notified as NetworkWanted.
type Balancer struct {
	ID        string         `db:"id"`
	Name      string         `db:"name"`
	DNSName   string         `db:"dns_name"` // in lower case
	Network   string         `db:"network"`
	Created   time.Time      `db:"created"`
	Public    bool           `db:"public"`
	Loopback  netip.Addr     `db:"loopback"` // where a public one answers on each host; SetBalancer chooses it
	Nodes     []BalancerNode `db:"nodes"`
	Listeners []Listener     `db:"listeners"`
	Pools     []Pool         `db:"pools"`
	CrossZone bool           `db:"cross_zone"`
	Idle      time.Duration  `db:"idle"` // how long a connection may be silent
}

// BalancerNode is a balancer's address in one zone of its VPC.
type BalancerNode struct {
	Zone    string
	Address netip.Addr
}

// Listener leads from a port of a balancer to one of its pools.
type Listener struct {
	Port       uint16
	Pool       string
	TargetPort uint16 // 0 for each target's own
	Header     ProxyHeader
}

// ProxyHeader is the version of the PROXY protocol whose header starts a connection to a target, or 0 for none.
type ProxyHeader int

// The versions of the PROXY protocol.
const (
	ProxyV1 ProxyHeader = 1
	ProxyV2 ProxyHeader = 2
)

// Pool is a set of targets with one health check.
type Pool struct {
	ID      string
	Targets []Target // each is in a zone that has a node
	Check   HealthCheck
	// KeepsClient makes the targets' security groups judge the client's address instead of the balancer's.
	KeepsClient bool
	// FailsOpen sends connections to every target while none is healthy.
	FailsOpen bool
	// Drain is how long the connections to a removed target last. If it is negative, they are left alone.
	Drain time.Duration
}

// Target is a port of a machine.
type Target struct {
	Machine string
	Zone    string
	Port    uint16 // 0 if the listeners and the check name the ports
}

// HealthCheck says how to tell whether a target is healthy.
type HealthCheck struct {
	Port                uint16 // 0 for each target's own
	TLS                 bool
	Path                string // empty if a connection is enough
	FirstCode, LastCode int    // the HTTP statuses that pass
	Header              ProxyHeader
	Interval, Timeout   time.Duration
	Passes, Failures    int // how many in a row change a target's state
}

var balancers = store.NewTable[Balancer]("balancers", "id")

// SetBalancer makes or replaces a balancer.
func SetBalancer(tx *store.Tx, b Balancer) error {
	old, err := balancers.Get(tx, b.ID)
	if errors.Is(err, store.ErrNotFound) {
		if err = nil; b.Public {
			old.Loopback, err = freeLoopback(tx)
		}
	}
	if err != nil {
		return err
	}
	b.Loopback = old.Loopback
	tx.Notify(NetworkWanted, b.Network)
	return balancers.Put(tx, b)
}

// freeLoopback chooses at random, since other installations on the host take from the same block.
func freeLoopback(tx *store.Tx) (netip.Addr, error) {
	for {
		address := netip.AddrFrom4([4]byte{127, 100 + rand.N[byte](100), rand.N[byte](255), 1 + rand.N[byte](254)})
		if n, err := balancers.Count(tx, "WHERE loopback = $1", address); err != nil || n == 0 {
			return address, err
		}
	}
}

// RemoveBalancer removes a balancer of a VPC, if there is one.
func RemoveBalancer(tx *store.Tx, id, network string) error {
	tx.Notify(NetworkWanted, network)
	return balancers.Delete(tx, id)
}

// Balancers lists every balancer, the oldest first.
func Balancers(tx *store.Tx) ([]Balancer, error) { return balancers.All(tx, "ORDER BY created, id") }

// BalancerAddresses lists the addresses of the nodes of a VPC's balancers.
func BalancerAddresses(tx *store.Tx, network string) ([]netip.Addr, error) {
	return nodeAddresses(balancers.All(tx, "WHERE network = $1 ORDER BY id", network))
}

// ResolveBalancer returns the nodes' addresses of the balancer of a VPC that has this name, if there is one.
func ResolveBalancer(tx *store.Tx, network, dnsName string) ([]netip.Addr, error) {
	return nodeAddresses(balancers.All(tx, "WHERE network = $1 AND dns_name = $2", network, dnsName))
}

func nodeAddresses(all []Balancer, err error) (addresses []netip.Addr, _ error) {
	for _, b := range all {
		for _, n := range b.Nodes {
			addresses = append(addresses, n.Address)
		}
	}
	return addresses, err
}
