package nodegroup

import (
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/service/eks/nodegroup/rollout"
)

func TestABlockedDrainIsPolledLessOften(t *testing.T) {
	held := func(d time.Duration) rollout.Slot {
		return rollout.Slot{Deadline: noon.Add(rollout.EvictionTimeout - d)}
	}
	for want, slots := range map[time.Duration][]rollout.Slot{
		0:                nil,
		drainPoll:        {held(time.Hour), held(0)},
		time.Second:      {held(40 * time.Second)},
		slowestDrainPoll: {held(time.Hour)},
	} {
		if got := pollFor(slots, noon); got != want {
			t.Errorf("the poll for %+v is %s, want %s", slots, got, want)
		}
	}
}
