package nodegroup

import (
	"cmp"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

// maxUnavailableLimit bounds both the number and the percentage.
const maxUnavailableLimit = 100

type scaling struct {
	MinSize     int `db:"min_size"`
	MaxSize     int `db:"max_size"`
	DesiredSize int `db:"desired_size"`
}

var defaultScaling = scaling{MinSize: 1, MaxSize: 2, DesiredSize: 2}

type scalingChange struct{ MinSize, MaxSize, DesiredSize *int }

func (s scaling) with(change scalingChange) scaling {
	return scaling{*cmp.Or(change.MinSize, &s.MinSize), *cmp.Or(change.MaxSize, &s.MaxSize), *cmp.Or(change.DesiredSize, &s.DesiredSize)}
}

func (s scaling) check(tx *store.Tx, exceeded api.Code) error {
	switch {
	case s.MinSize < 0:
		return eksapi.InvalidParameter.Errorf("minSize is %d; it must be at least 0.", s.MinSize)
	case s.MaxSize < 1:
		return eksapi.InvalidParameter.Errorf("maxSize is %d; it must be at least 1.", s.MaxSize)
	case s.MinSize > s.DesiredSize:
		return eksapi.InvalidParameter.Errorf("Minimum capacity %d can't be greater than desired size %d", s.MinSize, s.DesiredSize)
	case s.DesiredSize > s.MaxSize:
		return eksapi.InvalidParameter.Errorf("Desired capacity %d can't be greater than max size %d", s.DesiredSize, s.MaxSize)
	}
	return nodesQuota.Check(tx, s.MaxSize, exceeded)
}

// updateConfig is the budget of a rollout. Exactly one of its two numbers is set.
type updateConfig struct {
	MaxUnavailable           *int   `db:"max_unavailable"`
	MaxUnavailablePercentage *int   `db:"max_unavailable_percentage"`
	UpdateStrategy           string `db:"update_strategy"`
}

func (u updateConfig) with(change updateConfig) (updateConfig, error) {
	u.UpdateStrategy = cmp.Or(change.UpdateStrategy, u.UpdateStrategy)
	switch budget := cmp.Or(change.MaxUnavailable, change.MaxUnavailablePercentage); {
	case budget == nil:
		return u, nil
	case change.MaxUnavailable != nil && change.MaxUnavailablePercentage != nil:
		return u, eksapi.InvalidParameter.Errorf("updateConfig takes maxUnavailable or maxUnavailablePercentage, and not both.")
	case *budget < 1 || *budget > maxUnavailableLimit:
		return u, eksapi.InvalidParameter.Errorf("updateConfig's maxUnavailable or maxUnavailablePercentage is %d; it must be between 1 and %d.", *budget, maxUnavailableLimit)
	}
	u.MaxUnavailable, u.MaxUnavailablePercentage = change.MaxUnavailable, change.MaxUnavailablePercentage
	return u, nil
}

// toggle is an option of which only "off" is built. Its other members are refused for having no field here.
type toggle struct{ Enabled *bool }

func (t toggle) on() bool { return t.Enabled != nil && *t.Enabled }

// features are the options that both a create and an update take.
type features struct {
	NodeRepairConfig repairConfig
	WarmPoolConfig   toggle
}

func (f features) check() error {
	if f.WarmPoolConfig.on() {
		return api.NotBuilt("warm pools (warmPoolConfig.enabled)")
	}
	return f.NodeRepairConfig.check()
}
