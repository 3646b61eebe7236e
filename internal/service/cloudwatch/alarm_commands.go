package cloudwatch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/tagset"
)

const maxAlarmNames = 100

type putAlarmInput struct {
	AlarmName string `wire:",required"`
	definition
	actions
	Tags []tagset.Tag
}

func putMetricAlarm(c *api.Call, in putAlarmInput) (out api.None, err error) {
	a, err := findAlarm(c, "PutMetricAlarm", in.AlarmName, api.RequestTagKeys(tagset.Map(in.Tags))...)
	if err != nil {
		return out, err
	}
	if given := slices.Concat(in.AlarmActions, in.OKActions, in.InsufficientDataActions); len(given) > 0 {
		return out, api.NotBuilt("alarm actions, such as %.300s; an EventBridge rule can match the alarm's state changes", given[0])
	}
	if err := in.check(); err != nil {
		return out, err
	}
	change := "Update"
	if !a.exists() { // as on AWS, the request's tags are only for a new alarm
		change, a.state = "Create", state{stateUnknown, "Unchecked: Initial alarm creation", "", c.Now}
		if err := c.AuthorizeTagging(serviceName+":TagResource", alarmARN(a.Scope, a.Name), tagset.Map(in.Tags)); err != nil {
			return out, err
		}
		if a.Tags, err = api.MergeTags(nil, tagset.Map(in.Tags), invalid, invalid); err != nil {
			return out, err
		}
		n, err := alarms.Count(c.Tx, "WHERE scope = $1", c.Scope)
		if err != nil {
			return out, err
		}
		if err := alarmQuota.Check(c.Tx, n+1, limitExceeded); err != nil {
			return out, err
		}
	}
	in.ActionsEnabled = cmp.Or(in.ActionsEnabled, new(true))
	a.MetricID, a.definition, a.Configured = in.id(c.Scope), in.definition, c.Now
	if err := alarms.Put(c.Tx, a); err != nil {
		return out, err
	}
	c.Tx.Notify(alarmInput, c.Scope.String())
	return out, a.noteConfiguration(c, change)
}

type paging struct {
	MaxRecords *int
	NextToken  string
	AlarmTypes []string
}

func (p paging) listing(name string) (api.Listing, error) {
	l := api.Listing{Name: name, Token: p.NextToken, Limit: *cmp.Or(p.MaxRecords, new(100)), Invalid: badToken}
	if l.Limit < 1 || l.Limit > 100 {
		return l, invalidRequest.Errorf("MaxRecords must be between 1 and 100.")
	}
	return l, nil
}

func (p paging) wantsMetricAlarms() bool {
	return len(p.AlarmTypes) == 0 || slices.Contains(p.AlarmTypes, "MetricAlarm")
}

type describeAlarmsInput struct {
	paging
	AlarmNames      []string
	AlarmNamePrefix string
	StateValue      stateValue
}

type describeAlarmsOutput struct {
	MetricAlarms    []alarmView `wire:",always"`
	CompositeAlarms []struct{}  `wire:",always"`
	NextToken       string
}

func describeAlarms(c *api.Call, in describeAlarmsInput) (out describeAlarmsOutput, err error) {
	all, err := namedAlarms(c, "DescribeAlarms", in.AlarmNames)
	if err != nil {
		return out, err
	}
	if len(in.AlarmNames) > 0 && in.AlarmNamePrefix != "" {
		return out, invalidRequest.Errorf("AlarmNames cannot be combined with AlarmNamePrefix.")
	}
	l, err := in.listing(fmt.Sprintf("DescribeAlarms/%q/%q/%s", in.AlarmNames, in.AlarmNamePrefix, in.StateValue))
	if err != nil {
		return out, err
	}
	all = slices.DeleteFunc(all, func(a alarm) bool {
		return !in.wantsMetricAlarms() || !strings.HasPrefix(a.Name, in.AlarmNamePrefix) || in.StateValue != "" && a.StateValue != in.StateValue
	})
	all, out.NextToken, err = api.Page(c.Scope, l, all, func(a alarm) string { return a.Name })
	out.MetricAlarms = views(all)
	return out, err
}

// namedAlarms authorizes an action on the alarms, and returns those that exist. No name means all.
func namedAlarms(c *api.Call, action string, names []string) (found []alarm, err error) {
	if len(names) == 0 {
		if err := c.Authorize(serviceName+":"+action, alarmARN(c.Scope, "*")); err != nil {
			return nil, err
		}
		return alarms.All(c.Tx, "WHERE scope = $1", c.Scope)
	}
	for i, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if i == maxAlarmNames {
			return nil, invalidRequest.Errorf("AlarmNames has more than %d names.", maxAlarmNames)
		}
		a, err := findAlarm(c, action, name)
		if err != nil {
			return nil, err
		}
		if a.exists() {
			found = append(found, a)
		}
	}
	return found, nil
}

type describeForMetricInput struct {
	Metric
	Statistic statistic
	Period    int
	Unit      string
}

type describeForMetricOutput struct{ MetricAlarms []alarmView }

func describeAlarmsForMetric(c *api.Call, in describeForMetricInput) (out describeForMetricOutput, err error) {
	if err := c.Authorize(serviceName+":DescribeAlarmsForMetric", "*"); err != nil {
		return out, err
	}
	all, err := alarms.All(c.Tx, "WHERE metric_id = $1 ORDER BY alarm", in.id(c.Scope))
	out.MetricAlarms = views(slices.DeleteFunc(all, func(a alarm) bool {
		d := a.definition
		return cmp.Or(in.Statistic, d.Statistic) != d.Statistic || cmp.Or(in.Period, d.Period) != d.Period || cmp.Or(in.Unit, d.Unit) != d.Unit
	}))
	return out, err
}

type setStateInput struct {
	AlarmName       string     `wire:",required"`
	StateValue      stateValue `wire:",required"`
	StateReason     string     `wire:",required"`
	StateReasonData string
}

// setAlarmState holds until the alarm is next evaluated.
func (s *Service) setAlarmState(c *api.Call, in setStateInput) (out api.None, err error) {
	a, err := findAlarm(c, "SetAlarmState", in.AlarmName)
	switch {
	case err != nil:
		return out, err
	case !a.exists():
		return out, noAlarm.Errorf("The alarm %s does not exist.", a.Name)
	case !slices.Contains([]stateValue{stateOK, stateAlarm, stateUnknown}, in.StateValue) || len(in.StateReason) > 1023:
		return out, invalidRequest.Errorf("StateValue must be OK, ALARM or INSUFFICIENT_DATA, and StateReason has at most 1023 characters.")
	case len(in.StateReasonData) > 4000 || in.StateReasonData != "" && !json.Valid([]byte(in.StateReasonData)):
		return out, badFormat.Errorf("StateReasonData must be JSON of at most 4000 characters.")
	}
	return out, s.transition(c.Tx, a, state{in.StateValue, in.StateReason, in.StateReasonData, c.Now})
}

type deleteAlarmsInput struct {
	AlarmNames []string `wire:",required"`
}

func deleteAlarms(c *api.Call, in deleteAlarmsInput) (out api.None, err error) {
	found, err := namedAlarms(c, "DeleteAlarms", in.AlarmNames)
	if err != nil {
		return out, err
	}
	for _, a := range found {
		if err := alarms.Delete(c.Tx, a.Scope, a.Name); err != nil {
			return out, err
		}
		if err := a.noteConfiguration(c, "Delete"); err != nil {
			return out, err
		}
	}
	return out, nil
}
