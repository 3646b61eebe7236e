package sqs_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/service/sqs"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type fixture struct {
	*iamtest.Server
	*sdk.Client
	t *testing.T
}

func start(t *testing.T) *fixture {
	f := &fixture{Server: iamtest.New(t, sqs.Schema), t: t}
	service := sqs.New(sqs.Config{DB: f.DB, Clock: f.Clock, Log: f.Log, IAM: f.IAM, BaseURL: "https://localhost:4566"})
	f.Serve(t, service.API())
	gatewaytest.Go(t, service.Run)
	f.Client = sdk.NewFromConfig(f.Root(t))
	return f
}

func (f *fixture) create(name string, attributes map[string]string) *string {
	return check.Must(f.CreateQueue(f.t.Context(), &sdk.CreateQueueInput{QueueName: &name, Attributes: attributes})).QueueUrl
}

func (f *fixture) send(url *string, body string) error {
	return check.ErrorOf(f.SendMessage(f.t.Context(), &sdk.SendMessageInput{QueueUrl: url, MessageBody: &body}))
}

// receive fails the test unless it gets exactly these bodies, joined by commas.
func (f *fixture) receive(url *string, want string) []types.Message {
	f.t.Helper()
	got := check.Must(f.ReceiveMessage(f.t.Context(), &sdk.ReceiveMessageInput{
		QueueUrl: url, MaxNumberOfMessages: 10, MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"},
	})).Messages
	var bodies []string
	for _, m := range got {
		bodies = append(bodies, *m.Body)
	}
	if strings.Join(bodies, ",") != want {
		f.t.Fatalf("received %q, want %q", bodies, want)
	}
	return got
}

func (f *fixture) advance(by time.Duration) { check.Must(0, f.Clock.Advance(f.t.Context(), by)) }

func TestVisibilityRedriveAndRetention(t *testing.T) {
	f, ctx := start(t), t.Context()
	dead := f.create("dead", nil)
	q := f.create("work", map[string]string{"VisibilityTimeout": "600", "RedrivePolicy": `{"deadLetterTargetArn":"arn:aws:sqs:` + testenv.Region + `:111122223333:dead","maxReceiveCount":"3"}`})
	check.Must(0, errors.Join(f.send(q, "a"), f.send(q, "b")))
	first := f.receive(q, "a,b")
	f.receive(q, "")
	check.Must(f.DeleteMessage(ctx, &sdk.DeleteMessageInput{QueueUrl: q, ReceiptHandle: first[0].ReceiptHandle}))
	check.Must(f.ChangeMessageVisibility(ctx, &sdk.ChangeMessageVisibilityInput{QueueUrl: q, ReceiptHandle: first[1].ReceiptHandle}))
	f.receive(q, "b")
	gatewaytest.Refused(t, check.ErrorOf(f.ChangeMessageVisibility(ctx, &sdk.ChangeMessageVisibilityInput{QueueUrl: q, ReceiptHandle: first[1].ReceiptHandle})), "AWS.SimpleQueueService.MessageNotInflight")
	counts := check.Must(f.GetQueueAttributes(ctx, &sdk.GetQueueAttributesInput{QueueUrl: q, AttributeNames: []types.QueueAttributeName{"All"}})).Attributes
	if counts["ApproximateNumberOfMessages"] != "0" || counts["ApproximateNumberOfMessagesNotVisible"] != "1" || !strings.HasSuffix(counts["RedrivePolicy"], `"maxReceiveCount":3}`) {
		t.Errorf("the attributes are %v", counts)
	}
	f.advance(10 * time.Minute)
	if n := f.receive(q, "b")[0].Attributes["ApproximateReceiveCount"]; n != "3" {
		t.Errorf("received %s times, want 3", n)
	}
	f.advance(10 * time.Minute)
	f.receive(q, "")
	f.receive(dead, "b")
	f.advance(4 * 24 * time.Hour)
	f.receive(dead, "")
}

func TestALongPollLetsWritesInAndEndsWithAMessage(t *testing.T) {
	f := start(t)
	q := f.create("q", nil)
	poll := func(seconds int32) int {
		return len(check.Must(f.ReceiveMessage(t.Context(), &sdk.ReceiveMessageInput{QueueUrl: q, WaitTimeSeconds: seconds})).Messages)
	}
	got := make(chan int)
	go func() { got <- poll(20) }()
	if began := time.Now(); poll(1) != 0 || time.Since(began) < time.Second {
		t.Error("a poll of an empty queue did not wait")
	}
	check.Must(f.SendMessage(t.Context(), &sdk.SendMessageInput{QueueUrl: q, MessageBody: new("late"), DelaySeconds: 1}))
	if n := <-got; n != 1 {
		t.Errorf("the waiting poll got %d messages", n)
	}
}

