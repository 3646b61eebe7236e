package logs_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/service/logs"
	"github.com/slipway-k8s/slipway/internal/service/logs/bulk"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

const day = 24 * time.Hour

// filter returns the messages of every page, joined by spaces.
func (f *fixture) filter(in sdk.FilterLogEventsInput) string {
	var messages []string
	in.LogGroupName = new(groupName)
	for pages := sdk.NewFilterLogEventsPaginator(f.api, &in); pages.HasMorePages(); {
		for _, e := range check.Must(pages.NextPage(f.t.Context())).Events {
			messages = append(messages, *e.Message)
		}
	}
	return strings.Join(messages, " ")
}

func (f *fixture) get(in sdk.GetLogEventsInput) (string, *sdk.GetLogEventsOutput) {
	var messages []string
	in.LogGroupName, in.LogStreamName = new(groupName), new("a")
	out := check.Must(f.api.GetLogEvents(f.t.Context(), &in))
	for _, e := range out.Events {
		messages = append(messages, *e.Message)
	}
	return strings.Join(messages, " "), out
}

func expect(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.200q, want %.200q", what, got, want)
	}
}

func TestAStreamIsReadInBothDirections(t *testing.T) {
	f := start(t)
	f.addStream("a")
	_, empty := f.get(sdk.GetLogEventsInput{})
	check.Must(f.put("a", f.at(0, "1"), f.at(0, "2"), f.at(0, "3"), f.at(time.Second, "4"), f.at(time.Second, "5")))

	got, newest := f.get(sdk.GetLogEventsInput{Limit: new(int32(3))})
	expect(t, "the newest", got, "3 4 5")
	got, oldest := f.get(sdk.GetLogEventsInput{NextToken: newest.NextBackwardToken})
	expect(t, "those before", got, "1 2")
	_, end := f.get(sdk.GetLogEventsInput{NextToken: oldest.NextBackwardToken})
	expect(t, "the token at the start", *end.NextBackwardToken, *oldest.NextBackwardToken)
	got, _ = f.get(sdk.GetLogEventsInput{NextToken: end.NextForwardToken, StartFromHead: new(true)})
	expect(t, "turning round", got, "1 2 3 4 5")
	_, end = f.get(sdk.GetLogEventsInput{NextToken: newest.NextForwardToken, StartFromHead: new(true)})
	expect(t, "the token at the end", *end.NextForwardToken, *newest.NextForwardToken)
	got, _ = f.get(sdk.GetLogEventsInput{NextToken: empty.NextForwardToken, StartFromHead: new(true), EndTime: new(f.now + 1000)})
	expect(t, "following an empty stream, up to a time", got, "1 2 3")

	gatewaytest.Refused(t, check.ErrorOf(f.api.FilterLogEvents(t.Context(), &sdk.FilterLogEventsInput{LogGroupName: new(groupName), NextToken: newest.NextForwardToken})),
		"InvalidParameterException", "nextToken")
}

func TestAFilterInterleavesStreamsAcrossPages(t *testing.T) {
	storetest.OnBothEngines(t, func(t *testing.T, location string) {
		f := startOn(t, location)
		var all []string
		batches := map[string][]types.InputLogEvent{}
		for i := range 300 {
			stream := []string{"a", "../b", "a2"}[i%3]
			all = append(all, fmt.Sprintf(`{"n":%d}`, i))
			batches[stream] = append(batches[stream], f.at(time.Duration(i)*time.Millisecond, all[i]))
		}
		for stream, batch := range batches {
			f.addStream(stream)
			check.Must(f.put(stream, batch...))
		}
		expect(t, "all", f.filter(sdk.FilterLogEventsInput{Limit: new(int32(140))}), strings.Join(all, " "))
		expect(t, "by time", f.filter(sdk.FilterLogEventsInput{StartTime: new(f.now + 7), EndTime: new(f.now + 8)}), `{"n":7} {"n":8}`)
		few := new("{ $.n < 5 }")
		expect(t, "by prefix", f.filter(sdk.FilterLogEventsInput{FilterPattern: few, LogStreamNamePrefix: new("a"), Limit: new(int32(1))}), `{"n":0} {"n":2} {"n":3}`)
		expect(t, "by name, backward", f.filter(sdk.FilterLogEventsInput{FilterPattern: few, LogStreamNames: []string{"../b"}, Limit: new(int32(1)), StartFromHead: new(false)}), `{"n":4} {"n":1}`)
		gatewaytest.Refused(t, check.ErrorOf(f.api.FilterLogEvents(t.Context(), &sdk.FilterLogEventsInput{LogGroupName: new(groupName), FilterPattern: new("{ $.n > }")})),
			"InvalidParameterException", "position 9")

		var names []string
		in := &sdk.DescribeLogStreamsInput{LogGroupName: new(groupName), OrderBy: types.OrderByLastEventTime, Descending: new(true), Limit: new(int32(1))}
		for pages := sdk.NewDescribeLogStreamsPaginator(f.api, in); pages.HasMorePages(); {
			names = append(names, *check.Must(pages.NextPage(t.Context())).LogStreams[0].LogStreamName)
		}
		expect(t, "streams", strings.Join(names, " "), "a2 ../b a")
		check.Must(f.api.DeleteLogStream(t.Context(), &sdk.DeleteLogStreamInput{LogGroupName: new(groupName), LogStreamName: new("a")}))
		expect(t, "after a deletion", f.filter(sdk.FilterLogEventsInput{FilterPattern: few}), `{"n":1} {"n":2} {"n":4}`)
		f.awaitRows(200)
	})
}

