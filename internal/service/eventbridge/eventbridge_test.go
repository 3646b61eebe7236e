package eventbridge_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	cwsdk "github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	cwtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	sdk "github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	sqssdk "github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/metrics"
	"github.com/slipway-k8s/slipway/internal/service/cloudwatch"
	"github.com/slipway-k8s/slipway/internal/service/eventbridge"
	"github.com/slipway-k8s/slipway/internal/service/guardduty"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/service/sqs"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var scope = api.NewScope(iamtest.Account, testenv.Region)

type fixture struct {
	*iamtest.Server
	t       *testing.T
	service *eventbridge.Service
	guard   *guardduty.Service
	events  *sdk.Client
	queues  *sqssdk.Client
}

// start leaves it to the test to begin delivering.
func start(t *testing.T) *fixture {
	f := &fixture{Server: iamtest.New(t, eventbridge.Schema, sqs.Schema, cloudwatch.Schema, guardduty.Schema), t: t}
	queues := sqs.New(sqs.Config{DB: f.DB, Clock: f.Clock, Log: f.Log, IAM: f.IAM})
	f.service = eventbridge.New(eventbridge.Config{DB: f.DB, Log: f.Log, Calls: f.Calls, Queues: queues, Metrics: cloudwatch.Recorder{}})
	f.guard = guardduty.New(guardduty.Config{DB: f.DB, Now: f.Clock.Now, Log: f.Log, IAM: f.IAM, Events: f.service})
	f.Serve(t, f.service.API(), queues.API(), f.guard.API(), cloudwatch.New(cloudwatch.Config{}).API())
	f.events, f.queues = sdk.NewFromConfig(f.Root(t)), sqssdk.NewFromConfig(f.Root(t))
	return f
}

