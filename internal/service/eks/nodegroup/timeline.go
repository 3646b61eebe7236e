package nodegroup

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/eks/nodegroup/rollout"
	"github.com/slipway-k8s/slipway/internal/store"
)

// keptTimelines is how many of a group's rollouts are remembered.
const keptTimelines = 5

// History is the record of one rollout. Unlike its rolloutRow, it stays when the rollout is over.
type History struct {
	NodegroupID string `db:"nodegroup_id"`
	Number      int    `db:"number"` // counts the group's rollouts from 1
	UpdateID    string `db:"update_id"`
	From        string `db:"from_release"`
	To          string `db:"to_release"`
	Minimal     bool   `db:"minimal"` // it has no surge
	rollout.Timeline
}

var histories = store.NewTable[History]("eks_nodegroup_timelines", "nodegroup_id", "number")

// latestHistory returns nil if the group has none.
func latestHistory(tx *store.Tx, id string) (*History, error) {
	h, err := histories.One(tx, "WHERE nodegroup_id = $1 ORDER BY number DESC LIMIT 1", id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return &h, err
}

func beginHistory(tx *store.Tx, g group, to release, updateID string) error {
	number, err := store.Value[int](tx, "SELECT COALESCE(MAX(number), 0) + 1 FROM eks_nodegroup_timelines WHERE nodegroup_id = $1", g.ID)
	if err != nil {
		return err
	}
	if err := histories.DeleteAll(tx, "WHERE nodegroup_id = $1 AND number <= $2", g.ID, number-keptTimelines); err != nil {
		return err
	}
	return histories.Insert(tx, History{
		NodegroupID: g.ID, Number: number, UpdateID: updateID, From: g.label(), To: to.label(), Minimal: g.UpdateStrategy == minimalStrategy,
	})
}

func (r release) label() string {
	if r.SourceVersion == 0 {
		return r.ReleaseVersion
	}
	return fmt.Sprintf("%s (template version %d)", r.ReleaseVersion, r.SourceVersion)
}

// timelineAfter is the timeline as the plan leaves it.
func (p *rolling) timelineAfter(plan rollout.Plan) rollout.Timeline {
	seen := map[string]rollout.Sighting{}
	for _, w := range p.seen.Workers {
		// A reason may quote whatever a kubelet printed.
		reason := fmt.Sprintf("%.2000s", strings.ToValidUTF8(strings.Join(append([]string{p.reasons[w.ID]}, p.refusals[w.ID]...), "\n"), "?"))
		s := rollout.Sighting{Launched: p.member(w.ID).Launched, Cordoned: p.cordoned[w.ID], Reason: reason}
		if n := p.nodes[w.ID]; n != nil {
			s.Node = n.Name
		}
		seen[w.ID] = s
	}
	return p.timeline().After(plan, p.seen, seen, p.now, p.Clock.Pause(terminationPause))
}

func (p *rolling) timeline() rollout.Timeline {
	if p.history == nil {
		return rollout.Timeline{}
	}
	return p.history.Timeline
}

// saveTimeline keeps nothing for a rollout that an earlier Slipway began.
func (p *rolling) saveTimeline(tx *store.Tx, t rollout.Timeline) error {
	if p.history == nil {
		return nil
	}
	h := *p.history
	h.Timeline = t
	return histories.Update(tx, h)
}

// noteTimeline is for a pass that has no step to store.
func (p *rolling) noteTimeline(ctx context.Context, t rollout.Timeline) error {
	if p.history == nil || t.Equal(p.history.Timeline) {
		return nil
	}
	return p.write(ctx, p.snapshot, func(tx *store.Tx) error { return p.saveTimeline(tx, t) })
}

// Rollout is a rollout as a person reads it.
type Rollout struct {
	History
	Nodegroup string
	Update    eksapi.Update
	// Active is also true after a failure, while the rollout gives back what it borrowed.
	Active bool
}

// Rollouts lists the latest rollouts of each of a cluster's node groups.
func Rollouts(tx *store.Tx, clusterID string) ([]Rollout, error) {
	all, err := groups.All(tx, "WHERE cluster_id = $1 ORDER BY name", clusterID)
	if err != nil {
		return nil, err
	}
	var listed []Rollout
	for _, g := range all {
		unfinished, err := rollouts.Count(tx, "WHERE nodegroup_id = $1", g.ID)
		if err != nil {
			return nil, err
		}
		past, err := histories.All(tx, "WHERE nodegroup_id = $1 ORDER BY number DESC", g.ID)
		if err != nil {
			return nil, err
		}
		for i, h := range past {
			update, err := eksapi.GetUpdate(tx, h.UpdateID)
			if err != nil {
				return nil, err
			}
			listed = append(listed, Rollout{h, g.Name, update, i == 0 && unfinished > 0 && g.Status != deleting})
		}
	}
	return listed, nil
}
