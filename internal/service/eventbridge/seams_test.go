package eventbridge_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	cwsdk "github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	cwtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	sdk "github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	gdsdk "github.com/aws/aws-sdk-go-v2/service/guardduty"
	sqssdk "github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/service/guardduty"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestAFindingReachesAQueue(t *testing.T) {
	f := start(t)
	gatewaytest.Go(t, f.service.Run)
	check.Must(gdsdk.NewFromConfig(f.Root(t)).CreateDetector(t.Context(), &gdsdk.CreateDetectorInput{Enable: new(true)}))
	f.rule("high", `{"source":["aws.guardduty"],"detail-type":["GuardDuty Finding"],
		"detail":{"severity":[{"numeric":[">=",7]}],"resource":{"eksClusterDetails":{"name":["demo"]}}}}`, "", f.queue("pager", "high"))
	read := func(resource string) []byte {
		return fmt.Appendf(nil, `{"auditID":%[1]q,"requestReceivedTimestamp":%[2]q,"requestURI":"/api/v1/%[1]s","verb":"list",
			"user":{"username":"system:anonymous"},"objectRef":{"resource":%[1]q},"responseStatus":{"code":200}}`, resource, time.Now().Format(time.RFC3339Nano))
	}
	check.Must(f.guard.Inspect(t.Context(), guardduty.Cluster{Scope: scope, ID: "1", Name: "demo"}, [][]byte{read("pods"), read("secrets")}))
	if body := *f.next("pager").Body; !strings.Contains(body, `"type":"CredentialAccess:Kubernetes/SuccessfulAnonymousAccess"`) {
		t.Errorf("the event is %s", body)
	}
}

func TestATargetThatCanNameNoQueueStallsNothing(t *testing.T) {
	f := start(t)
	gatewaytest.Go(t, f.service.Run)
	impossible := types.Target{Id: new("impossible"), Arn: new(scope.ARN("sqs", "a\x00b"))}
	f.rule("all", `{"source":["shop"]}`, "", impossible, f.queue("good", "all"))
	f.put("shop", `{}`)
	f.next("good")
	if n := f.metric("FailedInvocations", "all"); n != 1 {
		t.Errorf("%v invocations failed, want 1", n)
	}
}

func TestCreatingWithTagsTakesThePermissionToTag(t *testing.T) {
	f, ctx := start(t), t.Context()
	const policy = `{"Version":"2012-10-17","Statement":{"Effect":"Allow","Resource":"*",
		"Action":["sqs:CreateQueue","events:PutRule","events:CreateEventBus","cloudwatch:PutMetricAlarm"]}}`
	maker := f.User(t, "maker", policy)
	name, events := new("made"), sdk.NewFromConfig(maker)
	queue := &sqssdk.CreateQueueInput{QueueName: name, Tags: map[string]string{"a": "b"}}
	rule := &sdk.PutRuleInput{Name: name, EventPattern: new(`{"a":[1]}`), Tags: []types.Tag{{Key: name, Value: name}}}
	bus := &sdk.CreateEventBusInput{Name: name, Tags: rule.Tags}
	alarm := &cwsdk.PutMetricAlarmInput{
		AlarmName: name, Namespace: name, MetricName: name, Statistic: "Sum", Period: new(int32(60)), EvaluationPeriods: new(int32(1)),
		ComparisonOperator: "LessThanThreshold", Threshold: new(1.0), Tags: []cwtypes.Tag{{Key: name, Value: name}},
	}
	create := func() map[string]error {
		return map[string]error{
			"sqs:TagQueue on resource: " + scope.ARN("sqs", "made"):                        check.ErrorOf(sqssdk.NewFromConfig(maker).CreateQueue(ctx, queue)),
			"events:TagResource on resource: " + scope.ARN("events", "rule/made"):          check.ErrorOf(events.PutRule(ctx, rule)),
			"events:TagResource on resource: " + scope.ARN("events", "event-bus/made"):     check.ErrorOf(events.CreateEventBus(ctx, bus)),
			"cloudwatch:TagResource on resource: " + scope.ARN("cloudwatch", "alarm:made"): check.ErrorOf(cwsdk.NewFromConfig(maker).PutMetricAlarm(ctx, alarm)),
		}
	}
	for denial, err := range create() {
		if err == nil || !strings.Contains(err.Error(), denial) {
			t.Errorf("got %v, want a denial of %s", err, denial)
		}
	}
	queue.Tags, rule.Tags, bus.Tags, alarm.Tags = nil, nil, nil, nil
	for _, err := range create() {
		if err != nil {
			t.Errorf("without tags: %v", err)
		}
	}
}
