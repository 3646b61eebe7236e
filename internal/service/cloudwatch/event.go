package cloudwatch

import (
	"encoding/json"
	"time"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// alarmTime is how events and history write a time.
func alarmTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000-0700") }

type eventState struct {
	Value      stateValue `json:"value"`
	Reason     string     `json:"reason"`
	ReasonData string     `json:"reasonData,omitempty"`
	Timestamp  string     `json:"timestamp"`
}

func (s state) inEvent() eventState {
	return eventState{s.StateValue, s.StateReason, s.StateReasonData, alarmTime(s.StateUpdatedTimestamp)}
}

type eventMetric struct {
	Namespace  string            `json:"namespace"`
	Name       string            `json:"name"`
	Dimensions map[string]string `json:"dimensions"`
}

type eventStat struct {
	Metric eventMetric `json:"metric"`
	Period int         `json:"period"`
	Stat   statistic   `json:"stat"`
}

type eventQuery struct {
	ID         string    `json:"id"`
	MetricStat eventStat `json:"metricStat"`
	ReturnData bool      `json:"returnData"`
}

type eventConfiguration struct {
	Description string       `json:"description,omitempty"`
	Metrics     []eventQuery `json:"metrics"`
}

type stateChangeDetail struct {
	AlarmName     string             `json:"alarmName"`
	State         eventState         `json:"state"`
	PreviousState eventState         `json:"previousState"`
	Configuration eventConfiguration `json:"configuration"`
}

func (a alarm) stateChange(previous state) (api.Event, error) {
	d := a.definition
	metric := eventMetric{d.Namespace, d.MetricName, map[string]string{}}
	for _, dimension := range d.Dimensions {
		metric.Dimensions[dimension.Name] = dimension.Value
	}
	watched := eventQuery{uuid.NewSHA1(uuid.Nil, []byte(a.MetricID)).String(), eventStat{metric, d.Period, d.Statistic}, true}
	detail, err := json.Marshal(stateChangeDetail{a.Name, a.inEvent(), previous.inEvent(), eventConfiguration{d.AlarmDescription, []eventQuery{watched}}})
	return api.Event{
		Scope: a.Scope, Source: "aws.cloudwatch", DetailType: "CloudWatch Alarm State Change",
		Time: a.StateUpdatedTimestamp, Resources: []string{alarmARN(a.Scope, a.Name)}, Detail: detail,
	}, err
}
