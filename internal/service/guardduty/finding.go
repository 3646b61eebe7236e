package guardduty

import (
	"context"
	"encoding/json"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/store"
)

// findingLifetime is how long a finding is kept after its last occurrence, as on AWS.
const findingLifetime = 90 * 24 * time.Hour

type finding struct {
	ID         string    `db:"id"`
	DetectorID string    `db:"detector_id"`
	Subject    string    `db:"subject"` // a digest of what its occurrences have in common
	Archived   bool      `db:"archived"`
	Count      int       `db:"count"`
	FirstSeen  time.Time `db:"first_seen"` // this and the next are Kubernetes' times
	LastSeen   time.Time `db:"last_seen"`
	CreatedAt  time.Time `db:"created_at"`
	UpdatedAt  time.Time `db:"updated_at"`
	PublishAt  time.Time `db:"publish_at"` // zero while EventBridge knows of every occurrence
	Latest     []byte    `db:"latest"`     // the document of the latest occurrence, in JSON
}

var findings = store.NewTable[finding]("guardduty_findings", "id")

func (f finding) describe(d detector) (doc document, err error) {
	err = json.Unmarshal(f.Latest, &doc)
	doc.ID, doc.ARN, doc.CreatedAt, doc.UpdatedAt = f.ID, d.arn()+"/finding/"+f.ID, formatTime(f.CreatedAt), formatTime(f.UpdatedAt)
	service, cluster := &doc.Service, &doc.Resource.EKSClusterDetails
	service.DetectorID, service.Archived, service.Count = d.ID, f.Archived, f.Count
	service.EventFirstSeen, service.EventLastSeen = formatTime(f.FirstSeen), formatTime(f.LastSeen)
	cluster.CreatedAt = time.Unix(cluster.CreatedSeconds, 0)
	return doc, err
}

// publish tells EventBridge of a finding as it stands, and stores it.
func (s *Service) publish(tx *store.Tx, d detector, f finding) error {
	doc, err := f.describe(d)
	if err != nil {
		return err
	}
	detail, err := json.Marshal(doc)
	if err != nil {
		return err
	}
	f.PublishAt = time.Time{}
	if err := findings.Put(tx, f); err != nil {
		return err
	}
	return s.config.Events.Publish(tx, api.Event{Scope: d.Scope, Source: "aws.guardduty", DetailType: "GuardDuty Finding", Time: s.config.Now(), Detail: detail})
}

// Run publishes findings' later occurrences at their detectors' frequency, and deletes old findings.
func (s *Service) Run(ctx context.Context) {
	reconcile.New(reconcile.Config{
		Name: serviceName, DB: s.config.DB, Log: s.config.Log, Reconcile: s.reconcile,
		Keys: func(tx *store.Tx) ([]string, error) {
			return store.Values[string](tx, "SELECT id FROM guardduty_detectors")
		},
	}).Run(ctx)
}

// reconcile is woken once a minute, which is soon enough for the shortest frequency.
func (s *Service) reconcile(ctx context.Context, id string) (time.Duration, error) {
	const due = "WHERE detector_id = $1 AND (publish_at BETWEEN 1 AND $2 OR updated_at < $3)"
	now := s.config.Now()
	expiry := now.Add(-findingLifetime)
	n, err := store.Load(ctx, s.config.DB, func(tx *store.Tx) (int, error) { return findings.Count(tx, due, id, now, expiry) })
	if err != nil || n == 0 {
		return 0, err
	}
	return time.Millisecond, s.config.DB.Write(ctx, func(tx *store.Tx) error {
		some, err := findings.All(tx, due+" LIMIT 100", id, now, expiry)
		if err != nil || len(some) == 0 {
			return err
		}
		d, err := detectors.Get(tx, id)
		for _, f := range some {
			if err == nil && f.UpdatedAt.Before(expiry) {
				err = findings.Delete(tx, f.ID)
			} else if err == nil {
				err = s.publish(tx, d, f)
			}
		}
		return err
	})
}
