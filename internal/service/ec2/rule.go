package ec2

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
)

const (
	anyProtocol = "-1"
	anyPort     = -1
)

// ports is a protocol and a range of its ports. For ICMP the two numbers are a type and a code.
type ports struct {
	Protocol string `db:"protocol"`
	FromPort int    `db:"from_port"`
	ToPort   int    `db:"to_port"`
}

// traffic is what a rule allows. No two rules of a group have the same.
type traffic struct {
	ports
	Egress      bool         `db:"egress"`
	CIDR        netip.Prefix `db:"cidr"` // exactly one of these two is set
	PeerGroupID string       `db:"peer_group_id"`
}

type rule struct {
	ID          string    `db:"id"`
	Scope       api.Scope `db:"scope"`
	GroupID     string    `db:"group_id"`
	Description string    `db:"description"`
	traffic
}

var (
	rules = newResources[rule](ruleKind)

	allPorts = ports{anyProtocol, anyPort, anyPort}
	allOut   = traffic{ports: allPorts, Egress: true, CIDR: everywhere}

	protocolNames = map[string]string{"all": anyProtocol, "1": "icmp", "6": "tcp", "17": "udp", "58": "icmpv6"}
)

func allInFrom(groupID string) traffic { return traffic{ports: allPorts, PeerGroupID: groupID} }

func (t traffic) String() string {
	peer := t.PeerGroupID
	if t.CIDR.IsValid() {
		peer = t.CIDR.String()
	}
	if t.Protocol == anyProtocol {
		return fmt.Sprintf("peer: %s, ALL, ALLOW", peer)
	}
	return fmt.Sprintf("peer: %s, %s, from port: %d, to port: %d, ALLOW", peer, strings.ToUpper(t.Protocol), t.FromPort, t.ToPort)
}

// among returns the rule that allows exactly this traffic.
func (t traffic) among(existing []rule) (rule, error) {
	for _, r := range existing {
		if r.traffic == t {
			return r, nil
		}
	}
	return rule{}, code("InvalidPermission.NotFound").Errorf("The specified rule does not exist in this security group: %s", t)
}

func (t traffic) duplicate() error {
	return code("InvalidPermission.Duplicate").Errorf("the specified rule \"%s\" already exists", t)
}

func (p ports) numbered() bool {
	return p.Protocol == "tcp" || p.Protocol == "udp" || p.Protocol == "icmp" || p.Protocol == "icmpv6"
}

// parsePorts gives each protocol one spelling. As on AWS, a rule for a protocol without
// ports covers all of it, whatever ports the request has.
func parsePorts(protocol string, from, to *int) (ports, error) {
	name := strings.ToLower(protocol)
	number, err := strconv.Atoi(name)
	if err == nil {
		name = strconv.Itoa(number)
	}
	p := ports{cmp.Or(protocolNames[name], name), valueOr(from, anyPort), valueOr(to, anyPort)}
	switch {
	case p.Protocol == "tcp" || p.Protocol == "udp":
		if from == nil || to == nil || p.FromPort < 0 || p.FromPort > p.ToPort || p.ToPort > 65535 {
			return p, invalidValue.Errorf("Invalid port range for %s: FromPort and ToPort must both be given, in order, from 0 to 65535.", p.Protocol)
		}
	case p.numbered():
		if min(p.FromPort, p.ToPort) < anyPort || max(p.FromPort, p.ToPort) > 255 || p.FromPort == anyPort && p.ToPort != anyPort {
			return p, invalidValue.Errorf("Invalid ICMP type (%d) or code (%d): each is from -1 to 255, and type -1 takes only code -1.", p.FromPort, p.ToPort)
		}
	case p.Protocol == anyProtocol || err == nil && number >= 0 && number <= 255:
		p.FromPort, p.ToPort = anyPort, anyPort
	default:
		return p, invalidValue.Errorf("Invalid value '%.40s' for IP protocol. Unknown protocol.", protocol)
	}
	return p, nil
}

// ruleSummary is what both a live and a revoked rule show.
type ruleSummary struct {
	SecurityGroupRuleID, GroupID, IPProtocol, CIDRIPv4, CIDRIPv6, Description string
	IsEgress                                                                  bool
	FromPort, ToPort                                                          int
}

func summarize(r rule) ruleSummary {
	s := ruleSummary{
		SecurityGroupRuleID: r.ID, GroupID: r.GroupID, IPProtocol: r.Protocol, Description: r.Description,
		IsEgress: r.Egress, FromPort: r.FromPort, ToPort: r.ToPort,
	}
	switch {
	case r.CIDR.Addr().Is4():
		s.CIDRIPv4 = r.CIDR.String()
	case r.CIDR.Addr().Is6():
		s.CIDRIPv6 = r.CIDR.String()
	}
	return s
}

type referencedGroupView struct{ GroupID, UserID string }

type ruleView struct {
	ruleSummary
	GroupOwnerID, SecurityGroupRuleARN string
	ReferencedGroupInfo                *referencedGroupView
	Tags                               []tag `wire:",always"`
}

func showRule(r rule, tags tagIndex) ruleView {
	v := ruleView{ruleSummary: summarize(r), GroupOwnerID: r.Scope.Account, SecurityGroupRuleARN: ruleKind.arn(r.Scope, r.ID), Tags: listOf(tags[r.ID])}
	if r.PeerGroupID != "" {
		v.ReferencedGroupInfo = &referencedGroupView{r.PeerGroupID, r.Scope.Account}
	}
	return v
}

func (v ruleView) key() string { return v.SecurityGroupRuleID }

func (v ruleView) attributes() filter.Attributes {
	return withTags(v.Tags, filter.Attributes{"group-id": {v.GroupID}, "security-group-rule-id": {v.SecurityGroupRuleID}})
}

type describeRulesInput struct {
	query
	SecurityGroupRuleIDs []string
}

type describeRulesOutput struct {
	SecurityGroupRules []ruleView
	NextToken          string
}

func describeSecurityGroupRules(c *api.Call, in describeRulesInput) (out describeRulesOutput, err error) {
	out.SecurityGroupRules, out.NextToken, err = listing[ruleView]{
		action: "DescribeSecurityGroupRules", ids: in.SecurityGroupRuleIDs, missing: ruleKind.missing,
		loadPart: func(c *api.Call, p part) ([]ruleView, error) { return viewsIn(c, rules, p, showRule) },
		columns:  map[string]string{"group-id": "group_id"},
	}.page(c, in.query)
	return out, err
}
