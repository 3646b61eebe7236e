package eventbridge

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/tagset"
	"github.com/slipway-k8s/slipway/internal/lazy"
	"github.com/slipway-k8s/slipway/internal/service/eventbridge/pattern"
	"github.com/slipway-k8s/slipway/internal/store"
)

type ruleState string

const (
	enabled          ruleState = "ENABLED"
	disabled         ruleState = "DISABLED"
	enabledWithReads ruleState = "ENABLED_WITH_ALL_CLOUDTRAIL_MANAGEMENT_EVENTS"
)

type rule struct {
	ID          string            `db:"id"` // never reused, unlike the name
	Scope       api.Scope         `db:"scope"`
	Bus         string            `db:"bus"`
	Name        string            `db:"name"`
	Description string            `db:"description"`
	Pattern     string            `db:"pattern"`
	State       ruleState         `db:"state"`
	Targets     []target          `db:"targets"`
	Tags        map[string]string `db:"tags"`
}

var (
	rules = store.NewTable[rule]("events_rules", "id")
	// nameSyntax is for rules' names and targets' ids.
	nameSyntax = lazy.Regexp(`^[.\-_A-Za-z0-9]{1,64}$`)
)

func (r rule) arn() string {
	if r.Bus == defaultBus {
		return r.Scope.ARN(serviceName, "rule/"+r.Name)
	}
	return r.Scope.ARN(serviceName, "rule/"+r.Bus+"/"+r.Name)
}

type ruleRef struct {
	Name         string `wire:",required"`
	EventBusName string
}

// findRule authorizes an action, and returns a rule with no ID if the name is free.
func findRule(c *api.Call, action string, ref ruleRef, keys ...api.Key) (rule, error) {
	b, busExists, err := findBus(c, ref.EventBusName)
	if err != nil {
		return rule{}, err
	}
	if !nameSyntax.MatchString(ref.Name) {
		return rule{}, invalid.Errorf("The name of a rule has 1 to 64 letters, digits, dots, hyphens or underscores.")
	}
	r, err := rules.One(c.Tx, "WHERE scope = $1 AND bus = $2 AND name = $3", c.Scope, b.Name, ref.Name)
	if errors.Is(err, store.ErrNotFound) {
		r = rule{Scope: c.Scope, Bus: b.Name, Name: ref.Name}
	} else if err != nil {
		return r, err
	}
	if err := c.Authorize(serviceName+":"+action, r.arn(), append(keys, api.ResourceTagKeys(r.Tags)...)...); err != nil || busExists {
		return r, err
	}
	return r, b.missing()
}

func openRule(c *api.Call, action string, ref ruleRef, keys ...api.Key) (rule, error) {
	r, err := findRule(c, action, ref, keys...)
	if err == nil && r.ID == "" {
		err = notFound.Errorf("Rule %s does not exist on EventBus %s.", r.Name, r.Bus)
	}
	return r, err
}

func parsePattern(tx *store.Tx, text string) (*pattern.Pattern, error) {
	if err := patternQuota.Check(tx, utf8.RuneCountInString(text), invalid); err != nil {
		return nil, err
	}
	p, err := pattern.Parse(text)
	if err != nil {
		return nil, invalidPattern.Errorf("Event pattern is not valid. Reason: %s.", err)
	}
	return p, nil
}

type putRuleInput struct {
	ruleRef
	EventPattern string `wire:",required"`
	Description  string
	State        ruleState
	Tags         []tagset.Tag
}

type putRuleOutput struct{ RuleARN string }

