package agent_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/agent"
	"github.com/slipway-k8s/slipway/internal/host/machine/machinetest"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/store"
)

const gateway = "http://169.254.1.1:443/"

var slow = pinned.Component{Name: "slow", Version: "2"}

func TestMachineFollowsItsRowFromBootToDestruction(t *testing.T) {
	r := newRig(t)
	m := r.create("vpc-1", "10.0.0.4", spec())
	r.await(m, fleet.Running)
	credential, run := r.ask(m, "read", fleet.CredentialPath), r.ask(m, "run", "")
	want(t, "holder of the credential", r.holder(credential), m.ID)
	want(t, "CA", r.ask(m, "read", fleet.ServerCAPath), "the CA")

	changed := spec()
	changed.Files = []fleet.File{{Path: "/etc/setting", Mode: 0o600, Content: []byte("new")}}
	r.write(func(tx *store.Tx) error { return fleet.SetSpec(tx, m.ID, changed) })
	r.await(m, fleet.Running)
	want(t, "new file", r.ask(m, "read", "/etc/setting"), "new")
	want(t, "run", r.ask(m, "run", ""), run)

	r.desire(m, fleet.Stop)
	r.await(m, fleet.Stopped)
	want(t, "serving after the last machine", r.serving("vpc-1"), "[false]")
	log, err := r.Log(t.Context(), m.ID, "web", 100)
	must(t, err)
	want(t, "log of a stopped machine", string(log), "web is starting\n")

	r.desire(m, fleet.Run)
	want(t, "holder of the new credential", r.holder(r.ask(m, "read", fleet.CredentialPath)), m.ID)
	want(t, "holder of the old credential", r.holder(credential), "")

	r.desire(m, fleet.Destroy)
	r.awaitGone(m)
	want(t, "cgroups left", len(machinetest.Cgroups(m.ID)), 0)
	_, err = os.Stat(filepath.Join(r.dir, "machines", m.ID))
	want(t, "the directory is gone", errors.Is(err, os.ErrNotExist), true)
}

func TestEachVPCIsServedOnceWhileItHasMachines(t *testing.T) {
	r := newRig(t)
	a, b := r.create("vpc-1", "10.0.0.4", spec()), r.create("vpc-1", "10.0.0.5", spec())
	twin := r.create("vpc-2", "10.0.0.4", spec())
	want(t, "a's gateway", r.ask(a, "get", gateway), "vpc-1")
	want(t, "its twin's gateway", r.ask(twin, "get", gateway), "vpc-2")
	want(t, "who b reaches", r.ask(b, "get", "http://10.0.0.4/run"), r.ask(a, "run", ""))

	r.desire(a, fleet.Destroy)
	r.awaitGone(a)
	want(t, "with one machine left", r.serving("vpc-1"), "[true]")
	r.desire(b, fleet.Destroy)
	r.awaitGone(b)
	want(t, "with none left", r.serving("vpc-1")+r.serving("vpc-2"), "[false][true]")
}

func TestNextAgentReattachesAndRestartsNothing(t *testing.T) {
	r := newRig(t)
	old := r.create("vpc-1", "10.0.0.4", spec())
	r.await(old, fleet.Running)
	run, credential := r.ask(old, "run", ""), r.ask(old, "read", fleet.CredentialPath)
	r.stop()
	added := r.create("vpc-1", "10.0.0.5", spec())

	r.start()
	want(t, "the old machine, seen from one that was added", r.ask(added, "get", "http://10.0.0.4/run"), run)
	want(t, "gateway", r.ask(old, "get", gateway), "vpc-1")
	want(t, "holder of the credential", r.holder(credential), old.ID)

	must(t, r.Pause(t.Context(), old.ID))
	must(t, r.Kill(t.Context(), old.ID))
	want(t, "same run after a kill", r.ask(old, "run", "") == run, false)
	want(t, "holder of the killed boot's credential", r.holder(credential), "")
	want(t, "calls of ServeNetwork", r.serving("vpc-1"), "[false true]")
}

