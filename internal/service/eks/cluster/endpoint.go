package cluster

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/fleet/topology"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

var (
	everywhere      = netip.MustParsePrefix("0.0.0.0/0")
	publicCIDRQuota = api.Quota{Name: "eks.public-access-cidrs", Description: "Public endpoint access CIDR ranges per cluster", Default: 40}
)

// applyAccess copies to the cluster those of the endpoint's settings that are given.
func (v VPCConfig) applyAccess(tx *store.Tx, cl *Cluster) error {
	if v.EndpointPublicAccess != nil {
		cl.PublicEndpoint = *v.EndpointPublicAccess
	}
	if v.EndpointPrivateAccess != nil {
		cl.PrivateEndpoint = *v.EndpointPrivateAccess
	}
	if !cl.PublicEndpoint && !cl.PrivateEndpoint {
		return eksapi.InvalidParameter.Errorf("Private and public endpoint access cannot both be false.")
	}
	if err := publicCIDRQuota.Check(tx, len(v.PublicAccessCIDRs), eksapi.InvalidParameter); err != nil || len(v.PublicAccessCIDRs) == 0 {
		return err
	}
	cl.PublicCIDRs = nil
	for _, text := range v.PublicAccessCIDRs {
		block, err := netip.ParsePrefix(text)
		if err != nil || !block.Addr().Is4() || block != block.Masked() {
			return eksapi.InvalidParameter.Errorf("resourcesVpcConfig.publicAccessCidrs %.64q is not a valid IPv4 CIDR block.", text)
		}
		if !slices.Contains(cl.PublicCIDRs, block) {
			cl.PublicCIDRs = append(cl.PublicCIDRs, block)
		}
	}
	return nil
}

func (c Cluster) publicCIDRs() []string {
	texts := make([]string, len(c.PublicCIDRs))
	for i, block := range c.PublicCIDRs {
		texts[i] = block.String()
	}
	return texts
}

// limitEndpoint tells the hosts who may use the cluster's endpoint.
func limitEndpoint(tx *store.Tx, cl Cluster) error {
	access := topology.Access{PublicOff: !cl.PublicEndpoint, PrivateOff: !cl.PrivateEndpoint}
	// A cluster that is open to all is open to callers by IPv6 too.
	if !slices.Contains(cl.PublicCIDRs, everywhere) {
		access.PublicCIDRs = cl.PublicCIDRs
	}
	return fleet.SetForwardAccess(tx, cl.ID, cl.VPCID, access)
}

func sameAccess(a, b Cluster) bool {
	return a.PublicEndpoint == b.PublicEndpoint && a.PrivateEndpoint == b.PrivateEndpoint && sameSet(a.publicCIDRs(), b.publicCIDRs())
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Compact(slices.Sorted(slices.Values(a))), slices.Compact(slices.Sorted(slices.Values(b))))
}

func (c Cluster) accessParams() []eksapi.Param {
	return []eksapi.Param{
		{Type: "EndpointPublicAccess", Value: strconv.FormatBool(c.PublicEndpoint)},
		{Type: "EndpointPrivateAccess", Value: strconv.FormatBool(c.PrivateEndpoint)},
		{Type: "PublicAccessCidrs", Value: listJSON(c.publicCIDRs())},
	}
}

func listJSON(items []string) string {
	text, _ := json.Marshal(append([]string{}, items...)) // a list of strings always encodes
	return string(text)
}

// ExplainRefusal says why the endpoint turned away a caller from outside the VPC, and what to do about it.
func (c Cluster) ExplainRefusal(caller netip.Addr) (message, explanation string) {
	change := fmt.Sprintf("aws eks update-cluster-config --region %s --name %s --resources-vpc-config ", c.Scope.Region, c.Name)
	if c.PublicEndpoint {
		allowed := listJSON(append(c.publicCIDRs(), netip.PrefixFrom(caller, caller.BitLen()).String()))
		return fmt.Sprintf("The caller's address %s is not in the publicAccessCidrs of cluster %s.", caller, c.Name),
			fmt.Sprintf("To let it in:\n\n  %s'{\"publicAccessCidrs\":%s}'\n", change, allowed)
	}
	return fmt.Sprintf("Cluster %s has only a private endpoint, and %s is outside %s.", c.Name, caller, c.VPCID),
		fmt.Sprintf("Run the client inside the VPC, with the same kubeconfig and variables:\n\n  slipway vpc exec %s -- kubectl get nodes\n\n"+
			"Or turn the public endpoint on (endpoint_public_access in Terraform):\n\n  %sendpointPublicAccess=true\n", c.VPCID, change)
}

// WayFrom judges the connection that a worker's kubelet opens to its cluster.
func WayFrom(tx *store.Tx, machineID string) (way topology.Verdict, err error) {
	worker, err := fleet.GetMachine(tx, machineID)
	if err != nil {
		return way, err
	}
	all, err := Members(tx, worker.Owner)
	if err != nil {
		return way, err
	}
	network, err := fleet.GetNetwork(tx, worker.Network)
	if err != nil {
		return way, err
	}
	for _, member := range apiAddresses(all) {
		if way = network.Judge(topology.Flow{From: worker.Address, To: member.Addr(), Protocol: topology.TCP, Port: int(member.Port())}); way.Allowed() {
			break
		}
	}
	return way, nil
}
