package iam

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/policy"
	"github.com/slipway-k8s/slipway/internal/service/iam/param"
)

const (
	// The limits keep one request from holding a core for long. AWS documents none.
	maxSimulatedResources = 100
	maxSimulatedPolicies  = 100
)

var (
	actionRule   = param.NewText(3, 128, `[\w-]+:[\w*-]+`)
	resourceRule = param.NewText(1, 2048, "")
)

// simulation is a subject whose policies have the names that the simulator reports.
type simulation struct {
	subject
	resourceAccount string                     // empty if the request says nothing of resources' owners or policies
	origins         map[string]statementOrigin // by the name of the source
}

type statementOrigin struct{ SourcePolicyID, SourcePolicyType string }

type matchedStatement struct {
	statementOrigin
	StartPosition, EndPosition policy.Position
}

type boundaryDetail struct{ AllowedByPermissionsBoundary bool }

// evidence is what the results for an action and for each resource have in common.
type evidence struct {
	EvalResourceName                  string
	MatchedStatements                 []matchedStatement `wire:",always"`
	MissingContextValues              []string           `wire:",always"`
	PermissionsBoundaryDecisionDetail *boundaryDetail
}

type resourceResult struct {
	evidence
	EvalResourceDecision string

	effect policy.Effect
}

type actionResult struct {
	evidence
	EvalActionName, EvalDecision string
	ResourceSpecificResults      []resourceResult
}

type simulateOutput struct {
	pageOutput
	EvaluationResults []actionResult `wire:",always"`
}

// run returns a page of results, one for each action, in the order asked.
func (sim *simulation) run(c *api.Call, in simulateInput) (out simulateOutput, err error) {
	err = param.Count("resourceArns", len(in.ResourceArns), maxSimulatedResources)
	for _, resource := range in.ResourceArns {
		err = cmp.Or(err, resourceRule.Check("resourceArns", resource))
	}
	positions := make([]int, len(in.ActionNames))
	for i, action := range in.ActionNames {
		positions[i], err = i, cmp.Or(err, actionRule.Check("actionNames", action))
	}
	if err != nil {
		return out, err
	}
	listing := "simulation/" + strings.Join(in.ActionNames, ",")
	positions, out.pageOutput, err = page(c, listing, in.pageInput, positions, func(i int) string { return fmt.Sprintf("%010d", i) })
	for _, i := range positions {
		if err := c.Tx.Context().Err(); err != nil {
			return out, err
		}
		out.EvaluationResults = append(out.EvaluationResults, sim.action(in.ActionNames[i], in.ResourceArns))
	}
	return out, err
}

// strictness orders effects from the least restrictive to the most.
var strictness = map[policy.Effect]int{policy.Allowed: 0, policy.ImplicitDeny: 1, policy.ExplicitDeny: 2}

// action reports the most restrictive decision among the resources.
func (sim *simulation) action(action string, resources []string) actionResult {
	if len(resources) == 0 {
		only := sim.resource(action, "*")
		return actionResult{evidence: only.evidence, EvalActionName: action, EvalDecision: only.EvalResourceDecision}
	}
	each := make([]resourceResult, len(resources))
	for i, resource := range resources {
		each[i] = sim.resource(action, resource)
	}
	worst := slices.MaxFunc(each, func(a, b resourceResult) int { return strictness[a.effect] - strictness[b.effect] })
	all := worst.evidence
	for _, r := range each {
		if r.effect == worst.effect {
			all.MatchedStatements = union(all.MatchedStatements, r.MatchedStatements)
		}
		if detail := r.PermissionsBoundaryDecisionDetail; detail != nil && !detail.AllowedByPermissionsBoundary {
			all.PermissionsBoundaryDecisionDetail = detail
		}
		all.MissingContextValues = union(all.MissingContextValues, r.MissingContextValues)
	}
	if len(resources) > 1 {
		all.EvalResourceName = "*"
	}
	return actionResult{all, action, worst.EvalResourceDecision, each}
}

func union[T comparable](a, b []T) []T {
	a = slices.Clip(a)
	for _, item := range b {
		if !slices.Contains(a, item) {
			a = append(a, item)
		}
	}
	return a
}

func (sim *simulation) resource(action, resource string) resourceResult {
	request := policy.Request{Principal: sim.principal, Action: action, Resource: resource, Context: sim.context}
	if sim.resourceAccount != "" {
		request.ResourceAccount = resourceAccount(resource, sim.resourceAccount)
	}
	effect := policy.Evaluate(request, sim.policies).Effect
	matched, missing := policy.Trace(request, sim.policies)
	result := resourceResult{evidence{EvalResourceName: resource, MissingContextValues: missing}, effect.String(), effect}
	for _, m := range matched {
		result.MatchedStatements = append(result.MatchedStatements, matchedStatement{sim.origins[m.Source], m.Start, m.End})
	}
	if boundary := sim.policies.Boundary; boundary != nil {
		request.ResourceAccount = ""
		alone := policy.Evaluate(request, policy.Policies{Identity: []policy.Source{*boundary}})
		result.PermissionsBoundaryDecisionDetail = &boundaryDetail{alone.Effect == policy.Allowed}
	}
	return result
}
