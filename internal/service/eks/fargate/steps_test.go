package fargate

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
)

func TestAWorkersDeadlineRunsFromItsStart(t *testing.T) {
	r := serve(t)
	r.Execute(t, r.service.Task)
	r.create(r.request("system", "kube-system"))
	r.await("system", types.FargateProfileStatusActive)
	_, err := client.Pods.In(r.Kube, "kube-system").Create(t.Context(), podOf(t, "metadata: {name: dns, namespace: kube-system, labels: {"+profileLabel+": system}}"))
	must(t, err)
	id := r.AwaitWorkers(t, 1)[0].ID

	must(t, r.Clock.Advance(t.Context(), 2*joinTimeout))
	r.Report(t, id, fleet.Running, "")
	ec2test.Await(t, true, func() bool {
		w := storetest.Load(t, r.DB, func(tx *store.Tx) (podWorker, error) { return workers.Get(tx, id) })
		return w.JoinDeadline.After(r.Clock.Now())
	})
	must(t, r.Clock.Advance(t.Context(), joinTimeout))
	ec2test.Await(t, fleet.Destroy, func() fleet.Desire {
		return storetest.Load(t, r.DB, func(tx *store.Tx) (fleet.Machine, error) { return fleet.GetMachine(tx, id) }).Desired
	})
}
