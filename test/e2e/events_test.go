package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	eventtypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/slipway-k8s/slipway/test/harness"
)

// inbox is a queue to which a rule of the same name sends events.
type inbox struct {
	t      *testing.T
	client *sqs.Client
	url    *string
}

func subscribe(t *testing.T, s *harness.Server, name, pattern string) inbox {
	events, queues := eventbridge.NewFromConfig(s.Config(s.Keys())), sqs.NewFromConfig(s.Config(s.Keys()))
	rule, err := events.PutRule(t.Context(), &eventbridge.PutRuleInput{Name: &name, EventPattern: &pattern})
	harness.Check(t, err)
	arn := strings.NewReplacer(":events:", ":sqs:", "rule/", "").Replace(*rule.RuleArn)
	policy := fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":"events.amazonaws.com"},
		"Action":"sqs:SendMessage","Resource":%q,"Condition":{"ArnEquals":{"aws:SourceArn":%q}}}]}`, arn, *rule.RuleArn)
	queue, err := queues.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: &name, Attributes: map[string]string{"Policy": policy}})
	harness.Check(t, err)
	_, err = events.PutTargets(t.Context(), &eventbridge.PutTargetsInput{Rule: &name, Targets: []eventtypes.Target{{Id: &name, Arn: &arn}}})
	harness.Check(t, err)
	return inbox{t, queues, queue.QueueUrl}
}

// take removes the next event, and decodes its detail. It reports false if none comes in time.
func (in inbox) take(wait int32, detail any) bool {
	in.t.Helper()
	out, err := in.client.ReceiveMessage(in.t.Context(), &sqs.ReceiveMessageInput{QueueUrl: in.url, WaitTimeSeconds: wait})
	harness.Check(in.t, err)
	if len(out.Messages) == 0 {
		return false
	}
	harness.Check(in.t, json.Unmarshal([]byte(*out.Messages[0].Body), &struct{ Detail any }{detail}))
	_, err = in.client.DeleteMessage(in.t.Context(), &sqs.DeleteMessageInput{QueueUrl: in.url, ReceiptHandle: out.Messages[0].ReceiptHandle})
	harness.Check(in.t, err)
	return true
}

func (in inbox) next(detail any) {
	in.t.Helper()
	if !in.take(20, detail) {
		in.t.Fatalf("no event reached %s", *in.url)
	}
}

func TestEventsAndAlarms(t *testing.T) {
	s := harness.Start(t)
	calls := subscribe(t, s, "calls", `{"source":["aws.eks"],"detail-type":["AWS API Call via CloudTrail"],"detail":{"eventName":["CreateNodegroup"]}}`)
	instances := subscribe(t, s, "instances", `{"detail-type":["EC2 Instance State-change Notification"]}`)
	alarms := subscribe(t, s, "alarms", `{"source":["aws.cloudwatch"],"detail":{"state":{"value":["ALARM"]}}}`)
	stuck := s.BeginCluster("stuck")
	c := s.CreateCluster("demo")
	stuck.AwaitActive()

	t.Log("a rule sends CreateNodegroup, and its instance's states, to queues")
	c.BeginNodegroup("workers", 1)
	var call struct {
		RequestParameters struct{ NodegroupName string }
	}
	calls.next(&call)
	harness.Check(t, harness.Equal(call.RequestParameters.NodegroupName, "workers"))
	for _, want := range []string{"pending", "running"} {
		var change struct{ State string }
		harness.Eventually(t, "the instance to be "+want, func() error { return harness.Equal(instances.take(1, &change), true) })
		harness.Check(t, harness.Equal(change.State, want))
	}

	t.Log("an alarm on one cluster's requests fires while the other's control plane is frozen")
	s.Slipway("machine", "pause", stuck.Overview().Members[0].ID)
	const misses = 3
	for range misses {
		c.KubectlCommand("get", "configmap", "missing").MustFail("NotFound")
	}
	s.AWS("cloudwatch", "put-metric-alarm", "--alarm-name", "errors", "--namespace", "AWS/EKS", "--metric-name", "apiserver_request_total_4XX",
		"--dimensions", "Name=ClusterName,Value=demo", "--statistic", "Sum", "--period", "120", "--evaluation-periods", "1",
		"--threshold", fmt.Sprint(misses), "--comparison-operator", "GreaterThanOrEqualToThreshold")
	s.Slipway("clock", "advance", "1m")
	var fired struct{ AlarmName string }
	alarms.next(&fired)
	harness.Check(t, harness.Equal(fired.AlarmName, "errors"))
	harness.Eventually(t, "the size of etcd to be published", func() error {
		return harness.Equal(s.AWS("cloudwatch", "get-metric-statistics", "--namespace", "AWS/EKS", "--metric-name", "apiserver_storage_size_bytes",
			"--dimensions", "Name=ClusterName,Value=demo", "--statistics", "Maximum", "--period", "7200", "--query", "Datapoints[0].Maximum > `10000`",
			"--start-time", time.Now().Add(-time.Hour).Format(time.RFC3339), "--end-time", time.Now().Add(time.Hour).Format(time.RFC3339)), "true")
	})

	t.Log("the CLI sees SQS's query codes, and Prometheus sees the server")
	s.Command("aws", "sqs", "get-queue-url", "--queue-name", "missing").MustFail("AWS.SimpleQueueService.NonExistentQueue")
	checkServerMetrics(t, s,
		`slipway_requests_total{service="eks",operation="CreateNodegroup",code="OK"} 1`, `slipway_reconciles_total{controller="cluster",outcome="ok"}`,
		`slipway_leases{state="held"} 2`, `slipway_delivery_lag_seconds_count{pipeline="events"}`)
}

func checkServerMetrics(t *testing.T, s *harness.Server, samples ...string) {
	t.Helper()
	config := s.Config(s.Keys())
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, *config.BaseEndpoint+"/metrics", nil)
	harness.Check(t, err)
	response, err := sqs.NewFromConfig(config).Options().HTTPClient.Do(request)
	harness.Check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	harness.Check(t, err)
	for _, sample := range samples {
		if !strings.Contains(string(text), "\n"+sample) {
			t.Errorf("/metrics lacks %s", sample)
		}
	}
}
