package fargate

import (
	"errors"
	"strings"
	"testing"

	ekssdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/smithy-go"

	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
	"github.com/slipway-k8s/slipway/internal/service/eks/node/nodetest"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var must = check.OK

type createRequest = ekssdk.CreateFargateProfileInput

// gone stands for the status of a profile that does not exist.
const gone types.FargateProfileStatus = "gone"

// rig is the cluster "demo", whose subnets are private, and clients as its account's root.
type rig struct {
	*nodetest.Server
	t       *testing.T
	eks     *ekssdk.Client
	ec2     ec2test.Client
	service *Service
	role    string
}

// serve starts no executor, so profiles stay as their commands leave them.
func serve(t *testing.T) *rig {
	s := nodetest.New(t, Schema)
	service := New(Config{Events: new(eventCounter), DB: s.DB, Clock: s.Clock, Calls: s.Calls, IAM: s.IAM, Sessions: s.STS, EC2: s.EC2, Access: s.Access, Booter: s.Nodes.Booter})
	s.Nodes.Fargate = service
	s.Serve(t, service.Hooks(), service)
	r := &rig{Server: s, t: t, service: service, eks: ekssdk.NewFromConfig(s.Root(t)), ec2: ec2test.NewClient(t, s.Root(t))}
	r.role = r.podRole("pods")
	return r
}

func (r *rig) podRole(name string) string {
	return r.Role(r.t, name, iamtest.Trusting("Service", podsPrincipal))
}

func (r *rig) request(name, namespace string) *createRequest {
	return &createRequest{
		ClusterName: new("demo"), FargateProfileName: &name, PodExecutionRoleArn: new(r.role),
		Selectors: []types.FargateProfileSelector{{Namespace: &namespace}},
	}
}

func (r *rig) create(in *createRequest) types.FargateProfile {
	r.t.Helper()
	out, err := r.eks.CreateFargateProfile(r.t.Context(), in)
	must(r.t, err)
	return *out.FargateProfile
}

func (r *rig) delete(name string) error {
	_, err := r.eks.DeleteFargateProfile(r.t.Context(), &ekssdk.DeleteFargateProfileInput{ClusterName: new("demo"), FargateProfileName: &name})
	return err
}

func (r *rig) describe(name string) types.FargateProfile {
	r.t.Helper()
	out, err := r.eks.DescribeFargateProfile(r.t.Context(), &ekssdk.DescribeFargateProfileInput{ClusterName: new("demo"), FargateProfileName: &name})
	if _, missing := errors.AsType[*types.ResourceNotFoundException](err); missing {
		return types.FargateProfile{Status: gone}
	}
	must(r.t, err)
	return *out.FargateProfile
}

// await plays a host that removes destroyed machines meanwhile.
func (r *rig) await(name string, want types.FargateProfileStatus) {
	r.t.Helper()
	ec2test.Await(r.t, want, func() types.FargateProfileStatus {
		r.Sweep(r.t)
		return r.describe(name).Status
	})
}

func refused(t *testing.T, err error, code, words string) {
	t.Helper()
	if refusal, ok := errors.AsType[smithy.APIError](err); !ok || refusal.ErrorCode() != code || !strings.Contains(refusal.ErrorMessage(), words) {
		t.Errorf("got %v, want %s with %q", err, code, words)
	}
}