func TestEventsOutsideTheAcceptedTimesAreRejected(t *testing.T) {
	f := start(t)
	f.addStream("a")
	info := check.Must(f.put("a", f.at(-15*day, "old"), f.at(0, "now\x00"), f.at(3*time.Hour, "new"))).RejectedLogEventsInfo
	if *info.TooOldLogEventEndIndex != 1 || *info.TooNewLogEventStartIndex != 2 || info.ExpiredLogEventEndIndex != nil {
		t.Errorf("rejected %+v", info)
	}
	gatewaytest.Refused(t, check.ErrorOf(f.put("a", f.at(time.Second, "2"), f.at(0, "1"))), "InvalidParameterException", "chronological")
	gatewaytest.Refused(t, check.ErrorOf(f.put("a", f.at(-2*day, "1"), f.at(0, "2"))), "InvalidParameterException", "24 hours")
	gatewaytest.Refused(t, check.ErrorOf(f.put("missing", f.at(0, "1"))), "ResourceNotFoundException", "stream")
	expect(t, "stored", f.filter(sdk.FilterLogEventsInput{}), "now\x00")
}

func TestRetentionAndTheSizeBoundDeleteTheOldest(t *testing.T) {
	storetest.OnBothEngines(t, func(t *testing.T, location string) {
		f := startOn(t, location)
		f.addStream("a")
		check.Must(f.put("a", slices.Repeat([]types.InputLogEvent{f.at(-2*day, "old")}, 1500)...))
		check.Must(f.put("a", f.at(0, "new")))
		check.Must(f.api.PutRetentionPolicy(t.Context(), &sdk.PutRetentionPolicyInput{LogGroupName: new(groupName), RetentionInDays: new(int32(1))}))
		expect(t, "within a day", f.filter(sdk.FilterLogEventsInput{}), "new")
		f.awaitRows(1)
		if size := *check.Must(f.api.DescribeLogGroups(t.Context(), &sdk.DescribeLogGroupsInput{})).LogGroups[0].StoredBytes; size != 3+bulk.Overhead {
			t.Errorf("the group holds %d bytes", size)
		}

		storetest.Write(t, f.DB, func(tx *store.Tx) error {
			return api.Quota{Name: "logs.megabytes-per-group", Adjustable: true}.Set(tx, 1)
		})
		for _, letter := range []string{"x", "y", "z"} {
			check.Must(f.put("a", f.at(time.Second, strings.Repeat(letter, 400_000))))
		}
		f.awaitRows(2)
		expect(t, "within the bound", f.filter(sdk.FilterLogEventsInput{}), strings.Repeat("y", 400_000)+" "+strings.Repeat("z", 400_000))
	})
}

func TestADeliveryIsStoredWithItsCursorOrNotAtAll(t *testing.T) {
	f := start(t)
	from := check.Must(f.service.Cursor(t.Context(), "member", "audit"))
	record := func(offset int64, message string) bulk.Record {
		return bulk.Record{Stamp: f.now + offset, Message: []byte(message)}
	}
	d := logs.Delivery{
		Scope: api.NewScope(iamtest.Account, testenv.Region), Group: groupName, Stream: "made", From: &from, To: "4",
		Records: []bulk.Record{record(1, "b"), record(-f.now, "ancient"), record(1, "c"), record(0, "a")},
	}
	if rejected := check.Must(f.service.Deliver(t.Context(), d)); rejected != 1 {
		t.Errorf("%d records were rejected", rejected)
	}
	if _, err := f.service.Deliver(t.Context(), d); !errors.Is(err, bulk.ErrMoved) {
		t.Errorf("a repeat got %v", err)
	}
	expect(t, "stored", f.filter(sdk.FilterLogEventsInput{}), "a b c")
	expect(t, "the cursor", check.Must(f.service.Cursor(t.Context(), "member", "audit")).Position, "4")
}
