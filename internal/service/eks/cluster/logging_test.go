package cluster_test

import (
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
)

func TestALoggingUpdateChangesNothingUntilItEnds(t *testing.T) {
	f := newFixture(t)
	audit := func(on bool) types.LogSetup {
		return types.LogSetup{Enabled: &on, Types: []types.LogType{types.LogTypeAudit}}
	}
	in := f.input("a")
	in.Logging = &types.Logging{ClusterLogging: []types.LogSetup{audit(true)}}
	f.create(in)
	f.settle()
	update := func(setups ...types.LogSetup) (*sdk.UpdateClusterConfigOutput, error) {
		return f.client.UpdateClusterConfig(t.Context(), &sdk.UpdateClusterConfigInput{Name: in.Name, Logging: &types.Logging{ClusterLogging: setups}})
	}
	_, err := update(audit(true))
	gatewaytest.Refused(t, err, "InvalidParameterException", "No changes needed")
	_, err = update(audit(true), audit(false))
	gatewaytest.Refused(t, err, "InvalidParameterException", "both enables and disables")
	out, err := update(audit(false))
	if err != nil || out.Update.Type != types.UpdateTypeLoggingUpdate || *out.Update.Params[0].Value != `{"clusterLogging":[{"types":["audit"],"enabled":false}]}` {
		t.Fatalf("got %+v, %v", out, err)
	}
	described, err := f.client.DescribeCluster(t.Context(), &sdk.DescribeClusterInput{Name: in.Name})
	if err != nil {
		t.Fatal(err)
	}
	if l := described.Cluster.Logging.ClusterLogging; len(l) != 2 || !*l[0].Enabled || l[0].Types[0] != types.LogTypeAudit || len(l[1].Types) != 4 {
		t.Errorf("described %+v", l)
	}
}
