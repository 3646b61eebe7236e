package cluster

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

// UpdateConfigInput is UpdateClusterConfig's request.
type UpdateConfigInput struct {
	Name string `wire:",required"`
	Options
	AccessConfig       *struct{ AuthenticationMode AuthenticationMode }
	ClientRequestToken string
}

// change is one of the kinds of update that a request can ask for.
type change struct {
	updateType string
	params     []eksapi.Param
}

// UpdateClusterConfig changes one group of settings.
func (s *Service) UpdateClusterConfig(c *api.Call, in UpdateConfigInput) (eksapi.UpdateOutput, error) {
	keys := in.conditionKeys()
	if mode := orZero(in.AccessConfig).AuthenticationMode; mode != "" {
		keys = append(keys, api.NewKey("eks:authenticationMode", string(mode)))
	}
	cl, err := Open(c, "eks:UpdateClusterConfig", in.Name, keys...)
	if err != nil {
		return eksapi.UpdateOutput{}, err
	}
	token := api.ClientToken{Operation: "UpdateClusterConfig/" + cl.ID, Token: in.ClientRequestToken, Arguments: in}
	return eksapi.ChangeByUpdate(c, token, func() (eksapi.Update, error) { return s.updateConfig(c, cl, in) })
}

func (s *Service) updateConfig(c *api.Call, cl Cluster, in UpdateConfigInput) (eksapi.Update, error) {
	old := cl
	if err := in.apply(c.Tx, &cl); err != nil {
		return eksapi.Update{}, err
	}
	changes := in.changes(old, cl)
	switch {
	case len(changes) == 0:
		return eksapi.Update{}, eksapi.InvalidParameter.Errorf("No changes needed for the cluster configuration provided.")
	case len(changes) > 1:
		return eksapi.Update{}, eksapi.InvalidParameter.Errorf("Only one type of update can be allowed. The request asks for %s and %s.", changes[0].updateType, changes[1].updateType)
	}
	if err := refuseWhileUpdating(c.Tx, cl, changes[0].updateType); err != nil {
		return eksapi.Update{}, err
	}
	if err := cl.RequireServing(); err != nil {
		return eksapi.Update{}, err
	}
	if err := s.updateNetwork(c, old, cl); err != nil {
		return eksapi.Update{}, err
	}
	cl.Status, cl.Generation = Updating, cl.Generation+1
	if err := save(c.Tx, cl); err != nil {
		return eksapi.Update{}, err
	}
	return eksapi.BeginUpdate(c, cl.ID, cl.ID, changes[0].updateType, changes[0].params...)
}

func (in UpdateConfigInput) apply(tx *store.Tx, cl *Cluster) error {
	if err := cmp.Or(in.refuseUnbuilt(), orZero(in.Logging).check()); err != nil {
		return err
	}
	vpc, network := orZero(in.ResourcesVPCConfig), orZero(in.KubernetesNetworkConfig)
	if vpc.SubnetIDs != nil {
		cl.SubnetIDs = vpc.SubnetIDs
	}
	if vpc.SecurityGroupIDs != nil {
		cl.SecurityGroupIDs = vpc.SecurityGroupIDs
	}
	if network.ServiceIPv4CIDR != "" && network.ServiceIPv4CIDR != cl.ServiceCIDR.String() {
		return eksapi.InvalidParameter.Errorf("kubernetesNetworkConfig.serviceIpv4Cidr cannot be changed after the cluster is created.")
	}
	if err := vpc.applyAccess(tx, cl); err != nil {
		return err
	}
	if to := orZero(in.AccessConfig).AuthenticationMode; to != "" {
		if to != cl.AuthenticationMode.next() {
			return eksapi.InvalidParameter.Errorf("Unsupported authentication mode update from %s to %s", cl.AuthenticationMode, to)
		}
		cl.AuthenticationMode = to
	}
	return in.applyStored(cl)
}

func (m AuthenticationMode) next() AuthenticationMode {
	return map[AuthenticationMode]AuthenticationMode{ConfigMap: APIAndConfigMap, APIAndConfigMap: API}[m]
}

// changes lists the kinds of update that turn old into cl.
func (in UpdateConfigInput) changes(old, cl Cluster) []change {
	var all []change
	add := func(asked bool, updateType string, params ...eksapi.Param) {
		if asked {
			all = append(all, change{updateType, params})
		}
	}
	param := func(name, value string) eksapi.Param { return eksapi.Param{Type: name, Value: value} }
	add(cl.AuthenticationMode != old.AuthenticationMode, "AccessConfigUpdate", param("AuthenticationMode", strconv.Quote(string(cl.AuthenticationMode))))
	add(!sameAccess(old, cl), "EndpointAccessUpdate", cl.accessParams()...)
	add(!samePlacement(old, cl), "VpcConfigUpdate", param("Subnets", listJSON(cl.SubnetIDs)), param("SecurityGroups", listJSON(cl.SecurityGroupIDs)))
	add(orZero(in.Logging).changes(cl.Logs), loggingUpdate, orZero(in.Logging).param())
	add(in.DeletionProtection != nil, "DeletionProtectionUpdate", param("DeletionProtection", strconv.FormatBool(cl.DeletionProtection)))
	add(orZero(in.UpgradePolicy).SupportType != "", "UpgradePolicyUpdate", param("UpgradePolicy", fmt.Sprintf(`{"supportType":%q}`, cl.SupportType)))
	add(in.ZonalShiftConfig != nil, "ZonalShiftConfigUpdate", param("ZonalShiftConfig", fmt.Sprintf(`{"enabled":%t}`, orZero(cl.ZonalShift))))
	add(orZero(in.ControlPlaneScalingConfig).Tier != "", "ControlPlaneScalingConfigUpdate", param("UpdatedTier", cl.ScalingTier), param("PreviousTier", old.ScalingTier))
	add(in.RemoteNetworkConfig != nil, "RemoteNetworkConfigUpdate", param("RemoteNetworkConfig",
		fmt.Sprintf(`{"remoteNodeNetworks":%s,"remotePodNetworks":%s}`, networksJSON(cl.RemoteNodeNetworks), networksJSON(cl.RemotePodNetworks))))
	return all
}

func networksJSON(cidrs []string) string {
	if len(cidrs) == 0 {
		return "[]"
	}
	return `[{"cidrs":` + listJSON(cidrs) + `}]`
}

func refuseWhileUpdating(tx *store.Tx, cl Cluster, what string) error {
	running, err := eksapi.RunningUpdate(tx, cl.ID)
	if err != nil || running == nil {
		return err
	}
	return eksapi.ResourceInUse.Errorf("Cannot %s because cluster %s currently has update %s in progress", what, cl.Name, running.ID).With("clusterName", cl.Name)
}

// endUpdate makes the cluster ACTIVE, and ends its running update with this failure, if any.
func endUpdate(tx *store.Tx, cl *Cluster, failure *eksapi.UpdateError) error {
	cl.Status = Active
	running, err := eksapi.RunningUpdate(tx, cl.ID)
	if err != nil || running == nil {
		return err
	}
	return eksapi.FinishUpdate(tx, running.ID, failure)
}
