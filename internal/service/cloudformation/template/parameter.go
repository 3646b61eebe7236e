package template

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

const (
	maxParameterValue       = 4096
	maxParameterDescription = 4000
	ssmValuePrefix          = "AWS::SSM::Parameter::Value<"
)

// The types whose values must name something that exists.
const (
	ZoneName          = "AWS::EC2::AvailabilityZone::Name"
	ImageID           = "AWS::EC2::Image::Id"
	InstanceID        = "AWS::EC2::Instance::Id"
	KeyName           = "AWS::EC2::KeyPair::KeyName"
	SecurityGroupID   = "AWS::EC2::SecurityGroup::Id"
	SecurityGroupName = "AWS::EC2::SecurityGroup::GroupName"
	SubnetID          = "AWS::EC2::Subnet::Id"
	VPCID             = "AWS::EC2::VPC::Id"
	SSMName           = "AWS::SSM::Parameter::Name"
)

// Parameter is one entry of the Parameters section.
type Parameter struct {
	Type          string // as declared
	Description   string
	Default       *string
	NoEcho        bool
	AllowedValues []string

	FromSSM bool   // the value is the name of an SSM parameter, which holds the real one
	List    bool   // the value is split at its commas
	Element string // String, Number, or one of the types above

	pattern               string
	constraintDescription string
	minLength, maxLength  float64
	minValue, maxValue    float64
}

func readParameter(path string, value any) (Parameter, error) {
	r := newReader(path, value, "Type", "Description", "Default", "NoEcho", "AllowedValues", "AllowedPattern", "ConstraintDescription",
		"MinLength", "MaxLength", "MinValue", "MaxValue")
	p := Parameter{
		Type: r.text("Type"), Description: r.description(maxParameterDescription), NoEcho: r.flag("NoEcho"),
		AllowedValues: r.texts("AllowedValues"), pattern: r.text("AllowedPattern"), constraintDescription: r.text("ConstraintDescription"),
		minLength: r.number("MinLength", 0), maxLength: r.number("MaxLength", math.Inf(1)),
		minValue: r.number("MinValue", math.Inf(-1)), maxValue: r.number("MaxValue", math.Inf(1)),
	}
	if r.members["Default"] != nil {
		p.Default = new(r.text("Default"))
	}
	if _, err := regexp.Compile(p.pattern); err != nil {
		r.keep(api.NotBuilt("the AllowedPattern of %s, which is not in RE2's syntax: %.300v", path, err))
	}
	r.keep(p.readType(path))
	return p, r.err
}

func (r *reader) flag(key string) bool {
	text := strings.ToLower(r.text(key))
	if text != "" && text != "true" && text != "false" {
		r.fail("needs true or false as its " + key)
	}
	return text == "true"
}

func (r *reader) number(key string, absent float64) float64 {
	if r.members[key] == nil {
		return absent
	}
	n, err := strconv.ParseFloat(r.text(key), 64)
	if err != nil {
		r.fail("needs a number as its " + key)
	}
	return n
}

func (p *Parameter) readType(path string) error {
	p.Element, p.FromSSM = unwrap(p.Type, ssmValuePrefix)
	if p.Element == "CommaDelimitedList" {
		p.Element = "List<String>"
	}
	p.Element, p.List = unwrap(p.Element, "List<")
	switch p.Element {
	case "String", "Number", ZoneName, ImageID, InstanceID, KeyName, SecurityGroupID, SecurityGroupName, SubnetID, VPCID, SSMName:
		return nil
	case "AWS::EC2::Volume::Id", "AWS::Route53::HostedZone::Id":
		return api.NotBuilt("the parameter type %s (%s)", p.Type, path)
	}
	return formatError("[%s] Unrecognized parameter type: %q", path, p.Type)
}

func unwrap(name, prefix string) (string, bool) {
	if strings.HasPrefix(name, prefix) && strings.HasSuffix(name, ">") {
		return name[len(prefix) : len(name)-1], true
	}
	return name, false
}

// Items splits a list's value, and returns any other as the only item.
func (p Parameter) Items(value string) []string {
	if !p.List {
		return []string{value}
	}
	items := strings.Split(value, ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return items
}

// Check holds a value against the parameter's constraints. Those of an SSM parameter apply to its name.
func (p Parameter) Check(name, value string) error {
	if len(value) > maxParameterValue {
		return api.InvalidParameter.Errorf("Parameter '%s' is longer than %d bytes.", name, maxParameterValue)
	}
	pattern, err := regexp.Compile(`^(?:` + p.pattern + `)$`)
	if err != nil {
		return formatError("The AllowedPattern of %s is not valid: %v", name, err)
	}
	for _, item := range p.Items(value) {
		if broken := p.broken(item, pattern); broken != "" {
			return api.InvalidParameter.Errorf("Parameter '%s' %.1000s", name, cmp.Or(prefixed("failed to satisfy constraint: ", p.constraintDescription), broken))
		}
	}
	return nil
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

func (p Parameter) broken(item string, pattern *regexp.Regexp) string {
	length := float64(utf8.RuneCountInString(item))
	n, err := strconv.ParseFloat(item, 64)
	switch isNumber := p.Element == "Number"; {
	case len(p.AllowedValues) > 0 && !slices.Contains(p.AllowedValues, item):
		return "must be one of AllowedValues"
	case p.pattern != "" && !pattern.MatchString(item):
		return "must match pattern " + p.pattern
	case length < p.minLength:
		return fmt.Sprintf("must contain at least %v characters", p.minLength)
	case length > p.maxLength:
		return fmt.Sprintf("must contain at most %v characters", p.maxLength)
	case isNumber && (err != nil || math.IsNaN(n) || math.IsInf(n, 0)):
		return "must be a number."
	case isNumber && n < p.minValue:
		return fmt.Sprintf("must be a number not less than %v", p.minValue)
	case isNumber && n > p.maxValue:
		return fmt.Sprintf("must be a number not greater than %v", p.maxValue)
	}
	return ""
}
