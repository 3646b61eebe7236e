package ec2

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
	"github.com/slipway-k8s/slipway/internal/store"
)

// lastEntry is the number of the entry that denies what no other has decided. It has no row.
const lastEntry = 32767

type aclEntry struct {
	ACLID  string       `db:"acl_id"`
	Egress bool         `db:"egress"`
	Number int          `db:"number"`
	Allow  bool         `db:"allow"`
	CIDR   netip.Prefix `db:"cidr"`
	ports
}

var (
	aclEntries = store.NewTable[aclEntry]("ec2_acl_entries", "acl_id", "egress", "number")

	protocolNumbers = map[string]string{"icmp": "1", "tcp": "6", "udp": "17", "icmpv6": "58"}
)

// number spells the protocol as a number, which is -1 for all.
func (p ports) number() string { return cmp.Or(protocolNumbers[p.Protocol], p.Protocol) }

func (p ports) isICMP() bool { return p.Protocol == "icmp" || p.Protocol == "icmpv6" }

type (
	portRange    struct{ From, To *int }
	icmpTypeCode struct{ Type, Code *int }
)

type aclEntryInput struct {
	aclInput
	Egress     bool `wire:",required"`
	RuleNumber int  `wire:",required"`
}

// locate authorizes the action, and returns the entry's key.
func (in aclEntryInput) locate(c *api.Call, action string) (aclEntry, error) {
	acl, err := in.permitted(c, action)
	if err == nil && (in.RuleNumber < 1 || in.RuleNumber >= lastEntry) {
		err = invalidValue.Errorf("Value (%d) for parameter ruleNumber is invalid. It must be from 1 to %d.", in.RuleNumber, lastEntry-1)
	}
	return aclEntry{ACLID: acl.ID, Egress: in.Egress, Number: in.RuleNumber}, err
}

type putACLEntryInput struct {
	aclEntryInput
	Protocol, RuleAction     string `wire:",required"`
	CIDRBlock, IPv6CIDRBlock string
	PortRange                portRange
	ICMPTypeCode             icmpTypeCode
}

// requested authorizes the action and returns the entry that the request describes.
func (in putACLEntryInput) requested(c *api.Call, action string) (aclEntry, error) {
	e, err := in.locate(c, action)
	switch {
	case err != nil:
	case in.RuleAction != "allow" && in.RuleAction != "deny":
		err = invalidValue.Errorf("Value (%.40s) for parameter ruleAction is invalid. It must be allow or deny.", in.RuleAction)
	case (in.CIDRBlock == "") == (in.IPv6CIDRBlock == ""):
		err = invalidCombination.Errorf("An entry takes exactly one of cidrBlock and ipv6CidrBlock.")
	case in.CIDRBlock != "":
		e.CIDR, err = parseIPv4("cidrBlock", in.CIDRBlock)
	default:
		e.CIDR, err = parseIPv6("ipv6CidrBlock", in.IPv6CIDRBlock)
	}
	if err != nil {
		return e, err
	}
	e.Allow = in.RuleAction == "allow"
	// Clients send a port range with every protocol, and it counts only for TCP and UDP.
	if e.ports, err = parsePorts(in.Protocol, in.PortRange.From, in.PortRange.To); e.isICMP() {
		e.ports, err = parsePorts(in.Protocol, in.ICMPTypeCode.Type, in.ICMPTypeCode.Code)
	}
	return e, err
}

func createNetworkACLEntry(c *api.Call, in putACLEntryInput) (out api.None, err error) {
	e, err := in.requested(c, "CreateNetworkAclEntry")
	if err != nil {
		return out, err
	}
	others, err := aclEntries.All(c.Tx, "WHERE acl_id = $1 AND egress = $2", e.ACLID, e.Egress)
	if err != nil {
		return out, err
	}
	if slices.ContainsFunc(others, func(other aclEntry) bool { return other.Number == e.Number }) {
		return out, code("NetworkAclEntryAlreadyExists").Errorf("The network acl entry identified by %d already exists.", e.Number)
	}
	alike := slices.DeleteFunc(others, func(other aclEntry) bool { return other.CIDR.Addr().Is4() != e.CIDR.Addr().Is4() })
	if err := aclEntryQuota.Check(c.Tx, len(alike)+1, code("NetworkAclEntryLimitExceeded")); err != nil {
		return out, err
	}
	return out, aclEntries.Insert(c.Tx, e)
}

