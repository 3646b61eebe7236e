package wire

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	eksschemas "github.com/aws/aws-sdk-go-v2/service/eks/schemas"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamschemas "github.com/aws/aws-sdk-go-v2/service/iam/schemas"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	stsschemas "github.com/aws/aws-sdk-go-v2/service/sts/schemas"
	"github.com/aws/smithy-go"
)

// inProcess is a transport that answers without a socket.
type inProcess func(w http.ResponseWriter, r *http.Request, body []byte)

func (h inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	var body []byte
	if r.Body != nil {
		var err error
		if body, err = io.ReadAll(r.Body); err != nil {
			return nil, err
		}
	}
	w := httptest.NewRecorder()
	h(w, httptest.NewRequest(r.Method, r.URL.RequestURI(), nil), body)
	return w.Result(), nil
}

func (h inProcess) config() aws.Config {
	return aws.Config{Region: "us-east-1", HTTPClient: &http.Client{Transport: h}, RetryMaxAttempts: 1}
}

func serve[In, Out any](t *testing.T, s *Service, o shapes, handle func(In) Out) aws.Config {
	if _, err := s.Bind(o.op, o.in, o.out, reflect.TypeFor[In](), reflect.TypeFor[Out]()); err != nil {
		t.Fatal(err)
	}
	return inProcess(func(w http.ResponseWriter, r *http.Request, body []byte) {
		var in In
		req, err := s.Route(r, body)
		if err == nil {
			err = req.Decode(&in)
		}
		if err == nil {
			err = req.Operation.Encode(w, "id", handle(in))
		}
		if err != nil {
			s.protocol.WriteFault(w, "id", Fault{Status: 400, Code: "Refused", Message: err.Error()})
		}
	}).config()
}

const oddText = "a b+c/d%2F&e=<f>\"é😀\r\n"

var created = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

func TestEKSClient(t *testing.T) {
	type in struct {
		ClusterName, PrincipalARN, PolicyARN string
		AccessScope                          struct{ Type string }
	}
	type out struct {
		ClusterName, PrincipalARN string
		AssociatedAccessPolicy    struct{ AssociatedAt time.Time }
	}
	o := shapes{eksschemas.AssociateAccessPolicy, eksschemas.AssociateAccessPolicyRequest, eksschemas.AssociateAccessPolicyResponse}
	client := eks.NewFromConfig(serve(t, NewService(eksschemas.AWSWesleyFrontend, RestJSON1), o, func(in in) out {
		return out{in.ClusterName, in.PrincipalARN, struct{ AssociatedAt time.Time }{created}}
	}))
	input := &eks.AssociateAccessPolicyInput{
		ClusterName: new(oddText), PrincipalArn: new("arn:aws:iam::111122223333:role/a/b+c"), PolicyArn: new("p"),
		AccessScope: &ekstypes.AccessScope{Type: ekstypes.AccessScopeTypeCluster},
	}
	got, err := client.AssociateAccessPolicy(t.Context(), input)
	if err != nil {
		t.Fatal(err)
	}
	if *got.ClusterName != oddText || *got.PrincipalArn != *input.PrincipalArn || !got.AssociatedAccessPolicy.AssociatedAt.Equal(created) {
		t.Errorf("got %q, %q, %v", *got.ClusterName, *got.PrincipalArn, got.AssociatedAccessPolicy.AssociatedAt)
	}

	input.AccessScope.Type = "Cluster"
	_, err = client.AssociateAccessPolicy(t.Context(), input)
	const want = `accessScope.type must be one of [cluster, namespace], not "Cluster"`
	if e, ok := errors.AsType[smithy.APIError](err); !ok || e.ErrorMessage() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestIAMClient(t *testing.T) {
	type tag struct{ Key, Value string }
	type role struct {
		RoleName string
		Tags     []tag
	}
	type createRole struct {
		role
		AssumeRolePolicyDocument string
	}
	s := NewService(iamschemas.AWSIdentityManagementV20100508, AWSQuery)
	o := shapes{iamschemas.CreateRole, iamschemas.CreateRoleRequest, iamschemas.CreateRoleResponse}
	client := iam.NewFromConfig(serve(t, s, o, func(in createRole) struct{ Role role } { return struct{ Role role }{in.role} }))
	for _, tags := range [][]iamtypes.Tag{nil, {}, {{Key: new("k"), Value: new(oddText)}}} {
		got, err := client.CreateRole(t.Context(), &iam.CreateRoleInput{RoleName: new("r"), AssumeRolePolicyDocument: new("{}"), Tags: tags})
		if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(got.Role.Tags, tags) {
			t.Errorf("got tags %#v, want %#v", got.Role.Tags, tags)
		}
	}

	var deleted string
	client = iam.NewFromConfig(serve(t, s, shapes{iamschemas.DeleteRole, iamschemas.DeleteRoleRequest, nil}, func(in struct{ RoleName string }) struct{} {
		deleted = in.RoleName
		return struct{}{}
	}))
	if _, err := client.DeleteRole(t.Context(), &iam.DeleteRoleInput{RoleName: new("r")}); err != nil || deleted != "r" {
		t.Errorf("deleted %q, error %v", deleted, err)
	}
}

func TestSTSClient(t *testing.T) {
	type out struct{ Account string }
	s := NewService(stsschemas.AWSSecurityTokenServiceV20110615, AWSQuery)
	o := shapes{stsschemas.GetCallerIdentity, stsschemas.GetCallerIdentityRequest, stsschemas.GetCallerIdentityResponse}
	got, err := sts.NewFromConfig(serve(t, s, o, func(struct{}) out { return out{"111122223333"} })).GetCallerIdentity(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	if id, _ := awsmiddleware.GetRequestIDMetadata(got.ResultMetadata); *got.Account != "111122223333" || id != "id" {
		t.Errorf("got account %q and request id %q", *got.Account, id)
	}
}

func TestClientsReadModelledFaults(t *testing.T) {
	failing := func(p Protocol, shape *smithy.Schema) aws.Config {
		code, status := ErrorShape(shape)
		if status != http.StatusNotFound {
			t.Errorf("%s has status %d", code, status)
		}
		return inProcess(func(w http.ResponseWriter, _ *http.Request, _ []byte) {
			p.WriteFault(w, "id", Fault{Status: status, Code: code, Message: oddText, Fields: map[string]string{"clusterName": "c"}})
		}).config()
	}
	_, err := eks.NewFromConfig(failing(RestJSON1, eksschemas.ResourceNotFoundException)).ListClusters(t.Context(), nil)
	if e, ok := errors.AsType[*ekstypes.ResourceNotFoundException](err); !ok || e.ErrorMessage() != oddText || aws.ToString(e.ClusterName) != "c" {
		t.Errorf("EKS: got %v", err)
	}
	_, err = iam.NewFromConfig(failing(AWSQuery, iamschemas.NoSuchEntityException)).GetUser(t.Context(), nil)
	if e, ok := errors.AsType[*iamtypes.NoSuchEntityException](err); !ok || e.ErrorMessage() != oddText {
		t.Errorf("IAM: got %v", err)
	}
}
