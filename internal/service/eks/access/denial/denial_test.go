package denial

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/journal"
)

var start = time.Unix(1_800_000_000, 0)

type rig struct {
	*Log
	records []journal.Record
}

func newRig() *rig {
	r := &rig{}
	r.Log = NewLog(func(record journal.Record) { r.records = append(r.records, record) })
	return r
}

func sighting(caller, subject string, after time.Duration) Sighting {
	return Sighting{Key: Key{"c", caller, subject}, At: start.Add(after), Record: func() journal.Record { return journal.Record{CallerARN: caller} }}
}

func (s Sighting) answered(refused bool, err error) Sighting {
	s.Refused = func(context.Context) (bool, error) { return refused, err }
	return s
}

func (r *rig) latest(t *testing.T) string {
	t.Helper()
	if err := r.Settle(t.Context()); err != nil {
		t.Fatal(err)
	}
	if len(r.records) == 0 {
		return ""
	}
	return slices.MaxFunc(r.records, func(a, b journal.Record) int { return a.RecordedAt.Compare(b.RecordedAt) }).CallerARN
}

func TestARetryLoopNeitherFloodsNorHides(t *testing.T) {
	r := newRig()
	for second := range 600 {
		r.Add(sighting("loop", "", time.Duration(second)*time.Second))
		if second == 30 {
			r.Add(sighting("person", "", 30*time.Second))
		}
		r.latest(t)
	}
	if got := r.latest(t); got != "person" || len(r.records) > 2*maxBursts+1 {
		t.Errorf("the latest of %d records is %q", len(r.records), got)
	}
	r.Add(sighting("loop", "", 600*time.Second+quiet))
	if got := r.latest(t); got != "loop" {
		t.Errorf("after a quiet spell the latest is %q", got)
	}
}

func TestAPersonsRepeatIsTheLatestAndAMachinesIsNot(t *testing.T) {
	r := newRig()
	machine := sighting("machine", "", 0)
	machine.Unattended = true
	r.Add(machine)
	if len(r.records) != 1 {
		t.Fatal("the first refusal was not journaled at once")
	}
	r.Add(sighting("a", "", time.Second))
	r.Add(sighting("b", "", 2*time.Second))
	r.Add(sighting("a", "", 3*time.Second))
	machine.At = start.Add(4 * time.Second)
	r.Add(machine)
	if got := r.latest(t); got != "a" {
		t.Errorf("the latest is %q", got)
	}
}

func TestOnlyWhatRBACRefusedIsJournaled(t *testing.T) {
	r := newRig()
	for i := range 3 * maxBursts {
		r.Add(sighting("a", "pods", time.Duration(i)*2*time.Second).answered(false, nil))
		if got := r.latest(t); got != "" {
			t.Fatalf("an allowed request of %q was journaled", got)
		}
	}
	r.Add(sighting("a", "pods", time.Minute).answered(true, nil))
	for i := range 2 * maxSightings {
		r.Add(sighting("busy", strconv.Itoa(i), 2*time.Minute).answered(false, nil))
	}
	if got := r.latest(t); got != "a" || !r.records[0].RecordedAt.Equal(start.Add(time.Minute)) {
		t.Errorf("got %+v", r.records)
	}
}

func TestAClusterThatCannotBeAskedCostsNoOtherItsRecords(t *testing.T) {
	r, down := newRig(), errors.New("down")
	lost := sighting("lost", "", time.Second).answered(false, down)
	lost.Key.Cluster = "other"
	r.Add(lost)
	r.Add(sighting("a", "", 0).answered(true, nil))
	if err := r.Settle(t.Context()); !errors.Is(err, down) || r.latest(t) != "a" {
		t.Errorf("got %v and %+v", err, r.records)
	}
}

func TestTheLogIsBounded(t *testing.T) {
	r := newRig()
	for i := range maxSightings + 10 {
		r.Add(sighting(strconv.Itoa(i), "", time.Duration(i)))
	}
	if len(r.recent) != maxSightings {
		t.Errorf("it holds %d sightings", len(r.recent))
	}
}
