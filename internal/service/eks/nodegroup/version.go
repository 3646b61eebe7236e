package nodegroup

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/eks/nodegroup/rollout"
	"github.com/slipway-k8s/slipway/internal/store"
)

const minimalStrategy = "MINIMAL"

type versionInput struct {
	reference
	imageChoice
	LaunchTemplate     *templateReference
	Force              bool
	ClientRequestToken string
}

func (s *Service) updateNodegroupVersion(c *api.Call, in versionInput) (eksapi.UpdateOutput, error) {
	cl, g, err := s.open(c, "eks:UpdateNodegroupVersion", in.reference)
	if err != nil {
		return eksapi.UpdateOutput{}, err
	}
	token := api.ClientToken{Operation: "UpdateNodegroupVersion/" + g.ID, Token: in.ClientRequestToken, Arguments: in}
	return eksapi.ChangeByUpdate(c, token, func() (eksapi.Update, error) { return s.updateVersion(c, cl, g, in) })
}

func (s *Service) updateVersion(c *api.Call, cl cluster.Cluster, g group, in versionInput) (eksapi.Update, error) {
	if err := cmp.Or(cl.RequireServing(), checkUpdatable(c.Tx, cl, g)); err != nil {
		return eksapi.Update{}, err
	}
	target, err := s.target(c, cl, g, in)
	if err != nil {
		return eksapi.Update{}, err
	}
	if err := s.beginRollout(s.asService(c.Tx, cl), cl, target, in.Force); err != nil {
		return eksapi.Update{}, eksapi.Restate(err, "")
	}
	g.Status, g.Generation, g.ModifiedAt = updating, g.Generation+1, c.Now
	if err := errors.Join(save(c.Tx, g), setIssues(c.Tx, g.ID, nil)); err != nil {
		return eksapi.Update{}, err
	}
	var params paramList
	params.add("Version", target.Version, g.AMIType != ec2.CustomAMIType)
	params.add("ReleaseVersion", target.ReleaseVersion, g.AMIType != ec2.CustomAMIType)
	params.add("LaunchTemplateName", g.SourceName, g.SourceID != "")
	params.add("LaunchTemplateVersion", strconv.Itoa(target.SourceVersion), g.SourceID != "")
	update, err := eksapi.BeginUpdate(c, cl.ID, g.ID, "VersionUpdate", params...)
	if err != nil {
		return update, err
	}
	return update, beginHistory(c.Tx, g, target.release, update.ID)
}

// target is the group as the update would leave it.
func (s *Service) target(c *api.Call, cl cluster.Cluster, g group, in versionInput) (group, error) {
	source, err := s.openSource(c, in.LaunchTemplate)
	if in.LaunchTemplate == nil {
		source, err = s.sourceOf(c, g)
	}
	switch {
	case err != nil && in.LaunchTemplate == nil:
		return g, eksapi.Restate(err, "")
	case err != nil:
		return g, err
	case source.TemplateID != "" && g.SourceID == "":
		return g, eksapi.InvalidParameter.Errorf("The node group was created without a launch template, so it cannot be given one.")
	case source.TemplateID != g.SourceID:
		return g, eksapi.InvalidParameter.Errorf("The node group uses the launch template %s; only its version can be changed.", g.SourceID)
	}
	if in.Version == "" && strings.HasPrefix(in.ReleaseVersion, g.Version+".") && g.AMIType != ec2.CustomAMIType {
		in.Version = g.Version
	}
	target, err := s.choose(c, g, in.imageChoice, cl.Version, source)
	if err == nil && target.Version < g.Version && g.AMIType != ec2.CustomAMIType {
		err = eksapi.InvalidParameter.Errorf("Requested Nodegroup Kubernetes version %s is older than the node group's version %s.", target.Version, g.Version)
	}
	return target, err
}

func (s *Service) beginRollout(c *api.Call, cl cluster.Cluster, target group, force bool) error {
	live, err := s.Scaling.Group(c.Tx, target.ScalingGroupID)
	if err != nil {
		return err
	}
	zones, err := s.countZones(c.Tx, target.SubnetIDs)
	if err != nil {
		return err
	}
	earlier, err := rolloutOf(c.Tx, target.ID)
	if err != nil {
		return err
	}
	var unwinding *rollout.State
	if earlier != nil {
		unwinding = &earlier.State
	}
	state := rollout.Begin(rollout.Options{
		Minimal: target.UpdateStrategy == minimalStrategy, Force: force, Zones: zones,
		MaxUnavailable: *cmp.Or(target.MaxUnavailable, new(0)), MaxUnavailablePercentage: *cmp.Or(target.MaxUnavailablePercentage, new(0)),
	}, rollout.Group{Sizes: sizesOf(live), Increases: live.Increases}, unwinding)
	if err := s.reviseTemplate(c, cl, target); err != nil {
		return err
	}
	return rolloutRow{target.ID, target.release, target.InstanceTypes, live.TemplateVersion, state}.save(c.Tx)
}

// countZones leaves out subnets that have been deleted.
func (s *Service) countZones(tx *store.Tx, subnetIDs []string) (int, error) {
	zones := map[string]bool{}
	for _, id := range subnetIDs {
		subnet, err := s.EC2.Subnet(tx, id)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return 0, err
		}
		zones[subnet.Zone] = true
	}
	return len(zones), nil
}

func checkClusterUpgrade(tx *store.Tx, cl cluster.Cluster) error {
	lagging, err := store.Values[string](tx, "SELECT name FROM eks_nodegroups WHERE cluster_id = $1 AND version <> $2 AND status <> $3 ORDER BY name",
		cl.ID, cl.Version, deleting)
	if err != nil || len(lagging) == 0 {
		return err
	}
	return eksapi.InvalidParameter.Errorf("Nodegroups %s must be updated to match cluster version %s before updating cluster version",
		strings.Join(lagging, ", "), cl.Version).With("clusterName", cl.Name)
}
