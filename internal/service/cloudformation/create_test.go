package cloudformation_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	ssmsdk "github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/thingtest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestAStackIsCreatedDescribedAndDeletedInOrder(t *testing.T) {
	f, ctx := start(t), t.Context()
	const text = `
		Z: {Name: z, Value: first}
		A: {Name: a, Value: !Sub "${Z}-${Z.Value}-${AWS::StackName}"}
		M: {Name: m}, DependsOn: A, Metadata: {note: 1}
		---
		Description: demo
		Outputs: {Out: {Value: !GetAtt A.Value, Description: it}}`
	id := f.create("s", text, "CREATE_COMPLETE")
	f.has("a=z-first-s", "m=", "z=first")
	f.wantEvents(id, "s CREATE_IN_PROGRESS User Initiated", "Z CREATE_COMPLETE", "A CREATE_IN_PROGRESS", "A CREATE_COMPLETE", "M CREATE_IN_PROGRESS", "s CREATE_COMPLETE")
	stack := f.describe("s")
	check.DeepEqual(t, []string{*stack.StackId, *stack.Description, *stack.Outputs[0].OutputKey, *stack.Outputs[0].OutputValue}, []string{id, "demo", "Out", "z-first-s"})
	check.DeepEqual(t, check.Must(f.api.GetTemplate(ctx, &sdk.GetTemplateInput{StackName: &id})).TemplateBody, things(text))
	check.DeepEqual(t, len(check.Must(f.api.DescribeStackResources(ctx, &sdk.DescribeStackResourcesInput{PhysicalResourceId: new("a")})).StackResources), 3)
	detail := check.Must(f.api.DescribeStackResource(ctx, &sdk.DescribeStackResourceInput{StackName: &id, LogicalResourceId: new("M")})).StackResourceDetail
	check.DeepEqual(t, []string{*detail.PhysicalResourceId, *detail.Metadata, string(detail.ResourceStatus)}, []string{"m", `{"note":1}`, "CREATE_COMPLETE"})
	refused(t, check.ErrorOf(f.api.CreateStack(ctx, &sdk.CreateStackInput{StackName: new("s"), TemplateBody: things(text)})), "AlreadyExistsException", "Stack [s] already exists")

	f.remove(id, "DELETE_COMPLETE")
	f.has()
	f.wantEvents(id, "M DELETE_COMPLETE", "A DELETE_COMPLETE", "Z DELETE_COMPLETE", "s DELETE_COMPLETE")
	refused(t, check.ErrorOf(f.api.DescribeStacks(ctx, &sdk.DescribeStacksInput{StackName: new("s")})), "ValidationError", "Stack with id s does not exist")
	f.create("s", "A: {}", "CREATE_COMPLETE")
	check.DeepEqual(t, len(check.Must(f.api.ListStacks(ctx, &sdk.ListStacksInput{})).StackSummaries), 2)
	check.DeepEqual(t, *check.Must(f.api.ListStacks(ctx, &sdk.ListStacksInput{StackStatusFilter: []types.StackStatus{"DELETE_COMPLETE"}})).StackSummaries[0].StackId, id)
	check.DeepEqual(t, len(check.Must(f.api.DescribeStacks(ctx, nil)).Stacks), 1)

	f.AddAccount(t, "444455556666")
	refused(t, check.ErrorOf(f.as(f.RootOf(t, "444455556666")).api.DescribeStacks(ctx, &sdk.DescribeStacksInput{StackName: new("s")})), "ValidationError", "does not exist")
}

func TestIndependentResourcesDoNotWaitAndAWaiterIsHeld(t *testing.T) {
	f := start(t)
	f.Give(thingtest.Hold, "a")
	id := f.beginCreate("s", "A: {Name: a}\nB: {Name: b, Value: !Ref A}\nC: {Name: c}")
	f.awaitEvent(id, "C CREATE_COMPLETE")
	f.has("a=", "c=")

	lifted := make(chan struct{})
	go func() {
		defer close(lifted)
		time.Sleep(300 * time.Millisecond)
		f.Lift(thingtest.Hold, "a")
	}()
	polls := 0
	err := sdk.NewStackCreateCompleteWaiter(f.api, func(o *sdk.StackCreateCompleteWaiterOptions) {
		o.ClientOptions = append(o.ClientOptions, func(*sdk.Options) { polls++ })
	}).Wait(t.Context(), &sdk.DescribeStacksInput{StackName: &id}, 2*time.Minute)
	<-lifted
	check.DeepEqual(t, err, nil)
	check.DeepEqual(t, polls, 1)
	f.has("a=", "b=a", "c=")
}

