package gateway_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/schemas"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/smithy-go"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// identities knows the keys "admin", which may do anything, and "nobody", which may do nothing.
type identities struct{}

func (identities) Credential(_ *store.Tx, id, _ string, _ time.Time) (api.Credential, error) {
	if id != "admin" && id != "nobody" {
		return api.Credential{}, api.UnknownKey.Errorf("no such key")
	}
	return api.Credential{Secret: "hunter2", Principal: api.Principal{Kind: api.User, Account: "111122223333", ARN: id, AccessKeyID: id}}, nil
}

func (identities) Authorize(c *api.Call, a api.Access) error {
	if c.Caller.ARN == "admin" {
		return nil
	}
	return api.Denied("may not "+a.Action, "for the operator alone")
}

type (
	named     struct{ Name string }
	described struct{ Cluster struct{ Status string } }
)

const written store.Setting = "written"

var notFound = api.CodeOf(schemas.ResourceNotFoundException)

// deleteCluster writes its name, and then goes wrong in the way that the name says.
func deleteCluster(c *api.Call, in named) (out described, err error) {
	if err := written.Set(c.Tx, in.Name); err != nil {
		return out, err
	}
	switch in.Name {
	case "unchecked":
		return out, nil
	case "missing":
		return out, notFound.Errorf("not found before authorizing")
	case "refused":
		return out, errors.Join(c.Authorize("eks:DeleteCluster", "*"), notFound.Errorf("not found"))
	case "broken":
		return out, errors.Join(c.Authorize("eks:DeleteCluster", "*"), errors.New("a private detail"))
	}
	return out, c.Authorize("eks:DeleteCluster", "*")
}

func serve(t *testing.T) *gatewaytest.Server {
	var polls atomic.Int32
	describe := api.Read(schemas.DescribeCluster, schemas.DescribeClusterRequest, schemas.DescribeClusterResponse, func(c *api.Call, _ named) (out described, err error) {
		if out.Cluster.Status = "CREATING"; polls.Add(1) > 3 {
			out.Cluster.Status = "ACTIVE"
		}
		return out, c.Authorize("eks:DescribeCluster", "*")
	})
	s := gatewaytest.New(t)
	s.Serve(t, identities{}, api.Service{
		Name: "eks", Schema: schemas.AWSWesleyFrontend, Protocol: wire.RestJSON1, NotBuilt: []*smithy.Schema{schemas.ListInsights},
		Operations: []api.Operation{
			api.Write(schemas.DeleteCluster, schemas.DeleteClusterRequest, schemas.DeleteClusterResponse, deleteCluster),
			api.WithPending(describe, func(out *described) bool { return out.Cluster.Status == "CREATING" }),
		},
	})
	return s
}

func TestARefusedCommandLeavesOnlyItsRecord(t *testing.T) {
	s := serve(t)
	for _, c := range []struct{ key, secret, region, name, code string }{
		{"admin", "wrong", "us-east-1", "a", "InvalidSignatureException"},
		{"stranger", "hunter2", "us-east-1", "a", "UnrecognizedClientException"},
		{"admin", "hunter2", "cn-north-1", "a", "InvalidSignatureException"},
		{"nobody", "hunter2", "us-east-1", "a", "AccessDeniedException"},
		{"nobody", "hunter2", "us-east-1", "missing", "AccessDeniedException"},
		{"admin", "hunter2", "us-east-1", "missing", "ResourceNotFoundException"},
		{"admin", "hunter2", "us-east-1", "refused", "ResourceNotFoundException"},
		{"admin", "hunter2", "us-east-1", "unchecked", "ServerException"},
		{"admin", "hunter2", "us-east-1", "broken", "ServerException"},
		{"admin", "hunter2", "us-east-1", "nul\x00", "InvalidParameterException"},
	} {
		config := s.Config(c.key, c.secret, "")
		config.Region = c.region
		_, err := eks.NewFromConfig(config).DeleteCluster(t.Context(), &eks.DeleteClusterInput{Name: &c.name})
		gatewaytest.Refused(t, err, c.code)
		for _, private := range []string{"hunter2", "private detail", "operator alone"} {
			if strings.Contains(err.Error(), private) {
				t.Errorf("the client was told %q", err)
			}
		}
		response, _ := errors.AsType[*awshttp.ResponseError](err)
		if record, err := s.Journal.Find(t.Context(), response.RequestID); err != nil || record.ErrorCode != c.code || record.AccessKeyID != c.key {
			t.Errorf("%v: journal has %+v, %v", c, record, err)
		}
	}
	if got := storetest.Load(t, s.DB, written.Get); got != "" {
		t.Errorf("the write of %q was kept", got)
	}
	if denial, err := s.Journal.LatestDenial(t.Context()); err != nil || denial.Explanation != "for the operator alone" {
		t.Errorf("the latest denial is %+v, %v", denial, err)
	}
}

