package fleet

import (
	"errors"
	"net/netip"

	"github.com/slipway-k8s/slipway/internal/store"
)

// BalancerReport is what one host sees of a balancer.
type BalancerReport struct {
	Balancer  string         `db:"balancer"`
	Host      string         `db:"host"`
	Entrances []Entrance     `db:"entrances"`
	Targets   []TargetHealth `db:"targets"`
}

// Entrance says where a listener of a public balancer answers on a host.
type Entrance struct {
	Port    uint16
	Address netip.AddrPort // on the balancer's own loopback address; zero if it cannot listen there
	// Problem says why the balancer's name does not lead to the listener. It is empty if it does.
	Problem string
}

// TargetState is the outcome of a target's health checks.
type TargetState string

// The states of a target.
const (
	Unchecked TargetState = "unchecked"
	Healthy   TargetState = "healthy"
	Unhealthy TargetState = "unhealthy"
)

// TargetHealth is the state of a pool's target.
type TargetHealth struct {
	Pool string
	Target
	State TargetState
	Cause string // why the check that made it Unhealthy failed
}

var balancerReports = store.NewTable[BalancerReport]("balancer_reports", "balancer", "host")

// ReportBalancer stores a host's report, unless the balancer is gone.
func ReportBalancer(tx *store.Tx, r BalancerReport) error {
	if n, err := balancers.Count(tx, "WHERE id = $1", r.Balancer); err != nil || n == 0 {
		return err
	}
	return balancerReports.Put(tx, r)
}

// GetBalancerReport returns a host's report on a balancer, which is empty until it has made one.
func GetBalancerReport(tx *store.Tx, id, host string) (BalancerReport, error) {
	r, err := balancerReports.Get(tx, id, host)
	if errors.Is(err, store.ErrNotFound) {
		return BalancerReport{}, nil
	}
	return r, err
}

// PoolHealth is the state of each target that has been checked.
type PoolHealth map[Target]TargetHealth

// GetPoolHealth joins the reports of the live hosts. A target is healthy if any of them finds it so.
func GetPoolHealth(tx *store.Tx, id, pool string) (PoolHealth, error) {
	reports, err := balancerReports.All(tx, "WHERE balancer = $1 AND host IN (SELECT name FROM hosts WHERE state = $2) ORDER BY host", id, HostLive)
	health := PoolHealth{}
	for _, r := range reports {
		for _, t := range r.Targets {
			if t.Pool == pool && t.State != Unchecked && health[t.Target].State != Healthy {
				health[t.Target] = t
			}
		}
	}
	return health, err
}
