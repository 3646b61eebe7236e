package cloudwatch

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/lazy"
)

const (
	maxStatisticsPoints = 1440
	maxDataPoints       = 100_800
	maxQueries          = 500
)

type timeRange struct {
	StartTime time.Time `wire:",required"`
	EndTime   time.Time `wire:",required"`
}

// window rounds the start down, as AWS does.
func (r timeRange) window(scope api.Scope, m Metric, period int, unit string) (window, error) {
	if period <= 0 || period%60 != 0 && !slices.Contains([]int{1, 5, 10, 20, 30}, period) {
		return window{}, invalid.Errorf("The parameter Period must be 1, 5, 10, 20, 30 or a multiple of 60.")
	}
	if !r.StartTime.Before(r.EndTime) {
		return window{}, invalid.Errorf("The parameter StartTime must be less than parameter EndTime.")
	}
	return window{m.id(scope), unit, r.StartTime.Truncate(min(seconds(period), time.Minute)), r.EndTime, seconds(period)}, m.check()
}

type getStatisticsInput struct {
	Metric
	timeRange
	Period     int         `wire:",required"`
	Statistics []statistic `wire:",required"`
	Unit       string
}

type datapoint struct {
	Timestamp                                   time.Time
	SampleCount, Average, Sum, Minimum, Maximum *float64
	Unit                                        string
}

type getStatisticsOutput struct {
	Label      string
	Datapoints []datapoint `wire:",always"`
}

func getMetricStatistics(c *api.Call, in getStatisticsInput) (out getStatisticsOutput, err error) {
	if err := c.Authorize(serviceName+":GetMetricStatistics", "*"); err != nil {
		return out, err
	}
	for _, s := range in.Statistics {
		if err := s.check(); err != nil {
			return out, err
		}
	}
	w, err := in.window(c.Scope, in.Metric, in.Period, in.Unit)
	if err != nil {
		return out, err
	}
	if n := in.EndTime.Sub(in.StartTime) / w.period; n > maxStatisticsPoints {
		return out, badCombination.Errorf("You have requested up to %d datapoints, which exceeds the limit of %d. Increase Period, or shorten the time range.", n, maxStatisticsPoints)
	}
	found, err := w.read(c.Tx)
	out.Label = in.MetricName
	for _, p := range found {
		pick := func(s statistic) *float64 {
			if !slices.Contains(in.Statistics, s) {
				return nil
			}
			return new(s.of(p.Summary))
		}
		out.Datapoints = append(out.Datapoints, datapoint{p.At, pick(sampleCount), pick(average), pick(sum), pick(minimum), pick(maximum), p.Unit})
	}
	return out, err
}

type query struct {
	ID         string `wire:",required"`
	MetricStat struct {
		Metric Metric    `wire:",required"`
		Period int       `wire:",required"`
		Stat   statistic `wire:",required"`
		Unit   string
	} `wire:",required"`
	Label      string
	ReturnData *bool
}

type getDataInput struct {
	timeRange
	MetricDataQueries []query `wire:",required"`
	ScanBy, NextToken string
	MaxDatapoints     *int
}

type dataResult struct {
	ID, Label, StatusCode string
	Timestamps            []time.Time `wire:",always"`
	Values                []float64   `wire:",always"`
}

type getDataOutput struct {
	MetricDataResults []dataResult `wire:",always"`
	Messages          []struct{}   `wire:",always"`
	NextToken         string
}

var queryID = lazy.Regexp(`^[a-z]\w{0,254}$`)

func (in getDataInput) check() error {
	if len(in.MetricDataQueries) > maxQueries || in.MaxDatapoints != nil && *in.MaxDatapoints < 1 {
		return invalidRequest.Errorf("A request has at most %d queries, and MaxDatapoints is at least 1.", maxQueries)
	}
	seen := map[string]bool{}
	for _, q := range in.MetricDataQueries {
		if !queryID.MatchString(q.ID) || seen[q.ID] {
			return invalidRequest.Errorf("The id %.255q must be unique, start with a lower-case letter, and have only letters, digits and underscores.", q.ID)
		}
		seen[q.ID] = true
		if err := q.MetricStat.Stat.check(); err != nil {
			return err
		}
	}
	return nil
}

// reading is one value in the reply to GetMetricData.
type reading struct {
	query int
	key   string // orders the readings of all queries
	at    time.Time
	value float64
}

func getMetricData(c *api.Call, in getDataInput) (out getDataOutput, err error) {
	if err := c.Authorize(serviceName+":GetMetricData", "*"); err != nil {
		return out, err
	}
	if err := in.check(); err != nil {
		return out, err
	}
	l := api.Listing{Name: fmt.Sprint("GetMetricData/", in.timeRange, in.ScanBy), Token: in.NextToken, Limit: maxDataPoints, Invalid: badToken}
	l.Limit = min(l.Limit, *cmp.Or(in.MaxDatapoints, &l.Limit))
	readings, err := in.readPage(c, l)
	if err != nil {
		return out, err
	}
	readings, out.NextToken, err = api.Page(c.Scope, l, readings, func(r reading) string { return r.key })
	for i, q := range in.MetricDataQueries {
		result := dataResult{ID: q.ID, Label: cmp.Or(q.Label, q.MetricStat.Metric.MetricName), StatusCode: "Complete"}
		for ; len(readings) > 0 && readings[0].query == i; readings = readings[1:] {
			result.Timestamps, result.Values = append(result.Timestamps, readings[0].at), append(result.Values, readings[0].value)
		}
		if len(readings) == 0 && out.NextToken != "" {
			result.StatusCode = "PartialData"
		}
		if q.returned() {
			out.MetricDataResults = append(out.MetricDataResults, result)
		}
	}
	return out, err
}

func (q query) returned() bool { return q.ReturnData == nil || *q.ReturnData }

// readPage stops at the query that fills the page.
func (in getDataInput) readPage(c *api.Call, l api.Listing) (readings []reading, err error) {
	after, err := l.After(c.Scope)
	if err != nil {
		return nil, err
	}
	for i, q := range in.MetricDataQueries {
		w, err := in.window(c.Scope, q.MetricStat.Metric, q.MetricStat.Period, q.MetricStat.Unit)
		if err != nil {
			return nil, err
		}
		if !q.returned() || len(readings) > l.Limit || fmt.Sprintf("%03d", i+1) < after {
			continue
		}
		found, err := w.readAllUnits(c.Tx)
		if err != nil {
			return nil, err
		}
		for _, p := range found {
			rank := w.end.Unix() - p.At.Unix()
			if in.ScanBy == "TimestampAscending" {
				rank = p.At.Unix()
			}
			if key := fmt.Sprintf("%03d %012d", i, rank); key > after {
				readings = append(readings, reading{i, key, p.At, q.MetricStat.Stat.of(p.Summary)})
			}
		}
	}
	return readings, nil
}
