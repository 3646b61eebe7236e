package cloudwatch

import (
	"fmt"
	"strings"
	"time"
)

// treatment is what a period without samples counts as.
type treatment string

const (
	asMissing      treatment = "missing"
	asBreaching    treatment = "breaching"
	asNotBreaching treatment = "notBreaching"
	asIgnored      treatment = "ignore"
)

// lookBack is how many periods before the evaluated ones may stand in for those that have no samples.
const lookBack = 2

type comparison struct {
	words    string
	breaches func(value, threshold float64) bool
}

var comparisons = map[string]comparison{
	"GreaterThanOrEqualToThreshold": {"greater than or equal to", func(v, t float64) bool { return v >= t }},
	"GreaterThanThreshold":          {"greater than", func(v, t float64) bool { return v > t }},
	"LessThanThreshold":             {"less than", func(v, t float64) bool { return v < t }},
	"LessThanOrEqualToThreshold":    {"less than or equal to", func(v, t float64) bool { return v <= t }},
}

// step is how often the alarm's window moves on.
func (d definition) step() time.Duration { return min(seconds(d.Period), time.Minute) }

// window is the periods that an evaluation reads. The last of them has ended.
func (a alarm) window(now time.Time) window {
	d := a.definition
	end := now.Truncate(d.step())
	return window{a.MetricID, d.Unit, end.Add(-seconds(d.Period * (d.EvaluationPeriods + lookBack))), end, seconds(d.Period)}
}

// judge returns the state that a window's points call for, or "" to keep the current one.
func (d definition) judge(w window, found []point) (value stateValue, reason string) {
	found = found[max(len(found)-d.EvaluationPeriods, 0):]
	missing, breaching := d.EvaluationPeriods-len(found), 0
	for _, p := range found {
		if comparisons[d.ComparisonOperator].breaches(d.Statistic.of(p.Summary), float64(d.Threshold)) {
			breaching++
		}
	}
	reason = d.explain(found, breaching, missing)
	switch {
	case breaching >= d.needed(), d.TreatMissingData == asBreaching && breaching+missing >= d.needed():
		return stateAlarm, reason
	case d.TreatMissingData == asBreaching, d.TreatMissingData == asNotBreaching, breaching < len(found):
		return stateOK, reason
	case d.TreatMissingData == asIgnored:
		return "", ""
	case len(found) == 0:
		return stateUnknown, fmt.Sprintf("Insufficient Data: %d datapoints were unknown.", missing)
	case w.end.Sub(found[0].At) >= seconds(d.Period*d.needed()):
		return stateAlarm, reason // all that is known breaches, and has for long enough
	}
	return "", ""
}

func (d definition) explain(found []point, breaching, missing int) string {
	const mostShown = 5
	var shown []string
	for _, p := range found[max(len(found)-mostShown, 0):] {
		shown = append(shown, fmt.Sprintf("%g (%s)", d.Statistic.of(p.Summary), p.At.UTC().Format("02/01/06 15:04:05")))
	}
	reason := fmt.Sprintf("Threshold Crossed: %d out of the last %d datapoints [%s] were %s the threshold (%g)",
		breaching, d.EvaluationPeriods, strings.Join(shown, ", "), comparisons[d.ComparisonOperator].words, d.Threshold)
	if missing > 0 && d.TreatMissingData != "" {
		reason += fmt.Sprintf(", and %d missing datapoints were treated as [%s]", missing, d.TreatMissingData)
	}
	return reason + fmt.Sprintf(" (minimum %d datapoints for ALARM).", d.needed())
}
