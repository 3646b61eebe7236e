package nodegroup

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func workerIn(phase fleet.Phase, deadline time.Time) workerView {
	return workerView{progress: progress{Deadline: deadline}, Machine: fleet.Status{Phase: phase}}
}

func TestDecide(t *testing.T) {
	type workers = []workerView
	var (
		ready, leaving = workerView{Ready: true}, workerView{Ready: true, Leaving: true}
		fresh, refused = workerIn(fleet.Running, time.Time{}), workerIn(fleet.Failed, time.Time{})
		late, waiting  = workerIn(fleet.Running, noon), workerIn(fleet.Running, noon.Add(time.Minute))
		full           = issue{Code: insufficientFreeAddresses}
	)
	for name, test := range map[string]struct {
		view view
		want string // the status, when to look again, and each issue with its number of instances
	}{
		"no nodes wanted":          {view{Status: creating}, "ACTIVE 0s"},
		"a new worker":             {view{Status: creating, Desired: 2, Workers: workers{ready, fresh}}, "CREATING 15m0s"},
		"the nearest deadline":     {view{Status: creating, Desired: 2, Workers: workers{fresh, waiting}}, "CREATING 1m0s"},
		"a long build":             {view{Status: creating, Desired: 1, Workers: workers{workerIn(fleet.Installing, noon)}}, "CREATING 0s"},
		"two late workers":         {view{Status: creating, Desired: 2, Workers: workers{late, late}}, "CREATE_FAILED 0s NodeCreationFailure:2"},
		"a refused machine":        {view{Status: creating, Desired: 1, Workers: workers{refused}}, "CREATING 15m0s NodeCreationFailure:1"},
		"a refused launch":         {view{Status: updating, Desired: 1, LaunchFailure: &full}, "DEGRADED 0s InsufficientFreeAddresses:0"},
		"a late worker too many":   {view{Status: updating, Desired: 1, Workers: workers{ready, late}}, "UPDATING 0s"},
		"a node still leaving":     {view{Status: updating, Desired: 1, Workers: workers{ready, leaving}}, "UPDATING 0s"},
		"a replacement on its way": {view{Status: active, Desired: 1, Workers: workers{leaving, fresh}}, "ACTIVE 15m0s"},
		"a cure on its way":        {view{Status: degraded, Desired: 1, Issues: []issue{full}, Workers: workers{fresh}}, "DEGRADED 15m0s InsufficientFreeAddresses:0"},
		"a cure":                   {view{Status: degraded, Desired: 1, Issues: []issue{full}, Workers: workers{ready}}, "ACTIVE 0s"},
		"a silent API server":      {view{Status: active, Desired: 1, Unreachable: "refused", Workers: workers{fresh}}, "ACTIVE 0s"},
		"one silent for too long":  {view{Status: updating, Desired: 1, Unreachable: "refused", Workers: workers{late}}, "DEGRADED 0s ClusterUnreachable:1"},
	} {
		test.view.Now = noon
		o := decide(test.view)
		got := fmt.Sprintf("%s %s", o.Status, o.Recheck)
		for _, i := range o.Issues {
			got += fmt.Sprintf(" %s:%d", i.Code, len(i.ResourceIDs))
		}
		if got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestNeverBecomesActiveShortOfReadyNodesNorFailsWithoutAReason(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	workers := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) workerView {
		w := workerIn(rapid.SampledFrom([]fleet.Phase{fleet.Pending, fleet.Installing, fleet.Running, fleet.Failed}).Draw(t, "phase"),
			rapid.SampledFrom([]time.Time{{}, noon, noon.Add(time.Minute)}).Draw(t, "deadline"))
		w.Ready, w.Leaving = rapid.Bool().Draw(t, "ready"), rapid.Bool().Draw(t, "leaving")
		return w
	}), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		v := view{Now: noon, Status: rapid.SampledFrom([]status{creating, updating}).Draw(t, "status"), Desired: rapid.IntRange(0, 3).Draw(t, "desired"), Workers: workers.Draw(t, "workers")}
		capacity := 0
		for _, w := range v.Workers {
			if w.Ready && !w.Leaving {
				capacity++
			}
		}
		o := decide(v)
		if o.Status == active && capacity != v.Desired {
			t.Fatalf("ACTIVE with %d of %d nodes", capacity, v.Desired)
		}
		if (o.Status == degraded || o.Status == createFailed) && len(o.Issues) == 0 {
			t.Fatalf("%s with no issue", o.Status)
		}
	})
}

func TestDiagnosis(t *testing.T) {
	running := fleet.Status{Phase: fleet.Running}
	restarted := []fleet.ProgramStatus{{Name: "kubelet", Running: true, Exits: 1, LastExit: "exit status 1", LastLine: "bad flag"}}
	for want, e := range map[string]evidence{
		"no memory":              {Machine: fleet.Status{Phase: fleet.Failed, Problem: "no memory"}, Programs: restarted},
		"the machine is stopped": {Machine: fleet.Status{Phase: fleet.Stopped}, Registered: true},
		"kubelet ended with exit status 1: bad flag": {Machine: running, Programs: restarted},
		"the node is not Ready: no CNI":              {Machine: running, Programs: restarted, Registered: true, NodeSays: "no CNI"},
		"the kubelet has not started":                {Machine: running},
	} {
		if got := e.diagnosis(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
