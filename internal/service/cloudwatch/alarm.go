package cloudwatch

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// definition is what PutMetricAlarm sets.
type definition struct {
	Metric
	AlarmDescription   string    `db:"description" json:"alarmDescription,omitempty"`
	ActionsEnabled     *bool     `db:"actions_enabled" json:"actionsEnabled"`
	Statistic          statistic `db:"statistic" wire:",required" json:"statistic"`
	Unit               string    `db:"unit" json:"unit,omitempty"`
	Period             int       `db:"period" wire:",required" json:"period"`
	EvaluationPeriods  int       `db:"periods" wire:",required" json:"evaluationPeriods"`
	DatapointsToAlarm  *int      `db:"needed" json:"datapointsToAlarm,omitempty"`
	Threshold          threshold `db:"threshold" wire:",required" json:"threshold"`
	ComparisonOperator string    `db:"comparison" wire:",required" json:"comparisonOperator"`
	TreatMissingData   treatment `db:"treatment" json:"treatMissingData,omitempty"`
}

// threshold is stored as text, since the store has no column type for floats.
type threshold float64

// MarshalText writes the shortest text that reads back as the same number.
func (t threshold) MarshalText() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(t), 'g', -1, 64), nil
}

// MarshalJSON keeps it a number in history.
func (t threshold) MarshalJSON() ([]byte, error) { return t.MarshalText() }

// UnmarshalText reads what MarshalText wrote.
func (t *threshold) UnmarshalText(text []byte) (err error) {
	*(*float64)(t), err = strconv.ParseFloat(string(text), 64)
	return err
}

func (d definition) check() error {
	longest := 7 * 24 * 3600
	if d.Period < 3600 {
		longest = 24 * 3600
	}
	switch {
	case utf8.RuneCountInString(d.AlarmDescription) > 1024:
		return invalidRequest.Errorf("AlarmDescription has more than 1024 characters.")
	case d.Period <= 0 || d.Period%60 != 0 && !slices.Contains([]int{10, 20, 30}, d.Period):
		return invalidRequest.Errorf("Period must be 10, 20, 30 or a multiple of 60.")
	case d.Period < 60 && strings.HasPrefix(d.Namespace, "AWS/"):
		return invalidRequest.Errorf("Only a period of at least 60 seconds is supported for metrics in the \"AWS/\" namespaces.")
	case d.EvaluationPeriods < 1 || d.EvaluationPeriods > longest/d.Period:
		return invalidRequest.Errorf("EvaluationPeriods must be at least 1, and EvaluationPeriods * Period at most %d.", longest)
	case d.needed() < 1 || d.needed() > d.EvaluationPeriods:
		return invalidRequest.Errorf("DatapointsToAlarm must be between 1 and EvaluationPeriods.")
	case comparisons[d.ComparisonOperator].breaches == nil:
		return api.NotBuilt("the ComparisonOperator %s", d.ComparisonOperator)
	case !slices.Contains([]treatment{"", asMissing, asBreaching, asNotBreaching, asIgnored}, d.TreatMissingData):
		return invalidRequest.Errorf("TreatMissingData must be missing, breaching, notBreaching or ignore.")
	}
	if err := d.Statistic.check(); err != nil {
		return err
	}
	return d.Metric.check()
}

// needed is how many periods must breach.
func (d definition) needed() int {
	if d.DatapointsToAlarm != nil {
		return *d.DatapointsToAlarm
	}
	return d.EvaluationPeriods
}

type stateValue string

const (
	stateOK      stateValue = "OK"
	stateAlarm   stateValue = "ALARM"
	stateUnknown stateValue = "INSUFFICIENT_DATA"
)

type state struct {
	StateValue            stateValue `db:"state"`
	StateReason           string     `db:"reason"`
	StateReasonData       string     `db:"reason_data"`
	StateUpdatedTimestamp time.Time  `db:"state_since"`
}

type alarm struct {
	Scope    api.Scope `db:"scope"`
	Name     string    `db:"alarm"`
	MetricID string    `db:"metric_id"` // empty if the alarm does not exist
	definition
	Configured time.Time `db:"configured"`
	state
	Tags map[string]string `db:"tags"`
}

var alarms = store.NewTable[alarm]("cloudwatch_alarms", "scope", "alarm")

func alarmARN(scope api.Scope, name string) string { return scope.ARN(serviceName, "alarm:"+name) }

func (a alarm) exists() bool { return a.MetricID != "" }

// findAlarm authorizes an action on an alarm, which need not exist.
func findAlarm(c *api.Call, action, name string, keys ...api.Key) (alarm, error) {
	a, err := alarms.Get(c.Tx, c.Scope, name)
	if errors.Is(err, store.ErrNotFound) {
		a = alarm{Scope: c.Scope, Name: name}
	} else if err != nil {
		return a, err
	}
	if err := c.Authorize(serviceName+":"+action, alarmARN(c.Scope, name), append(keys, api.ResourceTagKeys(a.Tags)...)...); err != nil {
		return a, err
	}
	if utf8.RuneCountInString(name) > 255 || strings.ContainsFunc(name, unicode.IsControl) {
		return a, invalidRequest.Errorf("An alarm's name has 1 to 255 characters, and no control character.")
	}
	return a, nil
}

// actions is always empty: an alarm's only effect is its event.
type actions struct {
	OKActions               []string `wire:",always"`
	AlarmActions            []string `wire:",always"`
	InsufficientDataActions []string `wire:",always"`
}

type alarmView struct {
	AlarmName, AlarmARN string
	definition
	actions
	state
	AlarmConfigurationUpdatedTimestamp, StateTransitionedTimestamp time.Time
}

func views(all []alarm) []alarmView {
	shown := make([]alarmView, len(all))
	for i, a := range all {
		shown[i] = alarmView{a.Name, alarmARN(a.Scope, a.Name), a.definition, actions{}, a.state, a.Configured, a.StateUpdatedTimestamp}
	}
	return shown
}
