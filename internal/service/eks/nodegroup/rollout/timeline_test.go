package rollout

import (
	"slices"
	"testing"
	"time"
)

func TestTimelineNamesEachWaitAndKeepsEachStagesFirstTime(t *testing.T) {
	s := newSim(Options{Minimal: true, Zones: 1}, "a", 1)
	began := s.now
	var line Timeline
	pass := func(after time.Duration, want ...string) {
		t.Helper()
		s.now = s.now.Add(after)
		plan, seen := s.next(), map[string]Sighting{"old1": {Node: "ip-1", Cordoned: true, Reason: "it still runs web"}}
		line = line.After(plan, s.Group, seen, s.now, pause)
		if again := line.After(plan, s.Group, seen, s.now.Add(time.Second), pause); !again.Equal(line) {
			t.Errorf("seeing the same again changed %+v to %+v", line, again)
		}
		s.apply(plan)
		var got []string
		for _, w := range line.Waits {
			got = append(got, w.For)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("it waits for %q, want %q", got, want)
		}
	}
	pass(0, "the pods to leave ip-1")
	if w := line.Waits[0]; w.Detail != "it still runs web" || !w.Deadline.Equal(began.Add(EvictionTimeout)) {
		t.Errorf("the wait is %+v", w)
	}
	s.each(s.drain)
	pass(time.Second, "connections to ip-1 to close")
	pass(pause, "ip-1 to terminate", "Auto Scaling to go from 0 to 1 instances")
	s.sweep()
	s.launch()
	pass(time.Second, "new1 to join and become Ready")
	s.each(s.join)
	pass(time.Second)

	at := func(d time.Duration) time.Time { return began.Add(d) }
	want := Timeline{EndedAt: at(pause + 3*time.Second), Lanes: []Lane{
		{
			WorkerID: "old1", Node: "ip-1", Zone: "a", Outdated: true, Ready: began, Cordoned: began, Draining: began,
			Drained: at(time.Second), Terminated: at(pause + time.Second), Gone: at(pause + 2*time.Second),
		},
		{WorkerID: "new1", Zone: "a", Ready: at(pause + 3*time.Second)},
	}}
	if !line.Equal(want) {
		t.Errorf("got %+v, want %+v", line, want)
	}
}
