package template

import (
	"errors"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// arity is the least and the most items in the list that a function takes. The others take one value.
var arity = map[string][2]int{
	"Fn::Cidr": {2, 3}, "Fn::FindInMap": {3, 3}, "Fn::If": {3, 3}, "Fn::Join": {2, 2}, "Fn::Select": {2, 2}, "Fn::Split": {2, 2},
	"Fn::And": {2, 10}, "Fn::Or": {2, 10}, "Fn::Not": {1, 1}, "Fn::Equals": {2, 2},
	"Fn::Contains": {2, 2}, "Fn::EachMemberEquals": {2, 2}, "Fn::EachMemberIn": {2, 2},
}

// linker checks the functions in one entry of a section, in every branch, and notes what they name.
type linker struct {
	*Template
	inCondition bool
	names       []string // of resources or, in a condition, of other conditions
}

// link checks every reference, and orders the resources.
func (t *Template) link() (err error) {
	conditions, resources := map[string][]string{}, map[string][]string{}
	for _, name := range keys(t.conditions) {
		if conditions[name], err = t.linkEntry("/Conditions/"+name, true, "", t.conditions[name]); err != nil {
			return err
		}
	}
	if _, cycle := sortGraph(conditions); cycle != nil {
		return formatError("Circular dependency between conditions: [%s]", strings.Join(cycle, ", "))
	}
	for _, name := range keys(t.rules) {
		if _, err := t.linkEntry("/Rules/"+name, true, "", t.rules[name].expressions()...); err != nil {
			return err
		}
	}
	for _, name := range keys(t.Resources) {
		if resources[name], err = t.linkResource(name); err != nil {
			return err
		}
	}
	for _, name := range keys(t.Outputs) {
		o := t.Outputs[name]
		if _, err := t.linkEntry("/Outputs/"+name, false, o.Condition, o.Value, o.ExportName); err != nil {
			return err
		}
	}
	var cycle []string
	if t.Order, cycle = sortGraph(resources); cycle != nil {
		return api.InvalidParameter.Errorf("Circular dependency between resources: [%s]", strings.Join(cycle, ", "))
	}
	return nil
}

func (t *Template) linkResource(name string) ([]string, error) {
	r, path := t.Resources[name], "/Resources/"+name
	if _, taken := t.Parameters[name]; taken {
		return nil, formatError("%s names both a parameter and a resource.", name)
	}
	for _, other := range r.DependsOn {
		if _, ok := t.Resources[other]; !ok {
			return nil, Within(path, unresolved(other))
		}
	}
	names, err := t.linkEntry(path, false, r.Condition, r.Properties, r.Metadata, r.UpdatePolicy)
	return append(names, r.DependsOn...), err
}

func (t *Template) linkEntry(path string, inCondition bool, condition string, values ...any) ([]string, error) {
	l := &linker{Template: t, inCondition: inCondition}
	if condition != "" {
		if err := l.declared(condition); err != nil {
			return nil, Within(path, err)
		}
	}
	err := l.walk(values)
	return l.names, Within(path, err)
}

// Within adds to a refusal where in the template it arose.
func Within(path string, err error) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal.Code.Errorf("%s (at %s)", strings.TrimSuffix(refusal.Message, "."), path)
	}
	return err
}

func unresolved(name string) error {
	return formatError("Unresolved resource dependencies [%s]", name)
}

func (l *linker) declared(condition any) error {
	name, _ := Text(condition)
	if _, ok := l.conditions[name]; !ok {
		return formatError("Unresolved dependencies [%v]: no such condition is declared", condition)
	}
	if l.inCondition {
		l.names = append(l.names, name)
	}
	return nil
}

func (l *linker) walk(value any) error {
	if name, argument, ok := callOf(value, l.inCondition); ok {
		return l.call(name, argument)
	}
	items, _ := value.([]any)
	if object, ok := value.(map[string]any); ok {
		for _, key := range keys(object) {
			if key == "Fn::Transform" {
				return api.NotBuilt("transforms (Fn::Transform)")
			}
			items = append(items, object[key])
		}
	}
	for _, item := range items {
		if err := l.walk(item); err != nil {
			return err
		}
	}
	return nil
}

