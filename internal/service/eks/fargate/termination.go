package fargate

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/store"
)

type terminationDetail struct {
	ClusterName              string `json:"clusterName"`
	FargateProfileName       string `json:"fargateProfileName"`
	PodName                  string `json:"podName"`
	PodNamespace             string `json:"podNamespace"`
	EvictErrorMessage        string `json:"evictErrorMessage"`
	ScheduledTerminationTime string `json:"scheduledTerminationTime"`
}

// scheduleTermination sets the pod's time and publishes it together, and only once.
func (s *Service) scheduleTermination(tx *store.Tx, w sighting, refusal string) error {
	now := s.Clock.Now()
	at := now.Add(terminationNotice)
	err := tx.ExecOne("UPDATE eks_fargate_workers SET termination_at = $2, refusal = $3 WHERE id = $1 AND termination_at = $4", w.ID, at, refusal, time.Time{})
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	cl, err := cluster.Get(tx, w.ClusterID)
	if err != nil {
		return err
	}
	detail, err := json.Marshal(terminationDetail{cl.Name, w.profile.Name, w.PodName, w.Namespace, refusal, at.UTC().Format("2006-01-02T15:04:05.000Z") + "[UTC]"})
	if err != nil {
		return err
	}
	return s.Events.Publish(tx, api.Event{
		Scope: cl.Scope, Source: "aws.eks", DetailType: "EKS Fargate Pod Scheduled Termination",
		Time: now, Resources: []string{w.Namespace + "/" + w.PodName}, Detail: detail,
	})
}
