package server

import (
	"github.com/slipway-k8s/slipway/internal/aws/sigv4"
	"github.com/slipway-k8s/slipway/internal/service/cloudtrail"
	"github.com/slipway-k8s/slipway/internal/service/s3"
)

// wireTrail makes CloudTrail, and S3 unless another emulator takes its place.
func (s *server) wireTrail() error {
	config := cloudtrail.Config{DB: s.db, Clock: s.clock, Log: s.Log, Calls: s.calls, Journal: s.journal, Events: s.events}
	if s.Forwards[sigv4.S3] == nil {
		buckets := s3.New(s3.Config{DB: s.db, Now: s.clock.Now, Log: s.Log, IAM: s.iam, Hosts: []string{s.installation.publicHost, "localhost"}})
		s.apis, s.loops, config.Buckets = append(s.apis, buckets.API()), append(s.loops, buckets.Run), buckets
		s.templates = buckets
	}
	s.journal.Audience = cloudtrail.Audience(s.events.HasRules)
	trails := cloudtrail.New(config)
	s.apis, s.loops = append(s.apis, trails.API()), append(s.loops, trails.Run)
	return nil
}
