package cloudformation_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/thingtest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

const (
	before = `
		Changed: {Name: changed, Value: 1}
		Swapped: {Name: old}
		User: {Name: user, Value: !Ref Swapped}
		Reader: {Name: reader, Value: !GetAtt Changed.Value}
		Dropped: {Name: dropped}
		Same: {Name: same, Value: 1}
		`
	after = `
		Changed: {Name: changed, Value: 2}
		Swapped: {Name: new}
		User: {Name: user, Value: !Ref Swapped}
		Reader: {Name: reader, Value: !GetAtt Changed.Value}
		Added: {Name: added}
		Same: {Name: same, Value: "1"}
		`
)

func TestAnUpdateChangesReplacesAddsAndCleansUp(t *testing.T) {
	f := start(t)
	id := f.create("s", before, "CREATE_COMPLETE")
	changed := f.Thing("changed").UID
	f.Give(thingtest.Freeze, "same")
	refused(t, f.beginUpdate(id, before), "ValidationError", "No updates are to be performed.")
	f.update(id, after, "UPDATE_COMPLETE")
	f.has("added=", "changed=2", "new=", "reader=2", "same=1", "user=new")
	check.DeepEqual(t, f.Thing("changed").UID, changed)
	f.wantEvents(id, "Swapped UPDATE_IN_PROGRESS Requested update requires the creation of a new physical resource", "Swapped UPDATE_COMPLETE",
		"User UPDATE_COMPLETE", "s UPDATE_COMPLETE_CLEANUP_IN_PROGRESS", "Swapped DELETE_COMPLETE", "s UPDATE_COMPLETE")

	f.Lift(thingtest.Freeze, "same")
	check.Must(f.api.UpdateStack(t.Context(), &sdk.UpdateStackInput{StackName: &id, UsePreviousTemplate: new(true), Tags: []types.Tag{{Key: new("k"), Value: new("v")}}}))
	f.await(id, "UPDATE_COMPLETE")
	check.DeepEqual(t, f.Thing("same").Tags, map[string]string{"k": "v"})
	f.remove(id, "DELETE_COMPLETE")
	f.has()
}

func TestAFailedUpdateRestoresEverything(t *testing.T) {
	f := start(t)
	id := f.create("s", before+"Last: {Name: last}\n---\nOutputs: {O: {Value: !Ref Swapped}}", "CREATE_COMPLETE")
	was, old := f.All(), f.Thing("old").UID
	for _, value := range []string{thingtest.Refused, thingtest.Broken} {
		stack := f.update(id, after+"Last: {Name: last, Value: "+value+"}, DependsOn: [User, Changed, Added]\n---\nOutputs: {O: {Value: !Ref Swapped}}", "UPDATE_ROLLBACK_COMPLETE")
		f.has(was...)
		check.DeepEqual(t, []string{f.Thing("old").UID, *stack.Outputs[0].OutputValue}, []string{old, "old"})
	}
	f.wantEvents(id, "Last UPDATE_FAILED The value is refused.", "s UPDATE_ROLLBACK_IN_PROGRESS The following resource(s) failed to update: [Last].",
		"User UPDATE_COMPLETE", "s UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS", "Added DELETE_COMPLETE", "Last UPDATE_FAILED The thing broke.")
	refused(t, check.ErrorOf(f.api.UpdateStack(t.Context(), &sdk.UpdateStackInput{StackName: &id, UsePreviousTemplate: new(true)})), "ValidationError", "No updates")
	f.update(id, after, "UPDATE_COMPLETE")
	f.has("added=", "changed=2", "new=", "reader=2", "same=1", "user=new")
}

func TestReplacementRules(t *testing.T) {
	f := start(t)
	id := f.create("s", "A: {Name: a}\nB: {Name: b}\nC: {Name: c}", "CREATE_COMPLETE")
	f.update(id, "A: {Name: a, Kind: other}\nB: {Name: b}\nC: {Name: c}", "UPDATE_ROLLBACK_COMPLETE")
	f.wantEvents(id, "A UPDATE_FAILED CloudFormation cannot update a stack when a custom-named resource requires replacing. Rename a")

	f.Give(thingtest.Freeze, "c")
	stack := f.update(id, "A: {Name: a2}, UpdateReplacePolicy: Retain\nB: {Name: b2}, DeletionPolicy: Retain", "UPDATE_COMPLETE")
	check.DeepEqual(t, *stack.StackStatusReason, "The following resource(s) failed to delete: [C].")
	f.has("a=", "a2=", "b2=", "c=")
	f.Lift(thingtest.Freeze, "c")
	f.remove(id, "DELETE_COMPLETE")
	f.has("a=", "b2=", "c=")
}

