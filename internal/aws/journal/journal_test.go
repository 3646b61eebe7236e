package journal

import (
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestTheNewestRecordsAreKeptWhateverTheirText(t *testing.T) {
	var log strings.Builder
	j := New(storetest.Open(t, Schema), slog.New(slog.NewTextHandler(&log, nil)))
	for i := range 5 {
		j.Queue(Record{RequestID: strconv.Itoa(i), RecordedAt: time.Unix(int64(i+1), 0), UserAgent: "a\x00b\xff"})
	}
	if err := errors.Join(j.Flush(t.Context()), j.trim(t.Context(), 2)); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(log.String(), "count=3 limit=2") {
		t.Errorf("the log says %q", log.String())
	}
	if _, err := j.Find(t.Context(), "2"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("an old record: %v", err)
	}
	if r, err := j.Find(t.Context(), "3"); err != nil || r.UserAgent != "ab?" {
		t.Errorf("a new record: %+v, %v", r, err)
	}
}

func TestRecentSelectsTheNewest(t *testing.T) {
	db := storetest.Open(t, Schema)
	for i, r := range []Record{{Operation: "CreateCluster"}, {Operation: "ListClusters", Explanation: "no"}, {Operation: "ListClusters"}} {
		r.RequestID, r.RecordedAt, r.Service, r.Scope = strconv.Itoa(i), time.Unix(int64(i+1), 0), "eks", api.NewScope("111122223333", testenv.Region)
		storetest.Write(t, db, func(tx *store.Tx) error { return Append(tx, r) })
	}
	for which, want := range map[Selection]string{Everything: "21", Changes: "0", Denials: "1"} {
		var got string
		for _, r := range storetest.Load(t, db, func(tx *store.Tx) ([]Record, error) { return Recent(tx, which, 2) }) {
			got += r.RequestID
		}
		if got != want {
			t.Errorf("%q selects %q, want %q", which, got, want)
		}
	}
}
