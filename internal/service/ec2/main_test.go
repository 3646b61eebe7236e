package ec2_test

import (
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func start(t *testing.T) (*ec2test.Server, ec2test.Client) {
	s := ec2test.New(t)
	s.Serve(t)
	return s, ec2test.NewClient(t, s.Root(t))
}

// where spells one filter.
func where(name, value string) []string {
	return []string{"Filter.1.Name=" + name, "Filter.1.Value.1=" + value}
}

// tagged adds one tag on creation to a request's parameters.
func tagged(resourceType, key, value string, params ...string) []string {
	const spec = "TagSpecification.1."
	return append(params, spec+"ResourceType="+resourceType, spec+"Tag.1.Key="+key, spec+"Tag.1.Value="+value)
}

func newGroup(c ec2test.Client, vpcID, name string) string {
	return c.Call("CreateSecurityGroup", "VpcId="+vpcID, "GroupName="+name, "GroupDescription=for "+name).Get("groupId")
}

func setQuota(t *testing.T, s *ec2test.Server, name string, value int) {
	t.Helper()
	for _, q := range s.EC2.API().Quotas {
		if q.Name == name {
			storetest.Write(t, s.DB, func(tx *store.Tx) error { return q.Set(tx, value) })
			return
		}
	}
	t.Fatalf("no quota %s", name)
}

func expectRefusal(t *testing.T, err error, code api.Code, words string) {
	t.Helper()
	if !code.Is(err) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %s saying %q", err, code.Name, words)
	}
}
