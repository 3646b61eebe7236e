package cluster

import (
	"errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

type (
	// DescribeUpdateInput is DescribeUpdate's request.
	DescribeUpdateInput struct {
		Name     string `wire:",required"`
		UpdateID string `wire:",required"`
		SubjectNames
	}
	// ListUpdatesInput is ListUpdates's request.
	ListUpdatesInput struct {
		Name string `wire:",required"`
		SubjectNames
		eksapi.Paging
	}
	// ListUpdatesOutput is ListUpdates's reply.
	ListUpdatesOutput struct {
		UpdateIDs []string
		NextToken string
	}
)

// DescribeUpdate returns an Update of a cluster or of something in it.
func (s *Service) DescribeUpdate(c *api.Call, in DescribeUpdateInput) (eksapi.UpdateOutput, error) {
	subject, err := s.openSubject(c, "eks:DescribeUpdate", in.Name, in.SubjectNames)
	if err != nil {
		return eksapi.UpdateOutput{}, err
	}
	u, err := eksapi.GetUpdate(c.Tx, in.UpdateID)
	if errors.Is(err, store.ErrNotFound) || err == nil && u.SubjectID != subject.ID {
		return eksapi.UpdateOutput{}, eksapi.ResourceNotFound.Errorf("No update found for ID: %s", in.UpdateID)
	}
	return eksapi.UpdateOutput{Update: u.Describe()}, err
}

// ListUpdates returns the ids of the Updates of a cluster or of something in it.
func (s *Service) ListUpdates(c *api.Call, in ListUpdatesInput) (ListUpdatesOutput, error) {
	subject, err := s.openSubject(c, "eks:ListUpdates", in.Name, in.SubjectNames)
	if err != nil {
		return ListUpdatesOutput{}, err
	}
	updates, err := eksapi.UpdatesOf(c.Tx, subject.ID)
	if err != nil {
		return ListUpdatesOutput{}, err
	}
	ids := make([]string, len(updates))
	for i, u := range updates {
		ids[i] = u.ID
	}
	ids, next, err := eksapi.PageOfNames(c, "ListUpdates/"+subject.ID, in.Paging, ids)
	return ListUpdatesOutput{ids, next}, err
}

// openSubject authorizes the action on whatever the names lead to, or on the cluster if that is missing.
func (s *Service) openSubject(c *api.Call, action, name string, names SubjectNames) (Subject, error) {
	subject, err := s.findSubject(c, name, names)
	if err != nil {
		subject.ARN = ARN(c.Scope, name)
	}
	if denial := eksapi.Authorize(c, action, subject.ARN); denial != nil {
		return Subject{}, denial
	}
	return subject, err
}

func (s *Service) findSubject(c *api.Call, name string, names SubjectNames) (Subject, error) {
	if names.NodegroupName != "" && names.AddonName != "" {
		return Subject{}, eksapi.InvalidParameter.Errorf("Give nodegroupName or addonName, not both.")
	}
	cl, err := Find(c, name)
	if err != nil || names == (SubjectNames{}) {
		return Subject{ID: cl.ID, ARN: cl.ARN()}, err
	}
	for _, h := range s.config.Hooks {
		if h.Subject != nil {
			if subject, err := h.Subject(c, cl, names); err != nil || subject != (Subject{}) {
				return subject, err
			}
		}
	}
	return Subject{}, eksapi.ResourceNotFound.Errorf("The requested resource does not exist.")
}
