// Package cni gives a node its pod network, in which each pod has an address of the node's subnet.
package cni

import (
	"encoding/json"
	"errors"
	"net/netip"
	"slices"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

// Directories of the node. The installer's pod mounts each below /host.
const (
	PluginDir  = "/opt/cni/bin"
	ConfigDir  = "/etc/cni/net.d"
	NetworkDir = "/etc/slipway/network"
)

const (
	networkPath = NetworkDir + "/addresses.json"
	// widestSubnet is the prefix length that holds any subnet of a VPC.
	widestSubnet = 16
)

// Network is the addresses that the VPC routes to one node.
type Network struct {
	Node netip.Addr   `json:"node"`
	Pods []netip.Addr `json:"pods"`
}

// File is how a worker's spec hands the addresses to the installer.
func (n Network) File() (fleet.File, error) {
	content, err := json.Marshal(n)
	return fleet.File{Path: networkPath, Mode: 0o644, Content: content}, err
}

// ConfigFile is the configuration itself, for a node on which no installer runs.
func (n Network) ConfigFile() (fleet.File, error) {
	content, err := n.config()
	return fleet.File{Path: configPath, Mode: 0o644, Content: content}, err
}

type (
	configList struct {
		CNIVersion string   `json:"cniVersion"`
		Name       string   `json:"name"`
		Plugins    []plugin `json:"plugins"`
	}
	plugin struct {
		Type         string          `json:"type"`
		IPAM         *ipam           `json:"ipam,omitempty"`
		Backend      string          `json:"backend,omitempty"`
		Capabilities map[string]bool `json:"capabilities,omitempty"`
	}
	ipam struct {
		Type    string           `json:"type"`
		DataDir string           `json:"dataDir"`
		Ranges  [][]addressRange `json:"ranges"` // a pod gets one address from each inner list
		Routes  []route          `json:"routes"`
	}
	addressRange struct {
		Subnet  netip.Prefix `json:"subnet"`
		Start   netip.Addr   `json:"rangeStart"`
		End     netip.Addr   `json:"rangeEnd"`
		Gateway netip.Addr   `json:"gateway"`
	}
	route struct {
		Destination string `json:"dst"`
	}
)

// config routes every packet of a pod through its node, with the pod's own address as the source.
func (n Network) config() ([]byte, error) {
	if !n.Node.Is4() || len(n.Pods) == 0 {
		return nil, errors.New("the node has no IPv4 addresses for itself and its pods")
	}
	return json.MarshalIndent(configList{CNIVersion: "1.0.0", Name: "aws-cni", Plugins: []plugin{
		{Type: "ptp", IPAM: &ipam{
			// Leases end with the boot, as the pods do.
			Type: "host-local", DataDir: "/run/cni/leases",
			Ranges: [][]addressRange{n.ranges()}, Routes: []route{{"0.0.0.0/0"}},
		}},
		{Type: "portmap", Backend: "nftables", Capabilities: map[string]bool{"portMappings": true}},
	}}, "", "  ")
}

// ranges covers exactly the pods' addresses.
func (n Network) ranges() []addressRange {
	subnet := netip.PrefixFrom(n.Node, widestSubnet).Masked()
	var ranges []addressRange
	for _, address := range slices.SortedFunc(slices.Values(n.Pods), netip.Addr.Compare) {
		if last := len(ranges) - 1; last >= 0 && ranges[last].End.Next() == address {
			ranges[last].End = address
			continue
		}
		ranges = append(ranges, addressRange{Subnet: subnet, Start: address, End: address, Gateway: n.Node})
	}
	return ranges
}