func TestACancelledUpdateAndARollbackThatFails(t *testing.T) {
	f, ctx := start(t), t.Context()
	id := f.create("s", "A: {Name: a, Value: 1}\nB: {Name: b, Value: 1}", "CREATE_COMPLETE")
	f.Give(thingtest.Hold, "b")
	check.DeepEqual(t, f.beginUpdate(id, "A: {Name: a, Value: 2}\nB: {Name: b, Value: 2}\nC: {Name: c}, DependsOn: B"), nil)
	f.awaitEvent(id, "B UPDATE_IN_PROGRESS")
	refused(t, check.ErrorOf(f.api.DeleteStack(ctx, &sdk.DeleteStackInput{StackName: &id})), "ValidationError", "UPDATE_IN_PROGRESS")
	f.Give(thingtest.Freeze, "a")
	check.Must(f.api.CancelUpdateStack(ctx, &sdk.CancelUpdateStackInput{StackName: &id}))
	f.Lift(thingtest.Hold, "b")
	f.await(id, "UPDATE_ROLLBACK_FAILED")
	f.has("a=2", "b=1")

	refused(t, check.ErrorOf(f.api.ContinueUpdateRollback(ctx, &sdk.ContinueUpdateRollbackInput{StackName: &id, ResourcesToSkip: []string{"B"}})), "ValidationError", "B in ResourcesToSkip")
	check.Must(f.api.ContinueUpdateRollback(ctx, &sdk.ContinueUpdateRollbackInput{StackName: &id}))
	f.await(id, "UPDATE_ROLLBACK_FAILED")
	check.Must(f.api.ContinueUpdateRollback(ctx, &sdk.ContinueUpdateRollbackInput{StackName: &id, ResourcesToSkip: []string{"A"}}))
	f.await(id, "UPDATE_ROLLBACK_COMPLETE")
	f.has("a=2", "b=1")
}

func TestWithRollbackDisabledAStackIsRepairedOrRolledBack(t *testing.T) {
	f, ctx := start(t), t.Context()
	update := func(resources string, want types.StackStatus) {
		t.Helper()
		check.Must(f.api.UpdateStack(ctx, &sdk.UpdateStackInput{StackName: new("s"), TemplateBody: things(resources), DisableRollback: new(true)}))
		f.await("s", want)
	}
	check.Must(f.api.CreateStack(ctx, &sdk.CreateStackInput{StackName: new("s"), TemplateBody: things("A: {Name: a, Value: broken}\nB: {Name: b}"), DisableRollback: new(true)}))
	f.await("s", "CREATE_FAILED")
	f.has("a=broken", "b=")
	refused(t, f.beginUpdate("s", "B: {Name: b}"), "ValidationError", "non-terminal [CREATE_FAILED]")
	update("A: {Name: a}\nB: {Name: b}", "UPDATE_COMPLETE")
	f.has("a=", "b=")

	update("A: {Name: a, Value: broken}\nB: {Name: b, Value: 1}\nC: {Name: c}", "UPDATE_FAILED")
	update("A: {Name: a, Value: refused}\nB: {Name: b, Value: 2}\nC: {Name: c}", "UPDATE_FAILED")
	f.has("a=broken", "b=2", "c=")
	check.Must(f.api.RollbackStack(ctx, &sdk.RollbackStackInput{StackName: new("s")}))
	f.await("s", "UPDATE_ROLLBACK_COMPLETE")
	f.has("a=", "b=")
}

func TestAFailedDeletionAndTerminationProtection(t *testing.T) {
	f, ctx := start(t), t.Context()
	id := f.create("s", "A: {Name: a}\nB: {Name: b}, DependsOn: A\nC: {Name: c}", "CREATE_COMPLETE")
	check.Must(f.api.UpdateTerminationProtection(ctx, &sdk.UpdateTerminationProtectionInput{StackName: &id, EnableTerminationProtection: new(true)}))
	refused(t, check.ErrorOf(f.api.DeleteStack(ctx, &sdk.DeleteStackInput{StackName: &id})), "ValidationError", "TerminationProtection is enabled")
	check.Must(f.api.UpdateTerminationProtection(ctx, &sdk.UpdateTerminationProtectionInput{StackName: &id, EnableTerminationProtection: new(false)}))
	f.Give(thingtest.Freeze, "b")
	f.remove(id, "DELETE_FAILED")
	f.has("a=", "b=")
	check.Must(f.api.DeleteStack(ctx, &sdk.DeleteStackInput{StackName: &id, RetainResources: []string{"B"}}))
	f.await(id, "DELETE_COMPLETE")
	f.has("b=")
}

func TestAnExportInUseIsNeitherChangedNorDeleted(t *testing.T) {
	f := start(t)
	exporting := func(name string) string {
		return "A: {Name: " + name + "}\n---\nOutputs: {O: {Value: !Ref A, Export: {Name: shared}}}"
	}
	producer := f.create("producer", exporting("a"), "CREATE_COMPLETE")
	refused(t, check.ErrorOf(f.api.CreateStack(t.Context(), &sdk.CreateStackInput{StackName: new("rival"), TemplateBody: things(exporting("r"))})), "ValidationError", "already exported by stack producer")
	consumer := f.create("consumer", "B: {Name: b, Value: !ImportValue shared}", "CREATE_COMPLETE")
	check.DeepEqual(t, check.Must(f.api.ListImports(t.Context(), &sdk.ListImportsInput{ExportName: new("shared")})).Imports, []string{"consumer"})

	refused(t, f.beginUpdate(producer, "A: {Name: a}"), "ValidationError", "Export shared cannot be deleted as it is in use by consumer")
	f.update(producer, exporting("a2"), "UPDATE_ROLLBACK_COMPLETE")
	f.remove(producer, "UPDATE_ROLLBACK_COMPLETE")
	f.wantEvents(producer, "producer UPDATE_ROLLBACK_IN_PROGRESS Export shared cannot be updated", "producer UPDATE_ROLLBACK_COMPLETE Delete canceled.")
	f.has("a=", "b=a")

	f.update(consumer, "B: {Name: b}", "UPDATE_COMPLETE")
	f.remove(producer, "DELETE_COMPLETE")
	check.DeepEqual(t, len(check.Must(f.api.ListExports(t.Context(), nil)).Exports), 0)
}

func TestChangeSets(t *testing.T) {
	f, ctx := start(t), t.Context()
	propose := func(name, resources string, kind types.ChangeSetType) *sdk.DescribeChangeSetOutput {
		id := check.Must(f.api.CreateChangeSet(ctx, &sdk.CreateChangeSetInput{StackName: new("s"), ChangeSetName: &name, ChangeSetType: kind, TemplateBody: things(resources)})).Id
		return check.Must(f.api.DescribeChangeSet(ctx, &sdk.DescribeChangeSetInput{ChangeSetName: id}))
	}
	execute := func(name string) error {
		return check.ErrorOf(f.api.ExecuteChangeSet(ctx, &sdk.ExecuteChangeSetInput{StackName: new("s"), ChangeSetName: &name}))
	}
	propose("first", before, "CREATE")
	check.DeepEqual(t, f.describe("s").StackStatus, "REVIEW_IN_PROGRESS")
	f.has()
	check.DeepEqual(t, execute("first"), nil)
	f.await("s", "CREATE_COMPLETE")
	refused(t, execute("first"), "InvalidChangeSetStatus", "EXECUTE_COMPLETE")

	empty := propose("empty", before, "UPDATE")
	check.DeepEqual(t, fmt.Sprintf("%s %.48s", empty.Status, *empty.StatusReason), "FAILED The submitted information didn't contain changes")
	var changes []string
	for _, c := range propose("next", after, "UPDATE").Changes {
		r := c.ResourceChange
		changes = append(changes, fmt.Sprint(r.Action, " ", *r.LogicalResourceId, " ", aws.ToString(r.PhysicalResourceId), " ", r.Replacement))
	}
	check.DeepEqual(t, changes, []string{"Add Added  ", "Modify Changed changed False", "Modify Reader reader False", "Modify Swapped old True", "Modify User user False", "Remove Dropped dropped "})
	check.DeepEqual(t, len(check.Must(f.api.ListChangeSets(ctx, &sdk.ListChangeSetsInput{StackName: new("s")})).Summaries), 2)
	check.DeepEqual(t, execute("next"), nil)
	f.await("s", "UPDATE_COMPLETE")
	f.has("added=", "changed=2", "new=", "reader=2", "same=1", "user=new")
	refused(t, execute("empty"), "ChangeSetNotFound")

	propose("stale", before, "UPDATE")
	f.update("s", "A: {}", "UPDATE_COMPLETE")
	refused(t, execute("stale"), "InvalidChangeSetStatus", "OBSOLETE")
	check.Must(f.api.DeleteChangeSet(ctx, &sdk.DeleteChangeSetInput{StackName: new("s"), ChangeSetName: new("stale")}))
	refused(t, execute("stale"), "ChangeSetNotFound")
}

func TestOneDeployAfterAnotherNeverChoosesTheSameName(t *testing.T) {
	f, ctx := start(t), t.Context()
	for range 2 {
		name := fmt.Sprint("awscli-cloudformation-package-deploy-", time.Now().Unix())
		made, err := f.api.CreateChangeSet(ctx, &sdk.CreateChangeSetInput{StackName: new("s"), ChangeSetName: &name, ChangeSetType: "CREATE", TemplateBody: things(before)})
		check.OK(t, err)
		check.OK(t, sdk.NewChangeSetCreateCompleteWaiter(f.api).Wait(ctx, &sdk.DescribeChangeSetInput{ChangeSetName: made.Id}, time.Minute))
	}
}
