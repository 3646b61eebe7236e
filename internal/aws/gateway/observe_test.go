package gateway_test

import (
	"log/slog"
	"strings"
	"testing"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfnschemas "github.com/aws/aws-sdk-go-v2/service/cloudformation/schemas"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
)

type lines chan string

func (l lines) Write(p []byte) (int, error) {
	l <- string(p)
	return len(p), nil
}

func TestRefusalsAndChangesAreLoggedByDefault(t *testing.T) {
	s, log := gatewaytest.New(t), make(lines, 10)
	s.Log = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	allow := func(c *api.Call, _ named) (described, error) { return described{}, c.Authorize("eks:Anything", "*") }
	s.Serve(t, identities{}, api.Service{Name: "eks", Schema: schemas.AWSWesleyFrontend, Protocol: wire.RestJSON1, Operations: []api.Operation{
		api.Read(schemas.DescribeCluster, schemas.DescribeClusterRequest, schemas.DescribeClusterResponse, allow),
		api.Write(schemas.DeleteCluster, schemas.DeleteClusterRequest, schemas.DeleteClusterResponse, allow),
	}})
	next := func(want string) {
		t.Helper()
		if line := <-log; !strings.Contains(line, want) {
			t.Errorf("%q lacks %q", line, want)
		}
	}
	admin, nobody := eks.NewFromConfig(s.Config("admin", "hunter2", "")), eks.NewFromConfig(s.Config("nobody", "hunter2", ""))
	read := &eks.DescribeClusterInput{Name: new("a")}
	if _, err := admin.DescribeCluster(t.Context(), read); err != nil {
		t.Fatal(err)
	}
	next("level=DEBUG")
	_, err := nobody.DescribeCluster(t.Context(), read)
	gatewaytest.Refused(t, err, "AccessDeniedException")
	next("level=INFO")
	out, err := admin.DeleteCluster(t.Context(), &eks.DeleteClusterInput{Name: read.Name})
	if err != nil {
		t.Fatal(err)
	}
	id, _ := awsmiddleware.GetRequestIDMetadata(out.ResultMetadata)
	next("level=INFO msg=request request=" + id + " service=eks operation=DeleteCluster code=OK")
}

type (
	param       struct{ Type, Value string }
	addonChange struct{ ClusterName, AddonName, ConfigurationValues, ClientRequestToken string }
	addonUpdate struct{ Update struct{ Params []param } }
	stackInput  struct{ StackName, TemplateURL string }
)

func updateAddon(c *api.Call, in addonChange) (out addonUpdate, err error) {
	out.Update.Params = []param{{"AddonVersion", "v7"}, {"ConfigurationValues", in.ConfigurationValues}}
	return out, c.Authorize("eks:UpdateAddon", "*")
}

func createStack(c *api.Call, _ stackInput) (api.None, error) {
	return api.None{}, c.Authorize("cloudformation:CreateStack", "*")
}

func TestARecordHidesSecretsThatTravelUnderOtherNames(t *testing.T) {
	s := gatewaytest.New(t)
	s.Serve(t, identities{},
		api.Service{Name: "eks", Schema: schemas.AWSWesleyFrontend, Protocol: wire.RestJSON1, Operations: []api.Operation{
			api.Write(schemas.UpdateAddon, schemas.UpdateAddonRequest, schemas.UpdateAddonResponse, updateAddon),
		}},
		api.Service{Name: "cloudformation", Schema: cfnschemas.CloudFormation, Protocol: wire.AWSQuery, Operations: []api.Operation{
			api.Write(cfnschemas.CreateStack, cfnschemas.CreateStackInput, cfnschemas.CreateStackOutput, createStack),
		}})
	config := s.Config("admin", "hunter2", "")
	updated, err := eks.NewFromConfig(config).UpdateAddon(t.Context(), &eks.UpdateAddonInput{ClusterName: new("a"), AddonName: new("b"), ConfigurationValues: new("swordfish")})
	if err != nil {
		t.Fatal(err)
	}
	created, err := cfn.NewFromConfig(config).CreateStack(t.Context(), &cfn.CreateStackInput{StackName: new("a"), TemplateURL: new("https://localhost/b/t.yaml?X-Amz-Signature=swordfish")})
	if err != nil {
		t.Fatal(err)
	}
	updateID, _ := awsmiddleware.GetRequestIDMetadata(updated.ResultMetadata)
	createID, _ := awsmiddleware.GetRequestIDMetadata(created.ResultMetadata)
	for id, kept := range map[string]string{updateID: `"value":"v7"`, createID: "/b/t.yaml"} {
		r, err := s.Journal.Find(t.Context(), id)
		if text := r.Request + r.Response; err != nil || strings.Contains(text, "swordfish") || !strings.Contains(text, kept) {
			t.Errorf("the record has %s, %v", text, err)
		}
	}
}
