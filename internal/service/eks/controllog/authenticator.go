package controllog

import (
	"context"
	"fmt"
	"time"

	"github.com/slipway-k8s/slipway/internal/service/eks/access"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/logs/bulk"
)

const (
	authenticatorQueue = 1024
	// maxWait is how long a token review waits for its record to be stored.
	maxWait = 250 * time.Millisecond
)

type authenticatorRecord struct {
	source
	cluster cluster.Cluster
	record  bulk.Record
	stored  chan struct{}
}

// Authenticated logs the verdict on a token. It returns once the record is stored, unless that is slow,
// so a request that was answered keeps its record if the server is then killed.
func (s *Service) Authenticated(a access.Authentication) {
	if a.Cluster.Status == cluster.Deleting || !a.Cluster.Logs.On(cluster.AuthenticatorLog, time.Now()) {
		return
	}
	now := s.config.Now()
	r := &authenticatorRecord{
		source: source{a.Member, cluster.AuthenticatorLog}, cluster: a.Cluster, stored: make(chan struct{}),
		record: bulk.Record{Stamp: now.UnixMilli(), Message: authenticatorLine(a, now)},
	}
	select {
	case s.authenticated <- r:
	default:
		deliveredRecords.Inc(string(cluster.AuthenticatorLog), "dropped")
		return
	}
	select {
	case <-r.stored:
	case <-time.After(maxWait):
	}
}

// authenticatorLine has the form and the field names of aws-iam-authenticator's log.
func authenticatorLine(a access.Authentication, now time.Time) []byte {
	line := fmt.Appendf(nil, "time=%q ", now.UTC().Format(time.RFC3339))
	if a.Refusal == "" {
		return fmt.Appendf(line, `level=info msg="access granted" arn=%q groups=%q method=POST path=/authenticate uid=%q username=%q`,
			a.ARN, fmt.Sprint(a.User.Groups), a.User.UID, a.User.Username)
	}
	line = append(line, `level=warning msg="access denied" `...)
	if a.ARN != "" {
		line = fmt.Appendf(line, "arn=%q ", a.ARN)
	}
	return fmt.Appendf(line, "error=%q method=POST path=/authenticate", a.Refusal)
}

// Run stores the authenticator's records, all that are waiting at once, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-s.authenticated:
			batches := map[source][]*authenticatorRecord{first.source: {first}}
			for range len(s.authenticated) {
				r := <-s.authenticated
				batches[r.source] = append(batches[r.source], r)
			}
			for _, batch := range batches {
				s.storeBatch(ctx, batch)
			}
		}
	}
}

func (s *Service) storeBatch(ctx context.Context, batch []*authenticatorRecord) {
	records := make([]bulk.Record, len(batch))
	for i, r := range batch {
		records[i] = r.record
		defer close(r.stored)
	}
	if err := s.deliver(ctx, cluster.AuthenticatorLog, batch[0].delivery(batch[0].cluster, records)); err != nil && ctx.Err() == nil {
		deliveredRecords.Add(len(batch), string(cluster.AuthenticatorLog), "dropped")
		s.config.Log.Warn("storing the authenticator's log", "cluster", batch[0].cluster.Name, "records", len(batch), "error", err)
	}
}
