package ssm

import (
	"cmp"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

const (
	plainText    = "String"
	standardTier = "Standard"
	textData     = "text"
	maxNote      = 1024 // of a description or a pattern
	maxName      = 1011
	maxValue     = 4096
)

var (
	validName    = regexp.MustCompile(`^(?:[\w.-]+|(?:/[\w.-]+){1,15})$`)
	reservedName = regexp.MustCompile(`(?i)^/?(?:aws|ssm)`)
)

type putInput struct {
	Name, Value                 string `wire:",required"`
	Type, Tier, DataType        string
	Overwrite                   bool
	Description, AllowedPattern *string // an overwrite keeps what it leaves out
	Tags                        []tag
}

type putOutput struct {
	Version int
	Tier    string
}

func (in putInput) check() error {
	switch {
	case len(in.Name) > maxName || !validName.MatchString(in.Name):
		return invalid.Errorf("A parameter's name has up to %d letters, digits and _.- characters, or is a path of up to 15 such levels that begins with a slash.", maxName)
	case reservedName.MatchString(in.Name):
		return invalid.Errorf("A parameter's name cannot begin with aws or ssm.")
	case len(in.Value) > maxValue:
		return invalid.Errorf("Standard tier parameters support a maximum parameter value of %d characters.", maxValue)
	case in.Overwrite && len(in.Tags) > 0:
		return invalid.Errorf("Tags and Overwrite cannot be used together. To change the tags of a parameter, use AddTagsToResource or RemoveTagsFromResource.")
	case in.Type != "" && in.Type != plainText && in.Type != "StringList":
		return api.NotBuilt("the parameter type %s", in.Type)
	case in.Tier != "" && !strings.EqualFold(in.Tier, standardTier):
		return api.NotBuilt("the parameter tier %s", in.Tier)
	case in.DataType != "" && in.DataType != textData:
		return api.NotBuilt("the DataType %.40s", in.DataType)
	}
	return nil
}

func (in putInput) authorize(c *api.Call) error {
	keys := api.RequestTagKeys(tagMap(in.Tags))
	err := authorize(c, "PutParameter", in.Name, keys...)
	if err == nil && len(in.Tags) > 0 {
		err = authorize(c, "AddTagsToResource", in.Name, keys...)
	}
	return err
}

// over is the parameter's next version. The first follows the zero parameter.
func (in putInput) over(c *api.Call, p parameter) (parameter, error) {
	p.Scope, p.Name, p.Type, p.Value = c.Scope, in.Name, cmp.Or(in.Type, p.Type), in.Value
	p.Version, p.Modified, p.ModifiedBy = p.Version+1, c.Now, c.Caller.ARN
	p.Description, p.Pattern = *cmp.Or(in.Description, &p.Description), *cmp.Or(in.AllowedPattern, &p.Pattern)
	if utf8.RuneCountInString(p.Description) > maxNote || len(p.Pattern) > maxNote {
		return p, invalid.Errorf("Description and AllowedPattern may have at most %d characters.", maxNote)
	}
	err := cmp.Or(p.checkPattern(), p.addTags(in.Tags))
	return p, err
}

// checkPattern matches the whole value.
func (p parameter) checkPattern() error {
	if p.Pattern == "" {
		return nil
	}
	pattern, err := regexp.Compile(p.Pattern)
	if err != nil {
		return invalidPattern.Errorf("AllowedPattern must be a regular expression in RE2's syntax: %.300s", err)
	}
	pattern.Longest()
	if pattern.FindString(p.Value) != p.Value {
		return patternMismatch.Errorf("The value of %s does not match its AllowedPattern %s.", p.Name, p.Pattern)
	}
	return nil
}

func putParameter(c *api.Call, in putInput) (out putOutput, err error) {
	if err := cmp.Or(in.authorize(c), in.check()); err != nil {
		return out, err
	}
	old, err := find(c, in.Name)
	switch {
	case notFound.Is(err) && in.Type == "":
		err = invalid.Errorf("A parameter type is required when you create a parameter.")
	case notFound.Is(err):
		err = checkRoom(c)
	case err == nil && !in.Overwrite:
		err = alreadyExists.Errorf("The parameter already exists. To overwrite this value, set the overwrite option in the request to true.")
	}
	if err != nil {
		return out, err
	}
	p, err := in.over(c, old)
	if err != nil {
		return out, err
	}
	return putOutput{p.Version, standardTier}, parameters.Put(c.Tx, p)
}

func checkRoom(c *api.Call) error {
	n, err := parameters.Count(c.Tx, "WHERE scope = $1", c.Scope)
	if err != nil {
		return err
	}
	return parameterQuota.Check(c.Tx, n+1, limitExceeded)
}

type deleteInput struct {
	Name string `wire:",required"`
}

func deleteParameter(c *api.Call, in deleteInput) (out api.None, err error) {
	if err := authorize(c, "DeleteParameter", in.Name); err != nil {
		return out, err
	}
	if isPublic(in.Name) {
		return out, invalid.Errorf("A public parameter cannot be deleted.")
	}
	if _, err := find(c, in.Name); err != nil {
		return out, err
	}
	return out, parameters.Delete(c.Tx, c.Scope, in.Name)
}