func replaceNetworkACLEntry(c *api.Call, in putACLEntryInput) (out api.None, err error) {
	e, err := in.requested(c, "ReplaceNetworkAclEntry")
	if err != nil {
		return out, err
	}
	return out, e.mustHaveExisted(aclEntries.Update(c.Tx, e))
}

func deleteNetworkACLEntry(c *api.Call, in aclEntryInput) (out api.None, err error) {
	e, err := in.locate(c, "DeleteNetworkAclEntry")
	if err != nil {
		return out, err
	}
	return out, e.mustHaveExisted(c.Tx.ExecOne("DELETE FROM ec2_acl_entries WHERE acl_id = $1 AND egress = $2 AND number = $3", e.ACLID, e.Egress, e.Number))
}

func (e aclEntry) mustHaveExisted(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return code("InvalidNetworkAclEntry.NotFound").Errorf("The network acl entry identified by %d does not exist in %s.", e.Number, e.ACLID)
	}
	return err
}

type aclEntryView struct {
	RuleNumber                                     int
	Egress                                         bool
	Protocol, RuleAction, CIDRBlock, IPv6CIDRBlock string
	PortRange                                      *portRange
	ICMPTypeCode                                   *icmpTypeCode
}

func showACLEntry(e aclEntry) aclEntryView {
	v := aclEntryView{RuleNumber: e.Number, Egress: e.Egress, Protocol: e.number(), RuleAction: "deny", CIDRBlock: e.CIDR.String()}
	if e.Allow {
		v.RuleAction = "allow"
	}
	if e.CIDR.Addr().Is6() {
		v.CIDRBlock, v.IPv6CIDRBlock = "", v.CIDRBlock
	}
	switch {
	case e.isICMP():
		v.ICMPTypeCode = &icmpTypeCode{&e.FromPort, &e.ToPort}
	case e.numbered():
		v.PortRange = &portRange{&e.FromPort, &e.ToPort}
	}
	return v
}

func aclEntryViews(tx *store.Tx, aclID string) (views []aclEntryView, err error) {
	for _, egress := range []bool{true, false} {
		entries, err := aclEntries.All(tx, "WHERE acl_id = $1 AND egress = $2 ORDER BY number", aclID, egress)
		if err != nil {
			return nil, err
		}
		entries = append(entries, aclEntry{Egress: egress, Number: lastEntry, CIDR: everywhere, ports: allPorts})
		views = append(views, mapped(entries, showACLEntry)...)
	}
	return views, nil
}

// attributes has every name, and for the zero entry no value.
func (v aclEntryView) attributes() filter.Attributes {
	a := filter.Attributes{
		"entry.cidr": ifSet(v.CIDRBlock), "entry.ipv6-cidr": ifSet(v.IPv6CIDRBlock), "entry.protocol": ifSet(v.Protocol),
		"entry.rule-action": ifSet(v.RuleAction), "entry.rule-number": nil, "entry.egress": nil,
		"entry.port-range.from": nil, "entry.port-range.to": nil, "entry.icmp.type": nil, "entry.icmp.code": nil,
	}
	if v.RuleNumber != 0 {
		a["entry.rule-number"], a["entry.egress"] = intText(v.RuleNumber), boolText(v.Egress)
	}
	if r := v.PortRange; r != nil {
		a["entry.port-range.from"], a["entry.port-range.to"] = intText(*r.From), intText(*r.To)
	}
	if icmp := v.ICMPTypeCode; icmp != nil {
		a["entry.icmp.type"], a["entry.icmp.code"] = intText(*icmp.Type), intText(*icmp.Code)
	}
	return a
}
