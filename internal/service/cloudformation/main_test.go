package cloudformation_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/thingtest"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/service/ssm"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var refused = gatewaytest.Refused

// fixture is CloudFormation over real IAM and SSM, with the test type as its only one.
type fixture struct {
	*iamtest.Server
	*thingtest.Things
	t      *testing.T
	api    *sdk.Client
	config cloudformation.Config
	stop   func()
}

func start(t *testing.T) *fixture {
	f := &fixture{t: t, Server: iamtest.New(t, cloudformation.Schema, ssm.Schema, thingtest.Schema)}
	f.Things = thingtest.New(t, f.DB)
	f.config = cloudformation.Config{
		DB: f.DB, Log: f.Log, Calls: f.Calls, Sessions: f.STS, Types: resource.NewRegistry([]api.Service{ssm.API()}, thingtest.Types...),
	}
	f.Serve(t, ssm.API(), cloudformation.New(f.config).API())
	f.api = sdk.NewFromConfig(f.Root(t))
	f.stop = f.runEngine()
	return f
}

// runEngine starts an engine that shares nothing with the others but the database.
func (f *fixture) runEngine() (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	running.Go(func() { cloudformation.New(f.config).Run(ctx) })
	f.t.Cleanup(running.Wait)
	return func() {
		cancel()
		running.Wait()
	}
}

// as is the same fixture with another caller.
func (f *fixture) as(caller aws.Config) *fixture {
	other := *f
	other.api = sdk.NewFromConfig(caller)
	return &other
}

// things is a template with one resource of the test type for each line, such as "A: {Value: x}, DependsOn: B".
// What follows "---" is added as it is.
func things(text string) *string {
	resources, rest, _ := strings.Cut(text, "---")
	body := "Resources:\n"
	for line := range strings.Lines(resources) {
		if name, definition, ok := strings.Cut(strings.TrimSpace(line), ": "); ok {
			body += fmt.Sprintf("  %s: {Type: %s, Properties: %s}\n", name, thingtest.Type, definition)
		}
	}
	return new(body + strings.ReplaceAll(rest, "\t", "") + "\n")
}

func (f *fixture) beginCreate(name, resources string) string {
	f.t.Helper()
	out, err := f.api.CreateStack(f.t.Context(), &sdk.CreateStackInput{StackName: &name, TemplateBody: things(resources)})
	if err != nil {
		f.t.Fatal(err)
	}
	return *out.StackId
}

func (f *fixture) create(name, resources string, want types.StackStatus) string {
	f.t.Helper()
	id := f.beginCreate(name, resources)
	f.await(id, want)
	return id
}

func (f *fixture) beginUpdate(id, resources string) error {
	return check.ErrorOf(f.api.UpdateStack(f.t.Context(), &sdk.UpdateStackInput{StackName: &id, TemplateBody: things(resources)}))
}

func (f *fixture) update(id, resources string, want types.StackStatus) types.Stack {
	f.t.Helper()
	if err := f.beginUpdate(id, resources); err != nil {
		f.t.Fatal(err)
	}
	return f.await(id, want)
}

func (f *fixture) remove(id string, want types.StackStatus) types.Stack {
	f.t.Helper()
	check.Must(f.api.DeleteStack(f.t.Context(), &sdk.DeleteStackInput{StackName: &id}))
	return f.await(id, want)
}

func (f *fixture) describe(id string) types.Stack {
	return check.Must(f.api.DescribeStacks(f.t.Context(), &sdk.DescribeStacksInput{StackName: &id})).Stacks[0]
}

// await waits until the stack has this status, and fails as soon as it rests in another.
func (f *fixture) await(id string, want types.StackStatus) (stack types.Stack) {
	f.t.Helper()
	f.eventually("the stack is "+string(want), func() bool {
		stack = f.describe(id)
		return stack.StackStatus == want || !strings.HasSuffix(string(stack.StackStatus), "_IN_PROGRESS")
	})
	if stack.StackStatus != want {
		f.t.Fatalf("the stack is %s, want %s:\n%s", stack.StackStatus, want, strings.Join(f.events(id), "\n"))
	}
	return stack
}

func (f *fixture) eventually(what string, holds func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("timed out until %s", what)
		}
	}
}

// events lists a stack's events from the oldest, as "A CREATE_FAILED reason".
func (f *fixture) events(id string) (lines []string) {
	for pages := sdk.NewDescribeStackEventsPaginator(f.api, &sdk.DescribeStackEventsInput{StackName: &id}); pages.HasMorePages(); {
		for _, e := range check.Must(pages.NextPage(f.t.Context())).StackEvents {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s %s", *e.LogicalResourceId, e.ResourceStatus, aws.ToString(e.ResourceStatusReason))))
		}
	}
	slices.Reverse(lines)
	return lines
}

// wantEvents fails unless events that start with these texts happened in this order.
func (f *fixture) wantEvents(id string, want ...string) {
	f.t.Helper()
	all := f.events(id)
	rest := all
	for _, text := range want {
		i := slices.IndexFunc(rest, func(line string) bool { return strings.HasPrefix(line, text) })
		if i < 0 {
			f.t.Fatalf("no event %q in its place among:\n%s", text, strings.Join(all, "\n"))
		}
		rest = rest[i+1:]
	}
}

func (f *fixture) awaitEvent(id, event string) {
	f.t.Helper()
	f.eventually(event, func() bool { return slices.Contains(f.events(id), event) })
}

// has fails unless exactly these things exist, each given as "name=value".
func (f *fixture) has(want ...string) {
	f.t.Helper()
	check.DeepEqual(f.t, f.All(), want)
}
