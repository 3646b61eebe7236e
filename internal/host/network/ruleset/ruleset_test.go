package ruleset_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/fleet/topology"
	"github.com/slipway-k8s/slipway/internal/host/network/ruleset"
)

// named is one network, in which every id and label begins with the given text.
func named(text string) topology.Network {
	block := netip.MustParsePrefix("10.0.0.0/24")
	return topology.Network{
		VPC:     topology.VPC{ID: text, CIDR: block, InternetGateway: text + "igw"},
		Subnets: []topology.Subnet{{ID: text, CIDR: block, ACLID: text, RouteTableID: text}},
		Interfaces: []topology.Interface{
			{ID: text + "a", Label: text, SubnetID: text, Address: netip.MustParseAddr("10.0.0.4"), GroupIDs: []string{text}},
			{ID: text + "b", Label: text, SubnetID: text, Address: netip.MustParseAddr("10.0.0.5"), GroupIDs: []string{text}},
		},
		Rules:   []topology.Rule{{ID: text, GroupID: text, PeerGroupID: text, Ports: topology.Ports{Protocol: topology.TCP, From: 80, To: 90}}},
		Entries: []topology.Entry{{ACLID: text, CIDR: block, Ports: topology.Ports{Protocol: topology.ICMP, From: 3, To: 4}}},
		Routes:  []topology.Route{{TableID: text, Destination: netip.MustParsePrefix("0.0.0.0/0"), Target: text + "igw"}},
	}
}

func TestNoNameReachesTheRules(t *testing.T) {
	if plain, odd := ruleset.Compile(named("x")), ruleset.Compile(named("\"}\nflush ruleset #")); plain != odd {
		t.Errorf("names changed the rules from\n%s\nto\n%s", plain, odd)
	}
}

func TestInterfacesWithTheSameGroupsShareTheirRules(t *testing.T) {
	rules := ruleset.Compile(named("x"))
	for _, part := range []string{"meta l4proto 6 th dport 80-90 return", "elements = { 10.0.0.4, 10.0.0.5 }", "icmp type 3 icmp code 4 drop"} {
		if n := strings.Count(rules, part); n != 1 {
			t.Errorf("%q appears %d times in\n%s", part, n, rules)
		}
	}
}

func TestAnUnknownNetworkForwardsNothing(t *testing.T) {
	if rules := ruleset.Compile(topology.Network{}); !strings.Contains(rules, "policy drop") || strings.Contains(rules, "accept") {
		t.Error(rules)
	}
}
