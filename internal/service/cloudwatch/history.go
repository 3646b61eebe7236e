package cloudwatch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	historyKept = 30 * 24 * time.Hour
	maxHistory  = 1000 // items for one name
)

// historyItem outlives its alarm.
type historyItem struct {
	ID              string    `db:"id" wire:"-"` // sorts by time
	Scope           api.Scope `db:"scope" wire:"-"`
	AlarmName       string    `db:"alarm"`
	Timestamp       time.Time `db:"at"`
	HistoryItemType string    `db:"kind"`
	HistorySummary  string    `db:"summary"`
	HistoryData     string    `db:"data"`
}

var history = store.NewTable[historyItem]("cloudwatch_history", "id")

type historyData struct {
	Version      string        `json:"version"`
	Type         string        `json:"type,omitempty"`
	CreatedAlarm *definition   `json:"createdAlarm,omitempty"`
	UpdatedAlarm *definition   `json:"updatedAlarm,omitempty"`
	DeletedAlarm *definition   `json:"deletedAlarm,omitempty"`
	OldState     *historyState `json:"oldState,omitempty"`
	NewState     *historyState `json:"newState,omitempty"`
}

type historyState struct {
	StateValue      stateValue      `json:"stateValue"`
	StateReason     string          `json:"stateReason"`
	StateReasonData json.RawMessage `json:"stateReasonData,omitempty"`
}

func (s state) inHistory() *historyState {
	return &historyState{s.StateValue, s.StateReason, json.RawMessage(s.StateReasonData)}
}

func (a alarm) noteTransition(tx *store.Tx, previous state) error {
	summary := fmt.Sprintf("Alarm updated from %s to %s", previous.StateValue, a.StateValue)
	return a.note(tx, a.StateUpdatedTimestamp, "StateUpdate", summary, historyData{OldState: previous.inHistory(), NewState: a.inHistory()})
}

// noteConfiguration records a Create, an Update or a Delete.
func (a alarm) noteConfiguration(c *api.Call, change string) error {
	data := historyData{Type: change}
	switch change {
	case "Create":
		data.CreatedAlarm = &a.definition
	case "Update":
		data.UpdatedAlarm = &a.definition
	default:
		data.DeletedAlarm = &a.definition
	}
	return a.note(c.Tx, c.Now, "ConfigurationUpdate", fmt.Sprintf(`Alarm "%s" %sd`, a.Name, strings.ToLower(change)), data)
}

func (a alarm) note(tx *store.Tx, at time.Time, kind, summary string, data historyData) error {
	data.Version = "1.0"
	text, err := json.Marshal(data)
	if err != nil {
		return err
	}
	if err := history.Insert(tx, historyItem{uuid.Must(uuid.NewV7()).String(), a.Scope, a.Name, at, kind, summary, string(text)}); err != nil {
		return err
	}
	return history.DeleteAll(tx, `WHERE scope = $1 AND alarm = $2 AND id <= (
		SELECT id FROM cloudwatch_history WHERE scope = $1 AND alarm = $2 ORDER BY id DESC LIMIT 1 OFFSET $3)`, a.Scope, a.Name, maxHistory)
}

type describeHistoryInput struct {
	paging
	AlarmName, HistoryItemType, ScanBy string
	StartDate, EndDate                 time.Time
}

type historyView struct {
	historyItem
	AlarmType string
}

type describeHistoryOutput struct {
	AlarmHistoryItems []historyView `wire:",always"`
	NextToken         string
}

func describeAlarmHistory(c *api.Call, in describeHistoryInput) (out describeHistoryOutput, err error) {
	if _, err := findAlarm(c, "DescribeAlarmHistory", cmp.Or(in.AlarmName, "*")); err != nil {
		return out, err
	}
	l, err := in.listing(fmt.Sprintf("DescribeAlarmHistory/%q/%s/%s", in.AlarmName, in.HistoryItemType, in.ScanBy))
	if err != nil || !in.wantsMetricAlarms() {
		return out, err
	}
	after, err := l.After(c.Scope)
	if err != nil {
		return out, err
	}
	order, key := "id < $6) ORDER BY id DESC", reversed
	if in.ScanBy == "TimestampAscending" {
		order, key = "id > $6) ORDER BY id", strings.Clone
	}
	items, err := history.All(c.Tx, "WHERE scope = $1 AND $2 IN ('', alarm) AND $3 IN ('', kind) AND at >= $4 AND at <= $5 AND ($6 = '' OR "+order+" LIMIT $7",
		c.Scope, in.AlarmName, in.HistoryItemType, in.StartDate, cmp.Or(in.EndDate, c.Now), key(after), l.Limit+1)
	if err != nil {
		return out, err
	}
	items, out.NextToken, err = api.Page(c.Scope, l, items, func(item historyItem) string { return key(item.ID) })
	for _, item := range items {
		out.AlarmHistoryItems = append(out.AlarmHistoryItems, historyView{item, "MetricAlarm"})
	}
	return out, err
}

// reversed maps ids to keys that sort the other way, and back.
func reversed(id string) string { return strings.Map(func(r rune) rune { return '~' + ' ' - r }, id) }
