package nodegroup

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
)

func TestNextRepair(t *testing.T) {
	type workers = []workerView
	unready := func(since time.Duration, phase fleet.Phase) workerView {
		w := workerIn(phase, noon.Add(joinTimeout-since))
		w.InstanceID, w.Registered = "i-sick", true
		return w
	}
	beside := func(ready int, others ...workerView) workers {
		return append(slices.Repeat(workers{{Ready: true, Registered: true}}, ready), others...)
	}
	var (
		due, recent = unready(repairWait, fleet.Running), unready(20*time.Minute, fleet.Running)
		replacement = workerIn(fleet.Running, noon.Add(time.Minute))
		on          = repairConfig{Enabled: new(true)}
	)
	for name, test := range map[string]struct {
		config  repairConfig
		workers workers
		want    string
	}{
		"off":                   {repairConfig{}, beside(1, due), " 0s"},
		"a dead machine":        {repairConfig{}, beside(1, unready(joinTimeout, fleet.Failed)), "i-sick 0s"},
		"too early":             {on, beside(1, recent), " 10m0s"},
		"a small group":         {on, beside(0, due, due), "i-sick 0s"},
		"a fifth":               {on, beside(8, due, due), "i-sick 0s"},
		"more than a fifth":     {on, beside(7, due, recent), " 10m0s"},
		"the user's count":      {repairConfig{Enabled: new(true), MaxUnhealthyNodeThresholdCount: new(1)}, beside(0, due, due), " 0s"},
		"the user's percentage": {repairConfig{Enabled: new(true), MaxUnhealthyNodeThresholdPercentage: new(50)}, beside(3, due, due, due), "i-sick 0s"},
		"one at a time":         {repairConfig{Enabled: new(true), MaxParallelNodesRepairedCount: new(1)}, beside(1, due, replacement), " 0s"},
		"half at a time":        {repairConfig{Enabled: new(true), MaxParallelNodesRepairedPercentage: new(50)}, beside(0, due, due, replacement), "i-sick 0s"},
	} {
		id, recheck := test.config.nextRepair(view{Now: noon, Desired: len(test.workers), Workers: test.workers})
		if got := fmt.Sprint(id, " ", recheck); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestRepairReplacesANodeThatStaysNotReady(t *testing.T) {
	r := start(t)
	sick := r.createActive(1)[0]
	r.update(updateRequest{NodeRepairConfig: &types.NodeRepairConfig{Enabled: new(true)}})
	if g := r.await("blue", types.NodegroupStatusActive); !*g.NodeRepairConfig.Enabled {
		t.Fatal("repair is off")
	}
	n := r.ListNodes(t)[0]
	n.Status.Conditions[0].Status = corev1.ConditionUnknown
	_, err := client.Nodes.In(r.Kube, "").Update(t.Context(), n)
	must(t, err)
	r.awaitDeadlines(1)
	must(t, r.Clock.Advance(t.Context(), joinTimeout))
	r.await("blue", types.NodegroupStatusDegraded)
	if r.AwaitWorkers(t, 1)[0].ID != sick.ID {
		t.Fatal("it was replaced early")
	}
	must(t, r.Clock.Advance(t.Context(), repairWait-joinTimeout))
	ec2test.Await(t, true, func() bool { return r.AwaitWorkers(t, 1)[0].ID != sick.ID })
	r.Join(t, r.AwaitWorkers(t, 1)[0])
	r.await("blue", types.NodegroupStatusActive)
}
