package cloudformation_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	iamsdk "github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/thingtest"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestAStackAdoptsNothing(t *testing.T) {
	f := start(t)
	f.Recreate("a", "theirs")
	id := f.create("s", "A: {Name: a}", "ROLLBACK_COMPLETE")
	f.wantEvents(id, "A CREATE_FAILED The thing a already exists.")
	f.remove(id, "DELETE_COMPLETE")
	f.has("a=theirs")
}

func TestANamesakeIsNotTheStacks(t *testing.T) {
	f := start(t)
	id := f.create("s", "A: {Name: a, Value: 1}", "CREATE_COMPLETE")
	f.Recreate("a", "1")
	f.update(id, "A: {Name: a, Value: 2}", "UPDATE_ROLLBACK_COMPLETE")
	f.update(id, "A: {Name: a, Value: 1}\nB: {Value: !Ref A}", "UPDATE_ROLLBACK_COMPLETE")
	f.remove(id, "DELETE_COMPLETE")
	const left = " The Test::Things::Thing a was deleted. The one that now has its name is another"
	f.wantEvents(id, "A UPDATE_FAILED"+left, "B CREATE_FAILED"+left, "A DELETE_COMPLETE"+left)
	f.has("a=1")
}

func TestANamesakeThatArrivesDuringACreationIsNotTheStacks(t *testing.T) {
	f := start(t)
	f.Give(thingtest.Hold, "a")
	id := f.beginCreate("s", "A: {Name: a}")
	f.awaitEvent(id, "A CREATE_IN_PROGRESS Resource creation Initiated")
	f.Recreate("a", "theirs")
	f.Lift(thingtest.Hold, "a")
	f.await(id, "ROLLBACK_COMPLETE")
	f.has("a=theirs")
}

func allowing(actions ...string) *string {
	return new(`{"Version":"2012-10-17","Statement":{"Effect":"Allow","Resource":"*","Action":["` + strings.Join(actions, `","`) + `"]}}`)
}

func TestCurrentPermissionsDecideEachChange(t *testing.T) {
	f := start(t)
	ann := f.as(f.User(t, "ann", *allowing("cloudformation:*", "things:*")))
	grant := func(actions ...string) {
		check.Must(iamsdk.NewFromConfig(f.Root(t)).PutUserPolicy(t.Context(), &iamsdk.PutUserPolicyInput{UserName: new("ann"), PolicyName: new("test"), PolicyDocument: allowing(actions...)}))
	}
	id := ann.create("s", "A: {Name: a, Value: 1}", "CREATE_COMPLETE")
	grant("cloudformation:*", "things:Describe")
	ann.update(id, "A: {Name: a, Value: 2}", "UPDATE_ROLLBACK_COMPLETE")
	ann.remove(id, "DELETE_FAILED")
	const denied = " User: arn:aws:iam::" + iamtest.Account + ":user/ann is not authorized to perform: things:"
	f.wantEvents(id, "A UPDATE_FAILED"+denied+"Update", "A DELETE_FAILED"+denied+"Delete")
	f.has("a=1")

	grant("things:*")
	refused(t, check.ErrorOf(ann.api.DeleteStack(t.Context(), &sdk.DeleteStackInput{StackName: &id})), "AccessDenied", "cloudformation:DeleteStack on resource: "+id)
	f.remove(id, "DELETE_COMPLETE")
	f.has()
}

