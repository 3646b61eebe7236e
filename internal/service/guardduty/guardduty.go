// Package guardduty is Amazon GuardDuty, as far as its rules for EKS audit logs go.
package guardduty

import (
	"embed"
	"log/slog"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/guardduty/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds detectors and their findings.
var Schema = store.Schema{Name: "guardduty", Files: migrations}

// Principal is the service's name in IAM.
const Principal = "guardduty.amazonaws.com"

const serviceName = "guardduty"

// DetectorChanged is notified with a detector's id when it may have begun to watch.
const DetectorChanged store.Topic = "guardduty-detector"

// IAM is what GuardDuty needs of IAM.
type IAM interface {
	// EnsureServiceLinkedRole makes the role as the caller, if it is missing.
	EnsureServiceLinkedRole(c *api.Call, service string) (iam.Entity, error)
}

// Config is what the service is made from.
type Config struct {
	DB     *store.DB
	Now    func() time.Time // the service clock
	Log    *slog.Logger
	IAM    IAM
	Events api.Publisher
}

// Service is GuardDuty. It is safe for concurrent use.
type Service struct{ config Config }

// New makes the service. The caller must call Run.
func New(config Config) *Service { return &Service{config} }

var (
	badRequest   = api.CodeOf(schemas.BadRequestException)
	findingQuota = api.Quota{Name: "guardduty.findings", Description: "Findings that a detector keeps", Default: 5000, Adjustable: true}
)

// API declares the operations for the gateway.
func (s *Service) API() api.Service {
	operations := []api.Operation{
		api.Write(schemas.CreateDetector, schemas.CreateDetectorRequest, schemas.CreateDetectorResponse, s.createDetector),
		api.Read(schemas.GetDetector, schemas.GetDetectorRequest, schemas.GetDetectorResponse, getDetector),
		api.Read(schemas.ListDetectors, schemas.ListDetectorsRequest, schemas.ListDetectorsResponse, listDetectors),
		api.Write(schemas.UpdateDetector, schemas.UpdateDetectorRequest, schemas.UpdateDetectorResponse, updateDetector),
		api.Write(schemas.DeleteDetector, schemas.DeleteDetectorRequest, schemas.DeleteDetectorResponse, deleteDetector),
		api.Write(schemas.TagResource, schemas.TagResourceRequest, schemas.TagResourceResponse, tagResource),
		api.Write(schemas.UntagResource, schemas.UntagResourceRequest, schemas.UntagResourceResponse, untagResource),
		api.Read(schemas.ListTagsForResource, schemas.ListTagsForResourceRequest, schemas.ListTagsForResourceResponse, listTags),
		api.Read(schemas.ListFindings, schemas.ListFindingsRequest, schemas.ListFindingsResponse, listFindings),
		api.Read(schemas.GetFindings, schemas.GetFindingsRequest, schemas.GetFindingsResponse, getFindings),
		api.Write(schemas.ArchiveFindings, schemas.ArchiveFindingsRequest, schemas.ArchiveFindingsResponse, archiving("ArchiveFindings", true)),
		api.Write(schemas.UnarchiveFindings, schemas.UnarchiveFindingsRequest, schemas.UnarchiveFindingsResponse, archiving("UnarchiveFindings", false)),
	}
	for i, op := range operations {
		operations[i] = op.WithInvalid(badRequest)
	}
	return api.Service{
		Name: serviceName, Schema: schemas.GuardDutyAPIService, Protocol: wire.RestJSON1,
		Operations: operations, NotBuilt: operationsOnAWS, Quotas: []api.Quota{findingQuota},
	}
}

func formatTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

const maxResults = 50

type paging struct {
	MaxResults *int
	NextToken  string
}

func (p paging) listing(name string) (api.Listing, error) {
	l := api.Listing{Name: name, Token: p.NextToken, Limit: maxResults, Invalid: badRequest}
	if p.MaxResults != nil {
		l.Limit = *p.MaxResults
	}
	if l.Limit < 1 || l.Limit > maxResults {
		return l, badRequest.Errorf("maxResults is %d, and must be between 1 and %d.", l.Limit, maxResults)
	}
	return l, nil
}
