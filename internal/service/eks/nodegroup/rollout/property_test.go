package rollout

import (
	"flag"
	"go/build"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func seed(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
}

func drawSim(t *rapid.T) *sim {
	o := Options{Minimal: rapid.Bool().Draw(t, "minimal"), Force: rapid.Bool().Draw(t, "force"), Zones: rapid.IntRange(1, 3).Draw(t, "zones")}
	if rapid.Bool().Draw(t, "percentage") {
		o.MaxUnavailablePercentage = rapid.IntRange(1, 100).Draw(t, "budget")
	} else {
		o.MaxUnavailable = rapid.IntRange(1, 4).Draw(t, "budget")
	}
	placed := rapid.StringOfN(rapid.SampledFrom([]rune("abc")[:o.Zones]), 1, 8, -1).Draw(t, "workers")
	s := newSim(o, placed, len(placed)+rapid.IntRange(0, 2).Draw(t, "headroom"))
	if want := o.MaxUnavailablePercentage * len(placed); want > 0 && (s.state.Budget*100 < want || (s.state.Budget-1)*100 >= want) {
		t.Fatalf("%d%% of %d is %d", o.MaxUnavailablePercentage, len(placed), s.state.Budget)
	}
	return s
}

// checkedPass commits one plan, after checking what must hold for every one.
func (s *sim) checkedPass(t *rapid.T) {
	before := s.state
	before.Slots = slices.Clone(before.Slots)
	// A restart between deciding and storing loses the plan, and must lose nothing else.
	lost, p := s.next(), s.next()
	if !reflect.DeepEqual(lost, p) || !reflect.DeepEqual(before, s.state) {
		t.Fatalf("planning has an effect: %+v, then %+v", lost, p)
	}
	if len(p.Slots) > p.Budget {
		t.Fatalf("%d slots with a budget of %d", len(p.Slots), p.Budget)
	}
	if p.Sizes.Desired < p.Sizes.Min || p.Sizes.Desired > p.Sizes.Max || p.Sizes.Desired < s.Desired-1 {
		t.Fatalf("the sizes go from %+v to %+v", s.Sizes, p.Sizes)
	}
	if before.Surge == 0 && p.Sizes.Desired > s.Desired {
		t.Fatal("a minimal rollout grows")
	}
	for _, slot := range p.Slots {
		s.checkSlot(t, slot, p)
	}
	if p.Terminate != "" {
		w := *s.at(p.Terminate)
		if fine := before.Reserved(w.ID) && (w.Drained || before.Force) || before.Phase == Unwinding && joining(w); !fine {
			t.Fatalf("%+v is terminated without a drain", w)
		}
	}
	if p.Done && p.Phase != Unwinding && len(s.staying(outdated)) > 0 {
		t.Fatalf("it succeeds with %+v", s.Workers)
	}
	s.apply(p)
}

func (s *sim) checkSlot(t *rapid.T, slot Slot, p Plan) {
	if i := slices.IndexFunc(s.state.Slots, func(old Slot) bool { return old.WorkerID == slot.WorkerID }); i >= 0 {
		if !s.state.Slots[i].Deadline.Equal(slot.Deadline) {
			t.Fatalf("the deadline of %s moved", slot.WorkerID)
		}
		return
	}
	available := len(s.staying(func(w Worker) bool { return w.Ready && !p.Reserved(w.ID) }))
	if s.at(slot.WorkerID).Ready && s.Desired-available > p.Budget {
		t.Fatalf("reserving %s leaves %d of %d available, with a budget of %d", slot.WorkerID, available, s.Desired, p.Budget)
	}
	if p.Phase != Unwinding && len(s.staying(joining)) > 0 {
		t.Fatalf("%s is reserved before the new workers are Ready", slot.WorkerID)
	}
}

// play runs random events, passes most often, and then lets all go well. The rollout must end.
func (s *sim) play(t *rapid.T, troubles map[string]func(*Worker), check func()) {
	events := map[string]func(*Worker){
		"pass":  func(*Worker) {},
		"scale": func(*Worker) { s.scale() },
		"join":  s.join,
		"drain": s.drain,
		"sweep": func(*Worker) { s.sweep() },
		"tick":  func(*Worker) { s.now = s.now.Add(pause) },
		"round": func(*Worker) { s.sweep(); s.launch(); s.each(s.join); s.each(s.drain); s.now = s.now.Add(pause) },
	}
	names := []string{"pass", "scale", "join", "drain", "sweep", "tick", "round", "round", "round"}
	for name, trouble := range troubles {
		events[name], names = trouble, append(names, name)
	}
	slices.Sort(names)
	random := rapid.IntRange(0, 80).Draw(t, "events")
	for step := 0; !s.done; step++ {
		name, passes, w := "round", true, &Worker{}
		if step < random && len(s.Workers) > 0 {
			name, passes = rapid.SampledFrom(names).Draw(t, "event"), rapid.IntRange(0, 3).Draw(t, "up") > 0
			w = &s.Workers[rapid.IntRange(0, len(s.Workers)-1).Draw(t, "worker")]
		}
		if events[name](w); passes {
			s.checkedPass(t)
		}
		if check(); step > random+400 {
			t.Fatalf("it does not end: %+v at %+v", s.state, s.Group)
		}
	}
}

func TestKeepsItsBudgetAndEndsWhateverHappens(t *testing.T) {
	seed(t)
	rapid.Check(t, func(t *rapid.T) {
		s := drawSim(t)
		s.play(t, map[string]func(*Worker){
			"die":      func(w *Worker) { w.Leaving = true },
			"sicken":   func(w *Worker) { w.Ready, w.JoinBy = false, s.now.Add(joinTimeout) },
			"late pod": func(w *Worker) { w.Drained, w.Pods = false, w.Pods+1 },
			"outage":   func(*Worker) { s.now = s.now.Add(8 * time.Minute) },
			"raise":    func(*Worker) { s.setDesired(min(s.Desired+1, s.Max)) },
			"lower":    func(*Worker) { s.setDesired(max(s.Desired-1, s.Min)) },
		}, func() {})
	})
}

func TestLeftAloneItKeepsCapacityAndRestoresTheSizes(t *testing.T) {
	seed(t)
	rapid.Check(t, func(t *rapid.T) {
		s := drawSim(t)
		start, floor := s.Sizes, s.Desired
		if s.state.Surge == 0 {
			floor -= s.state.Budget
		}
		s.play(t, nil, func() {
			if ready := len(s.staying(func(w Worker) bool { return w.Ready && !s.state.Reserved(w.ID) })); ready < floor {
				t.Fatalf("%d workers are available, want at least %d", ready, floor)
			}
		})
		if s.Sizes != start || s.failure != nil {
			t.Fatalf("it went from %+v to %+v, with the failure %+v", start, s.Sizes, s.failure)
		}
	})
}

func TestImportsNothingThatDoesIO(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	if want := []string{"cmp", "fmt", "slices", "time"}; !slices.Equal(pkg.Imports, want) {
		t.Errorf("the package imports %q; pass observations in as values", pkg.Imports)
	}
}
