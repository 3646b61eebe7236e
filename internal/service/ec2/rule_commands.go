package ec2

import (
	"cmp"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// rulesInput is the members that the calls on a group's rules share.
type rulesInput struct {
	GroupID       string
	IPPermissions []permission

	// These spell one permission in an older way.
	IPProtocol, CIDRIP, SourceSecurityGroupName string
	FromPort, ToPort                            *int
}

func (in rulesInput) usesOlderForm() bool {
	return in.IPProtocol+in.CIDRIP+in.SourceSecurityGroupName != "" || in.FromPort != nil || in.ToPort != nil
}

func (in rulesInput) permissions() ([]permission, error) {
	switch {
	case !in.usesOlderForm() && len(in.IPPermissions) == 0:
		return nil, missingParameter.Errorf("The request must contain the parameter ipPermissions")
	case !in.usesOlderForm():
		return in.IPPermissions, nil
	case len(in.IPPermissions) > 0:
		return nil, invalidCombination.Errorf("IpPermissions cannot be combined with IpProtocol, FromPort, ToPort, CidrIp or SourceSecurityGroupName.")
	}
	p := permission{IPProtocol: in.IPProtocol, FromPort: in.FromPort, ToPort: in.ToPort}
	if in.CIDRIP != "" {
		p.IPRanges = []ipv4Range{{CIDRIP: in.CIDRIP}}
	}
	if in.SourceSecurityGroupName != "" {
		p.IPProtocol = cmp.Or(p.IPProtocol, anyProtocol)
		p.UserIDGroupPairs = []groupPair{{GroupName: in.SourceSecurityGroupName}}
	}
	return []permission{p}, nil
}

// requested is the rules that the request spells out.
func (in rulesInput) requested(c *api.Call, g SecurityGroup, egress bool) ([]rule, error) {
	permissions, err := in.permissions()
	if err != nil {
		return nil, err
	}
	var all []rule
	seen := map[traffic]bool{}
	for _, p := range permissions {
		made, err := p.rulesFor(c, g, egress)
		if err != nil {
			return nil, err
		}
		for _, r := range made {
			if seen[r.traffic] {
				return nil, invalidValue.Errorf("The same permission must not appear multiple times: %s", r.traffic)
			}
			seen[r.traffic] = true
		}
		all = append(all, made...)
	}
	return all, nil
}

func rulesOf(c *api.Call, g SecurityGroup, egress bool) ([]rule, error) {
	return rules.All(c.Tx, "WHERE group_id = $1 AND egress = $2 ORDER BY id", g.ID, egress)
}

type authorizeInput struct {
	creation
	rulesInput
}

type authorizeIngressInput struct {
	authorizeInput
	GroupName string
}

type authorizeOutput struct {
	Return             bool
	SecurityGroupRules []ruleView
}

func authorizeSecurityGroupIngress(c *api.Call, in authorizeIngressInput) (authorizeOutput, error) {
	return in.run(c, "AuthorizeSecurityGroupIngress", groupRef{in.GroupID, in.GroupName}, false)
}

func authorizeSecurityGroupEgress(c *api.Call, in authorizeInput) (authorizeOutput, error) {
	return in.run(c, "AuthorizeSecurityGroupEgress", groupRef{GroupID: in.GroupID}, true)
}

func (in authorizeInput) run(c *api.Call, action string, ref groupRef, egress bool) (out authorizeOutput, err error) {
	g, t, unresolved := ref.resolve(c)
	tags, err := in.permitRules(c, action, t)
	if err := cmp.Or(err, unresolved); err != nil {
		return out, err
	}
	publish(c.Tx, g.VPCID)
	added, err := in.requested(c, g, egress)
	if err != nil {
		return out, err
	}
	if err := checkNewRules(c, g, egress, added); err != nil {
		return out, err
	}
	for _, r := range added {
		r.ID = ruleKind.newID()
		if err := rules.add(c, r.ID, r, tags); err != nil {
			return out, err
		}
		out.SecurityGroupRules = append(out.SecurityGroupRules, showRule(r, tagIndex{r.ID: tags}))
	}
	out.Return = true
	return out, nil
}

// permitRules asks about the new rules themselves only if they are tagged, as AWS does.
func (in authorizeInput) permitRules(c *api.Call, action string, group target) (tagSet, error) {
	if len(in.TagSpecifications) == 0 {
		return nil, in.permit(c, action, group)
	}
	return in.permitCreate(c, action, ruleKind, group)
}

func checkNewRules(c *api.Call, g SecurityGroup, egress bool, added []rule) error {
	existing, err := rulesOf(c, g, egress)
	if err != nil {
		return err
	}
	for _, r := range added {
		if slices.ContainsFunc(existing, func(e rule) bool { return e.traffic == r.traffic }) {
			return r.duplicate()
		}
	}
	// The quota holds for each IP version, and a rule that refers to a group counts for both.
	var ipv4, ipv6 int
	for _, r := range slices.Concat(existing, added) {
		if !r.CIDR.Addr().Is6() {
			ipv4++
		}
		if !r.CIDR.Addr().Is4() {
			ipv6++
		}
	}
	return ruleQuota.Check(c.Tx, max(ipv4, ipv6), code("RulesPerSecurityGroupLimitExceeded"))
}

type revokeInput struct {
	request
	rulesInput
	SecurityGroupRuleIDs []string
}

type revokeIngressInput struct {
	revokeInput
	GroupName string
}

type revokedRuleView struct {
	ruleSummary
	ReferencedGroupID string
}

type revokeOutput struct {
	Return                    bool
	RevokedSecurityGroupRules []revokedRuleView
}

func revokeSecurityGroupIngress(c *api.Call, in revokeIngressInput) (revokeOutput, error) {
	return in.run(c, "RevokeSecurityGroupIngress", groupRef{in.GroupID, in.GroupName}, false)
}

func revokeSecurityGroupEgress(c *api.Call, in revokeInput) (revokeOutput, error) {
	return in.run(c, "RevokeSecurityGroupEgress", groupRef{GroupID: in.GroupID}, true)
}

func (in revokeInput) run(c *api.Call, action string, ref groupRef, egress bool) (out revokeOutput, err error) {
	g, t, unresolved := ref.resolve(c)
	if err := cmp.Or(in.permit(c, action, t), unresolved); err != nil {
		return out, err
	}
	publish(c.Tx, g.VPCID)
	revoked, err := in.named(c, g, egress)
	if err != nil {
		return out, err
	}
	for _, r := range revoked {
		if err := rules.remove(c.Tx, "WHERE id = $1", r.ID); err != nil {
			return out, err
		}
		out.RevokedSecurityGroupRules = append(out.RevokedSecurityGroupRules, revokedRuleView{summarize(r), r.PeerGroupID})
	}
	out.Return = true
	return out, nil
}

// named finds the stored rules that the request names, by their ids or by what they allow.
func (in revokeInput) named(c *api.Call, g SecurityGroup, egress bool) ([]rule, error) {
	existing, err := rulesOf(c, g, egress)
	if err != nil {
		return nil, err
	}
	if len(in.SecurityGroupRuleIDs) > 0 {
		return in.namedByID(existing)
	}
	requested, err := in.requested(c, g, egress)
	if err != nil {
		return nil, err
	}
	for i, r := range requested {
		if requested[i], err = r.among(existing); err != nil {
			return nil, err
		}
	}
	return requested, nil
}

func (in revokeInput) namedByID(existing []rule) ([]rule, error) {
	if in.usesOlderForm() || len(in.IPPermissions) > 0 {
		return nil, invalidCombination.Errorf("Specify either SecurityGroupRuleIds or permissions, not both.")
	}
	for _, id := range in.SecurityGroupRuleIDs {
		if !slices.ContainsFunc(existing, func(r rule) bool { return r.ID == id }) {
			return nil, ruleKind.missing(id)
		}
	}
	return slices.DeleteFunc(existing, func(r rule) bool { return !slices.Contains(in.SecurityGroupRuleIDs, r.ID) }), nil
}
