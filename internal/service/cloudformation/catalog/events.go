package catalog

import (
	"cmp"
	"strings"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

type eventRule struct {
	Name               string            `cfn:",name"`
	EventBusName       string            `cfn:",createOnly"`
	EventPattern       resource.Document `cfn:",required"`
	Description, State string
	Targets            []eventTarget `wire:"-"`
	Tags               tagList
}

type eventTarget struct {
	ID, Arn          string `cfn:",required"`
	Input, InputPath string
	InputTransformer *struct {
		InputPathsMap map[string]string
		InputTemplate string `cfn:",required"`
	}
	DeadLetterConfig *struct{ Arn string }
}

// ruleNames takes apart an ARN that ends in rule/NAME or rule/BUS/NAME. The operations on targets call the name Rule.
func ruleNames(arn, member string) in {
	_, name, _ := strings.Cut(arn, "/")
	if bus, rest, custom := strings.Cut(name, "/"); custom {
		return in{"EventBusName": bus, member: rest}
	}
	return in{member: name}
}

func eventRuleType() resource.Definition {
	const missing = "ResourceNotFoundException"
	return resource.Declaration[eventRule]{
		Name: "AWS::Events::Rule", Attributes: []string{"Arn"}, MaxName: 64, Missing: []string{missing},
		Create: func(r *run, p eventRule) (string, error) {
			if err := mustBeNew(r.Do("events:DescribeRule", in{"Name": p.Name, "EventBusName": p.EventBusName}), "The rule "+p.Name, missing); err != nil {
				return "", err
			}
			p.Tags = allTags(r, p.Tags)
			arn, err := get[string](r, "events:PutRule", p, "RuleArn")
			b := batch{r, err}
			setTargets(&b, arn, nil, p.Targets)
			return arn, b.err
		},
		Read: readEventRule,
		Update: func(r *run, old, p eventRule) error {
			set, removed := r.TagChanges(old.Tags.byKey(), p.Tags.byKey())
			b := batch{r: r}
			b.do("events:PutRule", naming(in{"EventPattern": p.EventPattern, "Description": p.Description, "State": p.State}, ruleNames(r.ID, "Name")))
			setTargets(&b, r.ID, old.Targets, p.Targets)
			b.when(removed != nil, "events:UntagResource", in{"ResourceArn": r.ID, "TagKeys": removed})
			b.when(set != nil, "events:TagResource", in{"ResourceArn": r.ID, "Tags": listTags(set)})
			return b.err
		},
		Delete: func(r *run, p eventRule) error {
			b := batch{r: r}
			setTargets(&b, r.ID, p.Targets, nil)
			b.do("events:DeleteRule", ruleNames(r.ID, "Name"))
			return b.err
		},
		List: listing[eventRule]("events:ListRules", "Rules", "Arn"),
	}
}

func setTargets(b *batch, arn string, old, targets []eventTarget) {
	id := func(t eventTarget) string { return t.ID }
	removed, put := without(mapped(old, id), mapped(targets, id)), without(targets, old)
	b.when(removed != nil, "events:RemoveTargets", naming(in{"Ids": removed}, ruleNames(arn, "Rule")))
	b.when(put != nil, "events:PutTargets", naming(in{"Targets": put}, ruleNames(arn, "Rule")))
}

func readEventRule(r *run, _ eventRule) (found resource.Found[eventRule], err error) {
	var v struct {
		eventRule
		Arn, Incarnation string
	}
	if err := r.Get("events:DescribeRule", ruleNames(r.ID, "Name"), &v); err != nil {
		return found, err
	}
	if v.Arn != r.ID {
		return found, resource.ErrNotFound
	}
	var tagsErr error
	v.Tags, tagsErr = get[tagList](r, "events:ListTagsForResource", in{"ResourceArn": r.ID}, "Tags")
	v.Targets, err = all[eventTarget](r, "events:ListTargetsByRule", ruleNames(r.ID, "Rule"), "Targets")
	_, path, _ := strings.Cut(r.ID, "/")
	return resource.Found[eventRule]{
		Properties: v.eventRule, Ref: strings.Replace(path, "/", "|", 1), UID: v.Incarnation, Attributes: resource.Attributes{"Arn": r.ID},
	}, cmp.Or(tagsErr, err)
}