func TestAFailedCreationRollsBack(t *testing.T) {
	f := start(t)
	f.Give(thingtest.Hold, "slow")
	id := f.beginCreate("s", `
		A: {Name: a}
		Kept: {Name: kept}, DeletionPolicy: Retain
		New: {Name: new}, DeletionPolicy: RetainExceptOnCreate
		Slow: {Name: slow}, DependsOn: A
		X: {Name: x, Value: broken}, DependsOn: A
		Y: {Name: y}, DependsOn: X`)
	f.awaitEvent(id, "Slow DELETE_IN_PROGRESS")
	f.Lift(thingtest.Hold, "slow")
	f.await(id, "ROLLBACK_COMPLETE")
	f.has("kept=")
	f.wantEvents(id, "X CREATE_FAILED The thing broke.", "Slow CREATE_FAILED Resource creation cancelled",
		"s ROLLBACK_IN_PROGRESS The following resource(s) failed to create: [Slow, X].", "Slow DELETE_COMPLETE", "A DELETE_COMPLETE")
	refused(t, f.beginUpdate(id, "A: {}"), "ValidationError", "ROLLBACK_COMPLETE state and can not be updated")
	f.remove(id, "DELETE_COMPLETE")
	f.has("kept=")
}

func TestOnFailureAndTimeout(t *testing.T) {
	f, ctx := start(t), t.Context()
	f.await(*check.Must(f.api.CreateStack(ctx, &sdk.CreateStackInput{StackName: new("gone"), TemplateBody: things("A: {}\nB: {Value: refused}"), OnFailure: "DELETE"})).StackId, "DELETE_COMPLETE")
	f.has()

	f.Give(thingtest.Hold, "a")
	id := *check.Must(f.api.CreateStack(ctx, &sdk.CreateStackInput{StackName: new("slow"), TemplateBody: things("A: {Name: a}"), TimeoutInMinutes: aws.Int32(5), DisableRollback: new(true)})).StackId
	f.awaitEvent(id, "A CREATE_IN_PROGRESS Resource creation Initiated")
	check.DeepEqual(t, f.Clock.Advance(ctx, 6*time.Minute), nil)
	check.DeepEqual(t, *f.await(id, "CREATE_FAILED").StackStatusReason, "Stack creation time exceeded the specified timeout.")
	f.has("a=")
}

func TestBadInputIsRefusedBeforeAnythingIsMade(t *testing.T) {
	f := start(t)
	role := func(properties string) *string {
		return new("Resources: {R: {Type: " + thingtest.IAMType + ", Properties: {" + properties + "}}}")
	}
	for _, c := range []struct {
		in         sdk.CreateStackInput
		code, says string
	}{
		{sdk.CreateStackInput{TemplateBody: new("Resources: {Odd: {Type: AWS::No::Such}}")}, "ValidationError", "AWS::No::Such (Odd)"},
		{sdk.CreateStackInput{TemplateBody: things("A: {}\nB: {Colour: !Ref A}")}, "ValidationError", "resource B with message: The property Colour"},
		{sdk.CreateStackInput{TemplateBody: things("A: {}\nB: {Value: !GetAtt A.Colour}")}, "ValidationError", "resource A does not support attribute type Colour"},
		{sdk.CreateStackInput{TemplateBody: things("A: {Value: !ImportValue none}")}, "ValidationError", "No export named none"},
		{sdk.CreateStackInput{TemplateBody: things("A: {}, UpdatePolicy: {AutoScalingRollingUpdate: {}}")}, "ValidationError", "takes no UpdatePolicy (at /Resources/A)"},
		{sdk.CreateStackInput{TemplateBody: things("A: {}\n---\nParameters: {P: {Type: String}}")}, "ValidationError", "Parameters: [P] must have values"},
		{sdk.CreateStackInput{TemplateBody: things("A: {}"), Parameters: []types.Parameter{{ParameterKey: new("Q")}}}, "ValidationError", "[Q] do not exist"},
		{sdk.CreateStackInput{TemplateBody: role("")}, "InsufficientCapabilitiesException", "[CAPABILITY_IAM] for the resources [R]"},
		{sdk.CreateStackInput{TemplateBody: role("Name: n"), Capabilities: []types.Capability{"CAPABILITY_IAM"}}, "InsufficientCapabilitiesException", "CAPABILITY_NAMED_IAM"},
		{sdk.CreateStackInput{
			TemplateBody: new(*role("Fn::If: [C, {}, {Name: n}]") + "\nConditions: {C: !Equals [a, b]}"), Capabilities: []types.Capability{"CAPABILITY_IAM"},
		}, "InsufficientCapabilitiesException", "CAPABILITY_NAMED_IAM"},
		{sdk.CreateStackInput{TemplateBody: things("A: {}\n---\n#" + strings.Repeat("x", 51_200))}, "ValidationError", "51200"},
		{sdk.CreateStackInput{TemplateBody: things("A: {}"), NotificationARNs: []string{"arn:aws:sns:us-east-1:111122223333:t"}}, "NotImplemented", "NotificationARNs"},
		{sdk.CreateStackInput{TemplateBody: things("A: {}"), StackPolicyBody: new("{}")}, "NotImplemented", "StackPolicyBody"},
		{sdk.CreateStackInput{TemplateBody: things("A: {}"), StackName: new("9/x")}, "ValidationError", "must start with a letter"},
		{sdk.CreateStackInput{}, "ValidationError", "TemplateBody"},
	} {
		if c.in.StackName == nil {
			c.in.StackName = new("s")
		}
		refused(t, check.ErrorOf(f.api.CreateStack(t.Context(), &c.in)), c.code, c.says)
	}
	f.has()
	check.DeepEqual(t, len(check.Must(f.api.ListStacks(t.Context(), nil)).StackSummaries), 0)

	valid := check.Must(f.api.ValidateTemplate(t.Context(), &sdk.ValidateTemplateInput{TemplateBody: role("Name: n")}))
	check.DeepEqual(t, valid.Capabilities, []types.Capability{"CAPABILITY_NAMED_IAM"})
}

