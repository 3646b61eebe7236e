package nodegroup

import (
	"errors"

	"github.com/slipway-k8s/slipway/internal/store"
)

// Summary is a node group at a glance.
type Summary struct {
	Name, Status, Release string
	Min, Max, Desired     int
	Rolling               bool
	Issues                []string // each as "code: message"
}

// Summaries lists a cluster's node groups by name.
func (s *Service) Summaries(tx *store.Tx, clusterID string) ([]Summary, error) {
	all, err := groups.All(tx, "WHERE cluster_id = $1 ORDER BY name", clusterID)
	if err != nil {
		return nil, err
	}
	listed := make([]Summary, len(all))
	for i, g := range all {
		if listed[i], err = s.summarize(tx, g); err != nil {
			return nil, err
		}
	}
	return listed, nil
}

func (s *Service) summarize(tx *store.Tx, g group) (Summary, error) {
	sizes, err := s.liveScaling(tx, g)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return Summary{}, err
	}
	unfinished, err := rollouts.Count(tx, "WHERE nodegroup_id = $1", g.ID)
	if err != nil {
		return Summary{}, err
	}
	summary := Summary{
		Name: g.Name, Status: string(g.Status), Release: g.ReleaseVersion, Rolling: unfinished > 0 && g.Status != deleting,
		Min: sizes.MinSize, Max: sizes.MaxSize, Desired: sizes.DesiredSize,
	}
	issues, err := issuesOf(tx, g.ID)
	for _, i := range issues {
		summary.Issues = append(summary.Issues, i.Code+": "+i.Message)
	}
	return summary, err
}
