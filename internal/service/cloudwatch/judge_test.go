package cloudwatch

import (
	"testing"
	"time"
)

// The cases are those of "Configuring how CloudWatch alarms treat missing data" in AWS's guide.
// 0 is within the threshold, X breaches it and - is missing. An empty state keeps the current one.
func TestMissingData(t *testing.T) {
	treatments := []treatment{asMissing, asIgnored, asBreaching, asNotBreaching}
	for _, c := range []struct {
		periods string
		needed  int
		want    [4]stateValue
	}{
		{"0-X-X", 3, [4]stateValue{stateOK, stateOK, stateOK, stateOK}},
		{"0----", 3, [4]stateValue{stateOK, stateOK, stateOK, stateOK}},
		{"-----", 3, [4]stateValue{stateUnknown, "", stateAlarm, stateOK}},
		{"0XX-X", 3, [4]stateValue{stateAlarm, stateAlarm, stateAlarm, stateAlarm}},
		{"--X--", 3, [4]stateValue{stateAlarm, "", stateAlarm, stateOK}},
		{"----X", 3, [4]stateValue{"", "", stateAlarm, stateOK}},
		{"0-X-X", 2, [4]stateValue{stateAlarm, stateAlarm, stateAlarm, stateAlarm}},
		{"00X0X", 2, [4]stateValue{stateAlarm, stateAlarm, stateAlarm, stateAlarm}},
		{"0-X--", 2, [4]stateValue{stateOK, stateOK, stateAlarm, stateOK}},
		{"---X-", 2, [4]stateValue{stateAlarm, "", stateAlarm, stateOK}},
	} {
		for i, treat := range treatments {
			d := definition{Statistic: sum, Period: 60, EvaluationPeriods: 3, DatapointsToAlarm: &c.needed, Threshold: '0', ComparisonOperator: "GreaterThanThreshold", TreatMissingData: treat}
			w := alarm{definition: d}.window(time.Unix(1e9, 0))
			var found []point
			for n, mark := range c.periods {
				if mark != '-' {
					found = append(found, point{At: w.start.Add(seconds(60 * n)), Summary: repeated(float64(mark), 1)})
				}
			}
			if got, _ := d.judge(w, found); got != c.want[i] {
				t.Errorf("%s with %d of 3 and %s gives %q, want %q", c.periods, c.needed, treat, got, c.want[i])
			}
		}
	}
}
