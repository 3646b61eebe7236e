package nodegroup

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

type updateInput struct {
	reference
	ScalingConfig scalingChange
	Labels        labelsChange
	Taints        taintsChange
	UpdateConfig  updateConfig
	features
	ClientRequestToken string
}

func (s *Service) updateNodegroupConfig(c *api.Call, in updateInput) (eksapi.UpdateOutput, error) {
	cl, g, err := s.open(c, "eks:UpdateNodegroupConfig", in.reference)
	if err != nil {
		return eksapi.UpdateOutput{}, err
	}
	token := api.ClientToken{Operation: "UpdateNodegroupConfig/" + g.ID, Token: in.ClientRequestToken, Arguments: in}
	return eksapi.ChangeByUpdate(c, token, func() (eksapi.Update, error) { return s.update(c, cl, g, in) })
}

func (s *Service) update(c *api.Call, cl cluster.Cluster, g group, in updateInput) (eksapi.Update, error) {
	if err := cmp.Or(in.check(), cl.RequireServing(), checkUpdatable(c.Tx, cl, g)); err != nil {
		return eksapi.Update{}, err
	}
	params := in.params()
	if len(params) == 0 {
		return eksapi.Update{}, eksapi.InvalidParameter.Errorf("The request changes nothing: give scalingConfig, labels, taints, updateConfig or nodeRepairConfig.")
	}
	next, err := g.with(in)
	if err != nil {
		return eksapi.Update{}, err
	}
	if next.Revision != g.Revision {
		if err := s.reviseTemplate(s.asService(c.Tx, cl), cl, next); err != nil {
			return eksapi.Update{}, eksapi.Restate(err, "")
		}
	}
	if next.scaling != g.scaling {
		if err := next.scaling.check(c.Tx, eksapi.InvalidParameter); err != nil {
			return eksapi.Update{}, err
		}
		if err := s.resize(s.asService(c.Tx, cl), next); err != nil {
			return eksapi.Update{}, eksapi.Restate(err, "")
		}
	}
	next.Status, next.Generation, next.ModifiedAt = updating, g.Generation+1, c.Now
	if err := save(c.Tx, next); err != nil {
		return eksapi.Update{}, err
	}
	return eksapi.BeginUpdate(c, cl.ID, g.ID, "ConfigUpdate", params...)
}

func checkUpdatable(tx *store.Tx, cl cluster.Cluster, g group) error {
	if g.Status == active || g.Status == degraded {
		return nil
	}
	running, err := eksapi.RunningUpdate(tx, g.ID)
	if err != nil {
		return err
	}
	reason := "it is " + string(g.Status)
	if running != nil {
		reason = "it has update " + running.ID + " in progress"
	}
	return eksapi.ResourceInUse.Errorf("Nodegroup cannot be updated as it is currently not in Active State: %s.", reason).
		With("clusterName", cl.Name).With("nodegroupName", g.Name)
}

func (g group) with(in updateInput) (_ group, err error) {
	if g.scaling = g.scaling.with(in.ScalingConfig); in.NodeRepairConfig.Enabled != nil {
		g.repairConfig = in.NodeRepairConfig
	}
	if g.updateConfig, err = g.updateConfig.with(in.UpdateConfig); err != nil {
		return g, err
	}
	if len(in.markParams()) == 0 {
		return g, nil
	}
	if g.marks, err = g.withLabels(in.Labels); err != nil {
		return g, err
	}
	if g.marks, err = g.withTaints(in.Taints); err != nil {
		return g, err
	}
	g.Revision++
	return g, g.marks.check()
}

// params records what the request gave, and nothing else.
func (in updateInput) params() paramList {
	params := in.markParams()
	params.number("MinSize", in.ScalingConfig.MinSize)
	params.number("MaxSize", in.ScalingConfig.MaxSize)
	params.number("DesiredSize", in.ScalingConfig.DesiredSize)
	params.number("MaxUnavailable", in.UpdateConfig.MaxUnavailable)
	params.number("MaxUnavailablePercentage", in.UpdateConfig.MaxUnavailablePercentage)
	params.add("UpdateStrategy", in.UpdateConfig.UpdateStrategy, in.UpdateConfig.UpdateStrategy != "")
	params.add("NodeRepairEnabled", strconv.FormatBool(in.NodeRepairConfig.on()), in.NodeRepairConfig.Enabled != nil)
	params.add("WarmPoolEnabled", "false", in.WarmPoolConfig.Enabled != nil)
	return params
}

func (in updateInput) markParams() paramList {
	var params paramList
	params.add("LabelsToAdd", compact(in.Labels.AddOrUpdateLabels), len(in.Labels.AddOrUpdateLabels) > 0)
	params.add("LabelsToRemove", compact(in.Labels.RemoveLabels), len(in.Labels.RemoveLabels) > 0)
	params.taints("TaintsToAdd", in.Taints.AddOrUpdateTaints)
	params.taints("TaintsToRemove", in.Taints.RemoveTaints)
	return params
}

type paramList []eksapi.Param

func (p *paramList) add(name, value string, given bool) {
	if given {
		*p = append(*p, eksapi.Param{Type: name, Value: value})
	}
}

func (p *paramList) number(name string, value *int) {
	if value != nil {
		p.add(name, strconv.Itoa(*value), true)
	}
}

type taintParam struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitempty"`
	Effect string `json:"effect"`
}

func (p *paramList) taints(name string, taints []taint) {
	var listed []taintParam
	for _, t := range taints {
		listed = append(listed, taintParam(t))
	}
	p.add(name, compact(listed), len(listed) > 0)
}

func compact[T map[string]string | []string | []taintParam](value T) string {
	text, _ := json.Marshal(value) // cannot fail for strings
	return string(text)
}