func TestBatchesAndMessageAttributes(t *testing.T) {
	f, ctx := start(t), t.Context()
	q := f.create("q", nil)
	attributes := map[string]types.MessageAttributeValue{"timestamp": {DataType: new("Number"), StringValue: new("1493147359900")}}
	sent := check.Must(f.SendMessageBatch(ctx, &sdk.SendMessageBatchInput{QueueUrl: q, Entries: []types.SendMessageBatchRequestEntry{
		{Id: new("good"), MessageBody: new("é<&>"), MessageAttributes: attributes}, {Id: new("bad"), MessageBody: new("\x00")},
	}}))
	if len(sent.Failed) != 1 || *sent.Failed[0].Code != "InvalidMessageContents" || *sent.Successful[0].MD5OfMessageAttributes != "235c5c510d26fb653d073faed50ae77c" {
		t.Fatalf("the batch ended as %+v", sent)
	}
	entries := []types.DeleteMessageBatchRequestEntry{{Id: new("a"), ReceiptHandle: f.receive(q, "é<&>")[0].ReceiptHandle}, {Id: new("b"), ReceiptHandle: new("forged")}}
	if deleted := check.Must(f.DeleteMessageBatch(ctx, &sdk.DeleteMessageBatchInput{QueueUrl: q, Entries: entries})); len(deleted.Successful) != 1 || *deleted.Failed[0].Code != "ReceiptHandleIsInvalid" {
		t.Errorf("the deletion ended as %+v", deleted)
	}
	entries[1].Id = entries[0].Id
	gatewaytest.Refused(t, check.ErrorOf(f.DeleteMessageBatch(ctx, &sdk.DeleteMessageBatchInput{QueueUrl: q, Entries: entries})), "AWS.SimpleQueueService.BatchEntryIdsNotDistinct")
}

func TestAPolicyAdmitsAnotherAccount(t *testing.T) {
	const other = "444455556666"
	f := start(t)
	f.AddAccount(t, other)
	q, guest := f.create("q", nil), &fixture{Client: sdk.NewFromConfig(f.RootOf(t, other)), t: t}
	gatewaytest.Refused(t, guest.send(q, "no"), "AccessDenied", "sqs:SendMessage")
	policy := fmt.Sprintf(`{"Statement":[{"Effect":"Allow","Principal":{"AWS":%q},"Action":"sqs:*","Resource":"*"}]}`, other)
	check.Must(f.SetQueueAttributes(t.Context(), &sdk.SetQueueAttributesInput{QueueUrl: q, Attributes: map[string]string{"Policy": policy}}))
	check.Must(0, guest.send(q, "yes"))
	f.receive(q, "yes")
	gatewaytest.Refused(t, check.ErrorOf(guest.DeleteQueue(t.Context(), &sdk.DeleteQueueInput{QueueUrl: q})), "AccessDenied", "own account")
}

func TestAQueueFromCreationToDeletion(t *testing.T) {
	f, ctx := start(t), t.Context()
	q := f.create("q", map[string]string{"DelaySeconds": "0"})
	if again := f.create("q", nil); *again != *q || *q != "https://localhost:4566/111122223333/q" {
		t.Errorf("the URLs are %s and %s", *q, *again)
	}
	for attribute, code := range map[string]string{"VisibilityTimeout": "QueueAlreadyExists", "MaximumMessageSize": "InvalidAttributeValue", "KmsMasterKeyId": "NotImplemented", "QueueArn": "InvalidAttributeName", "Colour": "InvalidAttributeName"} {
		gatewaytest.Refused(t, check.ErrorOf(f.CreateQueue(ctx, &sdk.CreateQueueInput{QueueName: new("q"), Attributes: map[string]string{attribute: "5"}})), code, attribute)
	}
	check.Must(f.TagQueue(ctx, &sdk.TagQueueInput{QueueUrl: q, Tags: map[string]string{"team": "blue"}}))
	if tags := check.Must(f.ListQueueTags(ctx, &sdk.ListQueueTagsInput{QueueUrl: q})).Tags; tags["team"] != "blue" {
		t.Errorf("the tags are %v", tags)
	}

	check.Must(0, f.DB.Write(ctx, func(tx *store.Tx) error {
		return api.Quota{Name: "sqs.messages-per-queue", Adjustable: true}.Set(tx, 1)
	}))
	check.Must(0, f.send(q, "a"))
	gatewaytest.Refused(t, f.send(q, "b"), "OverLimit", "sqs.messages-per-queue")
	check.Must(f.PurgeQueue(ctx, &sdk.PurgeQueueInput{QueueUrl: q}))
	check.Must(0, f.send(q, "c"))
	f.receive(q, "c")

	check.Must(f.DeleteQueue(ctx, &sdk.DeleteQueueInput{QueueUrl: q}))
	if gone, ok := errors.AsType[*types.QueueDoesNotExist](f.send(q, "d")); !ok || gone.ErrorCode() != "AWS.SimpleQueueService.NonExistentQueue" {
		t.Errorf("a deleted queue gives %v", gone)
	}
	if left := check.Must(f.ListQueues(ctx, &sdk.ListQueuesInput{})).QueueUrls; len(left) != 0 {
		t.Errorf("%v are left", left)
	}
}

// AWS's examples for boto3 ask for a message's attributes under the older parameter, whose type lists only a queue's.
func TestAttributeNames(t *testing.T) {
	f, ctx := start(t), t.Context()
	q := f.create("q", nil)
	check.Must(0, f.send(q, "a"))
	receive := func(name types.QueueAttributeName) (*sdk.ReceiveMessageOutput, error) {
		return f.ReceiveMessage(ctx, &sdk.ReceiveMessageInput{QueueUrl: q, AttributeNames: []types.QueueAttributeName{name}}) //nolint:staticcheck // clients still send it
	}
	gatewaytest.Refused(t, check.ErrorOf(receive("SentTime")), "InvalidAttributeName", "SentTime")
	if got := check.Must(receive("SentTimestamp")).Messages[0].Attributes; len(got) != 1 || got["SentTimestamp"] == "" {
		t.Errorf("the attributes are %v", got)
	}
	for _, name := range []types.QueueAttributeName{"Colour", "QueueARN", "SentTimestamp"} {
		gatewaytest.Refused(t, check.ErrorOf(f.GetQueueAttributes(ctx, &sdk.GetQueueAttributesInput{QueueUrl: q, AttributeNames: []types.QueueAttributeName{name}})), "InvalidAttributeName", string(name))
	}
}
