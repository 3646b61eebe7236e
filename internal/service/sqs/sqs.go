// Package sqs is Amazon Simple Queue Service's standard queues. A message is a row.
package sqs

import (
	"context"
	"embed"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs/schemas"
	"github.com/aws/smithy-go"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds SQS's tables.
var Schema = store.Schema{Name: "sqs", Files: migrations}

const serviceName = "sqs"

// IAM is what SQS needs of IAM.
type IAM interface {
	// AuthorizeResource decides by the caller's policies and the queue's together.
	AuthorizeResource(c *api.Call, access iam.ResourceAccess) error
	// BindResourcePolicy refuses a malformed policy with the given code.
	BindResourcePolicy(tx *store.Tx, document string, invalid api.Code) (map[string]string, error)
}

// Config is what the service is made from.
type Config struct {
	DB      *store.DB
	Clock   *clock.Clock
	Log     *slog.Logger
	IAM     IAM
	BaseURL string // what queues' URLs start with
}

// Service is SQS. It is safe for concurrent use.
type Service struct{ config Config }

// New makes the service. The caller must call Run.
func New(config Config) *Service { return &Service{config} }

var (
	invalid          = api.Code{Name: "InvalidParameterValue", Status: http.StatusBadRequest}
	noQueue          = api.CodeOf(schemas.QueueDoesNotExist)
	nameExists       = api.CodeOf(schemas.QueueNameExists)
	deletedRecently  = api.CodeOf(schemas.QueueDeletedRecently)
	purgeInProgress  = api.CodeOf(schemas.PurgeQueueInProgress)
	invalidAddress   = api.CodeOf(schemas.InvalidAddress)
	invalidAttribute = api.CodeOf(schemas.InvalidAttributeName)
	invalidValue     = api.CodeOf(schemas.InvalidAttributeValue)
	invalidContents  = api.CodeOf(schemas.InvalidMessageContents)
	invalidHandle    = api.CodeOf(schemas.ReceiptHandleIsInvalid)
	notInFlight      = api.CodeOf(schemas.MessageNotInflight)
	overLimit        = api.CodeOf(schemas.OverLimit)
	emptyBatch       = api.CodeOf(schemas.EmptyBatchRequest)
	longBatch        = api.CodeOf(schemas.TooManyEntriesInBatchRequest)
	invalidEntryID   = api.CodeOf(schemas.InvalidBatchEntryId)
	repeatedEntryID  = api.CodeOf(schemas.BatchEntryIdsNotDistinct)

	// AWS has none of these limits. They keep a forgotten queue from filling the disk.
	queueQuota   = api.Quota{Name: "sqs.queues", Description: "Queues per account and Region", Default: 1000, Adjustable: true}
	messageQuota = api.Quota{Name: "sqs.messages-per-queue", Description: "Messages in a queue", Default: 100_000, Adjustable: true}
	sizeQuota    = api.Quota{Name: "sqs.mebibytes-per-queue", Description: "MiB of messages in a queue", Default: 256, Adjustable: true}
)

// API declares the operations for the gateway.
func (s *Service) API() api.Service {
	operations := []api.Operation{
		api.Write(schemas.CreateQueue, schemas.CreateQueueRequest, schemas.CreateQueueResult, s.createQueue),
		api.Read(schemas.GetQueueUrl, schemas.GetQueueUrlRequest, schemas.GetQueueUrlResult, s.getQueueURL),
		api.Read(schemas.ListQueues, schemas.ListQueuesRequest, schemas.ListQueuesResult, s.listQueues),
		api.Read(schemas.ListDeadLetterSourceQueues, schemas.ListDeadLetterSourceQueuesRequest, schemas.ListDeadLetterSourceQueuesResult, s.listSources),
		api.Write(schemas.DeleteQueue, schemas.DeleteQueueRequest, nil, s.deleteQueue),
		api.Write(schemas.PurgeQueue, schemas.PurgeQueueRequest, nil, s.purgeQueue),
		api.Read(schemas.GetQueueAttributes, schemas.GetQueueAttributesRequest, schemas.GetQueueAttributesResult, s.getAttributes),
		api.Write(schemas.SetQueueAttributes, schemas.SetQueueAttributesRequest, nil, s.setAttributes),
		api.Write(schemas.TagQueue, schemas.TagQueueRequest, nil, s.tagQueue),
		api.Write(schemas.UntagQueue, schemas.UntagQueueRequest, nil, s.untagQueue),
		api.Read(schemas.ListQueueTags, schemas.ListQueueTagsRequest, schemas.ListQueueTagsResult, s.listQueueTags),
		api.Write(schemas.SendMessage, schemas.SendMessageRequest, schemas.SendMessageResult, s.sendMessage),
		api.Write(schemas.SendMessageBatch, schemas.SendMessageBatchRequest, schemas.SendMessageBatchResult, s.sendBatch),
		api.WithWait(api.Write(schemas.ReceiveMessage, schemas.ReceiveMessageRequest, schemas.ReceiveMessageResult, s.receiveMessage), s.awaitMessage),
		api.Write(schemas.DeleteMessage, schemas.DeleteMessageRequest, nil, s.deleteMessage),
		api.Write(schemas.DeleteMessageBatch, schemas.DeleteMessageBatchRequest, schemas.DeleteMessageBatchResult, s.deleteBatch),
		api.Write(schemas.ChangeMessageVisibility, schemas.ChangeMessageVisibilityRequest, nil, s.changeVisibility),
		api.Write(schemas.ChangeMessageVisibilityBatch, schemas.ChangeMessageVisibilityBatchRequest, schemas.ChangeMessageVisibilityBatchResult, s.changeVisibilityBatch),
	}
	for i, op := range operations {
		operations[i] = op.WithInvalid(invalid)
	}
	return api.Service{
		Name: serviceName, Schema: schemas.AmazonSQS, Protocol: wire.AWSJSON10, AlsoSpeaks: []wire.Protocol{wire.AWSQuery},
		Operations: operations, Quotas: []api.Quota{queueQuota, messageQuota, sizeQuota},
		QueryErrors: []*smithy.Schema{
			schemas.QueueDoesNotExist, schemas.QueueNameExists, schemas.QueueDeletedRecently, schemas.PurgeQueueInProgress, schemas.MessageNotInflight,
			schemas.EmptyBatchRequest, schemas.TooManyEntriesInBatchRequest, schemas.InvalidBatchEntryId, schemas.BatchEntryIdsNotDistinct,
		},
	}
}

// Run deletes the messages that have outlived their queues' retention, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	reconcile.New(reconcile.Config{
		Name: serviceName, DB: s.config.DB, Log: s.config.Log,
		Keys: func(tx *store.Tx) ([]string, error) {
			return store.Values[string](tx, `SELECT id FROM sqs_queues q WHERE EXISTS (
				SELECT 1 FROM sqs_messages m WHERE m.queue_id = q.id AND m.sent <= $1 - q.retention * 1000000)`, s.config.Clock.Now())
		},
		Reconcile: func(ctx context.Context, id string) (time.Duration, error) {
			return 0, s.config.DB.Write(ctx, func(tx *store.Tx) error {
				q, err := queues.Get(tx, id)
				if errors.Is(err, store.ErrNotFound) {
					return nil
				} else if err != nil {
					return err
				}
				return q.expire(tx, s.config.Clock.Now())
			})
		},
	}).Run(ctx)
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

// within returns a request's number if it has one and it is in range, and otherwise the queue's.
func within(name string, given *int, otherwise, least, most int) (int, error) {
	if given == nil {
		return otherwise, nil
	}
	if *given < least || *given > most {
		return 0, invalid.Errorf("Value %d for parameter %s is invalid. Reason: Must be between %d and %d, if provided.", *given, name, least, most)
	}
	return *given, nil
}
