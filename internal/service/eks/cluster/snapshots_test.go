package cluster

import (
	"slices"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

func TestTheScheduleKeepsWhatCanBeUsed(t *testing.T) {
	now, schedule := time.Unix(1e9, 0), Schedule{Interval: time.Hour, Keep: 1}
	all := []fleet.Snapshot{
		{ID: "failed", Reason: fleet.Scheduled, State: fleet.SnapshotFailed, TakenAt: now},
		{ID: "failed before", Reason: fleet.Scheduled, State: fleet.SnapshotFailed},
		{ID: "latest", Reason: fleet.Scheduled, State: fleet.SnapshotReady, TakenAt: now},
		{ID: "older", Reason: fleet.Scheduled, State: fleet.SnapshotReady},
		{ID: "manual", Reason: fleet.Manual, State: fleet.SnapshotReady, TakenAt: now},
	}
	if got := schedule.expired(all); !slices.Equal(got, []fleet.Snapshot{all[1], all[3]}) {
		t.Errorf("expired: %+v", got)
	}
	created := now.Add(-time.Minute)
	for from, want := range map[int]time.Time{0: now.Add(snapshotRetry), 2: now.Add(time.Hour), 4: created.Add(time.Hour)} {
		if got := schedule.due(created, all[from:]); !got.Equal(want) {
			t.Errorf("after %s the next is due at %s, want %s", all[from].ID, got, want)
		}
	}
}
