package controllog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/guardduty"
	"github.com/slipway-k8s/slipway/internal/service/logs"
	"github.com/slipway-k8s/slipway/internal/service/logs/bulk"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func second(n int) time.Time { return epoch.Add(time.Duration(n) * time.Second) }

func auditLine(n int) string {
	return fmt.Sprintf(`{"stageTimestamp":%q}`, second(n).Format(time.RFC3339))
}

// world is a member whose audit log has a line for each second, and a store that fails now and then.
type world struct {
	GuardDuty
	random          *rand.Rand
	oldest, written int
	cursor          bulk.Cursor
	delivered       []string
	log             strings.Builder
}

func (w *world) LogFrom(_ context.Context, _, _ string, from fleet.LogPosition, _ int64) (chunk fleet.LogChunk, err error) {
	n, _ := strconv.Atoi(string(from))
	n, chunk.Lost = max(n, w.oldest), n < w.oldest
	for end := min(n+1+w.random.IntN(4), w.written); n < end; n++ {
		chunk.Lines = append(chunk.Lines, auditLine(n)+"\n"...)
	}
	chunk.Next, chunk.More = fleet.LogPosition(strconv.Itoa(n)), n < w.written
	return chunk, nil
}

func (w *world) Cursor(context.Context, string, string) (bulk.Cursor, error) { return w.cursor, nil }

func (w *world) Deliver(_ context.Context, d logs.Delivery) (int, error) {
	if *d.From != w.cursor {
		return 0, bulk.ErrMoved
	}
	luck := w.random.IntN(6)
	if luck == 0 {
		return 0, errors.New("the disk is full")
	}
	w.cursor.Position = d.To
	for _, r := range d.Records {
		w.delivered = append(w.delivered, string(r.Message))
	}
	if luck == 1 {
		return 0, errors.New("the connection broke after the commit")
	}
	return 0, nil
}

func (*world) Inspect(context.Context, guardduty.Cluster, [][]byte) (bool, error) { return false, nil }

func (w *world) follower(history cluster.LogHistory) *follower {
	return &follower{
		Service: New(Config{Log: slog.New(slog.NewTextHandler(&w.log, nil)), Hosts: w, Logs: w, GuardDuty: w}),
		source:  source{"member", cluster.AuditLog},
		demand:  func(context.Context) (demand, error) { return demand{cluster: cluster.Cluster{Logs: history}}, nil },
	}
}

func drain(ctx context.Context, f *follower) {
	for {
		if again, err := f.step(ctx); err == nil && again != atOnce && f.stored != nil || again == 0 && err == nil {
			return
		}
	}
}

var audit = []cluster.LogType{cluster.AuditLog}

func TestRivalsRestartsAndFailuresDeliverEachWantedRecordOnce(t *testing.T) {
	history := cluster.LogHistory{{Since: second(10), Types: audit}, {Since: second(40)}, {Since: second(60), Types: audit}}
	var want []string
	for n := range 100 {
		if n >= 10 && n < 40 || n >= 60 {
			want = append(want, auditLine(n))
		}
	}
	for seed := range uint64(200) {
		w := &world{random: rand.New(rand.NewPCG(seed, 0))}
		rivals := []*follower{w.follower(history), w.follower(history)}
		for ; w.written < 100; w.written++ {
			i := w.random.IntN(2)
			if w.random.IntN(8) == 0 {
				rivals[i] = w.follower(history)
			}
			_, _ = rivals[i].step(t.Context()) // a later step makes up for a failure
		}
		if drain(t.Context(), rivals[0]); !slices.Equal(w.delivered, want) {
			t.Fatalf("seed %d: delivered %v", seed, w.delivered)
		}
	}
}

func TestAnOverrunIsReportedOnlyIfItsRecordsWereWanted(t *testing.T) {
	for since, want := range map[int]bool{0: true, 7: false} {
		w := &world{random: rand.New(rand.NewPCG(1, 0)), oldest: 5, written: 10}
		drain(t.Context(), w.follower(cluster.LogHistory{{Since: second(since), Types: audit}}))
		if reported := strings.Contains(w.log.String(), "records are missing"); reported != want || len(w.delivered) != 10-max(since, 5) {
			t.Errorf("on since %d: reported %t, delivered %v", since, reported, w.delivered)
		}
	}
}

const klogChunk = "I1231 23:59:59.500000 1 a.go:1] last year\n\tits trace\n\nE0101 00:00:01.000000 1 a.go:2] this year\r\n"

func TestKlogRecordsKeepTheirBytesAndTimes(t *testing.T) {
	lastYear := epoch.Add(-500 * time.Millisecond)
	want := []record{
		{lastYear, []byte("I1231 23:59:59.500000 1 a.go:1] last year")}, {lastYear, []byte("\tits trace")},
		{second(1), []byte("E0101 00:00:01.000000 1 a.go:2] this year\r")},
	}
	got := parseRecords([]byte(klogChunk), klogTime, time.Time{}, epoch)
	if !slices.EqualFunc(got, want, func(a, b record) bool { return a.at.Equal(b.at) && string(a.line) == string(b.line) }) {
		t.Errorf("got %v", got)
	}
}

func FuzzParseRecords(f *testing.F) {
	f.Add(klogChunk)
	f.Add(auditLine(1))
	f.Fuzz(func(t *testing.T, chunk string) {
		for _, timeOf := range []func([]byte, time.Time) (time.Time, bool){klogTime, auditTime} {
			var joined []byte
			for _, r := range parseRecords([]byte(chunk), timeOf, time.Time{}, epoch) {
				joined = append(joined, r.line...)
			}
			if string(joined) != strings.ReplaceAll(chunk, "\n", "") {
				t.Errorf("%q became %q", chunk, joined)
			}
		}
	})
}
