package logs_test

import (
	"path/filepath"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/service/logs"
	"github.com/slipway-k8s/slipway/internal/service/logs/bulk"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const groupName = "/app/web"

// fixture is the service, with the root user's client and one group.
type fixture struct {
	*iamtest.Server
	t       *testing.T
	api     *sdk.Client
	bulk    *store.DB
	service *logs.Service
	now     int64 // in milliseconds, when the test began
}

func start(t *testing.T) *fixture { return startOn(t, filepath.Join(t.TempDir(), "logs.db")) }

func startOn(t *testing.T, bulkLocation string) *fixture {
	f := &fixture{Server: iamtest.New(t, logs.Schema), t: t, bulk: storetest.OpenAt(t, bulkLocation, bulk.Schema), now: time.Now().UnixMilli()}
	f.service = logs.New(logs.Config{DB: f.DB, Bulk: f.bulk, Clock: f.Clock, Log: f.Log})
	f.Serve(t, f.service.API())
	gatewaytest.Go(t, f.service.Run)
	f.api = sdk.NewFromConfig(f.Root(t))
	check.Must(f.api.CreateLogGroup(t.Context(), &sdk.CreateLogGroupInput{LogGroupName: new(groupName)}))
	return f
}

func (f *fixture) addStream(name string) {
	check.Must(f.api.CreateLogStream(f.t.Context(), &sdk.CreateLogStreamInput{LogGroupName: new(groupName), LogStreamName: &name}))
}

func (f *fixture) put(stream string, events ...types.InputLogEvent) (*sdk.PutLogEventsOutput, error) {
	return f.api.PutLogEvents(f.t.Context(), &sdk.PutLogEventsInput{LogGroupName: new(groupName), LogStreamName: &stream, LogEvents: events})
}

// at is an event so long after the test began.
func (f *fixture) at(offset time.Duration, message string) types.InputLogEvent {
	return types.InputLogEvent{Timestamp: new(f.now + offset.Milliseconds()), Message: &message}
}

// awaitRows waits until the database holds so many events.
func (f *fixture) awaitRows(want int) {
	f.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		n := storetest.Load(f.t, f.bulk, func(tx *store.Tx) (int, error) { return store.Value[int](tx, "SELECT COUNT(*) FROM logs_events") })
		if n == want {
			return
		}
		if time.Now().After(deadline) {
			f.t.Fatalf("the database holds %d events, want %d", n, want)
		}
	}
}
