package rollout

import (
	"strings"
	"testing"
	"time"
)

var twoZones = Options{Zones: 2, MaxUnavailable: 1}

// expect compares what has happened since it was last called.
func (s *sim) expect(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(s.log, ", "); got != strings.Join(strings.Fields(want), " ") {
		t.Fatalf("got  %s\nwant %s", got, want)
	}
	s.log = nil
}

func TestDefaultSurgesThenGivesBackOneSlotAtATime(t *testing.T) {
	s := newSim(twoZones, "aba", 5)
	s.plan()
	s.launch()
	for _, id := range []string{"new1", "new2", "new3"} {
		s.join(s.at(id))
	}
	s.plan()
	s.expect(t, "7/9")
	s.until("done")
	s.expect(t, `cordon, reserve old1, terminate old1, 6/8, reserve old2, terminate old2, 5/7,
		reserve old3, terminate old3, 4/6, reserve new1, terminate new1, 3/5, done`)
}

func TestDefaultReplacesWhatTheSurgeDoesNotCover(t *testing.T) {
	s := newSim(Options{Zones: 1, MaxUnavailable: 1}, "aaa", 3)
	s.until("done")
	s.expect(t, `5/5, cordon, reserve old1, terminate old1, reserve old2, terminate old2, 4/4,
		reserve old3, terminate old3, 3/3, done`)
}

func TestSurgeReachesACrowdedZoneOrFails(t *testing.T) {
	s := newSim(twoZones, "aaaaa", 5)
	s.until("cordon")
	s.expect(t, "9/9, 10/10, 11/11, cordon, reserve old1")

	s = newSim(twoZones, "ab", 2)
	s.fullZone = "a"
	s.until("done")
	if s.failure == nil || s.failure.Message != "No new node could be launched in a." || len(s.staying(outdated)) != 2 || s.Sizes != (Sizes{0, 2, 2}) {
		t.Errorf("it ended with %+v at %+v", s.failure, s.Group)
	}
}

func TestMinimalCordonsAllAndRetiresBeforeItLaunches(t *testing.T) {
	s := newSim(Options{Minimal: true, Zones: 2, MaxUnavailablePercentage: 34}, "aba", 5)
	if got := len(s.staying(s.state.Cordons)); got != 3 {
		t.Errorf("%d workers are cordoned", got)
	}
	s.until("terminate old3")
	s.expect(t, "reserve old1, reserve old3, terminate old1, terminate old3")
	s.sweep()
	s.launch()
	s.join(s.at("new1"))
	s.plan()
	s.expect(t, "")
	s.until("done")
	s.expect(t, "reserve old2, terminate old2, done")
}

func TestEachEvictionHasItsOwnDeadline(t *testing.T) {
	s := newSim(twoZones, "ab", 2)
	s.until("reserve old1")
	s.wait(EvictionTimeout - time.Second)
	s.expect(t, "6/6, cordon, reserve old1")
	s.until("reserve old2")
	s.wait(EvictionTimeout - time.Second)
	s.expect(t, "terminate old1, 5/5, reserve old2")
	s.wait(time.Second)
	s.until("done")
	s.expect(t, `PodEvictionFailure [old2], reserve new2, terminate new2, 4/4, reserve new1, terminate new1, 3/3,
		reserve new4, terminate new4, 2/2, done`)
	if s.state.Cordons(*s.at("old2")) {
		t.Error("the old worker stays cordoned")
	}
}

func TestForceTakesOverAFailedRolloutAndOutlastsAPod(t *testing.T) {
	s := newSim(Options{Zones: 1, MaxUnavailable: 1}, "a", 1)
	s.until("reserve old1")
	s.wait(EvictionTimeout)
	s.expect(t, "3/3, cordon, reserve old1, PodEvictionFailure [old1], reserve new1")
	s.state = Begin(Options{Zones: 1, MaxUnavailable: 1, Force: true}, s.Group, &s.state)
	s.plan()
	s.wait(EvictionTimeout)
	s.until("done")
	s.expect(t, "cordon, reserve old1, terminate old1, 2/2, reserve new1, terminate new1, 1/1, done")
}

func TestEachWorkerHasItsOwnDeadlineWhichForceDoesNotLift(t *testing.T) {
	s := newSim(Options{Minimal: true, Force: true, Zones: 1, MaxUnavailable: 1}, "aaa", 3)
	for _, id := range []string{"old1", "old2"} {
		s.until("terminate " + id)
		s.sweep()
		s.launch()
		s.wait(joinTimeout - time.Second)
		s.expect(t, "reserve "+id+", terminate "+id)
	}
	s.wait(time.Second)
	s.expect(t, "NodeCreationFailure [new2], terminate new2, done")
}

func TestRefusedLaunchesAreCalledOff(t *testing.T) {
	s := newSim(Options{Zones: 1, MaxUnavailable: 1}, "a", 1)
	s.plan()
	s.scale()
	s.Obstacle = &Failure{Code: "InsufficientFreeAddresses"}
	s.plan()
	s.expect(t, "3/3, InsufficientFreeAddresses [], 2/2, terminate new1, 1/1, done")
}

func TestRaiseDuringTheGiveBackKeepsTheLiveSizes(t *testing.T) {
	s := newSim(twoZones, "aba", 5)
	s.until("reserve new1")
	s.log = nil
	s.setDesired(5)
	s.plan()
	s.expect(t, "done")

	// The count shows a raise that the desired capacity no longer does.
	s = newSim(twoZones, "aba", 5)
	s.until("reserve new1")
	s.log = nil
	s.setDesired(5)
	s.setDesired(4)
	s.plan()
	s.expect(t, "done")

	// Outdated workers still go.
	s = newSim(twoZones, "aba", 5)
	s.until("5/7")
	s.log = nil
	s.setDesired(6)
	s.until("done")
	s.expect(t, "reserve old3, terminate old3, done")
}

func TestRaiseBeforeTheGiveBackIsKeptOnTopOfTheBase(t *testing.T) {
	s := newSim(twoZones, "aba", 5)
	s.until("cordon")
	s.setDesired(8)
	if s.until("done"); s.Sizes != (Sizes{0, 5, 4}) {
		t.Errorf("it ended at %+v", s.Sizes)
	}
}

func TestNothingOutdatedMeansNothingToDo(t *testing.T) {
	s := newSim(twoZones, "", 5)
	s.plan()
	s.expect(t, "cordon, done")
}
