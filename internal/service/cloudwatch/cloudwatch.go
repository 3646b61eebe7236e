// Package cloudwatch is Amazon CloudWatch's metrics and threshold alarms.
//
// Samples are summed into one row for each minute, or second. Alarms read only those rows,
// so nothing that a metric comes from can delay them.
package cloudwatch

import (
	"embed"
	"log/slog"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/schemas"
	"github.com/aws/smithy-go"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds CloudWatch's tables.
var Schema = store.Schema{Name: "cloudwatch", Files: migrations}

// Signatures call the service monitoring, and policies and ARNs call it cloudwatch.
const (
	signingName = "monitoring"
	serviceName = "cloudwatch"
)

// Config is what the service is made from.
type Config struct {
	DB     *store.DB
	Now    func() time.Time // the service clock
	Log    *slog.Logger
	Events api.Publisher
}

// Service is CloudWatch. It is safe for concurrent use.
type Service struct{ config Config }

// New makes the service. Alarms change state only while Run runs.
func New(config Config) *Service { return &Service{config} }

var (
	invalid        = api.CodeOf(schemas.InvalidParameterValueException)
	badCombination = api.CodeOf(schemas.InvalidParameterCombinationException)
	badToken       = api.CodeOf(schemas.InvalidNextToken)
	badFormat      = api.CodeOf(schemas.InvalidFormatFault)
	limitExceeded  = api.CodeOf(schemas.LimitExceededFault)
	noAlarm        = api.CodeOf(schemas.ResourceNotFound)
	noResource     = api.CodeOf(schemas.ResourceNotFoundException)
	invalidRequest = api.CodeOf(schemas.ValidationException)

	// AWS has neither limit.
	metricQuota = api.Quota{Name: "cloudwatch.metrics", Description: "Custom metrics per account and Region", Default: 5000, Adjustable: true}
	alarmQuota  = api.Quota{Name: "cloudwatch.alarms", Description: "Alarms per account and Region", Default: 5000, Adjustable: true}
)

// API declares the operations for the gateway.
func (s *Service) API() api.Service {
	operations := []api.Operation{
		api.Write(schemas.PutMetricData, schemas.PutMetricDataInput, nil, putMetricData),
		api.Read(schemas.ListMetrics, schemas.ListMetricsInput, schemas.ListMetricsOutput, listMetrics),
		api.Read(schemas.GetMetricStatistics, schemas.GetMetricStatisticsInput, schemas.GetMetricStatisticsOutput, getMetricStatistics),
		api.Read(schemas.GetMetricData, schemas.GetMetricDataInput, schemas.GetMetricDataOutput, getMetricData),
		api.Write(schemas.PutMetricAlarm, schemas.PutMetricAlarmInput, nil, putMetricAlarm),
		api.Read(schemas.DescribeAlarms, schemas.DescribeAlarmsInput, schemas.DescribeAlarmsOutput, describeAlarms),
		api.Read(schemas.DescribeAlarmsForMetric, schemas.DescribeAlarmsForMetricInput, schemas.DescribeAlarmsForMetricOutput, describeAlarmsForMetric),
		api.Read(schemas.DescribeAlarmHistory, schemas.DescribeAlarmHistoryInput, schemas.DescribeAlarmHistoryOutput, describeAlarmHistory),
		api.Write(schemas.SetAlarmState, schemas.SetAlarmStateInput, nil, s.setAlarmState),
		api.Write(schemas.DeleteAlarms, schemas.DeleteAlarmsInput, nil, deleteAlarms),
		api.Write(schemas.TagResource, schemas.TagResourceInput, schemas.TagResourceOutput, tagResource),
		api.Write(schemas.UntagResource, schemas.UntagResourceInput, schemas.UntagResourceOutput, untagResource),
		api.Read(schemas.ListTagsForResource, schemas.ListTagsForResourceInput, schemas.ListTagsForResourceOutput, listTagsForResource),
	}
	for i, op := range operations {
		operations[i] = op.WithInvalid(invalid)
	}
	return api.Service{
		Name: signingName, Schema: schemas.GraniteServiceVersion20100801,
		Protocol: wire.AWSJSON10, AlsoSpeaks: []wire.Protocol{wire.RPCv2CBOR, wire.AWSQuery}, TakesGzip: true,
		Operations: operations, Quotas: []api.Quota{metricQuota, alarmQuota},
		QueryErrors: []*smithy.Schema{
			schemas.InvalidParameterValueException, schemas.InvalidParameterCombinationException, schemas.InvalidFormatFault,
			schemas.LimitExceededFault, schemas.ValidationException,
		},
	}
}
