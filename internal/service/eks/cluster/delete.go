package cluster

import (
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
)

// DeleteCluster stores the intent, which nothing takes back. The reconciler then cleans up.
func (s *Service) DeleteCluster(c *api.Call, in NameInput) (Output, error) {
	cl, err := Open(c, "eks:DeleteCluster", in.Name)
	if err != nil {
		return Output{}, err
	}
	if cl.Status == Deleting {
		return describe(c.Tx, cl)
	}
	if err := s.checkDelete(c, cl); err != nil {
		return Output{}, err
	}
	cl.Status, cl.Generation = Deleting, cl.Generation+1
	cl.Deadline, cl.IssueCode, cl.IssueMessage = time.Time{}, "", ""
	if err := save(c.Tx, cl); err != nil {
		return Output{}, err
	}
	return describe(c.Tx, cl)
}

func (s *Service) checkDelete(c *api.Call, cl Cluster) error {
	// As on AWS, protection does not hold a cluster that failed to start.
	if cl.DeletionProtection && cl.Status != Failed {
		return eksapi.InvalidRequest.Errorf("Cluster %s has deletion protection enabled. Disable deletionProtection with UpdateClusterConfig first.", cl.Name).With("clusterName", cl.Name)
	}
	if err := refuseWhileUpdating(c.Tx, cl, "delete"); err != nil {
		return err
	}
	for _, h := range s.config.Hooks {
		if h.CheckDelete != nil {
			if err := h.CheckDelete(c.Tx, cl); err != nil {
				return err
			}
		}
	}
	return nil
}
