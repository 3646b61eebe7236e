package api

import (
	"encoding/json"
	"time"

	"github.com/slipway-k8s/slipway/internal/store"
)

// Event is what a service tells the default event bus of a scope.
type Event struct {
	Scope      Scope
	Source     string // such as "aws.eks"
	DetailType string
	Time       time.Time
	Resources  []string        // ARNs
	Detail     json.RawMessage // a JSON object, as AWS documents it

	// ReadOnly marks CloudTrail's record of a call that changed nothing, which only some rules see.
	ReadOnly bool
}

// Publisher takes events for EventBridge.
type Publisher interface {
	// Publish matches events against the rules that are current in tx, which must be a write.
	// They are delivered if tx commits, and a broken rule or target never makes it fail.
	Publish(tx *store.Tx, events ...Event) error
}
