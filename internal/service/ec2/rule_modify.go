package ec2

import (
	"cmp"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// ruleRequest is all of a rule but its direction.
type ruleRequest struct {
	IPProtocol                                         string `wire:",required"`
	FromPort, ToPort                                   *int
	CIDRIPv4, CIDRIPv6, ReferencedGroupID, Description string
}

// over returns the rule that takes the place of a stored one. As on AWS, its peer must be of the same kind.
func (in ruleRequest) over(c *api.Call, g SecurityGroup, old rule) (rule, error) {
	p := permission{
		IPProtocol: in.IPProtocol, FromPort: in.FromPort, ToPort: in.ToPort,
		IPRanges:         mapped(ifSet(in.CIDRIPv4), func(block string) ipv4Range { return ipv4Range{block, in.Description} }),
		IPv6Ranges:       mapped(ifSet(in.CIDRIPv6), func(block string) ipv6Range { return ipv6Range{block, in.Description} }),
		UserIDGroupPairs: mapped(ifSet(in.ReferencedGroupID), func(id string) groupPair { return groupPair{GroupID: id, Description: in.Description} }),
	}
	made, err := p.rulesFor(c, g, old.Egress)
	switch {
	case err != nil:
		return old, err
	case len(made) > 1:
		return old, invalidCombination.Errorf("A rule has exactly one of CidrIpv4, CidrIpv6 and ReferencedGroupId.")
	case made[0].CIDR.Addr().BitLen() != old.CIDR.Addr().BitLen():
		return old, invalidValue.Errorf("The rule %s (%s) cannot take another kind of peer. Revoke it and authorize a new one.", old.ID, old.traffic)
	}
	made[0].ID = old.ID
	return made[0], nil
}

func ruleOf(c *api.Call, g SecurityGroup, id string) (rule, error) {
	r, err := rules.find(c, id)
	if err == nil && r.GroupID != g.ID {
		return r, ruleKind.missing(id)
	}
	return r, err
}

type modifyRulesInput struct {
	request
	GroupID            string `wire:",required"`
	SecurityGroupRules []struct {
		SecurityGroupRuleID string
		SecurityGroupRule   ruleRequest
	} `wire:",required"`
}

type returnOutput struct{ Return bool }

func modifySecurityGroupRules(c *api.Call, in modifyRulesInput) (out returnOutput, err error) {
	g, t, unresolved := groupRef{GroupID: in.GroupID}.resolve(c)
	targets := []target{t}
	for _, update := range in.SecurityGroupRules {
		targets = append(targets, ruleKind.target(update.SecurityGroupRuleID))
	}
	if err := cmp.Or(in.permit(c, "ModifySecurityGroupRules", targets...), unresolved); err != nil {
		return out, err
	}
	for _, update := range in.SecurityGroupRules {
		r, err := ruleOf(c, g, update.SecurityGroupRuleID)
		if err == nil {
			r, err = update.SecurityGroupRule.over(c, g, r)
		}
		if err == nil {
			err = rules.Update(c.Tx, r)
		}
		if err != nil {
			return out, err
		}
	}
	publish(c.Tx, g.VPCID)
	return returnOutput{true}, checkDistinct(c, g)
}

// checkDistinct looks at the outcome, so that one call may swap what two rules allow.
func checkDistinct(c *api.Call, g SecurityGroup) error {
	all, err := rules.All(c.Tx, "WHERE group_id = $1", g.ID)
	seen := map[traffic]bool{}
	for _, r := range all {
		if seen[r.traffic] {
			return r.duplicate()
		}
		seen[r.traffic] = true
	}
	return err
}

type ruleDescriptionsInput struct {
	request
	GroupID, GroupName            string
	IPPermissions                 []permission
	SecurityGroupRuleDescriptions []struct{ SecurityGroupRuleID, Description string }
}

func updateIngressDescriptions(c *api.Call, in ruleDescriptionsInput) (returnOutput, error) {
	return in.run(c, "UpdateSecurityGroupRuleDescriptionsIngress", false)
}

func updateEgressDescriptions(c *api.Call, in ruleDescriptionsInput) (returnOutput, error) {
	return in.run(c, "UpdateSecurityGroupRuleDescriptionsEgress", true)
}

func (in ruleDescriptionsInput) run(c *api.Call, action string, egress bool) (out returnOutput, err error) {
	g, t, unresolved := groupRef{in.GroupID, in.GroupName}.resolve(c)
	if err := cmp.Or(in.permit(c, action, t), unresolved); err != nil {
		return out, err
	}
	existing, err := rulesOf(c, g, egress)
	if err != nil {
		return out, err
	}
	var changed []rule
	if len(in.SecurityGroupRuleDescriptions) > 0 {
		changed, err = in.byID(existing)
	} else {
		changed, err = in.byPermission(c, g, egress, existing)
	}
	for i := 0; err == nil && i < len(changed); i++ {
		err = rules.Update(c.Tx, changed[i])
	}
	return returnOutput{true}, err
}

func (in ruleDescriptionsInput) byID(existing []rule) (changed []rule, err error) {
	if len(in.IPPermissions) > 0 {
		return nil, invalidCombination.Errorf("Specify either SecurityGroupRuleDescriptions or IpPermissions, not both.")
	}
	for _, d := range in.SecurityGroupRuleDescriptions {
		at := slices.IndexFunc(existing, func(r rule) bool { return r.ID == d.SecurityGroupRuleID })
		if at < 0 {
			return nil, ruleKind.missing(d.SecurityGroupRuleID)
		}
		existing[at].Description = d.Description
		changed, err = append(changed, existing[at]), cmp.Or(err, checkGroupText("rule description", d.Description))
	}
	return changed, err
}

func (in ruleDescriptionsInput) byPermission(c *api.Call, g SecurityGroup, egress bool, existing []rule) ([]rule, error) {
	requested, err := rulesInput{IPPermissions: in.IPPermissions}.requested(c, g, egress)
	for i, r := range requested {
		stored, err := r.among(existing)
		if err != nil {
			return nil, err
		}
		requested[i].ID = stored.ID
	}
	return requested, err
}
