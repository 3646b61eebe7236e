package cloudwatch

import (
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// summary is all that is kept of a period's samples.
type summary struct {
	SampleCount float64 `wire:",required"`
	Sum         float64 `wire:",required"`
	Minimum     float64 `wire:",required"`
	Maximum     float64 `wire:",required"`
}

func repeated(value, times float64) summary { return summary{times, value * times, value, value} }

func (s summary) plus(other summary) summary {
	if s.SampleCount == 0 {
		return other
	}
	if other.SampleCount == 0 {
		return s
	}
	return summary{s.SampleCount + other.SampleCount, s.Sum + other.Sum, min(s.Minimum, other.Minimum), max(s.Maximum, other.Maximum)}
}

// MarshalText is the form in a row. The store has no column type for floats.
func (s summary) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%g %g %g %g", s.SampleCount, s.Sum, s.Minimum, s.Maximum), nil
}

// UnmarshalText reads what MarshalText wrote.
func (s *summary) UnmarshalText(text []byte) error {
	_, err := fmt.Sscan(string(text), &s.SampleCount, &s.Sum, &s.Minimum, &s.Maximum)
	return err
}

type statistic string

const (
	sampleCount statistic = "SampleCount"
	average     statistic = "Average"
	sum         statistic = "Sum"
	minimum     statistic = "Minimum"
	maximum     statistic = "Maximum"
)

func (s statistic) check() error {
	if !slices.Contains([]statistic{sampleCount, average, sum, minimum, maximum}, s) {
		return api.NotBuilt("the statistic %.100q; it has SampleCount, Average, Sum, Minimum and Maximum", s)
	}
	return nil
}

func (s statistic) of(samples summary) float64 {
	switch s {
	case sampleCount:
		return samples.SampleCount
	case sum:
		return samples.Sum
	case minimum:
		return samples.Minimum
	case maximum:
		return samples.Maximum
	}
	return samples.Sum / samples.SampleCount
}
