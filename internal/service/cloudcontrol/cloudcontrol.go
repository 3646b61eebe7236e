// Package cloudcontrol is the AWS Cloud Control API: one resource at a time, of the types that stacks use.
//
// It claims a resource only for the length of a request, and leaves stacks' receipts as they are.
package cloudcontrol

import (
	"embed"
	"log/slog"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/delegate"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds the requests.
var Schema = store.Schema{Name: "cloudcontrol", Files: migrations}

const (
	serviceName = "cloudcontrolapi"
	maxPage     = 100
)

// Config is what the service is made from.
type Config struct {
	DB       *store.DB
	Log      *slog.Logger
	Calls    api.Calls
	Sessions delegate.Sessions
	Types    *resource.Registry
}

// Service is Cloud Control. It is safe for concurrent use.
type Service struct{ config Config }

// New makes the service. The caller must call Run.
func New(config Config) *Service { return &Service{config} }

var (
	invalid                = api.Code{Name: "ValidationException", Status: http.StatusBadRequest}
	clientTokenConflict    = api.CodeOf(schemas.ClientTokenConflictException)
	concurrentModification = api.CodeOf(schemas.ConcurrentModificationException)
	concurrentOperation    = api.CodeOf(schemas.ConcurrentOperationException)
	invalidRequest         = api.CodeOf(schemas.InvalidRequestException)
	notUpdatable           = api.CodeOf(schemas.NotUpdatableException)
	resourceNotFound       = api.CodeOf(schemas.ResourceNotFoundException)
	tokenNotFound          = api.CodeOf(schemas.RequestTokenNotFoundException)
	typeNotFound           = api.CodeOf(schemas.TypeNotFoundException)
	unsupportedAction      = api.CodeOf(schemas.UnsupportedActionException)
)

// API declares the operations for the gateway.
func (s *Service) API() api.Service {
	operations := []api.Operation{
		api.Write(schemas.CreateResource, schemas.CreateResourceInput, schemas.CreateResourceOutput, s.createResource),
		api.Write(schemas.UpdateResource, schemas.UpdateResourceInput, schemas.UpdateResourceOutput, s.updateResource),
		api.Write(schemas.DeleteResource, schemas.DeleteResourceInput, schemas.DeleteResourceOutput, s.deleteResource),
		api.Read(schemas.GetResource, schemas.GetResourceInput, schemas.GetResourceOutput, s.getResource),
		api.Read(schemas.ListResources, schemas.ListResourcesInput, schemas.ListResourcesOutput, s.listResources),
		api.WithPending(api.Read(schemas.GetResourceRequestStatus, schemas.GetResourceRequestStatusInput, schemas.GetResourceRequestStatusOutput, getRequestStatus), (*progressOutput).pending),
		api.Read(schemas.ListResourceRequests, schemas.ListResourceRequestsInput, schemas.ListResourceRequestsOutput, listRequests),
		api.Write(schemas.CancelResourceRequest, schemas.CancelResourceRequestInput, schemas.CancelResourceRequestOutput, cancelRequest),
	}
	for i, op := range operations {
		operations[i] = op.WithInvalid(invalid)
	}
	return api.Service{Name: serviceName, Schema: schemas.CloudApiService, Protocol: wire.AWSJSON10, Operations: operations}
}

// authorize uses CloudFormation's prefix, as AWS does. The resource's own service then decides for itself.
func authorize(c *api.Call, action string) error { return c.Authorize("cloudformation:"+action, "*") }

func (s *Service) typeNamed(name string) (resource.Type, error) {
	t, ok := s.config.Types.Lookup(name)
	if !ok {
		return nil, typeNotFound.Errorf("The type '%.200s' cannot be found. It does not exist, or Slipway does not support it.", name)
	}
	if t.StackOnly() {
		return nil, unsupportedAction.Errorf("The resource type %s can be used only in a stack.", name)
	}
	return t, nil
}

func listing(name, token string, limit *int) (api.Listing, error) {
	l := api.Listing{Name: name, Token: token, Limit: maxPage, Invalid: invalid}
	if limit != nil {
		l.Limit = *limit
	}
	if l.Limit < 1 || l.Limit > maxPage {
		return l, invalid.Errorf("MaxResults must be from 1 to %d.", maxPage)
	}
	return l, nil
}
