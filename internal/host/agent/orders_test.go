package agent_test

import (
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
)

func TestAnOrderIsAppliedAtMostOnceAndOnlyUnderItsEpoch(t *testing.T) {
	r := newRig(t)
	m := r.create("vpc-1", "10.0.0.4", spec())
	lease, _, err := reconcile.NewHolder(r.db, "host", time.Hour).Take(t.Context(), m.Owner)
	must(t, err)
	issue := func(id string, epoch int64) {
		r.write(func(tx *store.Tx) error {
			return fleet.IssueOrder(tx, fleet.Order{ID: id, Owner: m.Owner, Epoch: epoch, MachineID: m.ID, Kind: fleet.RestartMachine})
		})
	}
	await := func(id string, state fleet.OrderState) {
		eventually(t, id+" is "+string(state), func() bool {
			return storetest.Load(t, r.db, func(tx *store.Tx) (fleet.Order, error) { return fleet.GetOrder(tx, id) }).State == state
		})
	}
	first := r.ask(m, "run", "")
	issue("stale", lease.Epoch-1)
	await("stale", fleet.OrderFailed)
	want(t, "the boot after a stale order", r.ask(m, "run", ""), first)

	issue("current", lease.Epoch)
	await("current", fleet.OrderDone)
	second := r.ask(m, "run", "")
	want(t, "it was restarted", second != first, true)

	r.stop()
	issue("interrupted", lease.Epoch)
	r.write(func(tx *store.Tx) error { return fleet.ClaimOrder(tx, "interrupted") })
	r.start()
	await("interrupted", fleet.OrderFailed)
	want(t, "the boot after the agent's restart", r.ask(m, "run", ""), second)
}
