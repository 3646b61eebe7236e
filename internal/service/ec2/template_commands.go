package ec2

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/lazy"
)

var templateName = lazy.Regexp(`^[a-zA-Z0-9()./_-]{3,128}$`)

// templateRef is the members by which a request names a template.
type templateRef struct{ LaunchTemplateID, LaunchTemplateName string }

func (ref templateRef) find(c *api.Call) (Template, error) {
	switch {
	case ref.LaunchTemplateID != "" && ref.LaunchTemplateName != "":
		return Template{}, invalidCombination.Errorf("Specify either LaunchTemplateId or LaunchTemplateName, not both.")
	case ref.LaunchTemplateID != "":
		return templates.find(c, ref.LaunchTemplateID)
	case ref.LaunchTemplateName != "":
		return templateNamed(c, ref.LaunchTemplateName)
	}
	return Template{}, missingParameter.Errorf("Specify LaunchTemplateId or LaunchTemplateName.")
}

type templateCommand struct {
	request
	templateRef
}

// permitted authorizes an action on the template, and only then says whether it exists.
func (in templateCommand) permitted(c *api.Call, action string) (Template, error) {
	t, err := in.find(c)
	return t, cmp.Or(in.permit(c, action, templateKind.target(cmp.Or(t.ID, in.LaunchTemplateID, "*"))), err)
}

type templateOutput struct{ LaunchTemplate templateView }

func (t Template) output(c *api.Call) (templateOutput, error) {
	tags, err := tagsOf(c, t.ID)
	return templateOutput{showTemplate(t, tagIndex{t.ID: tags})}, err
}

// replayedID returns what an earlier request with this client token made, or "".
func replayedID(c *api.Call, token api.ClientToken) (string, error) {
	replay, err := c.Replay(token)
	if err == nil && replay.ID != "" && !replay.SameArguments {
		err = code("IdempotentParameterMismatch").Errorf("The client token '%.64s' was used before with other parameters.", token.Token)
	}
	return replay.ID, err
}

type createTemplateInput struct {
	creation
	LaunchTemplateName              string   `wire:",required"`
	LaunchTemplateData              dataView `wire:",required"`
	VersionDescription, ClientToken string
}

func createLaunchTemplate(c *api.Call, in createTemplateInput) (out templateOutput, err error) {
	tags, err := in.permitCreate(c, "CreateLaunchTemplate", templateKind)
	if err != nil {
		return out, err
	}
	token := api.ClientToken{Operation: "CreateLaunchTemplate", Token: in.ClientToken, Arguments: in}
	t, err := templates.once(c, token, func(id string) error { return in.add(c, id, tags) })
	if err != nil {
		return out, err
	}
	return t.output(c)
}

func (in createTemplateInput) add(c *api.Call, id string, tags tagSet) error {
	if !templateName.MatchString(in.LaunchTemplateName) {
		return code("InvalidLaunchTemplateName.MalformedException").Errorf(
			"A launch template name must be between 3 and 128 characters, and may contain letters, numbers, and the following characters: - ( ) . / _.")
	}
	data, err := in.LaunchTemplateData.data()
	if err != nil {
		return err
	}
	_, err = addTemplate(c, Template{ID: id, Name: in.LaunchTemplateName}, data, in.VersionDescription, tags)
	return err
}

type createVersionInput struct {
	templateCommand
	LaunchTemplateData                             dataView
	SourceVersion, VersionDescription, ClientToken string
	ResolveAlias                                   bool
}

type createVersionOutput struct{ LaunchTemplateVersion templateVersionView }

func createLaunchTemplateVersion(c *api.Call, in createVersionInput) (out createVersionOutput, err error) {
	t, err := in.permitted(c, "CreateLaunchTemplateVersion")
	if err != nil {
		return out, err
	}
	if in.ResolveAlias {
		return out, api.NotBuilt("ResolveAlias")
	}
	token := api.ClientToken{Operation: "CreateLaunchTemplateVersion", Token: in.ClientToken, Arguments: in}
	number, err := replayedID(c, token)
	if err != nil {
		return out, err
	}
	var v versionRow
	if number != "" {
		v, err = t.versionCalled(c.Tx, number)
	} else if v, err = in.add(c, t); err == nil {
		err = c.Remember(token, strconv.Itoa(v.Version))
	}
	return createVersionOutput{showTemplateVersion(t, v)}, err
}

