package autoscaling

import (
	"strconv"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// SetTemplateVersion changes what a group launches from now on. It returns store.ErrNotFound if the group is gone.
func (*Service) SetTemplateVersion(c *api.Call, id string, version int) error {
	g, err := groupByID(c, id)
	if err != nil {
		return err
	}
	g.Version = strconv.Itoa(version)
	return g.want(c.Tx)
}
