package ec2

import "github.com/slipway-k8s/slipway/internal/aws/api"

// AddManagedTemplateVersion gives a template a new latest version, and returns its number.
func (*Service) AddManagedTemplateVersion(c *api.Call, id string, data TemplateData) (int, error) {
	if len(data.UserData) > MaxUserData {
		return 0, code("InvalidUserData.Malformed").Errorf("User data is limited to %d bytes.", MaxUserData)
	}
	t, err := templates.find(c, id)
	if err != nil {
		return 0, err
	}
	t.Version++
	if err := templates.Update(c.Tx, t); err != nil {
		return 0, err
	}
	return t.Version, templateVersions.Insert(c.Tx, templateVersion{t.ID, t.Version, c.Now, c.Caller.ARN, data})
}