func (in createVersionInput) add(c *api.Call, t Template) (versionRow, error) {
	data, err := in.LaunchTemplateData.data()
	if err != nil {
		return versionRow{}, err
	}
	if in.SourceVersion != "" {
		source, err := t.versionCalled(c.Tx, in.SourceVersion)
		if err != nil {
			return versionRow{}, err
		}
		data = source.overlaid(data)
	} else if reflect.ValueOf(in.LaunchTemplateData).IsZero() && in.VersionDescription == "" {
		return versionRow{}, missingParameter.Errorf("The request must contain LaunchTemplateData or a SourceVersion.")
	}
	return t.addVersion(c, data, in.VersionDescription)
}

type modifyTemplateInput struct {
	templateCommand
	DefaultVersion string
	ClientToken    string // needs no record, since a repeat sets the same version
}

func modifyLaunchTemplate(c *api.Call, in modifyTemplateInput) (out templateOutput, err error) {
	t, err := in.permitted(c, "ModifyLaunchTemplate")
	if err != nil {
		return out, err
	}
	v, err := t.versionCalled(c.Tx, in.DefaultVersion)
	if err != nil {
		return out, err
	}
	t.Default = v.Version
	if err := templates.Update(c.Tx, t); err != nil {
		return out, err
	}
	return t.output(c)
}

func (s *Service) deleteLaunchTemplate(c *api.Call, in templateCommand) (out templateOutput, err error) {
	t, err := in.permitted(c, "DeleteLaunchTemplate")
	if err != nil {
		return out, err
	}
	return templateOutput{showTemplate(t, nil)}, s.DeleteManagedTemplate(c, t.ID)
}

type deleteVersionsInput struct {
	templateCommand
	Versions []string `wire:",required"`
}

type deletedVersion struct {
	templateRef
	VersionNumber int
}

type keptVersion struct {
	deletedVersion
	ResponseError struct{ Code, Message string }
}

type deleteVersionsOutput struct {
	SuccessfullyDeletedLaunchTemplateVersions   []deletedVersion `wire:",always"`
	UnsuccessfullyDeletedLaunchTemplateVersions []keptVersion    `wire:",always"`
}

func deleteLaunchTemplateVersions(c *api.Call, in deleteVersionsInput) (out deleteVersionsOutput, err error) {
	t, err := in.permitted(c, "DeleteLaunchTemplateVersions")
	if err != nil {
		return out, err
	}
	numbers, err := t.versionNumbers(c.Tx)
	if err != nil {
		return out, err
	}
	for _, text := range in.Versions {
		n, err := t.parseVersion(text)
		if err != nil {
			return out, err
		}
		if !out.record(t, n, slices.Contains(numbers, n)) {
			continue
		}
		numbers = slices.DeleteFunc(numbers, func(other int) bool { return other == n })
		if err := templateVersions.Delete(c.Tx, t.ID, n); err != nil {
			return out, err
		}
	}
	t.Version = slices.Max(numbers)
	return out, templates.Update(c.Tx, t)
}

// record notes what becomes of a version, and reports whether it is to be deleted.
func (out *deleteVersionsOutput) record(t Template, number int, exists bool) bool {
	v := keptVersion{deletedVersion: deletedVersion{templateRef{t.ID, t.Name}, number}}
	switch reason := &v.ResponseError; {
	case !exists:
		reason.Code, reason.Message = "launchTemplateVersionDoesNotExist", "The launch template version does not exist."
	case number == t.Default:
		reason.Code, reason.Message = "unexpectedError", "The default version cannot be deleted. Make another version the default, or delete the template."
	default:
		out.SuccessfullyDeletedLaunchTemplateVersions = append(out.SuccessfullyDeletedLaunchTemplateVersions, v.deletedVersion)
		return true
	}
	out.UnsuccessfullyDeletedLaunchTemplateVersions = append(out.UnsuccessfullyDeletedLaunchTemplateVersions, v)
	return false
}
