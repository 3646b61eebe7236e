package autoscaling

import (
	"flag"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/slipway-k8s/slipway/internal/service/ec2"
)

var (
	noon       = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	a1, a2, b1 = placement{"a1", "a"}, placement{"a2", "a"}, placement{"b1", "b"}
)

func groupOf(desired int) groupRow {
	return groupRow{Desired: desired, SubnetIDs: []string{"a1", "a2", "b1"}, Zones: []string{"a", "a", "b"}, TerminationPolicies: []string{"Default"}}
}

// memberAt makes a member that was launched n seconds after noon.
func memberAt(n int, place placement, lifecycle LifecycleState, state ec2.State) sightedMember {
	return sightedMember{memberRow{Member: Member{strconv.Itoa(n), lifecycle, place.SubnetID, place.Zone, 0, noon.Add(time.Duration(n) * time.Second)}, Healthy: true}, state, nil}
}

func TestNextStep(t *testing.T) {
	oldA, newA, newestB := memberAt(1, a1, InService, ec2.Running), memberAt(2, a2, InService, ec2.Running), memberAt(3, b1, InService, ec2.Running)
	booted, died := memberAt(4, a1, Pending, ec2.Running), memberAt(5, a1, InService, ec2.ShuttingDown)
	leaving, gone := memberAt(6, a1, Terminating, ec2.ShuttingDown), memberAt(7, a1, Terminating, ec2.Terminated)
	upgraded := newA
	upgraded.TemplateVersion = 2
	deleting, refused, due := groupOf(0), groupOf(1), groupOf(1)
	deleting.Deleting = true
	refused.setback, due.setback = setback{Failures: 1, RetryAt: noon.Add(time.Minute)}, setback{Failures: 1, RetryAt: noon}
	frozen, moved, held := groupOf(1), groupOf(1), leaving
	frozen.Suspended, moved.SubnetIDs, moved.Zones = processes, []string{"b1"}, []string{"b"}
	held.Held, held.actions = true, []action{{Deadline: noon.Add(time.Hour)}}
	seen := func(g groupRow, members ...sightedMember) sighting { return sighting{group: g, members: members} }

	for name, c := range map[string]struct {
		seen sighting
		want step
	}{
		"rests at capacity":                   {seen(groupOf(1), oldA), rest{}},
		"fills the emptiest zone and subnet":  {seen(groupOf(2), oldA), scaleOut{[]placement{b1, a2, a1}, 1, false}},
		"follows a boot":                      {seen(groupOf(1), booted), enterService{booted.memberRow}},
		"notices a death before scaling in":   {seen(groupOf(1), oldA, died), replaceUnhealthy{died.memberRow}},
		"replaces without waiting":            {seen(groupOf(1), leaving), scaleOut{[]placement{a1, a2, b1}, 0, false}},
		"releases what has terminated":        {seen(groupOf(0), gone), release{gone.memberRow}},
		"empties the fullest zone":            {seen(groupOf(2), oldA, newA, newestB), scaleIn{newA.memberRow, 3}},
		"ends the older template first":       {seen(groupOf(1), oldA, upgraded), scaleIn{oldA.memberRow, 2}},
		"waits after a refusal":               {seen(refused), rest{time.Minute}},
		"retries when due":                    {seen(due), scaleOut{[]placement{a1, a2, b1}, 0, false}},
		"forgets a refusal that lost meaning": {seen(refused, oldA), forgetSetback{}},
		"outlives its instances":              {seen(deleting, leaving), rest{}},
		"launches nothing while suspended":    {seen(frozen), rest{}},
		"ends nothing while suspended":        {seen(frozen, oldA, died), rest{}},
		"waits for a hook's deadline":         {seen(groupOf(0), held), rest{time.Hour}},
		"launches before it leaves a subnet":  {seen(moved, oldA), scaleOut{[]placement{b1}, 0, false}},
		"leaves a subnet once it can":         {seen(moved, oldA, newestB), scaleIn{oldA.memberRow, 2}},
		"goes when empty":                     {seen(deleting), removeGroup{}},
	} {
		if got := c.seen.next(noon); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %#v, want %#v", name, got, c.want)
		}
	}
}

func TestRetriesBackOffToACeiling(t *testing.T) {
	for failures, want := range map[int]time.Duration{0: 5 * time.Second, 2: 20 * time.Second, 6: 5 * time.Minute, 1000: 5 * time.Minute} {
		if got := (setback{Failures: failures}).after(Failure{}, noon).RetryAt.Sub(noon); got != want {
			t.Errorf("after %d failures it waits %s, want %s", failures, got, want)
		}
	}
}

func TestAnyResizingKeepsZonesBalanced(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		var seen sighting
		launched := 0
		for _, desired := range rapid.SliceOf(rapid.IntRange(0, 9)).Draw(t, "sizes") {
			seen.group = groupOf(desired)
			for range max(desired-len(seen.members), len(seen.members)-desired) {
				switch next := seen.next(noon).(type) {
				case scaleOut:
					launched++
					seen.members = append(seen.members, memberAt(launched, next.places[0], InService, ec2.Running))
				case scaleIn:
					seen.members = slices.DeleteFunc(seen.members, func(m sightedMember) bool { return m.memberRow == next.member })
				}
			}
			inA := len(slices.DeleteFunc(slices.Clone(seen.members), func(m sightedMember) bool { return m.Zone != "a" }))
			if len(seen.members) != desired || inA < desired/2 || inA > (desired+1)/2 {
				t.Fatalf("%d members, %d of them in zone a; want %d in balance", len(seen.members), inA, desired)
			}
		}
	})
}
