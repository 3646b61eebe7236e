package ec2

import (
	"errors"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Template is a launch template.
type Template struct {
	ID        string    `db:"id"`
	Scope     api.Scope `db:"scope"`
	Name      string    `db:"name"`
	Version   int       `db:"latest_version"`
	Default   int       `db:"default_version"`
	Issued    int       `db:"issued_versions"` // deleted ones too
	Created   time.Time `db:"created"`
	CreatedBy string    `db:"created_by"`
}

// TemplateVersion is one version of a launch template.
type TemplateVersion struct {
	TemplateID, Name string
	Version          int
	Data             TemplateData
}

// The refusals of ResolveTemplate, besides TemplateNotFound.
var (
	TemplateNameNotFound    = code("InvalidLaunchTemplateName.NotFoundException")
	TemplateVersionNotFound = code("InvalidLaunchTemplateId.VersionNotFound")
)

var (
	templates            = newResources[Template](templateKind)
	templateVersionQuota = api.Quota{Name: "ec2.launch-template-versions", Description: "Versions per launch template", Default: 10000}
)

// ResolveTemplate finds a template's version by its number, $Latest or $Default, which an empty
// version stands for. It refuses with an *api.Error.
func (*Service) ResolveTemplate(c *api.Call, idOrName, version string) (TemplateVersion, error) {
	t, err := templates.lookUp(c, idOrName)
	if errors.Is(err, store.ErrNotFound) {
		if t, err = templateNamed(c, idOrName); TemplateNameNotFound.Is(err) && strings.HasPrefix(idOrName, templateKind.prefix) {
			err = templateKind.absent(idOrName)
		}
	}
	if err != nil {
		return TemplateVersion{}, err
	}
	v, err := t.versionCalled(c.Tx, version)
	return TemplateVersion{t.ID, t.Name, v.Version, v.TemplateData}, err
}

// CreateManagedTemplate makes a launch template with its first version. The tags may have reserved keys.
func (*Service) CreateManagedTemplate(c *api.Call, name string, data TemplateData, tags map[string]string) (t Template, err error) {
	err = c.Tx.Savepoint(func() error {
		t, err = addTemplate(c, Template{ID: templateKind.newID(), Name: name}, data, "", tags)
		return err
	})
	return t, err
}

// AddManagedVersion gives a template a new latest version, and returns its number.
func (*Service) AddManagedVersion(c *api.Call, templateID string, data TemplateData) (int, error) {
	t, err := templates.find(c, templateID)
	if err != nil {
		return 0, err
	}
	v, err := t.addVersion(c, data, "")
	return v.Version, err
}

// DeleteManagedTemplate deletes a template with all its versions. It returns nil if the template is gone.
func (*Service) DeleteManagedTemplate(c *api.Call, id string) error {
	return templates.remove(c.Tx, "WHERE scope = $1 AND id = $2", c.Scope, id)
}

// addTemplate completes and stores a template that has an id and a name.
func addTemplate(c *api.Call, t Template, data TemplateData, description string, tags tagSet) (Template, error) {
	switch _, err := templateNamed(c, t.Name); {
	case err == nil:
		return Template{}, code("InvalidLaunchTemplateName.AlreadyExistsException").Errorf("The launch template name '%s' is already in use.", t.Name)
	case !TemplateNameNotFound.Is(err):
		return Template{}, err
	}
	if err := checkRoom(c.Tx, templateQuota, "LaunchTemplateLimitExceeded", templates.Table, "scope", c.Scope); err != nil {
		return Template{}, err
	}
	t.Scope, t.Default, t.Created, t.CreatedBy = c.Scope, 1, c.Now, c.Caller.ARN
	if err := templates.add(c, t.ID, t, tags); err != nil {
		return Template{}, err
	}
	_, err := t.addVersion(c, data, description)
	return t, err
}

func templateNamed(c *api.Call, name string) (Template, error) {
	t, err := templates.One(c.Tx, "WHERE scope = $1 AND name = $2", c.Scope, name)
	if errors.Is(err, store.ErrNotFound) {
		return t, TemplateNameNotFound.Errorf("The specified launch template, with template name %.128s, does not exist.", name)
	}
	return t, err
}
