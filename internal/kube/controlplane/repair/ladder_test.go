package repair

import (
	"flag"
	"log"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

// TestMain fixes the seed of the property tests. -rapid.seed overrides it.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.steps": "120", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	os.Exit(m.Run())
}

// The simulation checks each step as it is taken.
func TestNoHistoryCostsTheQuorumAndEveryOneThatKeepsItHeals(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSimulation(t)
		some := func(t *rapid.T) *machine { return s.machines[rapid.IntRange(0, len(s.machines)-1).Draw(t, "member")] }
		rarely := func(t *rapid.T) bool { return rapid.IntRange(0, 4).Draw(t, "chance") == 2 }
		t.Repeat(map[string]func(*rapid.T){
			"pass":  func(*rapid.T) { s.pass() },
			"run":   func(t *rapid.T) { s.run(time.Duration(rapid.IntRange(1, 5).Draw(t, "seconds")) * time.Second) },
			"apply": func(t *rapid.T) { s.apply(rapid.Bool().Draw(t, "lost reply")) },
			"tick": func(t *rapid.T) {
				s.now = s.now.Add(time.Duration(rapid.IntRange(0, 90).Draw(t, "seconds")) * time.Second)
			},
			"pause":     func(t *rapid.T) { some(t).paused = rarely(t) },
			"wedge":     func(t *rapid.T) { some(t).wedged = rarely(t) },
			"mishear":   func(t *rapid.T) { some(t).unheard = rarely(t) },
			"change":    func(t *rapid.T) { s.spec = rapid.IntRange(0, 1).Draw(t, "spec") },
			"terminate": func(t *rapid.T) { m := some(t); m.gone = m.gone || m.launched && rarely(t) && s.quorumWithout(m.id) },
			"take over": func(t *rapid.T) {
				if rarely(t) {
					s.now = s.now.Add(time.Duration(rapid.IntRange(-600, 600).Draw(t, "skew")) * time.Second)
					s.watched = s.now
				}
			},
		})
		for _, m := range s.machines {
			m.paused, m.wedged, m.unheard = false, false, false
		}
		if !s.quorum() {
			return
		}
		if s.run(5 * time.Minute); !s.whole() {
			t.Fatalf("five quiet minutes later: %+v", s.look())
		}
	})
}

func TestTheLadder(t *testing.T) {
	const restart = fleet.RestartMachine
	replace := []fleet.OrderKind{fleet.RemovePeer, fleet.AddLearner, fleet.PromoteLearner}
	for name, test := range map[string]struct {
		fault func(m []*machine)
		after time.Duration
		want  []fleet.OrderKind
		whole bool
	}{
		"a failed probe is not death":        {func(m []*machine) { m[0].unheard = true }, FirstPatience - time.Second, nil, false},
		"a restart comes first":              {func(m []*machine) { m[0].paused = true }, time.Hour, []fleet.OrderKind{restart}, true},
		"restarts that fail lead on":         {func(m []*machine) { m[1].wedged = true }, time.Hour, append([]fleet.OrderKind{restart, restart}, replace...), true},
		"a member that is gone needs none":   {func(m []*machine) { m[0].gone = true }, 15 * time.Second, replace, true},
		"orders avoid a server that is away": {func(m []*machine) { m[0].gone, m[2].orphaned = true, true }, 15 * time.Second, replace, true},
		"without a quorum nothing is done":   {func(m []*machine) { m[0].gone, m[1].gone = true, true }, time.Hour, nil, false},
		"nor when a second is unknown":       {func(m []*machine) { m[0].gone, m[1].unheard = true, true }, time.Hour, nil, false},
	} {
		s := newSimulation(t)
		test.fault(s.machines)
		if s.run(test.after); !slices.Equal(s.orders(), test.want) || s.whole() != test.whole {
			t.Errorf("%s: ordered %v, whole: %t", name, s.orders(), s.whole())
		}
	}
}

func TestTimeThatNobodyWatchedCountsAgainstNoMember(t *testing.T) {
	s := newSimulation(t)
	s.machines[0].paused = true
	s.run(time.Second)
	s.now = s.now.Add(time.Hour)
	s.watched = s.now
	if s.run(FirstPatience - time.Second); len(s.orders()) > 0 {
		t.Errorf("ordered %v", s.orders())
	}
}

func TestARollTakesOneMemberAtATime(t *testing.T) {
	s := newSimulation(t)
	s.spec++
	for range 60 {
		s.run(time.Second)
		if away := slices.DeleteFunc(slices.Clone(s.machines), func(m *machine) bool { return m.record.Standing == Serving }); len(away) > 1 {
			t.Fatalf("%d members do not serve after %+v", len(away), s.steps)
		}
	}
	if !s.whole() {
		t.Errorf("not rolled after %+v", s.steps)
	}
}
