package server

import (
	"github.com/slipway-k8s/slipway/internal/service/eventbridge"
)

// wireEvents comes before the services that publish events.
func (s *server) wireEvents() error {
	s.events = eventbridge.New(eventbridge.Config{DB: s.db, Log: s.Log, Calls: s.calls})
	return nil
}
