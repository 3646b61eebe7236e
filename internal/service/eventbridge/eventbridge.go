// Package eventbridge is Amazon EventBridge: buses, rules, and delivery to SQS queues.
//
// An event is matched in the transaction that publishes it, and stored only if a rule wants it.
// A loop then moves it to its queues in one more transaction, so it arrives exactly once.
package eventbridge

import (
	"embed"
	"log/slog"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds EventBridge's tables.
var Schema = store.Schema{Name: "eventbridge", Files: migrations}

const (
	serviceName = "events"
	principal   = "events.amazonaws.com"
)

// Queues is what EventBridge needs of SQS.
type Queues interface {
	// Deliver sends a message as the service that c's caller is, on behalf of sourceARN, under the
	// queue's policy. A refusal is an *api.Error, and has written nothing.
	Deliver(c *api.Call, queueARN, sourceARN, body string, attributes map[string]string) error
}

// Metrics is what EventBridge needs of CloudWatch.
type Metrics interface {
	// Count adds n to one of AWS's own metrics in c's scope.
	Count(c *api.Call, namespace, name string, dimensions map[string]string, n int) error
}

// Config is what the service is made from.
type Config struct {
	DB      *store.DB
	Log     *slog.Logger
	Calls   api.Calls
	Queues  Queues
	Metrics Metrics
}

// Service is EventBridge. It is safe for concurrent use.
type Service struct {
	config   Config
	patterns patternCache
}

// New makes the service. The caller must call Run.
func New(config Config) *Service { return &Service{config: config} }

var (
	invalid        = api.Code{Name: "ValidationException", Status: http.StatusBadRequest}
	invalidPattern = api.CodeOf(schemas.InvalidEventPatternException)
	notFound       = api.CodeOf(schemas.ResourceNotFoundException)
	alreadyExists  = api.CodeOf(schemas.ResourceAlreadyExistsException)
	limitExceeded  = api.CodeOf(schemas.LimitExceededException)

	busQuota     = api.Quota{Name: "events.buses", Description: "Event buses per account and Region", Default: 100, Adjustable: true}
	ruleQuota    = api.Quota{Name: "events.rules-per-bus", Description: "Rules per event bus", Default: 300, Adjustable: true}
	targetQuota  = api.Quota{Name: "events.targets-per-rule", Description: "Targets per rule", Default: 5}
	patternQuota = api.Quota{Name: "events.pattern-length", Description: "Characters in an event pattern", Default: 2048, Adjustable: true}
	backlogQuota = api.Quota{Name: "events.backlog", Description: "Events that wait for delivery on this server", Default: 50_000, Adjustable: true}
)

// API declares the operations for the gateway.
func (s *Service) API() api.Service {
	operations := []api.Operation{
		api.Write(schemas.CreateEventBus, schemas.CreateEventBusRequest, schemas.CreateEventBusResponse, createEventBus),
		api.Read(schemas.DescribeEventBus, schemas.DescribeEventBusRequest, schemas.DescribeEventBusResponse, describeEventBus),
		api.Read(schemas.ListEventBuses, schemas.ListEventBusesRequest, schemas.ListEventBusesResponse, listEventBuses),
		api.Write(schemas.DeleteEventBus, schemas.DeleteEventBusRequest, nil, deleteEventBus),
		api.Write(schemas.PutRule, schemas.PutRuleRequest, schemas.PutRuleResponse, putRule),
		api.Read(schemas.DescribeRule, schemas.DescribeRuleRequest, schemas.DescribeRuleResponse, describeRule),
		api.Read(schemas.ListRules, schemas.ListRulesRequest, schemas.ListRulesResponse, listRules),
		api.Write(schemas.EnableRule, schemas.EnableRuleRequest, nil, enableRule),
		api.Write(schemas.DisableRule, schemas.DisableRuleRequest, nil, disableRule),
		api.Write(schemas.DeleteRule, schemas.DeleteRuleRequest, nil, deleteRule),
		api.Write(schemas.PutTargets, schemas.PutTargetsRequest, schemas.PutTargetsResponse, putTargets),
		api.Write(schemas.RemoveTargets, schemas.RemoveTargetsRequest, schemas.RemoveTargetsResponse, removeTargets),
		api.Read(schemas.ListTargetsByRule, schemas.ListTargetsByRuleRequest, schemas.ListTargetsByRuleResponse, listTargetsByRule),
		api.Read(schemas.ListRuleNamesByTarget, schemas.ListRuleNamesByTargetRequest, schemas.ListRuleNamesByTargetResponse, listRuleNamesByTarget),
		api.Write(schemas.PutEvents, schemas.PutEventsRequest, schemas.PutEventsResponse, s.putEvents),
		api.Read(schemas.TestEventPattern, schemas.TestEventPatternRequest, schemas.TestEventPatternResponse, testEventPattern),
		api.Write(schemas.TagResource, schemas.TagResourceRequest, schemas.TagResourceResponse, tagResource),
		api.Write(schemas.UntagResource, schemas.UntagResourceRequest, schemas.UntagResourceResponse, untagResource),
		api.Read(schemas.ListTagsForResource, schemas.ListTagsForResourceRequest, schemas.ListTagsForResourceResponse, listTagsForResource),
	}
	for i, op := range operations {
		operations[i] = op.WithInvalid(invalid)
	}
	return api.Service{
		Name: serviceName, Schema: schemas.AWSEvents, Protocol: wire.AWSJSON11, Operations: operations,
		Quotas: []api.Quota{busQuota, ruleQuota, targetQuota, patternQuota, backlogQuota},
	}
}

// paging is the part of a request that chooses a page.
type paging struct {
	Limit     *int
	NextToken string
}

func page[T any](c *api.Call, p paging, listing string, items []T, key func(T) string) ([]T, string, error) {
	l := api.Listing{Name: listing, Token: p.NextToken, Limit: 100, Invalid: invalid}
	if p.Limit != nil {
		l.Limit = *p.Limit
	}
	if l.Limit < 1 || l.Limit > 100 {
		return nil, "", invalid.Errorf("Limit must be between 1 and 100.")
	}
	return api.Page(c.Scope, l, items, key)
}

func eventTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }
