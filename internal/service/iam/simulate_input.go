package iam

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/policy"
	"github.com/slipway-k8s/slipway/internal/service/iam/param"
	"github.com/slipway-k8s/slipway/internal/store"
)

type contextEntry struct {
	ContextKeyName   string `wire:",required"`
	ContextKeyType   string
	ContextKeyValues []string
}

type simulateInput struct {
	pageInput
	ActionNames                              []string `wire:",required"`
	ResourceArns                             []string
	PolicyInputList                          []string
	PermissionsBoundaryPolicyInputList       []string
	ResourcePolicy, ResourceOwner, CallerArn string
	ContextEntries                           []contextEntry
}

func simulateCustomPolicy(c *api.Call, in simulateInput) (simulateOutput, error) {
	if err := c.Authorize("iam:SimulateCustomPolicy", "*"); err != nil {
		return simulateOutput{}, err
	}
	switch {
	case len(in.PolicyInputList) == 0:
		return simulateOutput{}, param.Violation("policyInputList", "null", "not be null")
	case in.ResourcePolicy != "" && in.CallerArn == "":
		return simulateOutput{}, invalidInput.Errorf("CallerArn is required with a ResourcePolicy, whose Principal element needs a caller to match.")
	}
	sim := simulation{origins: map[string]statementOrigin{}}
	sim.principal = policy.Principal{Kind: policy.User, Account: c.Scope.Account}
	return sim.simulate(c, in)
}

type simulatePrincipalInput struct {
	simulateInput
	PolicySourceArn string `wire:",required"`
}

func (s *Service) simulatePrincipalPolicy(c *api.Call, in simulatePrincipalInput) (simulateOutput, error) {
	if err := param.ARN.Check("policySourceArn", in.PolicySourceArn); err != nil {
		return simulateOutput{}, err
	}
	e, err := entityByARN(c.Tx, in.PolicySourceArn, userKind, groupKind, roleKind)
	if errors.Is(err, store.ErrNotFound) {
		err = noSuchEntity.Errorf("The user, group or role %s cannot be found.", in.PolicySourceArn)
	} else if err != nil {
		return simulateOutput{}, err
	}
	if err := cmp.Or(c.Authorize("iam:SimulatePrincipalPolicy", in.PolicySourceArn, e.tagKeys()...), err); err != nil {
		return simulateOutput{}, err
	}
	held, err := heldBy(c.Tx, e)
	if err != nil {
		return simulateOutput{}, err
	}
	sim := simulation{subject: simulatedSubject(e), origins: map[string]statementOrigin{}}
	for _, h := range held {
		sim.origins[h.String()] = h.origin()
	}
	if sim.policies, err = s.assemble(held); err != nil {
		return simulateOutput{}, err
	}
	return sim.simulate(c, in.simulateInput)
}

// simulatedSubject stands for a user, for any session of a role, or for a member of a group of whom nothing is known.
func simulatedSubject(e entity) subject {
	if e.Kind == groupKind {
		return subject{principal: policy.Principal{Kind: policy.User, Account: e.Account}}
	}
	who := newSubject(e.principal(""))
	if e.Kind == roleKind {
		who.principal.ARN = ""
	}
	setKeys(&who.context, api.TagKeys("aws:PrincipalTag/", e.Tags))
	return who
}

func (h heldPolicy) origin() statementOrigin {
	switch {
	case h.ARN == "":
		return statementOrigin{fmt.Sprintf("%s_%s_%s", h.HolderKind, h.HolderName, h.InlineName), string(h.HolderKind)}
	case isAWSPolicy(h.ARN):
		return statementOrigin{lastSegment(h.ARN), "aws-managed"}
	}
	return statementOrigin{lastSegment(h.ARN), "user-managed"}
}

// simulate adds what the request supplies to the simulation, and runs it.
func (sim *simulation) simulate(c *api.Call, in simulateInput) (simulateOutput, error) {
	if err := cmp.Or(sim.setParties(in), sim.addPolicies(in)); err != nil {
		return simulateOutput{}, err
	}
	for _, entry := range in.ContextEntries {
		if len(entry.ContextKeyValues) > 1 && !strings.HasSuffix(entry.ContextKeyType, "List") {
			return simulateOutput{}, invalidInput.Errorf("The context key %.256s has several values, so its ContextKeyType must be a list type.", entry.ContextKeyName)
		}
		sim.context.Set(entry.ContextKeyName, entry.ContextKeyValues...)
	}
	return sim.run(c, in)
}

func (sim *simulation) setParties(in simulateInput) error {
	if in.CallerArn != "" {
		account := resourceAccount(in.CallerArn, "")
		if !strings.HasPrefix(in.CallerArn, userKind.arn(account, "/", "")) {
			return invalidInput.Errorf("CallerArn must be the ARN of an IAM user, and %.200s is not.", in.CallerArn)
		}
		sim.principal = policy.Principal{Kind: policy.User, Account: account, ARN: in.CallerArn, EntityARN: in.CallerArn}
		sim.context.Set("aws:username", lastSegment(in.CallerArn))
		sim.context.Set("aws:PrincipalArn", in.CallerArn)
		sim.context.Set("aws:PrincipalAccount", account)
	}
	if in.ResourcePolicy != "" {
		sim.resourceAccount = sim.principal.Account
	}
	if in.ResourceOwner != "" {
		if sim.resourceAccount = resourceAccount(in.ResourceOwner, in.ResourceOwner); !accountID.MatchString(sim.resourceAccount) {
			return invalidInput.Errorf("ResourceOwner must name an account, as in arn:aws:iam::111122223333:root, and %.200s does not.", in.ResourceOwner)
		}
	}
	return nil
}

func (sim *simulation) addPolicies(in simulateInput) (err error) {
	err = cmp.Or(param.Count("policyInputList", len(in.PolicyInputList), maxSimulatedPolicies),
		param.Count("permissionsBoundaryPolicyInputList", len(in.PermissionsBoundaryPolicyInputList), 1))
	if err != nil {
		return err
	}
	for i, text := range in.PolicyInputList {
		source, err := sim.supplied(statementOrigin{fmt.Sprintf("PolicyInputList.%d", i+1), "none"}, text, policy.Identity)
		if err != nil {
			return err
		}
		sim.policies.Identity = append(sim.policies.Identity, *source)
	}
	for _, text := range in.PermissionsBoundaryPolicyInputList {
		sim.policies.Boundary, err = sim.supplied(statementOrigin{"PermissionsBoundaryPolicyInputList.1", "none"}, text, policy.Identity)
	}
	if err == nil && in.ResourcePolicy != "" {
		sim.policies.Resource, err = sim.supplied(statementOrigin{"ResourcePolicy", "resource"}, in.ResourcePolicy, policy.Resource)
	}
	return err
}

// supplied parses a policy of the request. It is used once, so it stays out of the cache.
func (sim *simulation) supplied(origin statementOrigin, text string, k policy.Kind) (*policy.Source, error) {
	name := origin.SourcePolicyID
	if err := documentRule.CheckUnquoted(name, text); err != nil {
		return nil, err
	}
	p, err := policy.Parse(text, k)
	if err != nil {
		return nil, invalidInput.Errorf("%s has invalid content: %s", name, err)
	}
	sim.origins[name] = origin
	return &policy.Source{Name: name, Policy: p}, nil
}