// queue makes a queue that admits one rule, and returns a target for it.
func (f *fixture) queue(name, rule string) types.Target {
	policy := fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":"events.amazonaws.com"},"Action":"sqs:SendMessage",
		"Resource":%q,"Condition":{"ArnEquals":{"aws:SourceArn":%q}}}]}`, scope.ARN("sqs", name), scope.ARN("events", "rule/"+rule))
	check.Must(f.queues.CreateQueue(f.t.Context(), &sqssdk.CreateQueueInput{QueueName: &name, Attributes: map[string]string{"Policy": policy}}))
	return types.Target{Id: &name, Arn: new(scope.ARN("sqs", name))}
}

func (f *fixture) rule(name, pattern string, state types.RuleState, targets ...types.Target) {
	check.Must(f.events.PutRule(f.t.Context(), &sdk.PutRuleInput{Name: &name, EventPattern: &pattern, State: state}))
	check.Must(f.events.PutTargets(f.t.Context(), &sdk.PutTargetsInput{Rule: &name, Targets: targets}))
}

func (f *fixture) put(source, detail string) types.PutEventsResultEntry {
	entries := []types.PutEventsRequestEntry{{Source: &source, DetailType: new("test"), Detail: &detail}}
	return check.Must(f.events.PutEvents(f.t.Context(), &sdk.PutEventsInput{Entries: entries})).Entries[0]
}

func (f *fixture) next(queue string) sqstypes.Message {
	f.t.Helper()
	got := check.Must(f.queues.ReceiveMessage(f.t.Context(), &sqssdk.ReceiveMessageInput{QueueUrl: &queue, WaitTimeSeconds: 20, MessageAttributeNames: []string{"All"}}))
	if len(got.Messages) != 1 {
		f.t.Fatalf("%s got no message", queue)
	}
	return got.Messages[0]
}

func (f *fixture) metric(name, rule string) (sum float64) {
	for _, p := range check.Must(cwsdk.NewFromConfig(f.Root(f.t)).GetMetricStatistics(f.t.Context(), &cwsdk.GetMetricStatisticsInput{
		Namespace: new("AWS/Events"), MetricName: &name, Dimensions: []cwtypes.Dimension{{Name: new("RuleName"), Value: &rule}}, Period: new(int32(60)),
		StartTime: new(time.Now().Add(-time.Hour)), EndTime: new(time.Now().Add(time.Hour)), Statistics: []cwtypes.Statistic{"Sum"},
	})).Datapoints {
		sum += *p.Sum
	}
	return sum
}

func TestBrokenTargetsShowInMetricsAndStallNothing(t *testing.T) {
	f := start(t)
	gatewaytest.Go(t, f.service.Run)
	missing := types.Target{Id: new("missing"), Arn: new(scope.ARN("sqs", "missing"))}
	denied, shaped := f.queue("denied", "another"), f.queue("shaped", "orders")
	denied.DeadLetterConfig = &types.DeadLetterConfig{Arn: f.queue("dead", "orders").Arn}
	shaped.InputPath = new("$.detail")
	f.rule("orders", `{"source":["shop"],"detail":{"n":[{"numeric":[">",1]}]}}`, "", missing, denied, shaped, f.queue("good", "orders"))

	f.put("shop", `{"n":1}`)
	id := *f.put("shop", `{"n":2}`).EventId
	if body := *f.next("good").Body; !strings.HasPrefix(body, `{"version":"0","id":"`+id+`","detail-type":"test","source":"shop","account":"111122223333"`) || !strings.HasSuffix(body, `"resources":[],"detail":{"n":2}}`) {
		t.Errorf("the event is %s", body)
	}
	if body := *f.next("shaped").Body; body != `{"n":2}` {
		t.Errorf("InputPath gave %s", body)
	}
	if code := *f.next("dead").MessageAttributes["ERROR_CODE"].StringValue; code != "NO_PERMISSIONS" {
		t.Errorf("the dead letter's code is %s", code)
	}
	if failed, all := f.metric("FailedInvocations", "orders"), f.metric("Invocations", "orders"); failed != 2 || all != 4 {
		t.Errorf("%v of %v invocations failed, want 2 of 4", failed, all)
	}
	f.put("shop", `{"n":3}`)
	f.next("good") // the first batch has been reported by now
	if text := string(metrics.Text()); !strings.Contains(text, `slipway_event_invocations_total{outcome="NO_RESOURCE"}`) {
		t.Errorf("the missing queue is not in\n%s", text)
	}
}

func TestOnlyCommittedEventsThatARuleWantsAreKept(t *testing.T) {
	f := start(t)
	publish := func(name string, readOnly bool, outcome error) int {
		_ = f.DB.Write(t.Context(), func(tx *store.Tx) error {
			check.Must(0, f.service.Publish(tx, api.Event{Scope: scope, Source: "aws.eks", Detail: json.RawMessage(`{"name":"` + name + `"}`), ReadOnly: readOnly}))
			return outcome
		})
		return check.Must(store.Load(t.Context(), f.DB, eventbridge.Backlog))
	}
	before := publish("early", false, nil)
	f.rule("writes", `{"source":["aws.eks"]}`, "", f.queue("writes", "writes"))
	f.rule("off", `{"source":["aws.eks"]}`, types.RuleStateDisabled, f.queue("off", "off"))
	if n := before + publish("undone", false, store.ErrNotFound) + publish("unseen", true, nil); n != 0 {
		t.Fatalf("%d events are kept", n)
	}
	f.rule("all", `{"source":["aws.eks"]}`, types.RuleStateEnabledWithAllCloudtrailManagementEvents, f.queue("all", "all"))
	publish("read", true, nil)
	publish("write", false, nil)
	gatewaytest.Go(t, f.service.Run)
	for _, want := range [][2]string{{"all", "read"}, {"all", "write"}, {"writes", "write"}} {
		if body := *f.next(want[0]).Body; !strings.Contains(body, `"name":"`+want[1]+`"`) {
			t.Errorf("%s got %s, want %s", want[0], body, want[1])
		}
	}
}

func TestAFullBacklogIsReported(t *testing.T) {
	f := start(t)
	check.Must(0, f.DB.Write(t.Context(), func(tx *store.Tx) error { return api.Quota{Name: "events.backlog", Adjustable: true}.Set(tx, 1) }))
	f.rule("r", `{"source":["shop"]}`, "", f.queue("q", "r"))
	if first, second := f.put("shop", "{}"), f.put("shop", "{}"); first.ErrorCode != nil || *second.ErrorCode != "ThrottlingException" || f.metric("ThrottledRules", "r") != 1 {
		t.Errorf("the entries ended as %+v and %+v", first, second)
	}
}

func TestRefusals(t *testing.T) {
	f, ctx := start(t), t.Context()
	f.rule("r", `{"source":["shop"]}`, "", f.queue("q", "r"))
	gatewaytest.Refused(t, check.ErrorOf(f.events.PutRule(ctx, &sdk.PutRuleInput{Name: new("x"), EventPattern: new(`{"a":"b"}`)})), "InvalidEventPatternException", "line 1, column 6")
	gatewaytest.Refused(t, check.ErrorOf(f.events.PutRule(ctx, &sdk.PutRuleInput{Name: new("x"), ScheduleExpression: new("rate(1 day)")})), "NotImplemented", "ScheduleExpression")
	gatewaytest.Refused(t, check.ErrorOf(f.events.DeleteRule(ctx, &sdk.DeleteRuleInput{Name: new("r")})), "ValidationException", "has targets")
	gatewaytest.Refused(t, check.ErrorOf(f.events.DescribeRule(ctx, &sdk.DescribeRuleInput{Name: new("r"), EventBusName: new("other")})), "ResourceNotFoundException", "other")
	function := []types.Target{{Id: new("f"), Arn: new(scope.ARN("lambda", "function:f"))}}
	gatewaytest.Refused(t, check.ErrorOf(f.events.PutTargets(ctx, &sdk.PutTargetsInput{Rule: new("r"), Targets: function})), "NotImplemented", "lambda")
	gatewaytest.Refused(t, check.ErrorOf(sdk.NewFromConfig(f.User(t, "nobody", "")).DisableRule(ctx, &sdk.DisableRuleInput{Name: new("r")})), "AccessDeniedException", "events:DisableRule")
	if forged, broken := f.put("aws.eks", "{}"), f.put("shop", "[]"); *forged.ErrorCode != "NotAuthorizedForSourceException" || *broken.ErrorCode != "MalformedDetail" {
		t.Errorf("got %s and %s", *forged.ErrorCode, *broken.ErrorCode)
	}
}

func TestABusWithATaggedRule(t *testing.T) {
	f, ctx := start(t), t.Context()
	bus := check.Must(f.events.CreateEventBus(ctx, &sdk.CreateEventBusInput{Name: new("shop")})).EventBusArn
	rule := check.Must(f.events.PutRule(ctx, &sdk.PutRuleInput{Name: new("r"), EventBusName: bus, EventPattern: new(`{"source":["s"]}`), Tags: []types.Tag{{Key: new("a"), Value: new("1")}}})).RuleArn
	check.Must(f.events.TagResource(ctx, &sdk.TagResourceInput{ResourceARN: rule, Tags: []types.Tag{{Key: new("b"), Value: new("2")}}}))
	check.Must(f.events.UntagResource(ctx, &sdk.UntagResourceInput{ResourceARN: rule, TagKeys: []string{"a"}}))
	if tags := check.Must(f.events.ListTagsForResource(ctx, &sdk.ListTagsForResourceInput{ResourceARN: rule})).Tags; len(tags) != 1 || *tags[0].Key != "b" || !strings.HasSuffix(*rule, ":rule/shop/r") {
		t.Errorf("%s has the tags %+v", *rule, tags)
	}
	if onDefault := check.Must(f.events.ListRules(ctx, &sdk.ListRulesInput{})).Rules; len(onDefault) != 0 {
		t.Errorf("the default bus has %+v", onDefault)
	}
	sample := `{"id":"1","account":"1","source":"s","time":"2026-01-01T00:00:00Z","region":"r","resources":[],"detail-type":"t"}`
	if !check.Must(f.events.TestEventPattern(ctx, &sdk.TestEventPatternInput{EventPattern: new(`{"source":["s"]}`), Event: &sample})).Result {
		t.Error("the sample does not match")
	}
	check.Must(f.events.DeleteRule(ctx, &sdk.DeleteRuleInput{Name: new("r"), EventBusName: bus}))
	check.Must(f.events.DeleteEventBus(ctx, &sdk.DeleteEventBusInput{Name: new("shop")}))
	if left := check.Must(f.events.ListEventBuses(ctx, &sdk.ListEventBusesInput{})).EventBuses; len(left) != 1 {
		t.Errorf("the buses are %+v", left)
	}
}
