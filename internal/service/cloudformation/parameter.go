package cloudformation

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/local"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/delegate"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/template"
)

const masked = "****"

type parameterInput struct {
	ParameterKey, ParameterValue string
	UsePreviousValue             bool
}

type parameter struct {
	Key      string `wire:"ParameterKey"`
	Value    string `wire:"ParameterValue,always"`
	Resolved string `wire:"ResolvedValue"` // from SSM, which holds no empty value
	NoEcho   bool   `wire:"-"`
}

func (p parameter) effective() string { return cmp.Or(p.Resolved, p.Value) }

func (d deployment) shownParameters() []parameter {
	shown := slices.Clone(d.Parameters)
	for i, p := range shown {
		if p.NoEcho {
			shown[i].Value, shown[i].Resolved = masked, ""
		}
	}
	return shown
}

// A refusal may quote only the start of a value. Masking a very short one would garble every message.
const (
	shortestSecret = 4
	quotedStart    = 100
)

// hide masks the values of NoEcho parameters in a refusal's message.
func hide(message string, parameters []parameter) string {
	var secrets []string
	for _, p := range parameters {
		if p.NoEcho {
			for _, value := range append(strings.Split(p.effective(), ","), p.effective()) {
				value = strings.TrimSpace(value)
				for _, text := range []string{value, fmt.Sprintf("%.*s", quotedStart, value)} {
					quoted := strconv.Quote(text)
					secrets = append(secrets, text, quoted[1:len(quoted)-1])
				}
			}
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			message = strings.ReplaceAll(message, secret, masked)
		}
	}
	return message
}

// hidden is hide for any error.
func hidden(err error, parameters []parameter) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return &api.Error{Code: refusal.Code, Message: hide(refusal.Message, parameters), Explanation: refusal.Explanation}
	}
	return err
}

// chooseValues gives each declared parameter the value in the request, its previous one, or its default.
func chooseValues(declared map[string]template.Parameter, given []parameterInput, previous []parameter) (map[string]string, error) {
	values := map[string]string{}
	for _, in := range given {
		key := in.ParameterKey
		if _, ok := declared[key]; !ok {
			return nil, invalid.Errorf("Parameters: [%.300s] do not exist in the template", key)
		}
		values[key] = in.ParameterValue
		if !in.UsePreviousValue {
			continue
		}
		i := slices.IndexFunc(previous, func(p parameter) bool { return p.Key == key })
		if i < 0 || in.ParameterValue != "" {
			return nil, invalid.Errorf("Invalid input for parameter key %s. UsePreviousValue needs a parameter that the stack has, and no ParameterValue.", key)
		}
		values[key] = previous[i].Value
	}
	var missing []string
	for _, key := range slices.Sorted(maps.Keys(declared)) {
		if _, ok := values[key]; ok {
			continue
		}
		if declared[key].Default == nil {
			missing = append(missing, key)
		} else {
			values[key] = *declared[key].Default
		}
	}
	if len(missing) > 0 {
		return nil, invalid.Errorf("Parameters: [%s] must have values", strings.Join(missing, ", "))
	}
	return values, nil
}

// parameters checks each value, and fetches those that are in SSM.
func (o *outside) parameters(t *template.Template, given []parameterInput, previous []parameter) (all []parameter, err error) {
	values, err := chooseValues(t.Parameters, given, previous)
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		declared := t.Parameters[key]
		p := parameter{Key: key, Value: values[key], NoEcho: declared.NoEcho}
		if err := declared.Check(key, p.Value); err != nil {
			return nil, err
		}
		if refusal, err := delegate.Refusal(o.resolve(declared, &p)); err != nil {
			return nil, err
		} else if refusal != nil {
			return nil, invalid.Errorf("Parameter validation failed for %s: %s", key, hide(refusal.Message, []parameter{p}))
		}
		all = append(all, p)
	}
	return all, nil
}

// describers has, for each type of parameter that names something, the operation that refuses an unknown name, and its member.
var describers = map[string][2]string{
	template.ZoneName:          {"ec2:DescribeAvailabilityZones", "ZoneNames"},
	template.ImageID:           {"ec2:DescribeImages", "ImageIds"},
	template.InstanceID:        {"ec2:DescribeInstances", "InstanceIds"},
	template.KeyName:           {"ec2:DescribeKeyPairs", "KeyNames"},
	template.SecurityGroupID:   {"ec2:DescribeSecurityGroups", "GroupIds"},
	template.SecurityGroupName: {"ec2:DescribeSecurityGroups", "GroupNames"},
	template.SubnetID:          {"ec2:DescribeSubnets", "SubnetIds"},
	template.VPCID:             {"ec2:DescribeVpcs", "VpcIds"},
}

func (o *outside) resolve(declared template.Parameter, p *parameter) (err error) {
	if declared.FromSSM {
		if p.Resolved, err = o.fetch(p.Value); err != nil {
			return err
		}
	}
	items := declared.Items(p.effective())
	if declared.Element == template.SSMName {
		_, err = o.fetch(items[0])
		return err
	}
	describer, names := describers[declared.Element]
	if !names {
		return nil
	}
	if slices.Contains(items, "") {
		return api.InvalidParameter.Errorf("An %s cannot be empty.", declared.Element)
	}
	return o.services.Invoke(o.call, describer[0], local.Input{describer[1]: items}, nil)
}
