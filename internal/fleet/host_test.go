package fleet_test

import (
	"errors"
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// site is one transaction in which every step must succeed.
type site struct {
	t    *testing.T
	tx   *store.Tx
	made byte
}

// onSite makes the hosts a, b and so on, with this much memory free.
func onSite(t *testing.T, freeMiB []int64, test func(*site)) {
	storetest.OnBothEngines(t, func(t *testing.T, location string) {
		storetest.Write(t, storetest.OpenAt(t, location, fleet.Schema), func(tx *store.Tx) error {
			s := &site{t: t, tx: tx}
			for i, free := range freeMiB {
				name := string(rune('a' + i))
				_, err := fleet.Join(tx, fleet.Host{Name: name, Key: name, Capacity: fleet.Capacity{FreeMiB: free}})
				s.must(err)
			}
			test(s)
			return nil
		})
	})
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) want(what string, got any, want string) {
	s.t.Helper()
	if fmt.Sprint(got) != want {
		s.t.Errorf("%s: got %v, want %s", what, got, want)
	}
}

func (s *site) create(owner string, kind fleet.Kind) fleet.Machine {
	s.made++
	m := fleet.Machine{ID: fmt.Sprint("m", s.made), Kind: kind, Owner: owner, Network: "vpc", Address: netip.AddrFrom4([4]byte{10, 0, 0, s.made})}
	s.must(fleet.CreateMachine(s.tx, m, fleet.Spec{}))
	m, err := fleet.GetMachine(s.tx, m.ID)
	s.must(err)
	return m
}

func (s *site) place(n int, owner string, kind fleet.Kind) (hosts string) {
	for range n {
		hosts += s.create(owner, kind).Host
	}
	return hosts
}

func TestMachinesAreSpreadBeforeCapacityCounts(t *testing.T) {
	onSite(t, []int64{2000, 64000, 8000, 100}, func(s *site) {
		s.want("one cluster's members, with d full", s.place(4, "one", fleet.Member), "bcab")
		s.want("its workers", s.place(2, "one", fleet.Worker), "bc")
		s.want("another cluster's member", s.place(1, "two", fleet.Member), "b")
		s.must(errors.Join(fleet.SetDraining(s.tx, "b", true), fleet.MarkLost(s.tx, "c")))
		s.want("with b draining and c lost", s.place(2, "three", fleet.Member), "aa")
	})
}

func TestAHostKeepsItsNameAndAnotherCannotTakeIt(t *testing.T) {
	onSite(t, []int64{1}, func(s *site) {
		again, err1 := fleet.Join(s.tx, fleet.Host{Name: "renamed", Key: "a"})
		other, err2 := fleet.Join(s.tx, fleet.Host{Name: "a", Key: "other"})
		s.must(errors.Join(err1, err2))
		s.want("names and numbers", []any{again.Name, again.Number, other.Name, other.Number}, "[a 1 a-2 2]")
	})
}

func TestASilentHostKeepsOnlyWhatItBooted(t *testing.T) {
	onSite(t, []int64{64000, 1000}, func(s *site) {
		booted, unborn := s.create("one", fleet.Worker), s.create("two", fleet.Worker)
		_, err := fleet.IssueCredential(s.tx, booted.ID)
		s.must(errors.Join(err, fleet.MarkSilent(s.tx, "a")))
		kept, err1 := fleet.GetMachine(s.tx, booted.ID)
		moved, err2 := fleet.GetMachine(s.tx, unborn.ID)
		s.must(errors.Join(err1, err2))
		s.want("before, and after", booted.Host+unborn.Host+" "+kept.Host+moved.Host, "aa ab")
	})
}

func TestALostHostsAddressesWaitForItsWord(t *testing.T) {
	onSite(t, []int64{1000}, func(s *site) {
		member, worker := s.create("one", fleet.Member), s.create("one", fleet.Worker)
		token, err := fleet.IssueCredential(s.tx, worker.ID)
		s.must(err)
		standing := func() string {
			reserved, err1 := fleet.ReservedAddresses(s.tx, "vpc")
			unproven, err2 := fleet.UnprovenHosts(s.tx, "one")
			left, err3 := fleet.Machines(s.tx)
			s.must(errors.Join(err1, err2, err3))
			return fmt.Sprint(len(reserved), " reserved, ", len(left), " left, unproven ", unproven)
		}
		s.want("a live host assumed dead", fleet.AssumeDead(s.tx, "a", time.Now()), fleet.ErrHostAnswers.Error())

		s.must(fleet.MarkLost(s.tx, "a"))
		status, err := fleet.GetStatus(s.tx, member.ID)
		s.must(err)
		_, err = fleet.Authenticate(s.tx, token)
		s.want("the member's phase, and the worker's credential", []any{status.Phase, err}, "[lost no such row]")
		s.want("lost", standing(), "1 reserved, 1 left, unproven [a]")
		s.want("removing it", fleet.RemoveHost(s.tx, "a"), fleet.ErrHostInUse.Error())

		s.must(fleet.SetDesire(s.tx, member.ID, fleet.Destroy))
		s.want("the member given up", standing(), "2 reserved, 0 left, unproven [a]")
		s.must(fleet.AssumeDead(s.tx, "a", time.Now()))
		s.want("assumed dead", standing(), "2 reserved, 0 left, unproven []")
		s.must(errors.Join(fleet.MarkLive(s.tx, "a"), fleet.ReportDestroyed(s.tx, worker), fleet.MarkSilent(s.tx, "a")))
		s.want("back, half cleaned and silent again", standing(), "1 reserved, 0 left, unproven [a]")
		s.must(fleet.RemoveHost(s.tx, "a"))
		s.want("removed", standing(), "0 reserved, 0 left, unproven []")
	})
}

func TestADrainWaitsForAHostThatCanTakeTheMachines(t *testing.T) {
	onSite(t, []int64{64000, 1000}, func(s *site) {
		m := s.create("one", fleet.Worker)
		vacating := func() bool {
			leaving, err := fleet.Vacating(s.tx, m)
			s.must(err)
			return leaving
		}
		s.want("before the drain", vacating(), "false")
		s.must(fleet.SetDraining(s.tx, "a", true))
		s.want("with b live", vacating(), "true")
		s.must(fleet.MarkSilent(s.tx, "b"))
		s.want("with b silent", vacating(), "false")
	})
}

func TestASilentHostTakesNoOrdersAndHasNoProblems(t *testing.T) {
	onSite(t, []int64{64000, 1000}, func(s *site) {
		m := s.create("one", fleet.Member)
		s.must(errors.Join(fleet.SetForward(s.tx, "one", "vpc", nil), fleet.ReportForward(s.tx, "one", 12000, fleet.ProblemOn("a")+"taken")))
		standing := func() []any {
			f, err1 := fleet.GetForward(s.tx, "one")
			unattended, err2 := fleet.Unattended(s.tx, m)
			s.must(errors.Join(err1, err2))
			return []any{unattended, f.Port, f.Problem}
		}
		s.must(fleet.MarkSilent(s.tx, "b"))
		s.want("with b silent", standing(), "[false 12000 on host a: taken]")
		s.must(fleet.MarkSilent(s.tx, "a"))
		s.want("with a silent", standing(), "[true 12000 ]")
	})
}
