package cluster

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

func TestAReformPrefersSurvivorsToTheSeedOfAFailedRestore(t *testing.T) {
	behind, ahead := fleet.Snapshot{Revision: 500}, fleet.Snapshot{Revision: 501}
	restored, seed := fleet.Snapshot{Revision: revisionsPerLife + 7}, fleet.Snapshot{Revision: 2 * revisionsPerLife}
	for name, test := range map[string]struct {
		salvaged []fleet.Snapshot
		life     int64
		want     fleet.Snapshot
	}{
		"never restored":        {[]fleet.Snapshot{behind, seed, ahead}, 0, ahead},
		"restored once before":  {[]fleet.Snapshot{seed, restored, ahead}, 1, restored},
		"only the seed is left": {[]fleet.Snapshot{seed}, 0, seed},
	} {
		if got := mostAdvanced(test.salvaged, test.life); got != test.want {
			t.Errorf("%s: chose revision %d, want %d", name, got.Revision, test.want.Revision)
		}
	}
}

func TestAHostThatIsBackMustReportItsMemberStopped(t *testing.T) {
	s := sighting{acted: true, unattended: true, seen: observation{machine: fleet.Status{Phase: fleet.Lost}}}
	if !s.fenced() {
		t.Error("a member of a lost host holds the recovery up")
	}
	if s.unattended = false; s.fenced() {
		t.Error("a member counts as stopped on a report from before its host returned")
	}
	if s.seen.machine.Phase = fleet.Stopped; !s.fenced() {
		t.Error("a stopped member holds the recovery up")
	}
}
