package ec2

import (
	"encoding/json"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

type stateChangeDetail struct {
	InstanceID string `json:"instance-id"`
	State      State  `json:"state"`
}

// announce tells EventBridge of the state that an instance enters in this transaction.
func (s *Service) announce(tx *store.Tx, i Instance, now time.Time) error {
	detail, err := json.Marshal(stateChangeDetail{i.ID, i.State})
	if err != nil || s.config.Events == nil {
		return err
	}
	return s.config.Events.Publish(tx, api.Event{
		Scope: i.Scope, Source: "aws.ec2", DetailType: "EC2 Instance State-change Notification",
		Time: now, Resources: []string{instanceKind.arn(i.Scope, i.ID)}, Detail: detail,
	})
}
