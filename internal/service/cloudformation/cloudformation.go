// Package cloudformation is AWS CloudFormation: its API, and the engine that deploys stacks.
//
// A command checks all that can be known beforehand and stores the intent. The engine then works in passes.
// A pass is one transaction that calls the services' own commands and writes their receipts, so a crash
// loses nothing, and any number of servers may run passes at once.
package cloudformation

import (
	"embed"
	"log/slog"
	"net/url"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/delegate"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds CloudFormation's tables.
var Schema = store.Schema{Name: "cloudformation", Files: migrations}

const (
	serviceName = "cloudformation"
	pageSize    = 100
)

// Objects is what CloudFormation needs of S3.
type Objects interface {
	// Fetch returns an object that the caller may read, of at most limit bytes.
	Fetch(c *api.Call, at *url.URL, limit int64) ([]byte, error)
}

// Config is what the service is made from.
type Config struct {
	DB       *store.DB
	Log      *slog.Logger
	Calls    api.Calls
	Sessions delegate.Sessions
	Types    *resource.Registry
	Objects  Objects // nil if the server has no S3
}

// Service is CloudFormation. It is safe for concurrent use.
type Service struct {
	config Config
	parsed sync.Map // of stack id to *parsedDeployment, which only saves parsing on each pass
}

// New makes the service. The caller must call Run.
func New(config Config) *Service { return &Service{config: config} }

var (
	invalid                  = api.InvalidParameter
	alreadyExists            = api.CodeOf(schemas.AlreadyExistsException)
	changeSetNotFound        = api.CodeOf(schemas.ChangeSetNotFoundException)
	insufficientCapabilities = api.CodeOf(schemas.InsufficientCapabilitiesException)
	invalidChangeSetStatus   = api.CodeOf(schemas.InvalidChangeSetStatusException)
	limitExceeded            = api.CodeOf(schemas.LimitExceededException)
	tokenAlreadyExists       = api.CodeOf(schemas.TokenAlreadyExistsException)

	stackQuota     = api.Quota{Name: "cloudformation.stacks", Description: "Stacks per account and Region", Default: 2000, Adjustable: true}
	changeSetQuota = api.Quota{Name: "cloudformation.change-sets", Description: "Change sets per stack", Default: 1000}
)

// API declares the operations for the gateway.
func (s *Service) API() api.Service {
	return api.Service{
		Name: serviceName, Schema: schemas.CloudFormation, Protocol: wire.AWSQuery, Quotas: []api.Quota{stackQuota, changeSetQuota},
		Operations: []api.Operation{
			api.Write(schemas.CreateStack, schemas.CreateStackInput, schemas.CreateStackOutput, s.createStack),
			api.Write(schemas.UpdateStack, schemas.UpdateStackInput, schemas.UpdateStackOutput, s.updateStack),
			api.Write(schemas.DeleteStack, schemas.DeleteStackInput, nil, s.deleteStack),
			api.Write(schemas.CancelUpdateStack, schemas.CancelUpdateStackInput, nil, cancelUpdateStack),
			api.Write(schemas.RollbackStack, schemas.RollbackStackInput, schemas.RollbackStackOutput, s.rollbackStack),
			api.Write(schemas.ContinueUpdateRollback, schemas.ContinueUpdateRollbackInput, schemas.ContinueUpdateRollbackOutput, s.continueUpdateRollback),
			api.Write(schemas.UpdateTerminationProtection, schemas.UpdateTerminationProtectionInput, schemas.UpdateTerminationProtectionOutput, updateTerminationProtection),

			api.WithPending(api.Read(schemas.DescribeStacks, schemas.DescribeStacksInput, schemas.DescribeStacksOutput, describeStacks), (*describeStacksOutput).pending),
			api.Read(schemas.ListStacks, schemas.ListStacksInput, schemas.ListStacksOutput, listStacks),
			api.Read(schemas.DescribeStackEvents, schemas.DescribeStackEventsInput, schemas.DescribeStackEventsOutput, describeStackEvents),
			api.Read(schemas.DescribeStackResource, schemas.DescribeStackResourceInput, schemas.DescribeStackResourceOutput, describeStackResource),
			api.Read(schemas.DescribeStackResources, schemas.DescribeStackResourcesInput, schemas.DescribeStackResourcesOutput, describeStackResources),
			api.Read(schemas.ListStackResources, schemas.ListStackResourcesInput, schemas.ListStackResourcesOutput, listStackResources),
			api.Read(schemas.ListExports, schemas.ListExportsInput, schemas.ListExportsOutput, listExports),
			api.Read(schemas.ListImports, schemas.ListImportsInput, schemas.ListImportsOutput, listImports),

			api.Read(schemas.GetTemplate, schemas.GetTemplateInput, schemas.GetTemplateOutput, getTemplate),
			api.Read(schemas.GetTemplateSummary, schemas.GetTemplateSummaryInput, schemas.GetTemplateSummaryOutput, s.getTemplateSummary),
			api.Read(schemas.ValidateTemplate, schemas.ValidateTemplateInput, schemas.ValidateTemplateOutput, s.validateTemplate),

			api.Write(schemas.CreateChangeSet, schemas.CreateChangeSetInput, schemas.CreateChangeSetOutput, s.createChangeSet),
			api.Write(schemas.ExecuteChangeSet, schemas.ExecuteChangeSetInput, schemas.ExecuteChangeSetOutput, s.executeChangeSet),
			api.Write(schemas.DeleteChangeSet, schemas.DeleteChangeSetInput, schemas.DeleteChangeSetOutput, deleteChangeSet),
			api.WithPending(api.Read(schemas.DescribeChangeSet, schemas.DescribeChangeSetInput, schemas.DescribeChangeSetOutput, describeChangeSet), (*describeChangeSetOutput).pending),
			api.Read(schemas.ListChangeSets, schemas.ListChangeSetsInput, schemas.ListChangeSetsOutput, listChangeSets),
		},
	}
}
