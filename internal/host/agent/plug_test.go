package agent_test

import (
	"crypto/rand"
	"errors"
	"net/netip"
	"testing"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/store"
)

func (r *rig) createUnplugged() fleet.Machine {
	m := fleet.Machine{ID: "cp-" + rand.Text(), Kind: fleet.Member, Owner: "cluster"}
	r.write(func(tx *store.Tx) error { return fleet.CreateMachine(tx, m, spec()) })
	r.await(m, fleet.Running)
	eventually(r.t, "its program has started", func() bool { return r.starts(m) == "web is starting\n" })
	return m
}

func (r *rig) plug(m *fleet.Machine, network, address string) {
	m.Network, m.Address = network, netip.MustParseAddr(address)
	r.write(func(tx *store.Tx) error {
		return errors.Join(admit(tx, *m), fleet.PlugMachine(tx, m.ID, m.Network, m.Address, spec()))
	})
	r.await(*m, fleet.Running)
}

func (r *rig) starts(m fleet.Machine) string {
	log, err := r.Log(r.t.Context(), m.ID, "web", 100)
	must(r.t, err)
	return string(log)
}

func TestRunningMachineIsPluggedInAndThenHoldsItsVPC(t *testing.T) {
	r := newRig(t)
	neighbour, m := r.create("vpc-1", "10.0.0.4", spec()), r.createUnplugged()
	r.stop()
	r.start()
	r.plug(&m, "vpc-1", "10.0.0.5")
	want(t, "who the neighbour reaches", r.ask(neighbour, "get", "http://10.0.0.5/run"), r.ask(m, "run", ""))

	r.desire(neighbour, fleet.Destroy)
	r.awaitGone(neighbour)
	r.stop()
	r.start()
	want(t, "its gateway, in a VPC that only it has kept", r.ask(m, "get", gateway), "vpc-1")
	want(t, "its program's log", r.starts(m), "web is starting\n")
}

func TestMachineThatCannotBePluggedInBootsAgain(t *testing.T) {
	r := newRig(t)
	m := r.createUnplugged()
	must(t, r.Pause(t.Context(), m.ID))
	changed := spec()
	changed.Files = []fleet.File{{Path: "/etc/setting", Mode: 0o600, Content: []byte("new")}}
	m.Network, m.Address = "vpc-1", netip.MustParseAddr("10.0.0.5")
	r.write(func(tx *store.Tx) error {
		return errors.Join(admit(tx, m), fleet.PlugMachine(tx, m.ID, m.Network, m.Address, changed))
	})
	want(t, "the new file", r.ask(m, "read", "/etc/setting"), "new")
	want(t, "its program's log", r.starts(m), "web is starting\nweb is starting\n")
}
