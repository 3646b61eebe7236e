package fargate

import (
	"errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/sts"
	"github.com/slipway-k8s/slipway/internal/store"
)

// trustingRole returns the id of the role that now has the profile's role's ARN, if Fargate may assume it. It only reads.
func (s *Service) trustingRole(tx *store.Tx, cl cluster.Cluster, p profile) (id string, err error) {
	role, err := s.IAM.Role(tx, p.RoleARN)
	if errors.Is(err, store.ErrNotFound) {
		return "", api.AccessDenied.Errorf("The pod execution role %s does not exist.", p.RoleARN)
	}
	if err != nil {
		return "", err
	}
	keys := []api.Key{api.NewKey("aws:SourceAccount", p.Account), api.NewKey("aws:SourceArn", p.ARN), api.NewKey("sts:RoleSessionName", "EKS")}
	err = s.IAM.AuthorizeAssume(s.Calls.AsService(tx, podsPrincipal, cl.Scope), role, []string{"sts:AssumeRole"}, keys)
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return "", api.Denied("The pod execution role "+p.RoleARN+" does not trust "+podsPrincipal+" for this profile.", refusal.Explanation)
	}
	return role.ID, err
}

// checkRole refuses with an *api.Error unless the profile's role still has its id and its trust.
func (s *Service) checkRole(tx *store.Tx, cl cluster.Cluster, p profile) error {
	id, err := s.trustingRole(tx, cl, p)
	if err == nil && id != p.RoleID {
		return api.AccessDenied.Errorf("The pod execution role %s was deleted and made again. Make the profile again too.", p.RoleARN)
	}
	return err
}

// NodeName returns the name of a machine's Node, or store.ErrNotFound if the machine is not Fargate's.
func (*Service) NodeName(tx *store.Tx, machineID string) (string, error) {
	w, err := workers.Get(tx, machineID)
	return w.NodeName, err
}

// AssumeExecutionRole gives a machine the session with which it pulls images. It returns
// store.ErrNotFound if the machine is not Fargate's, and refuses with an *api.Error.
func (s *Service) AssumeExecutionRole(tx *store.Tx, machineID string) (sts.Session, error) {
	w, err := workers.Get(tx, machineID)
	if err != nil {
		return sts.Session{}, err
	}
	p, err := profiles.Get(tx, w.ProfileID)
	if err != nil {
		return sts.Session{}, err
	}
	cl, err := cluster.Get(tx, w.ClusterID)
	if err != nil {
		return sts.Session{}, err
	}
	if err := s.checkRole(tx, cl, p); err != nil {
		return sts.Session{}, err
	}
	return s.Sessions.AssumeForService(s.Calls.AsService(tx, podsPrincipal, cl.Scope), sts.ServiceRequest{
		Service: podsPrincipal, RoleARN: p.RoleARN, SessionName: w.NodeName, SourceARN: p.ARN,
	})
}
