package eventbridge

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// target is the same in requests, replies and its rule's row.
type target struct {
	ID               string `wire:",required"`
	ARN              string `wire:",required"`
	Input            string
	InputPath        string
	InputTransformer *transformer
	DeadLetterConfig *struct{ ARN string }
}

func (t target) deadLetterARN() string {
	if t.DeadLetterConfig == nil {
		return ""
	}
	return t.DeadLetterConfig.ARN
}

func (t target) check(scope api.Scope) error {
	if !nameSyntax.MatchString(t.ID) {
		return invalid.Errorf("The id of a target has 1 to 64 letters, digits, dots, hyphens or underscores.")
	}
	if err := checkQueueARN(scope, t.ARN); err != nil {
		return err
	}
	if queue := t.deadLetterARN(); queue != "" {
		if err := checkQueueARN(scope, queue); err != nil {
			return err
		}
	}
	if err := t.checkInput(); err != nil {
		return invalid.Errorf("The input of target %s is not valid: %s.", t.ID, err)
	}
	return nil
}

// checkQueueARN does not look for the queue: as on AWS, a missing one shows only when an event is sent.
func checkQueueARN(scope api.Scope, text string) error {
	parsed, err := arn.Parse(text)
	switch {
	case err != nil || len(text) > 1600:
		return invalid.Errorf("Parameter %.200s is not valid. Reason: Provided Arn is not in correct format.", text)
	case parsed.Service != "sqs":
		return api.NotBuilt("%s as the target of a rule; it delivers to SQS queues", parsed.Service)
	case parsed.Region != scope.Region:
		return invalid.Errorf("The queue %s must be in the rule's Region, %s.", text, scope.Region)
	}
	return nil
}

type targetsRef struct {
	Rule         string `wire:",required"`
	EventBusName string
}

func (t targetsRef) rule() ruleRef { return ruleRef{t.Rule, t.EventBusName} }

type putTargetsInput struct {
	targetsRef
	Targets []target `wire:",required"`
}

// targetsOutput never lists a failure, since a request takes effect whole or not at all.
type targetsOutput struct {
	FailedEntryCount int
	FailedEntries    []struct{} `wire:",always"`
}

func putTargets(c *api.Call, in putTargetsInput) (out targetsOutput, err error) {
	arns := make([]string, len(in.Targets))
	for i, t := range in.Targets {
		arns[i] = t.ARN
	}
	r, err := openRule(c, "PutTargets", in.rule(), api.NewKey("events:TargetArn", arns...))
	if err != nil {
		return out, err
	}
	for _, t := range in.Targets {
		if err := t.check(c.Scope); err != nil {
			return out, err
		}
		r.Targets = append(slices.DeleteFunc(r.Targets, func(old target) bool { return old.ID == t.ID }), t)
		if err := targetQuota.Check(c.Tx, len(r.Targets), limitExceeded); err != nil {
			return out, err
		}
	}
	return out, rules.Update(c.Tx, r)
}

type removeTargetsInput struct {
	targetsRef
	IDs   []string `wire:",required"`
	Force bool     // matters only for a rule that a service manages, and none does
}

func removeTargets(c *api.Call, in removeTargetsInput) (out targetsOutput, err error) {
	r, err := openRule(c, "RemoveTargets", in.rule())
	if err != nil {
		return out, err
	}
	r.Targets = slices.DeleteFunc(r.Targets, func(t target) bool { return slices.Contains(in.IDs, t.ID) })
	return out, rules.Update(c.Tx, r)
}

type listTargetsInput struct {
	targetsRef
	paging
}

type listTargetsOutput struct {
	Targets   []target
	NextToken string
}

func listTargetsByRule(c *api.Call, in listTargetsInput) (out listTargetsOutput, err error) {
	r, err := openRule(c, "ListTargetsByRule", in.rule())
	if err != nil {
		return out, err
	}
	out.Targets, out.NextToken, err = page(c, in.paging, "ListTargetsByRule/"+r.ID, r.Targets, func(t target) string { return t.ID })
	return out, err
}

type listRuleNamesInput struct {
	paging
	TargetARN    string `wire:",required"`
	EventBusName string
}

type listRuleNamesOutput struct {
	RuleNames []string
	NextToken string
}

func listRuleNamesByTarget(c *api.Call, in listRuleNamesInput) (out listRuleNamesOutput, err error) {
	all, err := rulesOfBus(c, "ListRuleNamesByTarget", in.EventBusName)
	if err != nil {
		return out, err
	}
	var names []string
	for _, r := range all {
		if slices.ContainsFunc(r.Targets, func(t target) bool { return t.ARN == in.TargetARN }) {
			names = append(names, r.Name)
		}
	}
	listing := "ListRuleNamesByTarget/" + in.EventBusName + "/" + in.TargetARN
	out.RuleNames, out.NextToken, err = page(c, in.paging, listing, names, func(name string) string { return name })
	return out, err
}