func (l *linker) call(name string, argument any) error {
	list, _ := argument.([]any)
	if n, takesList := arity[name]; takesList && (len(list) < n[0] || len(list) > n[1]) {
		if n[0] == n[1] {
			return functionError("%s takes a list of %d values.", name, n[0])
		}
		return functionError("%s takes a list of %d to %d values.", name, n[0], n[1])
	}
	switch name {
	case "Ref":
		return l.ref(argument)
	case "Fn::GetAtt":
		return l.getAtt(argument)
	case "Fn::Sub":
		return l.sub(argument)
	case "Condition":
		return l.declared(argument)
	case "Fn::If":
		if err := l.declared(list[0]); err != nil {
			return err
		}
	case "Fn::And", "Fn::Or", "Fn::Not", "Fn::Equals", "Fn::Contains", "Fn::EachMemberEquals", "Fn::EachMemberIn":
		if !l.inCondition {
			return functionError("%s may be used only in conditions and rules.", name)
		}
	case "Fn::ImportValue", "Fn::GetAZs":
		if l.inCondition {
			return functionError("Cannot use %s in Conditions.", name)
		}
	case "Fn::Transform", "Fn::Length", "Fn::ToJsonString":
		return api.NotBuilt("transforms, which %s needs", name)
	case "Fn::RefAll", "Fn::ValueOf", "Fn::ValueOfAll":
		return api.NotBuilt("the rule function %s", name)
	case "Fn::Base64", "Fn::Cidr", "Fn::FindInMap", "Fn::Join", "Fn::Select", "Fn::Split":
	default:
		return functionError("Encountered unsupported function: %s", name)
	}
	return l.walk(argument)
}

func (l *linker) ref(argument any) error {
	name, ok := Text(argument)
	if !ok {
		return formatError("Every Ref object must have a single String value.")
	}
	if _, ok := l.Parameters[name]; ok {
		return nil
	}
	if _, ok := (Stack{}).pseudo(name); ok {
		return nil
	}
	return l.resource(name)
}

func (l *linker) resource(name string) error {
	if _, ok := l.Resources[name]; !ok {
		return unresolved(name)
	}
	if l.inCondition {
		return formatError("Unresolved dependencies [%s]. Cannot reference resources in the Conditions block of the template", name)
	}
	l.names = append(l.names, name)
	return nil
}

func (l *linker) getAtt(argument any) error {
	resource, attribute, ok := attributeOf(argument)
	if !ok {
		return functionError("every Fn::GetAtt object requires two non-empty parameters, the resource name and the resource attribute")
	}
	if name, literal := attribute.(string); literal {
		l.Attributes = append(l.Attributes, Attribute{resource, name})
	}
	if err := l.resource(resource); err != nil {
		return err
	}
	return l.walk(attribute)
}

// attributeOf reads both forms of Fn::GetAtt's argument. The attribute's name may be a function.
func attributeOf(argument any) (resource string, attribute any, ok bool) {
	if text, isText := argument.(string); isText {
		resource, attribute, ok = strings.Cut(text, ".")
		return resource, attribute, ok
	}
	if texts, _ := textList(argument); len(texts) >= 2 {
		return texts[0], strings.Join(texts[1:], "."), true
	}
	list, _ := argument.([]any)
	if len(list) != 2 {
		return "", nil, false
	}
	resource, ok = Text(list[0])
	return resource, list[1], ok
}

func (l *linker) sub(argument any) error {
	parts, variables, err := substitutionOf(argument)
	if err != nil {
		return err
	}
	for _, p := range parts {
		if _, given := variables[p.text]; p.variable && !given {
			if err := l.walk(p.call()); err != nil {
				return err
			}
		}
	}
	for _, name := range keys(variables) {
		if err := l.walk(variables[name]); err != nil {
			return err
		}
	}
	return nil
}

// sortGraph lists each name after those that it points to, or else returns the names in one cycle.
func sortGraph(edges map[string][]string) (order, cycle []string) {
	placed, onPath := map[string]bool{}, map[string]bool{}
	var path []string
	var visit func(name string)
	visit = func(name string) {
		if placed[name] || cycle != nil {
			return
		}
		if onPath[name] {
			cycle = slices.Sorted(slices.Values(path[slices.Index(path, name):]))
			return
		}
		onPath[name], path = true, append(path, name)
		for _, next := range edges[name] {
			visit(next)
		}
		placed[name], path, order = true, path[:len(path)-1], append(order, name)
	}
	for _, name := range keys(edges) {
		visit(name)
	}
	return order, cycle
}
