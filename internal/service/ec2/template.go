package ec2

import (
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

const defaultTemplateVersion = 1

// MaxUserData is the most bytes of user data that a template holds.
const MaxUserData = 16 << 10

// Template is a launch template.
type Template struct {
	ID        string    `db:"id"`
	Scope     api.Scope `db:"scope"`
	Name      string    `db:"name"`
	Version   int       `db:"latest_version"`
	Created   time.Time `db:"created"`
	CreatedBy string    `db:"created_by"`
}

// TemplateData is what one version of a template launches. As on AWS, what it names is looked up at each launch.
type TemplateData struct {
	ImageID         string   `db:"image_id"`
	InstanceType    string   `db:"instance_type"`
	InstanceProfile string   `db:"instance_profile"` // its name
	UserData        string   `db:"user_data"`        // plain text, not base64
	GroupIDs        []string `db:"group_ids"`
	VolumeSize      int      `db:"volume_size"` // in GiB; it is shown, and limits nothing
}

type templateVersion struct {
	TemplateID string    `db:"template_id"`
	Version    int       `db:"version"`
	Created    time.Time `db:"created"`
	CreatedBy  string    `db:"created_by"`
	TemplateData
}

var (
	templates        = newResources[Template](templateKind)
	templateVersions = store.NewTable[templateVersion]("ec2_template_versions", "template_id", "version")

	templateNameNotFound = code("InvalidLaunchTemplateName.NotFoundException")
)

// CreateManagedTemplate makes a launch template with its first version. The tags may have reserved keys.
func (*Service) CreateManagedTemplate(c *api.Call, name string, data TemplateData, tags map[string]string) (Template, error) {
	if len(data.UserData) > MaxUserData {
		return Template{}, code("InvalidUserData.Malformed").Errorf("User data is limited to %d bytes.", MaxUserData)
	}
	switch _, err := templateNamed(c, name); {
	case err == nil:
		return Template{}, code("InvalidLaunchTemplateName.AlreadyExistsException").Errorf("The launch template name '%s' is already in use.", name)
	case !templateNameNotFound.Is(err):
		return Template{}, err
	}
	if err := checkRoom(c.Tx, templateQuota, "LaunchTemplateLimitExceeded", templates.Table, "scope", c.Scope); err != nil {
		return Template{}, err
	}
	t := Template{templateKind.newID(), c.Scope, name, defaultTemplateVersion, c.Now, c.Caller.ARN}
	return t, c.Tx.Savepoint(func() error {
		if err := templates.add(c, t.ID, t, tags); err != nil {
			return err
		}
		return templateVersions.Insert(c.Tx, templateVersion{t.ID, t.Version, t.Created, t.CreatedBy, data})
	})
}

// DeleteManagedTemplate deletes a template with all its versions. It returns nil if the template is gone.
func (*Service) DeleteManagedTemplate(c *api.Call, id string) error {
	return templates.remove(c.Tx, "WHERE scope = $1 AND id = $2", c.Scope, id)
}

func templateNamed(c *api.Call, name string) (Template, error) {
	t, err := templates.One(c.Tx, "WHERE scope = $1 AND name = $2", c.Scope, name)
	if errors.Is(err, store.ErrNotFound) {
		return t, templateNameNotFound.Errorf("The specified launch template, with template name %.128s, does not exist.", name)
	}
	return t, err
}

func findTemplateVersion(c *api.Call, id string, version int) (templateVersion, error) {
	if err := templateKind.mustExist(c, id); err != nil {
		return templateVersion{}, err
	}
	v, err := templateVersions.Get(c.Tx, id, version)
	if errors.Is(err, store.ErrNotFound) {
		return v, code("InvalidLaunchTemplateId.VersionNotFound").Errorf("Could not find version %d of launch template %s.", version, id)
	}
	return v, err
}
