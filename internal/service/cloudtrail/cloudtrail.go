// Package cloudtrail serves the journal's management events: to LookupEvents, to trails, and to EventBridge.
package cloudtrail

import (
	"context"
	"embed"
	"log/slog"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/cloudtrail/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/journal"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/s3"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds the tables of trails and of the events that they have yet to deliver.
var Schema = store.Schema{Name: "cloudtrail", Files: migrations}

// Principal is whom a bucket's policy must let deliver.
const Principal = "cloudtrail.amazonaws.com"

var (
	bucketMissing      = api.JSONCodeOf(schemas.S3BucketDoesNotExistException)
	bucketPolicy       = api.JSONCodeOf(schemas.InsufficientS3BucketPolicyException)
	insightsOff        = api.JSONCodeOf(schemas.InsightNotEnabledException)
	invalidARN         = api.JSONCodeOf(schemas.CloudTrailARNInvalidException)
	invalidAttributes  = api.JSONCodeOf(schemas.InvalidLookupAttributesException)
	invalidCombination = api.JSONCodeOf(schemas.InvalidParameterCombinationException)
	invalidHome        = api.JSONCodeOf(schemas.InvalidHomeRegionException)
	invalidMaxResults  = api.JSONCodeOf(schemas.InvalidMaxResultsException)
	invalidName        = api.JSONCodeOf(schemas.InvalidTrailNameException)
	invalidPrefix      = api.JSONCodeOf(schemas.InvalidS3PrefixException)
	invalidSelectors   = api.JSONCodeOf(schemas.InvalidEventSelectorsException)
	invalidTag         = api.JSONCodeOf(schemas.InvalidTagParameterException)
	invalidTimeRange   = api.JSONCodeOf(schemas.InvalidTimeRangeException)
	invalidToken       = api.JSONCodeOf(schemas.InvalidNextTokenException)
	resourceNotFound   = api.JSONCodeOf(schemas.ResourceNotFoundException)
	tooManyTags        = api.JSONCodeOf(schemas.TagsLimitExceededException)
	tooManyTrails      = api.JSONCodeOf(schemas.MaximumNumberOfTrailsExceededException)
	trailExists        = api.JSONCodeOf(schemas.TrailAlreadyExistsException)
	trailNotFound      = api.JSONCodeOf(schemas.TrailNotFoundException)

	trailQuota   = api.Quota{Name: "cloudtrail.trails", Description: "Trails per Region", Default: 5}
	backlogQuota = api.Quota{Name: "cloudtrail.backlog", Description: "Events that a trail keeps while its deliveries fail", Default: 100_000, Adjustable: true}
)

// Buckets is what trails need of S3.
type Buckets interface {
	CheckDelivery(c *api.Call, d s3.Delivery) error
	Deliver(c *api.Call, d s3.Delivery) error
}

// Config is what the service is made from.
type Config struct {
	DB      *store.DB
	Clock   *clock.Clock
	Log     *slog.Logger
	Calls   api.Calls
	Journal *journal.Journal
	Buckets Buckets // nil if another emulator serves S3
	Events  api.Publisher
}

// Service is CloudTrail.
type Service struct{ config Config }

// New makes the service. The caller must call Run.
func New(config Config) *Service { return &Service{config} }

// API declares the operations for the gateway.
func (s *Service) API() api.Service {
	return api.Service{
		Name: "cloudtrail", Schema: schemas.CloudTrail_20131101, Protocol: wire.AWSJSON11, Quotas: []api.Quota{trailQuota, backlogQuota},
		Operations: []api.Operation{
			api.Read(schemas.LookupEvents, schemas.LookupEventsRequest, schemas.LookupEventsResponse, lookupEvents).WithPrepare(s.flush),
			api.Write(schemas.CreateTrail, schemas.CreateTrailRequest, schemas.CreateTrailResponse, s.createTrail),
			api.Write(schemas.UpdateTrail, schemas.UpdateTrailRequest, schemas.UpdateTrailResponse, s.updateTrail).WithPrepare(s.catchUp),
			api.Write(schemas.DeleteTrail, schemas.DeleteTrailRequest, schemas.DeleteTrailResponse, deleteTrail),
			api.Read(schemas.GetTrail, schemas.GetTrailRequest, schemas.GetTrailResponse, getTrail),
			api.Read(schemas.DescribeTrails, schemas.DescribeTrailsRequest, schemas.DescribeTrailsResponse, describeTrails),
			api.Read(schemas.ListTrails, schemas.ListTrailsRequest, schemas.ListTrailsResponse, listTrails),
			api.Write(schemas.StartLogging, schemas.StartLoggingRequest, schemas.StartLoggingResponse, startLogging).WithPrepare(s.catchUp),
			api.Write(schemas.StopLogging, schemas.StopLoggingRequest, schemas.StopLoggingResponse, stopLogging),
			api.Read(schemas.GetTrailStatus, schemas.GetTrailStatusRequest, schemas.GetTrailStatusResponse, getTrailStatus),
			api.Write(schemas.PutEventSelectors, schemas.PutEventSelectorsRequest, schemas.PutEventSelectorsResponse, putEventSelectors).WithPrepare(s.catchUp),
			api.Read(schemas.GetEventSelectors, schemas.GetEventSelectorsRequest, schemas.GetEventSelectorsResponse, getEventSelectors),
			api.Read(schemas.GetInsightSelectors, schemas.GetInsightSelectorsRequest, schemas.GetInsightSelectorsResponse, getInsightSelectors),
			api.Write(schemas.AddTags, schemas.AddTagsRequest, schemas.AddTagsResponse, addTags),
			api.Write(schemas.RemoveTags, schemas.RemoveTagsRequest, schemas.RemoveTagsResponse, removeTags),
			api.Read(schemas.ListTags, schemas.ListTagsRequest, schemas.ListTagsResponse, listTags),
		},
	}
}

// Run passes on new events, and delivers trails' files, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		reconcile.New(reconcile.Config{
			Name: "cloudtrail events", DB: s.config.DB, Log: s.config.Log, Reconcile: s.distribute,
			Keys:          func(*store.Tx) ([]string, error) { return []string{"journal"}, nil },
			Subscriptions: []reconcile.Subscription{{Topic: journal.Appended}},
		}).Run(ctx)
	})
	reconcile.New(reconcile.Config{
		Name: "cloudtrail deliveries", DB: s.config.DB, Log: s.config.Log, Reconcile: s.deliver, Topics: []store.Topic{queued},
		Keys: func(tx *store.Tx) ([]string, error) {
			return store.Values[string](tx, "SELECT id FROM cloudtrail_trails")
		},
	}).Run(ctx)
}
