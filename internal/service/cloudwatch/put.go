package cloudwatch

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

const (
	maxData   = 1000
	maxValues = 150
	maxValue  = 0x1p360
	maxAhead  = 2 * time.Hour
)

type datum struct {
	MetricName        string `wire:",required"`
	Dimensions        []Dimension
	Timestamp         time.Time
	Value             *float64
	Values, Counts    []float64
	StatisticValues   *summary
	Unit              string
	StorageResolution *int
}

type putDataInput struct {
	Namespace  string  `wire:",required"`
	MetricData []datum `wire:",required"`
}

func putMetricData(c *api.Call, in putDataInput) (out api.None, err error) {
	if err := c.Authorize(serviceName+":PutMetricData", "*", api.NewKey("cloudwatch:namespace", in.Namespace)); err != nil {
		return out, err
	}
	if strings.HasPrefix(in.Namespace, "AWS/") {
		return out, invalid.Errorf("The value AWS/ for parameter Namespace is invalid.")
	}
	if len(in.MetricData) > maxData {
		return out, invalid.Errorf("The collection MetricData must not have a size greater than %d.", maxData)
	}
	before, err := countCustom(c)
	if err != nil {
		return out, err
	}
	for _, d := range in.MetricData {
		if err := d.put(c, in.Namespace); err != nil {
			return out, err
		}
	}
	after, err := countCustom(c)
	if err != nil || after == before {
		return out, err
	}
	return out, metricQuota.Check(c.Tx, after, limitExceeded)
}

func countCustom(c *api.Call) (int, error) {
	return listings.Count(c.Tx, "WHERE scope = $1 AND substr(namespace, 1, 4) <> 'AWS/'", c.Scope)
}

func (d datum) put(c *api.Call, namespace string) (err error) {
	m := Metric{namespace, d.MetricName, d.Dimensions}
	if err := m.check(); err != nil {
		return err
	}
	p := point{Resolution: time.Minute, At: cmp.Or(d.Timestamp, c.Now), Unit: d.Unit}
	if r := d.StorageResolution; r != nil && *r != 1 && *r != 60 {
		return invalid.Errorf("The StorageResolution of %s must be 1 or 60.", d.MetricName)
	} else if r != nil {
		p.Resolution = seconds(*r)
	}
	if p.At.Before(c.Now.Add(-maxAge)) || p.At.After(c.Now.Add(maxAhead)) {
		return invalid.Errorf("The Timestamp of %s must be within the past two weeks, or at most two hours ahead.", d.MetricName)
	}
	if p.Summary, err = d.summarize(); err != nil {
		return err
	}
	return record(c.Tx, c.Scope, m, c.Now, p)
}

func (d datum) summarize() (s summary, err error) {
	switch {
	case d.Value != nil && d.StatisticValues == nil && len(d.Values)+len(d.Counts) == 0:
		s = repeated(*d.Value, 1)
	case d.Value == nil && d.StatisticValues != nil && len(d.Values)+len(d.Counts) == 0:
		s = *d.StatisticValues
	case d.Value == nil && d.StatisticValues == nil && len(d.Values) > 0:
		if len(d.Values) > maxValues || len(d.Counts) > 0 && (len(d.Counts) != len(d.Values) || slices.Min(d.Counts) < 0) {
			return s, invalid.Errorf("The datum %s may have %d Values, and then no Counts or one for each, none negative.", d.MetricName, maxValues)
		}
		for i, value := range d.Values {
			times := 1.0
			if len(d.Counts) > 0 {
				times = d.Counts[i]
			}
			s = s.plus(repeated(value, times))
		}
	default:
		return s, badCombination.Errorf("The datum %s must have exactly one of Value, Values and StatisticValues.", d.MetricName)
	}
	if !s.possible() {
		return s, invalid.Errorf("The datum %s needs a count above 0, a minimum not above its maximum, and values between -2^360 and 2^360.", d.MetricName)
	}
	return s, nil
}

// possible also keeps every sum and average finite, and is false for NaN.
func (s summary) possible() bool {
	return s.SampleCount >= 1/maxValue && s.SampleCount <= maxValue && s.Minimum <= s.Maximum &&
		s.Minimum >= -maxValue && s.Maximum <= maxValue && math.Abs(s.Sum) <= maxValue*s.SampleCount
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }
