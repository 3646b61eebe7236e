package cloudwatch_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/service/cloudwatch"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type published chan api.Event

func (p published) Publish(_ *store.Tx, events ...api.Event) error {
	p <- events[0]
	return nil
}

type fixture struct {
	*iamtest.Server
	*sdk.Client
	t      *testing.T
	events published
}

func start(t *testing.T) *fixture {
	f := &fixture{Server: iamtest.New(t, cloudwatch.Schema), t: t, events: make(published, 100)}
	service := cloudwatch.New(cloudwatch.Config{DB: f.DB, Now: f.Clock.Now, Log: f.Log, Events: f.events})
	f.Serve(t, service.API())
	gatewaytest.Go(t, service.Run)
	f.Client = sdk.NewFromConfig(f.Root(t))
	return f
}

var (
	host, zone = types.Dimension{Name: new("Host"), Value: new("a")}, types.Dimension{Name: new("Zone"), Value: new("b")}
	load       = types.Metric{Namespace: new("Shop"), MetricName: new("Load"), Dimensions: []types.Dimension{host, zone}}
)

func (f *fixture) put(data ...types.MetricDatum) error {
	for i := range data {
		data[i].MetricName, data[i].Dimensions = load.MetricName, []types.Dimension{zone, host}
	}
	return check.ErrorOf(f.PutMetricData(f.t.Context(), &sdk.PutMetricDataInput{Namespace: load.Namespace, MetricData: data}))
}

func (f *fixture) statistics(start time.Time, period int32) (shown []string) {
	for _, p := range check.Must(f.GetMetricStatistics(f.t.Context(), &sdk.GetMetricStatisticsInput{
		Namespace: load.Namespace, MetricName: load.MetricName, Dimensions: load.Dimensions,
		StartTime: &start, EndTime: new(start.Add(10 * time.Minute)), Period: &period, Statistics: types.Statistic("").Values(),
	})).Datapoints {
		shown = append(shown, fmt.Sprint(p.Timestamp.Sub(start), *p.SampleCount, *p.Sum, *p.Minimum, *p.Maximum, *p.Average))
	}
	return shown
}

func TestSamplesAddUpByPeriod(t *testing.T) {
	f, t0 := start(t), time.Now().Add(-time.Hour).Truncate(time.Minute)
	many := slices.Repeat([]types.MetricDatum{{Timestamp: &t0, Value: new(0.5)}}, 400) // enough for the SDK to compress
	check.Must(0, f.put(append(many,
		types.MetricDatum{Timestamp: new(t0.Add(time.Minute)), Values: []float64{-1, 4}, Counts: []float64{2, 3}},
		types.MetricDatum{Timestamp: new(t0.Add(125 * time.Second)), StorageResolution: new(int32(1)), StatisticValues: &types.StatisticSet{SampleCount: new(2.0), Sum: new(8.0), Minimum: new(0.0), Maximum: new(8.0)}},
	)...))
	for period, want := range map[int32]string{60: "0s 400 200 0.5 0.5 0.5|1m0s 5 10 -1 4 2|2m0s 2 8 0 8 4", 5: "2m5s 2 8 0 8 4"} {
		if got := strings.Join(f.statistics(t0, period), "|"); got != want {
			t.Errorf("by %d seconds: got %s, want %s", period, got, want)
		}
	}
	var sums []float64
	for pages := sdk.NewGetMetricDataPaginator(f, &sdk.GetMetricDataInput{
		StartTime: &t0, EndTime: new(time.Now()), MaxDatapoints: new(int32(1)),
		MetricDataQueries: []types.MetricDataQuery{{Id: new("a"), MetricStat: &types.MetricStat{Metric: &load, Period: new(int32(120)), Stat: new("Sum")}}},
	}); pages.HasMorePages(); {
		sums = append(sums, check.Must(pages.NextPage(t.Context())).MetricDataResults[0].Values...)
	}
	if !slices.Equal(sums, []float64{8, 210}) {
		t.Errorf("the sums, newest first, are %v", sums)
	}
	for value, want := range map[string]int{"a": 1, "b": 0} {
		if got := check.Must(f.ListMetrics(t.Context(), &sdk.ListMetricsInput{Dimensions: []types.DimensionFilter{{Name: host.Name, Value: &value}}})).Metrics; len(got) != want {
			t.Errorf("Host=%s lists %d metrics, want %d", value, len(got), want)
		}
	}
	check.Must(0, f.Clock.Advance(t.Context(), 16*24*time.Hour))
	for deadline := time.Now().Add(30 * time.Second); len(f.statistics(t0, 5)) > 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("old points are not deleted")
		}
	}
}

func alarmOnLoad() *sdk.PutMetricAlarmInput {
	return &sdk.PutMetricAlarmInput{
		AlarmName: new("busy"), Namespace: load.Namespace, MetricName: load.MetricName, Dimensions: load.Dimensions, Statistic: "Maximum",
		Period: new(int32(60)), EvaluationPeriods: new(int32(1)), Threshold: new(2.5), ComparisonOperator: "GreaterThanThreshold", Tags: []types.Tag{{Key: new("k"), Value: new("v")}},
	}
}

func TestAnAlarmFollowsItsMetric(t *testing.T) {
	f, ctx := start(t), t.Context()
	check.Must(f.PutMetricAlarm(ctx, alarmOnLoad()))
	await := func(advance time.Duration, want string) {
		check.Must(0, f.Clock.Advance(ctx, advance))
		select {
		case e := <-f.events:
			if !strings.Contains(string(e.Detail), `"alarmName":"busy","state":{"value":"`+want+`"`) {
				t.Fatalf("got %s, want %s", e.Detail, want)
			}
		case <-time.After(30 * time.Second):
			t.Fatalf("the alarm did not become %s", want)
		}
	}
	check.Must(0, f.put(types.MetricDatum{Value: new(3.0)}))
	await(time.Minute, "ALARM")
	check.Must(0, f.put(types.MetricDatum{Value: new(2.5)}))
	await(time.Minute, "OK")
	a := check.Must(f.DescribeAlarms(ctx, &sdk.DescribeAlarmsInput{AlarmNames: []string{"busy"}})).MetricAlarms[0]
	if tags := check.Must(f.ListTagsForResource(ctx, &sdk.ListTagsForResourceInput{ResourceARN: a.AlarmArn})).Tags; *a.Threshold != 2.5 || !*a.ActionsEnabled || len(tags) != 1 {
		t.Errorf("the alarm is %+v with the tags %+v", a, tags)
	}
	await(time.Hour, "INSUFFICIENT_DATA")
	check.Must(f.DeleteAlarms(ctx, &sdk.DeleteAlarmsInput{AlarmNames: []string{"busy"}}))

	var history []string
	for pages := sdk.NewDescribeAlarmHistoryPaginator(f, &sdk.DescribeAlarmHistoryInput{AlarmName: new("busy"), MaxRecords: new(int32(2))}); pages.HasMorePages(); {
		for _, item := range check.Must(pages.NextPage(ctx)).AlarmHistoryItems {
			history = append(history, (*item.HistorySummary)[strings.LastIndex(*item.HistorySummary, " ")+1:])
		}
	}
	if got := strings.Join(history, " "); got != "deleted INSUFFICIENT_DATA OK ALARM created" {
		t.Errorf("the history is %s", got)
	}
}

func TestRefusals(t *testing.T) {
	f, ctx := start(t), t.Context()
	err := f.put(types.MetricDatum{Value: new(1.0)}, types.MetricDatum{Value: new(1e200)})
	if _, typed := errors.AsType[*types.InvalidParameterValueException](err); !typed || len(f.statistics(time.Now().Add(-5*time.Minute), 60)) > 0 {
		t.Errorf("a request with one bad value gave %v, or stored the other", err)
	}
	gatewaytest.Refused(t, f.put(types.MetricDatum{}), "InvalidParameterCombination", "exactly one")
	forged := &sdk.PutMetricDataInput{Namespace: new("AWS/EKS"), MetricData: []types.MetricDatum{{MetricName: new("m"), Value: new(1.0)}}}
	gatewaytest.Refused(t, check.ErrorOf(f.PutMetricData(ctx, forged)), "InvalidParameterValue", "AWS/")
	gatewaytest.Refused(t, check.ErrorOf(sdk.NewFromConfig(f.User(t, "nobody", "")).PutMetricData(ctx, forged)), "AccessDenied", "cloudwatch:PutMetricData")
	forged.MetricData[0].MetricName = new(strings.Repeat("m", 9<<20))
	gatewaytest.Refused(t, check.ErrorOf(f.PutMetricData(ctx, forged)), "ValidationError", "inflates")
	notifying := alarmOnLoad()
	notifying.AlarmActions = []string{"arn:aws:sns:us-east-1:111122223333:ops"}
	gatewaytest.Refused(t, check.ErrorOf(f.PutMetricAlarm(ctx, notifying)), "NotImplemented", "alarm actions")
}

func TestAMisspeltUnitIsRefused(t *testing.T) {
	f := start(t)
	check.Must(0, f.put(types.MetricDatum{Value: new(1.0), Unit: types.StandardUnitCountSecond}))
	gatewaytest.Refused(t, f.put(types.MetricDatum{Value: new(1.0), Unit: "count"}), "InvalidParameterValue", "Unit")
}
