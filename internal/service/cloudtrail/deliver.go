package cloudtrail

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/metrics"
	"github.com/slipway-k8s/slipway/internal/service/s3"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	// queued is notified, with a trail's id, when it has a new event to deliver.
	queued store.Topic = "cloudtrail.queued"

	batchPause = 5 * time.Minute
	// retryPause is the least time between attempts while a trail's deliveries fail.
	retryPause = 5 * time.Second
	perFile    = 500
)

var (
	failedDeliveries = metrics.NewCounter("slipway_cloudtrail_delivery_failures_total", "Attempts to deliver a trail's file that were refused.", "error")
	droppedEvents    = metrics.NewCounter("slipway_cloudtrail_dropped_events_total", "Events that a failing trail gave up, having too many.")
)

// pending is an event that a trail has yet to deliver.
type pending struct {
	TrailID string    `db:"trail_id"`
	Time    time.Time `db:"event_time"`
	EventID string    `db:"event_id"`
	Region  string    `db:"region"`
	Event   string    `db:"event"`
}

// delivery is how a trail's latest attempt went.
type delivery struct {
	TrailID   string    `db:"trail_id"`
	Attempted time.Time `db:"attempted"`
	Succeeded time.Time `db:"succeeded"`
	Failure   string    `db:"failure"` // S3's error code
}

var (
	backlog    = store.NewTable[pending]("cloudtrail_pending", "trail_id", "event_time", "event_id")
	deliveries = store.NewTable[delivery]("cloudtrail_deliveries", "trail_id")
)

// due is when to deliver the file that begins with an event of this time.
func (d delivery) due(oldest time.Time, pause time.Duration) time.Time {
	if d.Failure != "" {
		return d.Attempted.Add(max(pause, retryPause))
	}
	return oldest.Add(pause)
}

// file is what the trail writes at a time, under AWS's layout of keys.
func (t trail) file(region string, now time.Time, data []byte) s3.Delivery {
	key := fmt.Sprintf("AWSLogs/%[1]s/CloudTrail/%[2]s/%[3]s/%[1]s_CloudTrail_%[2]s_%[4]s_%[5]s.json.gz",
		t.Account, region, now.UTC().Format("2006/01/02"), now.UTC().Format("20060102T1504Z"), rand.Text()[:16])
	if t.Prefix != "" {
		key = t.Prefix + "/" + key
	}
	return s3.Delivery{
		Bucket: t.Bucket, Key: key, ContentType: "application/json", ContentEncoding: "gzip", Data: data,
		Keys: []api.Key{api.NewKey("aws:SourceArn", t.arn()), api.NewKey("aws:SourceAccount", t.Account)},
	}
}

func compress(batch []pending) ([]byte, error) {
	events := make([]string, len(batch))
	for i, p := range batch {
		events[i] = p.Event
	}
	var data bytes.Buffer
	w := gzip.NewWriter(&data)
	_, err := fmt.Fprintf(w, `{"Records":[%s]}`, strings.Join(events, ","))
	err = errors.Join(err, w.Close())
	return data.Bytes(), err
}

// deliver writes a trail's next file, if it is due.
func (s *Service) deliver(ctx context.Context, trailID string) (time.Duration, error) {
	var batch []pending
	var wait time.Duration
	err := s.config.DB.Read(ctx, func(tx *store.Tx) (err error) {
		batch, wait, err = s.nextBatch(tx, trailID)
		return err
	})
	if err == nil && len(batch) > 0 {
		wait, err = time.Millisecond, s.attempt(ctx, batch)
	}
	if errors.Is(err, store.ErrNotFound) { // there is no event, no trail any more, or another server was quicker
		err = nil
	}
	return wait, err
}

