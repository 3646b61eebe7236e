package guardduty

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/metrics"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	// remembered is how many counted requests a detector knows again. A reader repeats one batch at most.
	remembered = 20_000
	// countAtOnce keeps each transaction short, as it holds the writer of all control state.
	countAtOnce = 50
)

var evictedFindings = metrics.NewCounter("slipway_guardduty_evicted_findings_total", "Findings deleted because their detector had too many.")

// occurrence is one rule's match of one event.
type occurrence struct {
	auditEvent
	verdict
}

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:16])
}

// request is the same for every stage of one request. It includes the time, since a client may choose the audit id.
func (o occurrence) request(cl Cluster) string {
	return digest(cl.ID, o.AuditID, o.RequestReceivedTimestamp.Format(time.RFC3339Nano), o.Type)
}

func (o occurrence) subject(cl Cluster) string {
	return digest(cl.ID, o.Type, o.User.Username, o.actingAs(), o.Object)
}

// Inspect raises the findings in a cluster's audit events, and reports whether any rule matched.
// An event that it has seen lately, or that is from before the detector was last turned on, raises none.
func (s *Service) Inspect(ctx context.Context, cl Cluster, events [][]byte) (matched bool, err error) {
	var all []occurrence
	for _, line := range events {
		if e, ok := parseEvent(line); ok {
			for _, v := range judge(e) {
				all = append(all, occurrence{e, v})
			}
		}
	}
	for some := range slices.Chunk(all, countAtOnce) {
		var evicted int
		err := s.config.DB.Write(ctx, func(tx *store.Tx) (err error) {
			evicted, err = s.countAll(tx, cl, some)
			return err
		})
		if err != nil {
			return false, err
		}
		if evicted > 0 {
			evictedFindings.Add(evicted)
			s.config.Log.Warn("a GuardDuty detector is full, so its oldest findings were deleted", "scope", cl.Scope, "findings", evicted, "quota", findingQuota.Name)
		}
		metrics.DeliveryLag.Observe(time.Since(some[0].StageTimestamp), serviceName)
	}
	return len(all) > 0, nil
}

func (s *Service) countAll(tx *store.Tx, cl Cluster, all []occurrence) (evicted int, err error) {
	d, err := detectorOf(tx, cl.Scope)
	if err != nil || d.WatchingSince.IsZero() {
		return 0, err
	}
	serial, err := store.Value[int64](tx, "SELECT COALESCE(MAX(serial), 0) FROM guardduty_counted WHERE detector_id = $1", d.ID)
	if err != nil {
		return 0, err
	}
	for _, o := range all {
		if o.RequestReceivedTimestamp.Before(d.WatchingSince) {
			continue
		}
		err := tx.ExecOne("INSERT INTO guardduty_counted (detector_id, request, serial) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", d.ID, o.request(cl), serial+1)
		if errors.Is(err, store.ErrNotFound) {
			continue
		} else if err != nil {
			return 0, err
		}
		serial++
		if err := s.count(tx, d, cl, o); err != nil {
			return 0, err
		}
	}
	if err := tx.Exec("DELETE FROM guardduty_counted WHERE detector_id = $1 AND serial <= $2", d.ID, serial-remembered); err != nil {
		return 0, err
	}
	return evict(tx, d)
}

// count adds an occurrence to its finding. A new finding is published at once, and a repeat later.
func (s *Service) count(tx *store.Tx, d detector, cl Cluster, o occurrence) error {
	now := s.config.Now()
	f, err := findings.One(tx, "WHERE detector_id = $1 AND subject = $2 AND NOT archived ORDER BY created_at DESC LIMIT 1", d.ID, o.subject(cl))
	if errors.Is(err, store.ErrNotFound) {
		f = finding{ID: api.RandomHex(32), DetectorID: d.ID, Subject: o.subject(cl), FirstSeen: o.RequestReceivedTimestamp, CreatedAt: now}
	} else if err != nil {
		return err
	}
	f.Count, f.LastSeen, f.UpdatedAt = f.Count+1, o.RequestReceivedTimestamp, now
	if f.Latest, err = json.Marshal(describeEvent(cl, o.auditEvent, o.verdict)); err != nil {
		return err
	}
	if f.Count == 1 {
		return s.publish(tx, d, f)
	}
	if f.PublishAt.IsZero() {
		f.PublishAt = now.Add(frequencies[d.Frequency])
	}
	return findings.Update(tx, f)
}

func evict(tx *store.Tx, d detector) (int, error) {
	limit, err := findingQuota.Limit(tx)
	if err != nil {
		return 0, err
	}
	count, err := findings.Count(tx, "WHERE detector_id = $1", d.ID)
	if err != nil || count <= limit {
		return 0, err
	}
	return count - limit, findings.DeleteAll(tx, "WHERE id IN (SELECT id FROM guardduty_findings WHERE detector_id = $1 ORDER BY updated_at LIMIT $2)", d.ID, count-limit)
}
