package agent_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/machine/machinetest"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
)

func (r *rig) forwardTo(targets ...string) {
	r.write(func(tx *store.Tx) error { return setTargets(tx, targets...) })
}

func setTargets(tx *store.Tx, targets ...string) error {
	var addrs []netip.AddrPort
	for _, target := range targets {
		addrs = append(addrs, netip.MustParseAddrPort(target))
	}
	return fleet.SetForward(tx, "cluster", "vpc-1", addrs)
}

func (r *rig) awaitForward(what string, ok func(fleet.Forward) bool) (row fleet.Forward) {
	r.t.Helper()
	eventually(r.t, what, func() bool {
		row = storetest.Load(r.t, r.db, func(tx *store.Tx) (fleet.Forward, error) { return fleet.GetForward(tx, "cluster") })
		return ok(row)
	})
	return row
}

func listening(f fleet.Forward) bool { return f.Port != 0 && f.Problem == "" }

func hostAddress(f fleet.Forward) string { return fmt.Sprint("127.0.0.1:", f.Port) }

func dial(t *testing.T, f fleet.Forward) *net.TCPConn {
	t.Helper()
	conn, err := net.Dial("tcp", hostAddress(f))
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn.(*net.TCPConn)
}

func TestForwardReachesTheHealthiestTargetThatAccepts(t *testing.T) {
	r := newRig(t)
	a, b := r.create("vpc-1", "10.0.0.4", spec()), r.create("vpc-1", "10.0.0.5", spec())
	runA, runB := r.ask(a, "run", ""), r.ask(b, "run", "")
	r.write(func(tx *store.Tx) error {
		resting := []netip.AddrPort{netip.MustParseAddrPort("10.0.0.5:80")}
		return errors.Join(setTargets(tx, "10.0.0.9:80", "10.0.0.5:81", "10.0.0.4:80", "10.0.0.5:80"), fleet.SetForwardHealth(tx, "cluster", fleet.Health{Resting: resting}))
	})
	f := r.awaitForward("it listens", listening)
	if f.Port >= 32768 {
		t.Errorf("port %d is in the ephemeral range", f.Port)
	}

	conn := dial(t, f)
	_, err := io.WriteString(conn, "GET /run HTTP/1.0\r\n\r\n")
	must(t, errors.Join(err, conn.CloseWrite()))
	answer, err := io.ReadAll(conn)
	must(t, err)
	want(t, "the answer to a half-closed connection is a's", strings.HasSuffix(string(answer), runA), true)

	held := dial(t, f)
	_, err = io.WriteString(held, "GET /run HTTP/1.1\r\nHost: a\r\n\r\n")
	must(t, err)
	_, err = held.Read(make([]byte, 1))
	must(t, err)
	r.write(func(tx *store.Tx) error {
		return fleet.SetForwardHealth(tx, "cluster", fleet.Health{Down: []netip.AddrPort{netip.MustParseAddrPort("10.0.0.4:80")}})
	})
	must(t, held.SetReadDeadline(time.Now().Add(20*time.Second)))
	if _, err := io.ReadAll(held); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("a connection to a target that is down stays open")
	}

	r.forwardTo("10.0.0.5:80")
	eventually(t, "b answers on the same port", func() bool {
		run, _ := machinetest.Ask(dial(t, f), "run", "")
		return run == runB
	})

	open := dial(t, f)
	r.write(func(tx *store.Tx) error { return fleet.RemoveForward(tx, "cluster") })
	_, _ = io.ReadAll(open) // returns when the forward hangs up
	eventually(t, "the port is free", func() bool {
		l, err := net.Listen("tcp", hostAddress(f))
		return err == nil && l.Close() == nil
	})
}

func TestTakenPortIsReportedAndRetried(t *testing.T) {
	r := newRig(t)
	r.forwardTo()
	before := r.awaitForward("it listens", listening)
	r.stop()
	squatter, err := net.Listen("tcp", hostAddress(before))
	must(t, err)

	r.start()
	taken := r.awaitForward("it reports", func(f fleet.Forward) bool { return f.Problem != "" })
	want(t, "problem", taken.Problem, "listen tcp "+hostAddress(before)+": bind: address already in use")
	must(t, squatter.Close())
	want(t, "port", r.awaitForward("it listens again", listening).Port, before.Port)
	dial(t, before)
}