func putRule(c *api.Call, in putRuleInput) (out putRuleOutput, err error) {
	r, err := findRule(c, "PutRule", in.ruleRef, api.RequestTagKeys(tagset.Map(in.Tags))...)
	if err != nil {
		return out, err
	}
	if _, err := parsePattern(c.Tx, in.EventPattern); err != nil {
		return out, err
	}
	if err := checkDescription(in.Description); err != nil {
		return out, err
	}
	r.Pattern, r.Description, r.State = in.EventPattern, in.Description, cmp.Or(in.State, enabled)
	if !slices.Contains([]ruleState{enabled, disabled, enabledWithReads}, r.State) {
		return out, invalid.Errorf("State must be %s, %s or %s.", enabled, disabled, enabledWithReads)
	}
	out.RuleARN = r.arn()
	if r.ID != "" {
		return out, rules.Update(c.Tx, r) // as on AWS, the request's tags are only for a new rule
	}
	if err := c.AuthorizeTagging(serviceName+":TagResource", r.arn(), tagset.Map(in.Tags)); err != nil {
		return out, err
	}
	if r.Tags, err = api.MergeTags(nil, tagset.Map(in.Tags), invalid, invalid); err != nil {
		return out, err
	}
	n, err := rules.Count(c.Tx, "WHERE scope = $1 AND bus = $2", r.Scope, r.Bus)
	if err != nil {
		return out, err
	}
	if err := ruleQuota.Check(c.Tx, n+1, limitExceeded); err != nil {
		return out, err
	}
	r.ID = uuid.NewString()
	return out, rules.Insert(c.Tx, r)
}

type ruleView struct {
	Name, ARN, EventBusName, EventPattern, Description string
	State                                              ruleState
	Incarnation                                        string `wire:"-"`
}

func (r rule) view() ruleView {
	return ruleView{r.Name, r.arn(), r.Bus, r.Pattern, r.Description, r.State, r.ID}
}

type describeRuleOutput struct {
	ruleView
	CreatedBy string
}

func describeRule(c *api.Call, in ruleRef) (describeRuleOutput, error) {
	r, err := openRule(c, "DescribeRule", in)
	return describeRuleOutput{r.view(), r.Scope.Account}, err
}

// rulesOfBus authorizes a listing, and returns all the rules that it chooses from.
func rulesOfBus(c *api.Call, action, given string) ([]rule, error) {
	if err := c.Authorize(serviceName+":"+action, "*"); err != nil {
		return nil, err
	}
	b, exists, err := findBus(c, given)
	if err != nil {
		return nil, err
	}
	if !exists {
		return nil, b.missing()
	}
	return rules.All(c.Tx, "WHERE scope = $1 AND bus = $2", c.Scope, b.Name)
}

type listRulesInput struct {
	paging
	EventBusName, NamePrefix string
}

type listRulesOutput struct {
	Rules     []ruleView
	NextToken string
}

func listRules(c *api.Call, in listRulesInput) (out listRulesOutput, err error) {
	all, err := rulesOfBus(c, "ListRules", in.EventBusName)
	if err != nil {
		return out, err
	}
	var views []ruleView
	for _, r := range all {
		if strings.HasPrefix(r.Name, in.NamePrefix) {
			views = append(views, r.view())
		}
	}
	out.Rules, out.NextToken, err = page(c, in.paging, "ListRules/"+in.EventBusName+"/"+in.NamePrefix, views, func(v ruleView) string { return v.Name })
	return out, err
}

func enableRule(c *api.Call, in ruleRef) (out api.None, err error) {
	r, err := openRule(c, "EnableRule", in)
	if err != nil || r.State != disabled {
		return out, err
	}
	r.State = enabled
	return out, rules.Update(c.Tx, r)
}

func disableRule(c *api.Call, in ruleRef) (out api.None, err error) {
	r, err := openRule(c, "DisableRule", in)
	if err != nil {
		return out, err
	}
	r.State = disabled
	return out, rules.Update(c.Tx, r)
}

type deleteRuleInput struct {
	ruleRef
	Force bool // matters only for a rule that a service manages, and none does
}

func deleteRule(c *api.Call, in deleteRuleInput) (out api.None, err error) {
	r, err := findRule(c, "DeleteRule", in.ruleRef)
	if err != nil {
		return out, err
	}
	if len(r.Targets) > 0 {
		return out, invalid.Errorf("Rule can't be deleted since it has targets.")
	}
	return out, rules.Delete(c.Tx, r.ID)
}