func TestStopAllKeepsDisksAndPurgeLeavesNothing(t *testing.T) {
	r, other := newRig(t), newRig(t)
	m, bystander := r.create("vpc-1", "10.0.0.4", spec()), other.create("vpc-1", "10.0.0.4", spec())
	run := other.ask(bystander, "run", "")
	r.ask(m, "write", "/var/data")
	r.await(m, fleet.Running)
	r.stop()
	must(t, agent.StopAll(r.dir))
	want(t, "cgroups after StopAll", len(machinetest.Cgroups(m.ID)), 0)

	r.start()
	want(t, "data", r.ask(m, "read", "/var/data"), "1")
	want(t, "orderly stops", r.ask(m, "read", machinetest.StopLog), "web\n")
	r.stop()
	must(t, agent.Purge(r.dir))
	entries, err := os.ReadDir(r.dir)
	must(t, err)
	want(t, "files and cgroups after Purge", len(entries)+len(machinetest.Cgroups(m.ID)), 0)
	want(t, "another data directory's run", other.ask(bystander, "run", ""), run)
}

func TestStopThatWasCalledOffStillBringsAWorkingCredential(t *testing.T) {
	r := newRig(t)
	m := r.create("vpc-1", "10.0.0.4", spec())
	r.await(m, fleet.Running)
	r.write(func(tx *store.Tx) error {
		return errors.Join(fleet.SetDesire(tx, m.ID, fleet.Stop), fleet.SetDesire(tx, m.ID, fleet.Run))
	})
	r.await(m, fleet.Running)
	want(t, "holder", r.holder(r.ask(m, "read", fleet.CredentialPath)), m.ID)
}

func TestSlowInstallDelaysNeitherOthersNorItsOwnDestruction(t *testing.T) {
	r := newRig(t)
	stuck := r.create("vpc-1", "10.0.0.4", spec(slow))
	r.await(stuck, fleet.Installing)
	r.await(r.create("vpc-1", "10.0.0.5", spec()), fleet.Running)
	r.desire(stuck, fleet.Destroy)
	r.awaitGone(stuck)
}

func TestOldBootServesUntilNewComponentsAreInstalled(t *testing.T) {
	r := newRig(t)
	m := r.create("vpc-1", "10.0.0.4", spec())
	run := r.ask(m, "run", "")
	r.write(func(tx *store.Tx) error { return fleet.SetSpec(tx, m.ID, spec(slow)) })
	r.await(m, fleet.Installing)

	r.gate <- errors.New("checksum mismatch")
	want(t, "problem", r.await(m, fleet.Failed).Problem, "installing slow@2: checksum mismatch")
	want(t, "run", r.ask(m, "run", ""), run)

	r.gate <- nil
	r.await(m, fleet.Running)
	want(t, "component", r.ask(m, "read", "/opt/slow"), "2")
	want(t, "orderly stops", r.ask(m, "read", machinetest.StopLog), "web\n")
}

func TestForeignFileHoldsUpDestructionUntilItIsMoved(t *testing.T) {
	r := newRig(t)
	m := r.create("vpc-1", "10.0.0.4", spec())
	r.await(m, fleet.Running)
	notes := filepath.Join(r.dir, "machines", m.ID, "notes")
	must(t, os.WriteFile(notes, nil, 0o600))
	r.desire(m, fleet.Destroy)
	if problem := r.await(m, fleet.Failed).Problem; !strings.Contains(problem, notes) {
		t.Errorf("the problem %q does not name the file", problem)
	}
	must(t, os.Remove(notes))
	r.awaitGone(m)
}

func TestMachineWithoutARowIsStoppedAndKept(t *testing.T) {
	r := newRig(t)
	m := r.create("vpc-1", "10.0.0.4", spec())
	r.await(m, fleet.Running)
	r.stop()
	r.write(func(tx *store.Tx) error {
		return errors.Join(fleet.SetDesire(tx, m.ID, fleet.Destroy), fleet.ReportDestroyed(tx, m))
	})
	r.start()
	eventually(t, "it has stopped", func() bool { return len(machinetest.Cgroups(m.ID)) == 0 })
	_, err := os.Stat(filepath.Join(r.dir, "machines", m.ID, "var"))
	must(t, err)
}