func TestAWriteCommitsWithItsRecord(t *testing.T) {
	s := serve(t)
	out, err := eks.NewFromConfig(s.Config("admin", "hunter2", "")).DeleteCluster(t.Context(), &eks.DeleteClusterInput{Name: aws.String("a")})
	if err != nil {
		t.Fatal(err)
	}
	id, _ := awsmiddleware.GetRequestIDMetadata(out.ResultMetadata)
	operation := storetest.Load(t, s.DB, func(tx *store.Tx) (string, error) {
		return store.Value[string](tx, "SELECT operation FROM journal WHERE request_id = $1", id)
	})
	if got := storetest.Load(t, s.DB, written.Get); got != "a" || operation != "DeleteCluster" {
		t.Errorf("wrote %q and recorded %q", got, operation)
	}
}

func TestWhatIsNotBuiltIsNamedOnlyToKnownCallers(t *testing.T) {
	s := serve(t)
	input := &eks.ListInsightsInput{ClusterName: aws.String("a")}
	_, err := eks.NewFromConfig(s.Config("admin", "hunter2", "")).ListInsights(t.Context(), input)
	gatewaytest.Refused(t, err, "NotImplemented", "ListInsights")
	_, err = eks.NewFromConfig(s.Config("admin", "wrong", "")).ListInsights(t.Context(), input)
	gatewaytest.Refused(t, err, "InvalidSignatureException")
}

func TestRequestsThatNoSDKWouldSend(t *testing.T) {
	s := serve(t)
	const emptyDigest = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	signed := func(service string, at time.Time) func(*http.Request) error {
		return func(r *http.Request) error {
			return v4.NewSigner().SignHTTP(context.Background(), aws.Credentials{AccessKeyID: "admin", SecretAccessKey: "hunter2"}, r, emptyDigest, service, "us-east-1", at)
		}
	}
	unsigned := func(*http.Request) error { return nil }
	for name, c := range map[string]struct {
		body   string
		sign   func(*http.Request) error
		status int
		says   string
	}{
		"unsigned":        {"", unsigned, http.StatusForbidden, "missing Authentication Token"},
		"old":             {"", signed("eks", time.Now().Add(-time.Hour)), http.StatusForbidden, "expired"},
		"another service": {"", signed("dynamodb", time.Now()), http.StatusNotImplemented, "dynamodb"},
		"too large":       {strings.Repeat("x", gateway.MaxBody+1), unsigned, http.StatusRequestEntityTooLarge, "larger than"},
	} {
		r, err := http.NewRequestWithContext(t.Context(), http.MethodDelete, s.URL+"/clusters/a", strings.NewReader(c.body))
		if err = errors.Join(err, c.sign(r)); err != nil {
			t.Fatal(err)
		}
		response, err := http.DefaultClient.Do(r)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		if err = errors.Join(err, response.Body.Close()); err != nil || response.StatusCode != c.status || !strings.Contains(string(body), c.says) {
			t.Errorf("%s: got %d %s, %v", name, response.StatusCode, body, err)
		}
	}
}

func TestOnlyAWaitersPollIsHeld(t *testing.T) {
	client := eks.NewFromConfig(serve(t).Config("admin", "hunter2", ""))
	input := &eks.DescribeClusterInput{Name: aws.String("a")}
	if out, err := client.DescribeCluster(t.Context(), input); err != nil || out.Cluster.Status != types.ClusterStatusCreating {
		t.Fatalf("got %v, %v", out, err)
	}
	err := eks.NewClusterActiveWaiter(client).Wait(t.Context(), input, time.Hour, func(o *eks.ClusterActiveWaiterOptions) {
		o.Retryable = func(_ context.Context, _ *eks.DescribeClusterInput, out *eks.DescribeClusterOutput, err error) (bool, error) {
			if err == nil && out.Cluster.Status != types.ClusterStatusActive {
				err = errors.New("the waiter's first answer is " + string(out.Cluster.Status))
			}
			return false, err
		}
	})
	if err != nil {
		t.Error(err)
	}
}
