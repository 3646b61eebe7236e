package ec2

import (
	"cmp"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
)

// permission is the form in which requests and replies hold the rules that share their ports.
type permission struct {
	IPProtocol       string `wire:",required"`
	FromPort, ToPort *int
	IPRanges         []ipv4Range `wire:",always"`
	IPv6Ranges       []ipv6Range `wire:",always"`
	UserIDGroupPairs []groupPair `wire:",always"`
	PrefixListIDs    []struct{}  `wire:",always"` // with no fields, so that a request's are refused by name
}

type (
	ipv4Range struct{ CIDRIP, Description string }
	ipv6Range struct{ CIDRIPv6, Description string }
	groupPair struct{ GroupID, GroupName, UserID, Description string }
)

// rulesFor makes a rule of the group, as yet without an id, for each peer.
func (p permission) rulesFor(c *api.Call, g SecurityGroup, egress bool) ([]rule, error) {
	allowed, err := parsePorts(p.IPProtocol, p.FromPort, p.ToPort)
	if err != nil {
		return nil, err
	}
	var made []rule
	add := func(peer traffic, description string, invalid error) {
		err = cmp.Or(err, invalid, checkGroupText("rule description", description))
		peer.ports, peer.Egress = allowed, egress
		made = append(made, rule{Scope: g.Scope, GroupID: g.ID, Description: description, traffic: peer})
	}
	for _, r := range p.IPRanges {
		block, invalid := parseIPv4("CidrIp", r.CIDRIP)
		add(traffic{CIDR: block}, r.Description, invalid)
	}
	for _, r := range p.IPv6Ranges {
		block, invalid := parseIPv6("CidrIpv6", r.CIDRIPv6)
		add(traffic{CIDR: block}, r.Description, invalid)
	}
	for _, pair := range p.UserIDGroupPairs {
		peer, invalid := pair.resolve(c, g)
		add(traffic{PeerGroupID: peer.ID}, pair.Description, invalid)
	}
	if len(made) == 0 {
		return nil, missingParameter.Errorf("A permission needs a CIDR block or a security group as its peer.")
	}
	return made, err
}

// resolve finds the group that a rule of g refers to.
func (pair groupPair) resolve(c *api.Call, g SecurityGroup) (SecurityGroup, error) {
	if pair.UserID != "" && pair.UserID != c.Scope.Account {
		return SecurityGroup{}, api.NotBuilt("rules that refer to another account's security group")
	}
	if pair.GroupID == "" {
		return groupNamed(c, g.VPCID, pair.GroupName)
	}
	peer, err := groups.find(c, pair.GroupID)
	if err == nil && peer.VPCID != g.VPCID {
		return peer, GroupNotFound.Errorf("You have specified two resources that belong to different networks: %s is in %s, and %s in %s.",
			g.ID, g.VPCID, peer.ID, peer.VPCID)
	}
	return peer, err
}

// permissionsOf gathers the rules of one direction by their ports.
func permissionsOf(all []rule, egress bool) []permission {
	var seen []ports
	var permissions []permission
	for _, r := range all {
		if r.Egress != egress {
			continue
		}
		at := slices.Index(seen, r.ports)
		if at < 0 {
			at, seen = len(seen), append(seen, r.ports)
			permissions = append(permissions, r.permission())
		}
		switch p := &permissions[at]; {
		case r.CIDR.Addr().Is4():
			p.IPRanges = append(p.IPRanges, ipv4Range{r.CIDR.String(), r.Description})
		case r.CIDR.Addr().Is6():
			p.IPv6Ranges = append(p.IPv6Ranges, ipv6Range{r.CIDR.String(), r.Description})
		default:
			p.UserIDGroupPairs = append(p.UserIDGroupPairs, groupPair{GroupID: r.PeerGroupID, UserID: r.Scope.Account, Description: r.Description})
		}
	}
	return permissions
}

func (p ports) permission() permission {
	if p.numbered() {
		return permission{IPProtocol: p.Protocol, FromPort: &p.FromPort, ToPort: &p.ToPort}
	}
	return permission{IPProtocol: p.Protocol}
}

func addPermissionAttributes(a filter.Attributes, prefix string, permissions []permission) {
	var protocols, from, to, ipv4, ipv6, peers []string
	for _, p := range permissions {
		protocols = append(protocols, p.IPProtocol)
		if p.FromPort != nil {
			from, to = append(from, intText(*p.FromPort)...), append(to, intText(*p.ToPort)...)
		}
		ipv4 = append(ipv4, mapped(p.IPRanges, func(r ipv4Range) string { return r.CIDRIP })...)
		ipv6 = append(ipv6, mapped(p.IPv6Ranges, func(r ipv6Range) string { return r.CIDRIPv6 })...)
		peers = append(peers, mapped(p.UserIDGroupPairs, func(g groupPair) string { return g.GroupID })...)
	}
	a[prefix+"protocol"], a[prefix+"from-port"], a[prefix+"to-port"] = protocols, from, to
	a[prefix+"cidr"], a[prefix+"ipv6-cidr"], a[prefix+"group-id"] = ipv4, ipv6, peers
}
