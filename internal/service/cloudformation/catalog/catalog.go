// Package catalog declares the resource types that stacks and Cloud Control share.
package catalog

import (
	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

// New returns every type, bound to the services whose operations it calls.
func New(services []api.Service) *resource.Registry {
	return resource.NewRegistry(services)
}