func TestACallerWhoCannotSeeANamesakeDoesNotBuildOnIt(t *testing.T) {
	f := startWithRealTypes(t)
	const resources = `
Resources:
  User: {Type: AWS::IAM::User, Properties: {UserName: bob}}
`
	const policy = `  Policy: {Type: AWS::IAM::Policy, Properties: {PolicyName: p, Users: [!Ref User], PolicyDocument: '%s'}}`
	update := func(f *fixture, body string, want types.StackStatus) {
		t.Helper()
		check.Must(f.api.UpdateStack(t.Context(), &sdk.UpdateStackInput{StackName: new("s"), TemplateBody: &body, Capabilities: namedIAM}))
		f.await("s", want)
	}
	check.Must(f.api.CreateStack(t.Context(), &sdk.CreateStackInput{StackName: new("s"), TemplateBody: new(resources), Capabilities: namedIAM}))
	f.await("s", "CREATE_COMPLETE")
	ann, root := f.as(f.User(t, "ann", *allowing("cloudformation:*", "iam:*UserPolicy"))), iamsdk.NewFromConfig(f.Root(t))
	withPolicy := resources + fmt.Sprintf(policy, *allowing("sts:GetCallerIdentity"))
	update(ann, withPolicy, "UPDATE_COMPLETE")
	update(ann, resources, "UPDATE_COMPLETE")

	check.Must(root.DeleteUser(t.Context(), &iamsdk.DeleteUserInput{UserName: new("bob")}))
	check.Must(root.CreateUser(t.Context(), &iamsdk.CreateUserInput{UserName: new("bob")}))
	update(ann, withPolicy, "UPDATE_ROLLBACK_COMPLETE")
	f.wantEvents("s", "Policy CREATE_FAILED The AWS::IAM::User bob was deleted.")
}

func TestAStacksRoleActsInItsCallersPlace(t *testing.T) {
	f, ctx := start(t), t.Context()
	role := f.Role(t, "deployer", iamtest.Trusting("Service", "cloudformation.amazonaws.com"), "arn:aws:iam::aws:policy/AdministratorAccess")
	ann, bob := f.as(f.User(t, "ann", *allowing("cloudformation:*", "iam:PassRole"))), f.as(f.User(t, "bob", *allowing("cloudformation:*")))
	in := &sdk.CreateStackInput{StackName: new("s"), TemplateBody: things("A: {Name: a}"), RoleARN: new(f.Role(t, "wary", iamtest.Trusting("Service", "eks.amazonaws.com")))}
	refused(t, check.ErrorOf(ann.api.CreateStack(ctx, in)), "ValidationError", "cannot be assumed")
	in.RoleARN = &role
	refused(t, check.ErrorOf(bob.api.CreateStack(ctx, in)), "AccessDenied", "iam:PassRole")

	f.Give(thingtest.Hold, "a")
	id := *check.Must(ann.api.CreateStack(ctx, in)).StackId
	f.awaitEvent(id, "A CREATE_IN_PROGRESS Resource creation Initiated")
	check.DeepEqual(t, f.Clock.Advance(ctx, 2*time.Hour), nil) // past the end of the role's first session
	f.Lift(thingtest.Hold, "a")
	f.await(id, "CREATE_COMPLETE")
	bob.update(id, "A: {Name: a, Value: 2}", "UPDATE_COMPLETE")
	f.has("a=2")
}

func TestEnginesThatStopAndOverlapMakeEachResourceOnce(t *testing.T) {
	f := start(t)
	const n = 120
	var resources strings.Builder
	for i := range n {
		fmt.Fprintf(&resources, "R%d: {}, DependsOn: Gate\n", i)
	}
	f.Give(thingtest.Hold, "gate")
	id := f.beginCreate("s", resources.String()+"Gate: {Name: gate}")
	f.awaitEvent(id, "Gate CREATE_IN_PROGRESS Resource creation Initiated")
	f.stop()
	gate := f.Thing("gate").UID
	f.Lift(thingtest.Hold, "gate")
	for pause := time.Millisecond; pause < 40*time.Millisecond; pause *= 2 {
		stop := f.runEngine()
		time.Sleep(pause)
		stop()
	}
	f.runEngine()
	f.runEngine()
	f.await(id, "CREATE_COMPLETE")
	check.DeepEqual(t, len(f.All()), n+1)
	check.DeepEqual(t, f.Thing("gate").UID, gate)
	check.DeepEqual(t, len(f.events(id)), 3*(n+1)+2)
	f.remove(id, "DELETE_COMPLETE")
	f.has()
}