// nextBatch returns the oldest events of one Region, or how long they must still wait.
func (s *Service) nextBatch(tx *store.Tx, trailID string) ([]pending, time.Duration, error) {
	oldest, err := backlog.One(tx, "WHERE trail_id = $1 ORDER BY event_time LIMIT 1", trailID)
	if err != nil {
		return nil, 0, err
	}
	d, err := latestDelivery(tx, trailID)
	if wait := d.due(oldest.Time, s.config.Clock.Pause(batchPause)).Sub(s.config.Clock.Now()); err != nil || wait > 0 {
		return nil, wait, err
	}
	batch, err := backlog.All(tx, "WHERE trail_id = $1 AND region = $2 ORDER BY event_time LIMIT $3", trailID, oldest.Region, perFile)
	return batch, 0, err
}

func (s *Service) attempt(ctx context.Context, batch []pending) error {
	data, err := compress(batch)
	if err != nil {
		return err
	}
	var result outcome
	err = s.config.DB.Write(ctx, func(tx *store.Tx) (err error) {
		result, err = s.write(tx, batch, data)
		return err
	})
	switch {
	case err != nil:
		return err
	case result.refusal == nil:
		metrics.DeliveryLag.Observe(s.config.Clock.Now().Sub(batch[0].Time), "cloudtrail")
		return nil
	}
	failedDeliveries.Inc(result.refusal.Code.Name)
	droppedEvents.Add(result.dropped)
	if result.changed || result.dropped > 0 {
		s.config.Log.Warn("a trail cannot deliver", "trail", result.trailARN, "error", result.refusal, "dropped", result.dropped)
	}
	return nil
}

type outcome struct {
	trailARN string
	refusal  *api.Error
	changed  bool // the attempt before did not fail in this way
	dropped  int
}

// write stores the file and takes its events from the backlog in one transaction, so none is lost or repeated.
func (s *Service) write(tx *store.Tx, batch []pending, data []byte) (result outcome, err error) {
	t, err := trails.Get(tx, batch[0].TrailID)
	if err != nil {
		return result, err
	}
	d, err := latestDelivery(tx, t.ID)
	if err != nil {
		return result, err
	}
	c := s.config.Calls.AsService(tx, Principal, t.scope())
	d.Attempted = c.Now
	err = s.put(c, t.file(batch[0].Region, c.Now, data))
	if refusal, refused := errors.AsType[*api.Error](err); refused {
		result = outcome{trailARN: t.arn(), refusal: refusal, changed: d.Failure != refusal.Code.Name}
		d.Failure = refusal.Code.Name
		result.dropped, err = shed(tx, t.ID)
	} else if err == nil {
		d.Failure, d.Succeeded = "", c.Now
		err = claim(tx, batch)
	}
	if err != nil {
		return result, err
	}
	return result, deliveries.Put(tx, d)
}

func (s *Service) put(c *api.Call, file s3.Delivery) error {
	if s.config.Buckets == nil {
		return s3.NoSuchBucket.Errorf("The bucket %s is out of reach while --forward passes S3 to another emulator.", file.Bucket)
	}
	return c.Tx.Savepoint(func() error { return s.config.Buckets.Deliver(c, file) })
}

func claim(tx *store.Tx, batch []pending) error {
	for _, p := range batch {
		if err := tx.ExecOne("DELETE FROM cloudtrail_pending WHERE trail_id = $1 AND event_time = $2 AND event_id = $3", p.TrailID, p.Time, p.EventID); err != nil {
			return err
		}
	}
	return nil
}

// shed drops a failing trail's oldest events past its quota, and returns how many.
func shed(tx *store.Tx, trailID string) (int, error) {
	limit, err := backlogQuota.Limit(tx)
	if err != nil {
		return 0, err
	}
	count, err := backlog.Count(tx, "WHERE trail_id = $1", trailID)
	if err != nil || count <= limit {
		return 0, err
	}
	return count - limit, backlog.DeleteAll(tx, `WHERE trail_id = $1 AND (event_time, event_id) IN
		(SELECT event_time, event_id FROM cloudtrail_pending WHERE trail_id = $1 ORDER BY event_time, event_id LIMIT $2)`, trailID, count-limit)
}