func TestParametersComeFromTheRequestDefaultsAndSSM(t *testing.T) {
	f, ctx := start(t), t.Context()
	put := func(value string) {
		check.Must(ssmsdk.NewFromConfig(f.Root(t)).PutParameter(ctx, &ssmsdk.PutParameterInput{Name: new("/p"), Value: &value, Type: "String", Overwrite: new(true)}))
	}
	put("one")
	check.Must(f.api.CreateStack(ctx, &sdk.CreateStackInput{
		StackName: new("s"), Parameters: []types.Parameter{{ParameterKey: new("Secret"), ParameterValue: new("hush")}}, TemplateBody: things(`
		A: {Name: a, Value: !Sub "${Secret} ${Stored} ${Plain} {{resolve:ssm:/p}}"}
		---
		Parameters: {Secret: {Type: String, NoEcho: true}, Stored: {Type: "AWS::SSM::Parameter::Value<String>", Default: /p}, Plain: {Type: Number, Default: 3}}`),
	}))
	var shown []string
	for _, p := range f.await("s", "CREATE_COMPLETE").Parameters {
		shown = append(shown, fmt.Sprint(*p.ParameterKey, "=", *p.ParameterValue, aws.ToString(p.ResolvedValue)))
	}
	check.DeepEqual(t, shown, []string{"Plain=3", "Secret=****", "Stored=/pone"})
	f.has("a=hush one 3 one")

	again := &sdk.UpdateStackInput{StackName: new("s"), UsePreviousTemplate: new(true), Parameters: []types.Parameter{{ParameterKey: new("Secret"), UsePreviousValue: new(true)}}}
	refused(t, check.ErrorOf(f.api.UpdateStack(ctx, again)), "ValidationError", "No updates are to be performed.")
	put("two")
	check.Must(f.api.UpdateStack(ctx, again))
	f.await("s", "UPDATE_COMPLETE")
	f.has("a=hush two 3 two")
	check.DeepEqual(t, len(check.Must(f.api.GetTemplateSummary(ctx, &sdk.GetTemplateSummaryInput{StackName: new("s")})).Parameters), 3)
}

func TestAClientTokenMakesOneStack(t *testing.T) {
	f := start(t)
	in := &sdk.CreateStackInput{StackName: new("s"), TemplateBody: things("A: {}"), ClientRequestToken: new("t1")}
	check.DeepEqual(t, check.Must(f.api.CreateStack(t.Context(), in)).StackId, check.Must(f.api.CreateStack(t.Context(), in)).StackId)
	in.TemplateBody = things("B: {}")
	refused(t, check.ErrorOf(f.api.CreateStack(t.Context(), in)), "TokenAlreadyExistsException")
}
