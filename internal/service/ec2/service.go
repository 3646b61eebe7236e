// Package ec2 is the part of Amazon EC2 that EKS stands on: VPCs with their subnets, security
// groups and routes, and instances, each of which is a machine of the fleet.
//
// Commands are reached through API. The exported methods are for other services, and unless
// they say so they authorize nothing.
package ec2

import (
	"embed"
	"log/slog"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds EC2's tables.
var Schema = store.Schema{Name: "ec2", Files: migrations}

// Booter turns an instance's image and user data into a worker.
type Booter interface {
	// Boot returns the machine's owner and what it runs. It has no effect outside c.Tx.
	// An *api.Error refuses the launch and is shown to the user; any other error is retried.
	Boot(c *api.Call, i Instance) (owner string, spec fleet.Spec, err error)
	// Console is what an instance that Boot accepted says as it starts, warnings included.
	Console(i Instance) string
}

// Profiles is what EC2 needs of IAM.
type Profiles interface {
	// InstanceProfile returns store.ErrNotFound or an *api.Error if the account has no such profile.
	InstanceProfile(tx *store.Tx, account, nameOrARN string) (iam.InstanceProfile, error)
	// EnsureServiceLinkedRole makes a missing role as the caller, who may be denied.
	EnsureServiceLinkedRole(c *api.Call, service string) (iam.Entity, error)
}

// Config is what the service needs.
type Config struct {
	DB       *store.DB
	Clock    *clock.Clock
	Log      *slog.Logger
	Booter   Booter
	Profiles Profiles
	Events   api.Publisher // may be nil
}

// Service is EC2.
type Service struct{ config Config }

// New makes the service. Instances change state only while Run runs.
func New(config Config) *Service { return &Service{config} }

// API is what the gateway serves.
func (s *Service) API() api.Service {
	return api.Service{
		Name: "ec2", Schema: schemas.AmazonEC2, Protocol: wire.EC2Query,
		Operations: slices.Concat(operations(), s.computeOperations(), volumeOperations()), Quotas: quotas, Provision: provisionDefaultVPC,
	}
}
