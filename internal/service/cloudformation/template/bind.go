package template

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/lazy"
)

// Stack is what a template is deployed with.
type Stack struct {
	ID, Name   string
	Scope      api.Scope
	Parameters map[string]string // one for each that is declared, with those from SSM already fetched
}

func (s Stack) pseudo(name string) (any, bool) {
	switch name {
	case "AWS::AccountId":
		return s.Scope.Account, true
	case "AWS::NotificationARNs":
		return []any{}, true
	case "AWS::NoValue":
		return noValue{}, true
	case "AWS::Partition":
		return s.Scope.Partition, true
	case "AWS::Region":
		return s.Scope.Region, true
	case "AWS::StackId":
		return s.ID, true
	case "AWS::StackName":
		return s.Name, true
	case "AWS::URLSuffix":
		return "amazonaws.com", true
	}
	return nil, false
}

// Bound is a template whose parameters have values and whose conditions are decided. It is safe for concurrent use.
type Bound struct {
	*Template
	// Active lists the resources whose conditions hold, each after all that it depends on.
	Active []string
	// Needs lists, for each of them, the resources whose values it takes and those in its DependsOn.
	Needs map[string][]string

	stack Stack
	holds map[string]bool
}

// Bind checks the template's rules and decides its conditions.
func (t *Template) Bind(stack Stack) (*Bound, error) {
	b := &Bound{Template: t, stack: stack, holds: map[string]bool{}, Needs: map[string][]string{}}
	e := &evaluator{Bound: b, inCondition: true}
	for _, name := range keys(t.conditions) {
		if _, err := e.condition(name); err != nil {
			return nil, Within("/Conditions/"+name, err)
		}
	}
	for _, name := range keys(t.rules) {
		if err := t.rules[name].check(e); err != nil {
			return nil, Within("/Rules/"+name, err)
		}
	}
	b.Active = slices.DeleteFunc(slices.Clone(t.Order), func(name string) bool { return !b.IsActive(name) })
	return b, b.findNeeds()
}

// findNeeds follows only the branches that the conditions choose.
func (b *Bound) findNeeds() error {
	produced := 0
	for _, name := range b.Active {
		e := &evaluator{Bound: b, world: Nowhere{}}
		if _, err := e.resource(name); err != nil {
			return err
		}
		for _, other := range b.Resources[name].DependsOn {
			if err := e.use(other); err != nil {
				return Within("/Resources/"+name+"/DependsOn", err)
			}
		}
		b.Needs[name] = slices.Compact(slices.Sorted(slices.Values(e.used)))
		if produced += e.produced; produced > maxProducedInAll {
			return functionError("The functions of the resources produce more than %d bytes.", maxProducedInAll)
		}
	}
	return nil
}

// IsActive reports whether the template has this resource and its condition holds.
func (b *Bound) IsActive(name string) bool {
	r, ok := b.Resources[name]
	return ok && (r.Condition == "" || b.holds[r.Condition])
}

// Resolved is a resource with its functions evaluated.
type Resolved struct {
	Properties   map[string]any
	Metadata     map[string]any
	UpdatePolicy map[string]any
	Uses         []string // the resources whose values it takes
	NoEcho       bool     // it takes the value of such a parameter
}

// Resolve evaluates one resource.
func (b *Bound) Resolve(name string, world World) (Resolved, error) {
	return (&evaluator{Bound: b, world: world}).resource(name)
}

func (e *evaluator) resource(name string) (Resolved, error) {
	r := e.Resources[name]
	var resolved Resolved
	for _, member := range []struct {
		name   string
		from   any
		target *map[string]any
	}{{"Properties", r.Properties, &resolved.Properties}, {"Metadata", r.Metadata, &resolved.Metadata}, {"UpdatePolicy", r.UpdatePolicy, &resolved.UpdatePolicy}} {
		var err error
		if *member.target, err = e.object(member.from); err != nil {
			return Resolved{}, Within("/Resources/"+name+"/"+member.name, err)
		}
	}
	resolved.Uses, resolved.NoEcho = slices.Compact(slices.Sorted(slices.Values(e.used))), e.noEcho
	return resolved, nil
}

// Result is an output with its functions evaluated.
type Result struct {
	Key         string
	Value       string
	Unknown     bool // the value is not known yet
	Description string
	ExportName  string
}

var exportName = lazy.Regexp(`^[A-Za-z0-9:-]{1,255}$`)

// Results evaluates the outputs whose conditions hold, in the order of their keys.
func (b *Bound) Results(world World) ([]Result, error) {
	var results []Result
	e := &evaluator{Bound: b, world: world} // one for all, since they are stored and shown together
	for _, key := range keys(b.Outputs) {
		o := b.Outputs[key]
		if o.Condition != "" && !b.holds[o.Condition] {
			continue
		}
		r, err := e.result(o)
		if err != nil {
			return nil, Within("/Outputs/"+key, err)
		}
		if r.ExportName != "" && slices.ContainsFunc(results, func(other Result) bool { return other.ExportName == r.ExportName }) {
			return nil, formatError("The Outputs section contains duplicate Export names: [%s]", r.ExportName)
		}
		r.Key = key
		results = append(results, r)
	}
	return results, nil
}

func (e *evaluator) result(o Output) (Result, error) {
	r := Result{Description: o.Description}
	if o.ExportName != nil {
		var err error
		if r.ExportName, err = e.fixedText("The Name of an Export", o.ExportName); err != nil {
			return r, err
		}
		if !exportName().MatchString(r.ExportName) {
			return r, formatError("The export name %q must be 1 to 255 letters, digits, colons and hyphens.", r.ExportName)
		}
	}
	value, err := e.value(o.Value)
	if err != nil {
		return r, err
	}
	var isText bool
	r.Value, isText = Text(value)
	if r.Unknown = value == (Unknown{}); !isText && !r.Unknown {
		return r, formatError("The Value field of every Outputs member must evaluate to a String.")
	}
	return r, nil
}
