package rolling_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/rolling"
)

// The group here launches one instance at each turn, and scales in when the roll is over.
func TestARollReplacesEveryInstanceWithinItsLimits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	latest := rolling.LaunchTemplate{Version: "2"}
	for range 500 {
		g := rolling.Group{DesiredCapacity: 1 + random.IntN(6), LaunchTemplate: &latest}
		g.MaxSize = g.DesiredCapacity + random.IntN(3)
		p := rolling.Policy{Roll: true, Batch: 1 + random.IntN(4), MinInService: random.IntN(g.MaxSize), Pause: time.Duration(random.IntN(3)) * time.Minute}
		for i := range g.DesiredCapacity {
			g.Instances = append(g.Instances, rolling.Instance{InstanceID: fmt.Sprint("old", i), LifecycleState: "InService"})
		}
		now, lastBatch := time.Unix(1e9, 0), time.Time{}
		r, err := rolling.Begin(p, g, []string{"LaunchTemplate"}, now)
		if r.Raised != nil {
			g.DesiredCapacity = r.Raised.Desired
		}
		for step := (rolling.Step{}); !step.Done; now = now.Add(10 * time.Second) {
			if err != nil || g.DesiredCapacity > g.MaxSize {
				t.Fatalf("%+v, %+v: %v", p, g, err)
			}
			r, step, err = r.Next(g, now)
			g.Instances = slices.DeleteFunc(g.Instances, func(i rolling.Instance) bool { return slices.Contains(step.Terminate, i.InstanceID) })
			if len(step.Terminate) > 0 {
				if len(step.Terminate) > p.Batch || len(g.Instances) < p.MinInService || now.Sub(lastBatch) < p.Pause {
					t.Fatalf("%+v: terminating %v leaves %+v", p, step.Terminate, g)
				}
				lastBatch = now
			}
			if len(g.Instances) < g.DesiredCapacity {
				g.Instances = append(g.Instances, rolling.Instance{InstanceID: now.String(), LifecycleState: "InService", LaunchTemplate: latest})
			}
		}
		if slices.ContainsFunc(g.Instances, func(i rolling.Instance) bool { return i.LaunchTemplate != latest }) {
			t.Fatalf("%+v leaves %+v", p, g)
		}
	}
}

func TestAGroupThatStallsFailsTheRoll(t *testing.T) {
	now := time.Now()
	r := rolling.Roll{Outdated: []string{"a"}, Batch: 1, Deadline: now}
	if _, _, err := r.Next(rolling.Group{DesiredCapacity: 1}, now.Add(time.Second)); err == nil || !strings.Contains(err.Error(), "Only 0 of 1") {
		t.Fatal(err)
	}
}

func FuzzPauseTime(f *testing.F) {
	for _, seed := range []string{"PT5M30S", "PT", "5m", "PT2H", "PT-1S"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := rolling.Parse(rolling.GroupType, map[string]any{"AutoScalingRollingUpdate": map[string]any{"PauseTime": text}})
		if err == nil && (p.Pause < 0 || p.Pause > time.Hour) || text == "PT5M30S" && p.Pause != 330*time.Second {
			t.Fatalf("%q is %s, %v", text, p.Pause, err)
		}
	})
}
