package cloudcontrol_test

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/cloudcontrol"
	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol/types"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/service/cloudcontrol"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/thingtest"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var (
	refused = gatewaytest.Refused
	thing   = new(thingtest.Type)
)

type fixture struct {
	*iamtest.Server
	*thingtest.Things
	t   *testing.T
	api *sdk.Client
}

func start(t *testing.T) *fixture {
	s := iamtest.New(t, cloudcontrol.Schema, thingtest.Schema)
	service := cloudcontrol.New(cloudcontrol.Config{DB: s.DB, Log: s.Log, Calls: s.Calls, Sessions: s.STS, Types: resource.NewRegistry(nil, thingtest.Types...)})
	s.Serve(t, service.API())
	gatewaytest.Go(t, service.Run)
	return &fixture{s, thingtest.New(t, s.DB), t, sdk.NewFromConfig(s.Root(t))}
}

func (f *fixture) create(state string) *types.ProgressEvent {
	return check.Must(f.api.CreateResource(f.t.Context(), &sdk.CreateResourceInput{TypeName: thing, DesiredState: &state})).ProgressEvent
}

func (f *fixture) patch(name, patch string) (*sdk.UpdateResourceOutput, error) {
	return f.api.UpdateResource(f.t.Context(), &sdk.UpdateResourceInput{TypeName: thing, Identifier: &name, PatchDocument: &patch})
}

func (f *fixture) remove(name string) *types.ProgressEvent {
	return check.Must(f.api.DeleteResource(f.t.Context(), &sdk.DeleteResourceInput{TypeName: thing, Identifier: &name})).ProgressEvent
}

// await waits for a request to end, and requires its status and error code.
func (f *fixture) await(e *types.ProgressEvent, want string) {
	f.t.Helper()
	for deadline := time.Now().Add(time.Minute); e.OperationStatus == "IN_PROGRESS" && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		e = check.Must(f.api.GetResourceRequestStatus(f.t.Context(), &sdk.GetResourceRequestStatusInput{RequestToken: e.RequestToken})).ProgressEvent
	}
	if got := strings.TrimSpace(string(e.OperationStatus) + " " + string(e.ErrorCode)); got != want {
		f.t.Fatalf("got %s (%s), want %s", got, aws.ToString(e.StatusMessage), want)
	}
}

func TestAResourcesWholeLife(t *testing.T) {
	f, ctx := start(t), t.Context()
	f.await(f.create(`{"Name":"a","Value":1}`), "SUCCESS")
	f.await(f.create(`{"Name":"a"}`), "FAILED AlreadyExists")
	f.await(check.Must(f.patch("a", `[{"op":"test","path":"/Value","value":"1"},{"op":"replace","path":"/Value","value":"2"}]`)).ProgressEvent, "SUCCESS")
	got := check.Must(f.api.GetResource(ctx, &sdk.GetResourceInput{TypeName: thing, Identifier: new("a")})).ResourceDescription
	check.DeepEqual(t, *got.Properties, `{"Name":"a","Uid":"`+f.Thing("a").UID+`","Value":"2"}`)
	check.DeepEqual(t, *check.Must(f.api.ListResources(ctx, &sdk.ListResourcesInput{TypeName: thing})).ResourceDescriptions[0].Properties, *got.Properties)
	f.await(f.remove("a"), "SUCCESS")
	f.await(f.remove("a"), "FAILED NotFound")
	refused(t, check.ErrorOf(f.api.GetResource(ctx, &sdk.GetResourceInput{TypeName: thing, Identifier: new("a")})), "ResourceNotFoundException")
	filter := &types.ResourceRequestStatusFilter{Operations: []types.Operation{"DELETE"}, OperationStatuses: []types.OperationStatus{"FAILED"}}
	check.DeepEqual(t, len(check.Must(f.api.ListResourceRequests(ctx, &sdk.ListResourceRequestsInput{ResourceRequestStatusFilter: filter})).ResourceRequestStatusSummaries), 1)
}

func TestBadRequestsChangeNothing(t *testing.T) {
	f := start(t)
	f.await(f.create(`{"Name":"a","Value":"1"}`), "SUCCESS")
	for patch, want := range map[string][2]string{
		`[{"op":"add","path":"/Kind","value":"x"}]`:    {"NotUpdatableException", "/properties/Kind"},
		`[{"op":"replace","path":"/Uid","value":"x"}]`: {"ValidationException", "readOnlyProperties [/properties/Uid]"},
		`[{"op":"add","path":"/Colour","value":"x"}]`:  {"ValidationException", "Colour"},
		`[{"op":"test","path":"/Value","value":"9"}]`:  {"ValidationException", "cannot be applied"},
		`[{"op":"replace","path":"","value":null}]`:    {"ValidationException", ""},
		`[{"op":"add","path":"/Value"}]`:               {"ValidationException", "needs a value"},
		`{}`:                                           {"ValidationException", "JSON Patch"},
	} {
		refused(t, check.ErrorOf(f.patch("a", patch)), want[0], want[1])
	}
	refused(t, check.ErrorOf(f.api.CreateResource(t.Context(), &sdk.CreateResourceInput{TypeName: thing, DesiredState: new("[]")})), "ValidationException", "JSON object")
	refused(t, check.ErrorOf(f.api.ListResources(t.Context(), &sdk.ListResourcesInput{TypeName: new("AWS::No::Such")})), "TypeNotFoundException", "AWS::No::Such")
	f.api = sdk.NewFromConfig(f.User(t, "ann", iamtest.Allowing("cloudformation:*")))
	f.await(f.create(`{"Name":"b"}`), "FAILED AccessDenied")
	check.DeepEqual(t, f.All(), []string{"a=1"})
}

func TestARequestIsForOneResourceAndOneToken(t *testing.T) {
	f, ctx := start(t), t.Context()
	in := &sdk.CreateResourceInput{TypeName: thing, DesiredState: new(`{"Name":"a"}`), ClientToken: new("t")}
	first := check.Must(f.api.CreateResource(ctx, in)).ProgressEvent
	check.DeepEqual(t, check.Must(f.api.CreateResource(ctx, in)).ProgressEvent.RequestToken, first.RequestToken)
	in.DesiredState = new("{}")
	refused(t, check.ErrorOf(f.api.CreateResource(ctx, in)), "ClientTokenConflictException")
	f.await(first, "SUCCESS")

	const change = `[{"op":"add","path":"/Value","value":"mine"}]`
	f.Give(thingtest.Hold, "a")
	held := check.Must(f.patch("a", change)).ProgressEvent
	refused(t, check.ErrorOf(f.patch("a", change)), "ConcurrentOperationException")
	f.Recreate("a", "theirs")
	f.await(held, "FAILED NotFound")
	check.DeepEqual(t, f.All(), []string{"a=theirs"})

	cancel := &sdk.CancelResourceRequestInput{RequestToken: check.Must(f.patch("a", change)).ProgressEvent.RequestToken}
	f.await(check.Must(f.api.CancelResourceRequest(ctx, cancel)).ProgressEvent, "CANCEL_COMPLETE")
	refused(t, check.ErrorOf(f.api.CancelResourceRequest(ctx, cancel)), "ConcurrentModificationException")
}
