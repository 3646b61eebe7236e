// Package ssm is Systems Manager's Parameter Store: the public parameters that name EKS's node
// images, and an account's own plain-text parameters.
package ssm

import (
	"embed"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/service/ssm/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds the accounts' parameters.
var Schema = store.Schema{Name: "ssm", Files: migrations}

var (
	invalid       = api.Code{Name: "ValidationException", Status: http.StatusBadRequest}
	notFound      = api.CodeOf(schemas.ParameterNotFound)
	alreadyExists = api.CodeOf(schemas.ParameterAlreadyExists)
	limitExceeded = api.CodeOf(schemas.ParameterLimitExceeded)
	invalidToken  = api.CodeOf(schemas.InvalidNextToken)

	invalidPattern  = api.CodeOf(schemas.InvalidAllowedPatternException)
	patternMismatch = api.CodeOf(schemas.ParameterPatternMismatchException)

	parameterQuota = api.Quota{Name: "ssm.parameters", Description: "Standard parameters per account and Region", Default: 10000}
)

// API is what the gateway serves.
func API() api.Service {
	return api.Service{
		Name: "ssm", Schema: schemas.AmazonSSM, Protocol: wire.AWSJSON11, Quotas: []api.Quota{parameterQuota},
		Operations: []api.Operation{
			api.Read(schemas.GetParameter, schemas.GetParameterRequest, schemas.GetParameterResult, getParameter),
			api.Read(schemas.GetParameters, schemas.GetParametersRequest, schemas.GetParametersResult, getParameters),
			api.Read(schemas.GetParametersByPath, schemas.GetParametersByPathRequest, schemas.GetParametersByPathResult, getParametersByPath),
			api.Write(schemas.PutParameter, schemas.PutParameterRequest, schemas.PutParameterResult, putParameter),
			api.Write(schemas.DeleteParameter, schemas.DeleteParameterRequest, schemas.DeleteParameterResult, deleteParameter),
			api.Read(schemas.DescribeParameters, schemas.DescribeParametersRequest, schemas.DescribeParametersResult, describeParameters),
			api.Write(schemas.AddTagsToResource, schemas.AddTagsToResourceRequest, schemas.AddTagsToResourceResult, addTags),
			api.Write(schemas.RemoveTagsFromResource, schemas.RemoveTagsFromResourceRequest, schemas.RemoveTagsFromResourceResult, removeTags),
			api.Read(schemas.ListTagsForResource, schemas.ListTagsForResourceRequest, schemas.ListTagsForResourceResult, listTags),
		},
	}
}
