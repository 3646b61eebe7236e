package cloudformation

import (
	"errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/local"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/template"
	"github.com/slipway-k8s/slipway/internal/store"
)

const parameterNotFound = "ParameterNotFound"

// outside answers, as the actor, what a template asks about things beyond its stack.
type outside struct {
	template.Nowhere
	call      *api.Call
	services  *local.Services
	stackID   string
	tentative bool // nothing is deployed yet, so a missing SSM parameter may be one that the stack makes

	imported map[string]bool
}

// Import is the value of another stack's export.
func (o *outside) Import(name string) (any, error) {
	e, err := exports.Get(o.call.Tx, o.call.Scope, name)
	if errors.Is(err, store.ErrNotFound) || e.StackID == o.stackID {
		return nil, invalid.Errorf("No export named %.300s found in another stack.", name)
	}
	if o.imported == nil {
		o.imported = map[string]bool{}
	}
	o.imported[name] = true
	return e.Value, err
}

// Zones lists a Region's Availability Zones.
func (o *outside) Zones(region string) (any, error) {
	there := *o.call
	there.Scope.Region = region
	var out struct{ AvailabilityZones []struct{ ZoneName string } }
	err := o.services.Invoke(&there, "ec2:DescribeAvailabilityZones", nil, &out)
	zones := []any{}
	for _, z := range out.AvailabilityZones {
		zones = append(zones, z.ZoneName)
	}
	return zones, err
}

// Parameter is the value of an SSM parameter.
func (o *outside) Parameter(name string) (any, error) {
	value, err := o.fetch(name)
	if o.tentative && resource.HasCode(err, parameterNotFound) {
		return template.Unknown{}, nil
	}
	return value, err
}

// fetch uses GetParameters, since that is the permission which CloudFormation needs on AWS.
func (o *outside) fetch(name string) (string, error) {
	var out struct {
		Parameters []struct{ Type, Value string }
	}
	if err := o.services.Invoke(o.call, "ssm:GetParameters", local.Input{"Names": []string{name}}, &out); err != nil {
		return "", err
	}
	if len(out.Parameters) == 0 {
		return "", api.Code{Name: parameterNotFound, Status: invalid.Status}.Errorf("Unable to fetch parameters [%.300s] from parameter store for this account.", name)
	}
	if out.Parameters[0].Type == "SecureString" {
		return "", invalid.Errorf("The parameter %s is a SecureString, which a template cannot read.", name)
	}
	return out.Parameters[0].Value, nil
}

// surroundings is the world of a resource that is being deployed: the outside, and the stack's other resources.
type surroundings struct {
	*outside
	current map[string]*receipt
}

// Ref is a resource's physical id.
func (s surroundings) Ref(name string) (any, error) { return s.current[name].Ref, nil }

// Attribute is one that the resource had when the stack last changed it.
func (s surroundings) Attribute(name, attribute string) (any, error) {
	value, ok := s.current[name].Attributes[attribute]
	if !ok {
		return nil, invalid.Errorf("Unable to retrieve the attribute %s of %s, which has no such value.", attribute, name)
	}
	return value, nil
}
