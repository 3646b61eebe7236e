// Package logs is Amazon CloudWatch Logs.
//
// Groups and streams are control state. Events are in package bulk's database, under ids that are never
// reused, so deleting a group or a stream hides its events at once and a sweep frees their space.
package logs

import (
	"embed"
	"log/slog"
	"math"
	"math/rand/v2"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/schemas"
	"golang.org/x/time/rate"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds groups and streams.
var Schema = store.Schema{Name: "logs", Files: migrations}

const serviceName = "logs"

// Config is what the service is made from.
type Config struct {
	DB    *store.DB
	Bulk  *store.DB // has bulk.Schema, and connections of its own
	Clock *clock.Clock
	Log   *slog.Logger

	// OwnerExists, if set, says whether the cursors of an owner are still needed.
	OwnerExists func(tx *store.Tx, owner string) (bool, error)
}

// Service is CloudWatch Logs. It is safe for concurrent use.
type Service struct {
	config    Config
	evictions rate.Sometimes // a full group that is written to has some in every sweep
}

// New makes the service. The caller must call Run.
func New(config Config) *Service {
	return &Service{config: config, evictions: rate.Sometimes{Interval: time.Minute}}
}

var (
	invalidParameter = api.CodeOf(schemas.InvalidParameterException)
	invalidOperation = api.CodeOf(schemas.InvalidOperationException)
	validation       = api.CodeOf(schemas.ValidationException)
	alreadyExists    = api.CodeOf(schemas.ResourceAlreadyExistsException)
	notFound         = api.CodeOf(schemas.ResourceNotFoundException)
	limitExceeded    = api.CodeOf(schemas.LimitExceededException)
	tooManyTags      = api.CodeOf(schemas.TooManyTagsException)

	groupQuota  = api.Quota{Name: "logs.groups", Description: "Log groups per account and Region", Default: 10_000, Adjustable: true}
	streamQuota = api.Quota{Name: "logs.streams-per-group", Description: "Log streams per log group", Default: 10_000, Adjustable: true}
	sizeQuota   = api.Quota{Name: "logs.megabytes-per-group", Description: "MiB of events that a log group keeps", Default: 2048, Adjustable: true}
)

// API declares the operations for the gateway.
func (s *Service) API() api.Service {
	return api.Service{
		Name: serviceName, Schema: schemas.Logs_20140328, Protocol: wire.AWSJSON11,
		Quotas: []api.Quota{groupQuota, streamQuota, sizeQuota},
		Operations: []api.Operation{
			api.Write(schemas.CreateLogGroup, schemas.CreateLogGroupRequest, nil, createLogGroup),
			api.Write(schemas.DeleteLogGroup, schemas.DeleteLogGroupRequest, nil, deleteLogGroup),
			api.Read(schemas.DescribeLogGroups, schemas.DescribeLogGroupsRequest, schemas.DescribeLogGroupsResponse, s.describeLogGroups),
			api.Write(schemas.PutLogGroupDeletionProtection, schemas.PutLogGroupDeletionProtectionRequest, nil, putDeletionProtection),
			api.Write(schemas.PutRetentionPolicy, schemas.PutRetentionPolicyRequest, nil, putRetentionPolicy),
			api.Write(schemas.DeleteRetentionPolicy, schemas.DeleteRetentionPolicyRequest, nil, deleteRetentionPolicy),
			api.Write(schemas.TagResource, schemas.TagResourceRequest, nil, tagResource),
			api.Write(schemas.UntagResource, schemas.UntagResourceRequest, nil, untagResource),
			api.Read(schemas.ListTagsForResource, schemas.ListTagsForResourceRequest, schemas.ListTagsForResourceResponse, listTagsForResource),
			api.Write(schemas.TagLogGroup, schemas.TagLogGroupRequest, nil, tagLogGroup),
			api.Write(schemas.UntagLogGroup, schemas.UntagLogGroupRequest, nil, untagLogGroup),
			api.Read(schemas.ListTagsLogGroup, schemas.ListTagsLogGroupRequest, schemas.ListTagsLogGroupResponse, listTagsLogGroup),
			api.Write(schemas.CreateLogStream, schemas.CreateLogStreamRequest, nil, createLogStream),
			api.Write(schemas.DeleteLogStream, schemas.DeleteLogStreamRequest, nil, deleteLogStream),
			api.Read(schemas.DescribeLogStreams, schemas.DescribeLogStreamsRequest, schemas.DescribeLogStreamsResponse, s.describeLogStreams),
			// It only reads control state, and so never holds that database's writer.
			api.Read(schemas.PutLogEvents, schemas.PutLogEventsRequest, schemas.PutLogEventsResponse, s.putLogEvents),
			api.Read(schemas.GetLogEvents, schemas.GetLogEventsRequest, schemas.GetLogEventsResponse, s.getLogEvents),
			api.Read(schemas.FilterLogEvents, schemas.FilterLogEventsRequest, schemas.FilterLogEventsResponse, s.filterLogEvents),
		},
	}
}

func newID() int64 { return 1 + rand.Int64N(math.MaxInt64-1) }

// pageSize checks a request's limit, whose default is also its largest value.
func pageSize(limit *int, largest int) (int, error) {
	if limit == nil {
		return largest, nil
	}
	if *limit < 1 || *limit > largest {
		return 0, invalidParameter.Errorf("limit is %d, and must be between 1 and %d.", *limit, largest)
	}
	return *limit, nil
}
