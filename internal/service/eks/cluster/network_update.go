package cluster

import (
	"errors"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

func samePlacement(a, b Cluster) bool {
	return sameSet(a.SubnetIDs, b.SubnetIDs) && sameSet(a.SecurityGroupIDs, b.SecurityGroupIDs)
}

// updateNetwork checks and carries out the part of an update that concerns the VPC.
func (s *Service) updateNetwork(c *api.Call, old, cl Cluster) error {
	if !sameAccess(old, cl) {
		return limitEndpoint(c.Tx, cl)
	}
	if samePlacement(old, cl) {
		return nil
	}
	vpc, err := s.readNetwork(c, cl.Name, cl.RoleARN, VPCConfig{SubnetIDs: cl.SubnetIDs, SecurityGroupIDs: cl.SecurityGroupIDs})
	if err != nil {
		return err
	}
	if vpc.ID != cl.VPCID {
		return eksapi.InvalidParameter.Errorf("The subnets are in %s, and a cluster cannot leave its VPC %s.", vpc.ID, cl.VPCID)
	}
	if err := s.checkSameZones(c.Tx, old, cl); err != nil {
		return err
	}
	all, err := Members(c.Tx, cl.ID)
	if err != nil {
		return err
	}
	for _, m := range where(all, func(m Member) bool { return m.InterfaceID != "" }) {
		if err := s.config.Network.SetManagedInterfaceGroups(c, m.InterfaceID, cl.memberGroups()); err != nil {
			return restateRead(err)
		}
	}
	return nil
}

func (c Cluster) memberGroups() []string {
	return append([]string{c.ClusterGroupID}, c.SecurityGroupIDs...)
}

// checkSameZones lets any zone stand in for that of a subnet that has been deleted.
func (s *Service) checkSameZones(tx *store.Tx, old, cl Cluster) error {
	had, complete, err := s.zonesOf(tx, old.SubnetIDs)
	if err != nil {
		return err
	}
	asked, _, err := s.zonesOf(tx, cl.SubnetIDs)
	dropped := slices.ContainsFunc(had, func(zone string) bool { return !slices.Contains(asked, zone) })
	if err == nil && (dropped || complete && len(asked) != len(had)) {
		err = eksapi.InvalidParameter.Errorf("Provided subnets belong to the AZs '%s'. But they should belong to the exact set of AZs '%s' in which subnets were provided during cluster creation.",
			strings.Join(asked, ","), strings.Join(had, ","))
	}
	return err
}

func (s *Service) zonesOf(tx *store.Tx, subnetIDs []string) (zones []string, complete bool, err error) {
	for _, id := range subnetIDs {
		if subnet, err := s.config.Network.Subnet(tx, id); err == nil {
			zones = append(zones, subnet.Zone)
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, false, err
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(zones))), len(zones) == len(subnetIDs), nil
}
